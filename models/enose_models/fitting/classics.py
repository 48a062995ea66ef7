"""The papers' classifiers as plain scikit-learn has them: every reading counts the same, and nothing is tuned."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from enose_models.distances import DISTANCES, NOT_NEGATIVE
from enose_models.errors import ModelError
from enose_models.estimators import DEEPEST, MLP, Affine, Classifier, Neighbours
from enose_models.features import Floats, Ints
from enose_models.fitting import export
from enose_models.fitting.data import TrainingSet


class _Ridged:
    """A covariance that can be inverted, though a channel be flat or the readings be few."""

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    def fit(self, rows: Floats) -> "_Ridged":
        own = np.atleast_2d(np.cov(rows, rowvar=False, bias=True))
        self.covariance_ = own + (self.ridge + 1e-12 * own.trace()) * np.eye(len(own))
        return self


def qda(ridge: float = 1e-4) -> Any:
    return QuadraticDiscriminantAnalysis(solver="eigen", covariance_estimator=_Ridged(ridge), tol=0)


def linear_svc(C: float = 0.025) -> Any:
    # The bound only matters on unscaled ohms, where the solver would run for hours.
    return SVC(kernel="linear", C=C, max_iter=200_000)


def rbf_svc(C: float = 1.0, gamma: float | None = None) -> Any:
    return SVC(C=C, gamma="scale" if gamma is None else gamma)


def mlp(
    hidden: tuple[int, ...] = (63,), solver: str = "lbfgs", iterations: int = 200, alpha: float = 1e-4, seed: int = 0
) -> Any:
    # Adam's usual batch of 200 would give a small dataset only a few steps in all.
    pace = {} if solver == "lbfgs" else {"batch_size": 64, "learning_rate_init": 0.003}
    return MLPClassifier(hidden, solver=solver, max_iter=iterations, alpha=alpha, random_state=seed, **pace)


def forest(trees: int = 100, depth: int = DEEPEST, seed: int = 0) -> Any:
    return RandomForestClassifier(trees, max_depth=min(depth, DEEPEST), random_state=seed)


def adaboost(trees: int = 50, depth: int = 1, seed: int = 0) -> Any:
    tree = DecisionTreeClassifier(max_depth=min(depth, DEEPEST))
    return AdaBoostClassifier(tree, n_estimators=trees, random_state=seed)


def logistic(C: float = 1.0) -> Any:
    return LogisticRegression(max_iter=200, **({} if C == 1 else {"C": C}))  # naming C warns from scikit-learn 1.10 on


class Classic(NamedTuple):
    make: Callable[..., Any]
    """From a recipe's settings to an estimator."""
    export: Callable[[Any], Classifier]


CLASSICS = {
    "qda": Classic(qda, export.qda),
    "linear_svc": Classic(linear_svc, export.linear_svc),
    "rbf_svc": Classic(rbf_svc, export.rbf_svc),
    "mlp": Classic(mlp, export.mlp),
    "forest": Classic(forest, export.forest),
    "adaboost": Classic(adaboost, export.adaboost),
    "logistic": Classic(logistic, export.logistic),
}


def fit_estimator(estimator: Any, rows: Floats, classes: Ints) -> Any:
    repeats = np.where(np.bincount(classes)[classes] == 1, 2, 1)  # QDA refuses a class of one row
    rows = rows.repeat(repeats, axis=0)
    if getattr(estimator, "gamma", None) == "scale":  # as scikit-learn documents it, which keeps the number private
        estimator.gamma = float(1 / (rows.shape[1] * rows.var())) if rows.var() else 1.0
    return estimator.fit(rows, classes.repeat(repeats))


def _fit(classic: Classic, data: TrainingSet, _: object, **settings: Any) -> Classifier:
    try:
        return classic.export(fit_estimator(classic.make(**settings), data.rows, data.classes))
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
    # AdaBoost gives up on classes that read alike. All that is left to go by is how common each is.
    counts = np.bincount(data.classes)
    return MLP((Affine(np.zeros((data.rows.shape[1], len(counts))), np.log(counts)),))


def neighbours(data: TrainingSet, _: object = None, distance: str = "euclidean", k: int = 1) -> Neighbours:
    if distance not in DISTANCES:
        raise ValueError(f"there is no distance {distance!r}. Choose from {', '.join(DISTANCES)}")
    if distance in NOT_NEGATIVE and data.rows.min() < 0:
        raise ModelError(f"The {distance} distance is not defined for negative values. Choose another, such as clark.")
    return Neighbours(np.ascontiguousarray(data.rows.T), data.classes, distance, min(k, len(data.rows)))


CLASSIC_FITTERS: dict[str, Callable[..., Classifier]] = {
    "neighbours": neighbours,
    **{kind: partial(_fit, classic) for kind, classic in CLASSICS.items()},
}

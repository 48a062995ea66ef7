"""The papers' classifiers as plain scikit-learn has them: every reading counts the same, and nothing is tuned."""

from collections.abc import Callable, Sequence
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
from enose_models.estimators import DEEPEST, MLP, Affine, Classifier, Neighbours, RbfSVC, Trees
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


def _export_kernel(svc: Any) -> RbfSVC:
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns a lone duel round
    vectors, counts = svc.support_vectors_, svc.n_support_.astype(np.intp)
    return RbfSVC(len(counts), vectors, counts, sign * svc.dual_coef_.T, sign * svc.intercept_, float(svc._gamma))


def _export_logistic(fitted: Any) -> MLP:
    return MLP((export.per_class(Affine(fitted.coef_.T, fitted.intercept_)),))


def _export_forest(fitted: Any) -> Trees:
    return _trees([each.tree_ for each in fitted.estimators_], [each.tree_.value[:, 0] for each in fitted.estimators_])


def _export_boosted(fitted: Any) -> Trees:
    trees, whole = [each.tree_ for each in fitted.estimators_], np.eye(len(fitted.classes_))
    weighted = zip(trees, fitted.estimator_weights_, strict=False)
    return _trees(trees, [weight * whole[tree.value[:, 0].argmax(axis=1)] for tree, weight in weighted])


def _trees(trees: Sequence[Any], votes: Sequence[Floats]) -> Trees:
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.column_stack((tree.children_left, tree.children_right)) for tree in trees])
    is_leaf = children[:, 0] < 0
    children = np.where(is_leaf[:, None], np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
    # Most leaves are pure, so a table of the different votes is far smaller than one vote a leaf.
    numbered: dict[bytes, int] = {}
    value_of = np.zeros(len(children), dtype=np.intp)
    value_of[is_leaf] = [numbered.setdefault(row.tobytes(), len(numbered)) for row in np.concatenate(votes)[is_leaf]]
    return Trees(
        roots=roots,
        features=np.concatenate([tree.feature for tree in trees]).clip(0),
        thresholds=np.concatenate([tree.threshold for tree in trees]),
        children=children,
        value_of=value_of,
        leaf_values=np.array([np.frombuffer(vote) for vote in numbered]),
        depth=int(max(tree.max_depth for tree in trees)),
    )


class Classic(NamedTuple):
    make: Callable[..., Any]
    """From a recipe's settings to an estimator."""
    export: Callable[[Any], Classifier]


CLASSICS = {
    "qda": Classic(qda, export.qda),
    "linear_svc": Classic(linear_svc, export.linear_svc),
    "rbf_svc": Classic(rbf_svc, _export_kernel),
    "mlp": Classic(mlp, export.mlp),
    "forest": Classic(forest, _export_forest),
    "adaboost": Classic(adaboost, _export_boosted),
    "logistic": Classic(logistic, _export_logistic),
}


def fit_estimator(estimator: Any, rows: Floats, classes: Ints) -> Any:
    repeats = np.where(np.bincount(classes)[classes] == 1, 2, 1)  # QDA refuses a class of one row
    return estimator.fit(rows.repeat(repeats, axis=0), classes.repeat(repeats))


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

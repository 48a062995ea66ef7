"""The first paper's classifiers: the nine of its table, and the whole sweep of its sections 4.2 to 4.6."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import KFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.tree import DecisionTreeClassifier

from enose_models import recipes
from enose_models.distances import DISTANCES
from enose_models.errors import ModelError
from enose_models.features import Floats, Ints
from enose_models.fitting import classics
from enosed.study.papers.jobs import Candidate, Nearest, maker

REFERENCE = "1-NN euclidean"
"""Times are given relative to this one's."""
VOTERS = ("QDA", "SVC linear, C 0.025", "MLP 63")


def printed(seed: int) -> Iterator[Candidate]:
    yield Candidate(REFERENCE, partial(KNeighborsClassifier, 1, algorithm="brute"), ())
    yield from map(_nearest, recipes.PRINTED_DISTANCES[1:])
    qda, svc, mlp = VOTERS
    for name, method in ((qda, recipes.QDA), (svc, recipes.SVC), ("MLP 58", recipes.MLP58), (mlp, recipes.MLP63)):
        yield Candidate(name, maker(method, seed))


def sweep(seed: int) -> Iterator[Candidate]:
    """All that `printed` lacks."""
    known = {candidate.name for candidate in printed(seed)}
    for family in (_neighbours(), _networks(seed), _trees(seed), _others(seed)):
        yield from (candidate for candidate in family if candidate.name not in known)


def _nearest(distance: str) -> Candidate:
    return Candidate(f"1-NN {distance}", partial(Nearest, distance), ())


def _neighbours() -> Iterator[Candidate]:
    yield Candidate(f"{REFERENCE}, k-d tree", partial(KNeighborsClassifier, 1, algorithm="kd_tree"), ())
    yield from map(_nearest, DISTANCES)
    # Two of SciPy's distances are the Euclidean one after a step that is fitted.
    yield Candidate("1-NN standardised-euclidean", partial(Nearest, "euclidean"), ("standardise",))
    yield Candidate("1-NN mahalanobis", partial(Nearest, "euclidean"), ("pca", "standardise"))


def _networks(seed: int) -> Iterator[Candidate]:
    shapes = (
        *((size,) for size in range(1, 81)),
        *product(range(1, 11), range(1, 6)),
        *((size,) * layers for layers in (3, 4, 5) for size in range(1, 11)),
        *((10,) * layers for layers in (6, 7)),
    )
    for shape in shapes:
        yield Candidate(f"MLP {'-'.join(map(str, shape))}", partial(classics.mlp, shape, seed=seed))


def _trees(seed: int) -> Iterator[Candidate]:
    for depth in range(1, 11):
        boosted = partial(GradientBoostingClassifier, learning_rate=1.0, max_depth=depth, random_state=seed)
        yield Candidate(f"Gradient boosting, depth {depth}", boosted)
    for depth in range(1, 11):
        tree = partial(DecisionTreeClassifier, max_depth=depth, random_state=seed)
        yield Candidate(f"Decision tree, depth {depth}", tree)
    # The paper gives the ranges of this grid, but not its steps.
    for depth, trees, features in product((1, 3, 10, 30, 190), (10, 50, 100, 190), (1, 2, 4, 8, 14)):
        forest = partial(RandomForestClassifier, trees, max_depth=depth, max_features=features, random_state=seed)
        name = f"Random forest, depth {depth}, trees {trees}, features {features}"
        yield Candidate(name, partial(_Wide, forest, features))
    yield Candidate("AdaBoost", partial(classics.adaboost, seed=seed))


def _others(seed: int) -> Iterator[Candidate]:
    sgd = partial(linear_model.SGDClassifier, random_state=seed)
    classifiers: dict[str, Callable[[], Any]] = {
        "SVC linear, C 1": partial(classics.linear_svc, 1.0),
        "SVC RBF, gamma 2, C 1": partial(classics.rbf_svc, 1.0, 2.0),
        "SVC RBF, gamma 2, C 0.025": partial(classics.rbf_svc, 0.025, 2.0),
        "SGD": sgd,
        "Perceptron": partial(linear_model.Perceptron, random_state=seed),
        "Passive aggressive": partial(sgd, penalty=None, learning_rate="pa1", eta0=1.0),
        "Gaussian naive Bayes": GaussianNB,
        "Bernoulli naive Bayes": partial(BernoulliNB, alpha=0.1),
        "Nearest centroid": NearestCentroid,
    }
    pursuit = linear_model.OrthogonalMatchingPursuitCV(cv=KFold(shuffle=True, random_state=seed))
    regressors: dict[str, Callable[[], Any]] = {
        "Lasso": partial(linear_model.Lasso, 0.1, max_iter=1_000_000),
        "LassoLars": partial(linear_model.LassoLars, 0.1, max_iter=1_000_000),
        "Orthogonal matching pursuit": partial(_Wide, linear_model.OrthogonalMatchingPursuit, 2),
        "Orthogonal matching pursuit CV": partial(_Wide, partial(MultiOutputRegressor, pursuit), 2),
        **{f"PLS, components {count}": partial(_Wide, partial(PLSRegression, count), count) for count in (1, 2, 3)},
    }
    yield from (Candidate(name, make) for name, make in classifiers.items())
    yield from (Candidate(name, partial(_ByRegression, make)) for name, make in regressors.items())


@dataclass
class _Wide:
    """An estimator whose settings make sense only with enough features, as in the paper."""

    make: Callable[[], Any]
    features: int

    def fit(self, rows: Floats, truth: Any) -> "_Wide":
        if rows.shape[1] < self.features:
            raise ModelError(f"It needs {self.features} features")
        self.predict = self.make().fit(rows, truth).predict
        return self


@dataclass
class _ByRegression:
    """A regressor learns one indicator a class, and the largest wins."""

    make: Callable[[], Any]

    def fit(self, rows: Floats, classes: Ints) -> "_ByRegression":
        self._fitted = self.make().fit(rows, np.eye(classes.max() + 1)[classes])
        return self

    def predict(self, rows: Floats) -> Any:
        return self._fitted.predict(rows).argmax(axis=1)

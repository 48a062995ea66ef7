"""Fits one voter. The default three are made to survive few, alike and degenerate recordings."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from enose_models.estimators import MLP, QDA, Affine, Classifier, Nystroem, NystroemSVC
from enose_models.features import Floats
from enose_models.fitting import export
from enose_models.fitting.classics import CLASSIC_FITTERS
from enose_models.fitting.data import TrainingSet, spread
from enose_models.fitting.preprocess import TAILS, Shrinkage, class_means, typicality, whiten
from enose_models.recipes import Method

RESTARTS = 4
LEAST_ROWS = 40
"""For each class, on average. With fewer, regularisation would swallow whole classes."""
LANDMARKS, COMPONENTS = 128, 48
"""These bound what the SVC costs to store and to ask, however large the dataset."""


class _Pooled:
    """A class's covariance, blended with that of all classes, which whitening has made the identity."""

    def __init__(self, pooling: float) -> None:
        self.pooling = pooling

    def fit(self, rows: Floats) -> "_Pooled":
        scatter = rows - rows.mean(axis=0)
        own = scatter.T @ scatter / len(rows)
        self.covariance_ = (1 - self.pooling) * own + self.pooling * np.eye(len(own))
        return self


def shrunk_qda(data: TrainingSet, shrinkage: Shrinkage, tails: float = TAILS) -> QDA:
    counts = np.bincount(data.classes)
    whitening = whiten(data, shrinkage)
    if len(counts) == 1:
        return QDA(whitening, np.zeros(1), tails)
    white = data._replace(rows=whitening(data.rows))
    # QDA takes no weights, so each row is repeated in proportion to its own.
    weights = white.weights * typicality(white.rows - class_means(white)[white.classes])
    repeats = np.rint(weights * (3 * counts / np.bincount(white.classes, weights))[white.classes]).astype(np.intp)
    qda = QuadraticDiscriminantAnalysis(
        solver="eigen",
        covariance_estimator=_Pooled(shrinkage.pooling),
        priors=np.full(len(counts), 1 / len(counts)),
    )
    fitted = export.qda(qda.fit(white.rows.repeat(repeats, axis=0), white.classes.repeat(repeats)), tails)
    return replace(fitted, whiten=whitening.then(fitted.whiten))


def _blurred(data: TrainingSet, floor: float) -> TrainingSet:
    """Add the least spread between days as noise, so that a voter cannot part two smells by less than that."""
    copies = -(-LEAST_ROWS * (data.classes.max() + 1) // len(data.rows))
    rows = data.rows.repeat(copies, axis=0)
    rows += np.random.default_rng(0).normal(0, floor, rows.shape)
    return TrainingSet(rows, data.classes.repeat(copies), data.weights.repeat(copies))


def soft_svc(data: TrainingSet, shrinkage: Shrinkage, C: float = 5.0) -> Classifier:
    """Not whitened, unlike the other two voters, so that it errs in other places."""
    data = _blurred(data, shrinkage.floor)
    scale = 1 / data.rows.std(axis=0)
    points = data.rows[spread(len(data.rows), LANDMARKS)]
    scale /= max(cdist(points * scale, points * scale, "cityblock").mean(), 1)
    landmarks = Nystroem(scale, points, np.empty(0))
    values, vectors = np.linalg.eigh(landmarks.kernel(points))
    landmarks = replace(landmarks, mixing=(vectors / np.sqrt(np.maximum(values, 1e-3)))[:, -COMPONENTS:].copy())
    features = np.concatenate([landmarks(rows) for rows in np.array_split(data.rows, len(data.rows) // 256 + 1)])
    duels = export.linear_svc(SVC(kernel="linear", C=C).fit(features, data.classes, data.weights))
    return NystroemSVC(duels.classes, duels.planes, landmarks)


def small_mlp(data: TrainingSet, shrinkage: Shrinkage, hidden: int = 48, alpha: float = 2.0) -> Classifier:
    whitening = whiten(data, shrinkage)
    data = _blurred(data, shrinkage.floor)
    size = max(np.sqrt(whitening(data.rows).var(axis=0).mean()), 1)
    inputs = Affine(whitening.matrix / size, whitening.offset / size)
    settings = {"hidden_layer_sizes": (hidden,), "alpha": alpha, "max_iter": 80}
    first, *rest = best_network(data._replace(rows=inputs(data.rows)), solver="lbfgs", **settings).layers
    return MLP((inputs.then(first), *rest))


def best_network(data: TrainingSet, **settings: Any) -> MLP:
    """Start afresh while the network fits its own training rows worse than the nearest class mean would."""
    means = class_means(data)
    nearest = (data.rows @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
    enough = np.average(nearest == data.classes, weights=data.weights) - 0.05
    tries = []
    for seed in range(RESTARTS):
        mlp = MLPClassifier(random_state=seed, **settings).fit(data.rows, data.classes, data.weights)
        network = export.mlp(mlp)
        tries.append((np.average(network.predict(data.rows) == data.classes, weights=data.weights), network))
        if tries[-1][0] >= enough:
            break
    return max(tries, key=lambda attempt: attempt[0])[1]


FITTERS: dict[str, Callable[..., Classifier]] = {"shrunk_qda": shrunk_qda, "soft_svc": soft_svc, "small_mlp": small_mlp}
FITTERS |= CLASSIC_FITTERS


def fit_voter(method: Method, data: TrainingSet, shrinkage: Shrinkage) -> Classifier:
    with warnings.catch_warnings(), config_context(assume_finite=True):
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is part of the regularisation
        warnings.filterwarnings("ignore", "The number of unique classes")
        warnings.filterwarnings("ignore", "Got `batch_size`")
        return FITTERS[method.kind](data, shrinkage, **method.settings)

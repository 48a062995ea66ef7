"""Fits one voter. The default three are made to survive few, alike and degenerate recordings."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from enose_models.estimators import MLP, QDA, Affine, Classifier, Nystroem, NystroemSVC
from enose_models.features import Floats
from enose_models.fitting import export
from enose_models.fitting.classics import CLASSIC_FITTERS
from enose_models.fitting.data import TrainingSet, spread
from enose_models.fitting.external import EXTERNAL, fit_external
from enose_models.fitting.preprocess import TAILS, Shrinkage, class_means, typicality, whiten
from enose_models.recipes import Method

RESTARTS = 4

LEAST_ROWS = 40
"""For each class, on average. With fewer, regularisation would swallow whole classes."""
LANDMARKS, COMPONENTS = 128, 48
"""These bound what the SVC costs to store and to ask, however large the dataset."""


def shrunk_qda(data: TrainingSet, shrinkage: Shrinkage, tails: float = TAILS) -> QDA:
    """Each class's covariance is blended with that of all classes, which whitening has made the identity.

    scikit-learn's QDA takes no weights, and selection fits hundreds of these, so the estimate is made here.
    """
    whitening = whiten(data, shrinkage)
    white = data._replace(rows=whitening(data.rows))
    weights = data.weights * typicality(white.rows - class_means(white)[data.classes])
    means = class_means(white._replace(weights=weights))
    scatters = [(white.rows[own] - mean, weights[own]) for own, mean in zip(data.members.T > 0, means, strict=True)]
    own = np.array([(scatter.T * weight) @ scatter / weight.sum() for scatter, weight in scatters])
    roots = np.linalg.cholesky((1 - shrinkage.pooling) * own + shrinkage.pooling * np.eye(means.shape[1]))
    inverses = np.linalg.inv(roots)
    per_class = Affine(np.concatenate(inverses).T, -np.vecdot(inverses, means[:, None]).ravel())
    return QDA(whitening.then(per_class), -np.log(np.linalg.diagonal(roots)).sum(axis=1), tails)


def _jittered(data: TrainingSet, floor: float) -> TrainingSet:
    """Add the least spread between days as noise, so that a voter cannot part two smells by less than that."""
    copies = -(-LEAST_ROWS * (data.classes.max() + 1) // len(data.rows))
    rows, classes = data.rows.repeat(copies, axis=0), data.classes.repeat(copies)
    noise = np.random.default_rng(0).normal(0, floor, rows.shape)
    for each in np.unique(classes):  # the same for every class, or it would be something to tell them apart by
        rows[classes == each] += noise[: np.count_nonzero(classes == each)]
    return TrainingSet(rows, classes, data.weights.repeat(copies), data.air)


def _whitened_inputs(data: TrainingSet, shrinkage: Shrinkage, total: Callable[[Floats], float]) -> Affine:
    """Scaled down so that the `total` of their variances is at most one."""
    whitening = whiten(data, shrinkage)
    size = max(np.sqrt(total(whitening(data.rows).var(axis=0))), 1)
    return Affine(whitening.matrix / size, whitening.offset / size)


def soft_svc(data: TrainingSet, shrinkage: Shrinkage, C: float = 3.0) -> Classifier:
    """Its Laplacian kernel is not whitened, unlike the other two voters, so that it errs in other places."""
    data = _jittered(data, shrinkage.floor)
    scale = 1 / data.rows.std(axis=0)
    points = data.rows[spread(len(data.rows), LANDMARKS)]
    scale /= max(cdist(points * scale, points * scale, "cityblock").mean(), 1)
    landmarks = Nystroem(scale, points, np.empty(0))
    values, vectors = np.linalg.eigh(landmarks.kernel(points))
    landmarks = replace(landmarks, mixing=(vectors / np.sqrt(np.maximum(values, 1e-3)))[:, -COMPONENTS:].copy())
    features = np.concatenate([landmarks(rows) for rows in np.array_split(data.rows, len(data.rows) // 256 + 1)])
    linear = None
    if shrinkage.linear:
        linear = _whitened_inputs(data, shrinkage, np.sum)
        features = np.hstack((features, linear(data.rows)))
    svc = export.linear_svc(SVC(kernel="linear", C=C).fit(features, data.classes, data.weights))
    return NystroemSVC(svc.classes, svc.planes, landmarks, linear)


def small_mlp(data: TrainingSet, shrinkage: Shrinkage, hidden: int = 48, alpha: float = 4.0) -> Classifier:
    inputs, data = _whitened_inputs(data, shrinkage, np.mean), _jittered(data, shrinkage.floor)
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
        fitter = fit_external if method.kind == EXTERNAL else FITTERS[method.kind]
        return fitter(data, shrinkage, **method.settings)

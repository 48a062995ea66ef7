"""Preprocessing. Every step is affine, so a model keeps only their product."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler

from enose_models.estimators import Affine
from enose_models.features import Floats
from enose_models.fitting.data import TrainingSet

TAILS = 5.0
"""Degrees of freedom of the Student's t that a class is taken to follow."""
ROUNDS = 3
IN_STEP = 4.0
"""Strength, temperature and drift move all channels together, by at least this many times what moves each alone."""
LEAST_SHARE = 0.02
"""No class is taken to be tighter than this share of the spread of all classes together."""


class Shrinkage(NamedTuple):
    """How far to distrust the covariances of few recordings."""

    ridge: float = 0.03
    """Added to each feature's variance within classes, as a share of it."""
    pooling: float = 0.25
    """The share of each class's covariance that is taken from all classes."""
    floor: float = 0.003
    """The least spread of a feature within a class."""


def class_means(data: TrainingSet) -> Floats:
    members = np.eye(data.classes.max() + 1)[data.classes] * data.weights[:, None]
    means: Floats = members.T @ data.rows / members.sum(axis=0)[:, None]
    return means


def typicality(white: Floats) -> Floats:
    """Student's weight for whitened deviations from a class's mean: one odd day must not stretch the whole class."""
    weights: Floats = (TAILS + white.shape[1]) / (TAILS + np.vecdot(white, white))
    return weights


def whiten(data: TrainingSet, shrinkage: Shrinkage) -> Affine:
    """Make the scatter within classes round, which turns down whatever varies from day to day."""
    rows, weights = data.rows, data.weights
    least = (LEAST_SHARE * rows.std(axis=0)) ** 2 + shrinkage.floor**2
    for _ in range(ROUNDS):
        scatter = rows - class_means(data._replace(weights=weights))[data.classes]
        within = (scatter * weights[:, None]).T @ scatter / weights.sum()
        within += np.diag(shrinkage.ridge * np.diag(within) + least) + (IN_STEP * shrinkage.floor) ** 2
        matrix = np.linalg.inv(np.linalg.cholesky(within)).T
        weights = data.weights * typicality(scatter @ matrix)
    return Affine(matrix, -np.average(rows, axis=0, weights=data.weights) @ matrix)


def fit_projection(steps: Sequence[str], data: TrainingSet, shrinkage: Shrinkage) -> Affine:
    width = data.rows.shape[1]
    projection = Affine(np.eye(width), np.zeros(width))
    for step in steps:
        projection = projection.then(STEPS[step](data._replace(rows=projection(data.rows)), shrinkage))
    return projection


_NOTHING = 1e-18
"""A component with less than this share of the variance is rounding error."""


def standardise(data: TrainingSet, _: object = None) -> Affine:
    scaler = StandardScaler().fit(data.rows)
    return Affine(np.diag(1 / scaler.scale_), -scaler.mean_ / scaler.scale_)


def pca(data: TrainingSet, _: object = None, share: float | None = None) -> Affine:
    """The fewest components that explain a share of the variance, or else all that explain any."""
    if not np.ptp(data.rows, axis=0).any():
        return standardise(data)
    fitted = PCA(share, svd_solver="full").fit(data.rows)
    matrix = fitted.components_[fitted.explained_variance_ratio_ > _NOTHING].T
    return Affine(matrix, -fitted.mean_ @ matrix)


def lda(data: TrainingSet, _: object = None) -> Affine:
    """At most one direction fewer than there are classes. Rows that give LDA nothing to go by are only standardised."""
    if not any(np.ptp(data.rows[data.classes == each], axis=0).any() for each in np.unique(data.classes)):
        return standardise(data)
    with np.errstate(invalid="ignore"):  # classes with one and the same mean
        fitted = LinearDiscriminantAnalysis().fit(data.rows, data.classes)
    matrix = fitted.scalings_[:, : data.classes.max()]
    return Affine(matrix, -fitted.xbar_ @ matrix) if matrix.size else standardise(data)


STEPS: dict[str, Callable[..., Affine]] = {
    "whiten": whiten,
    "standardise": standardise,
    "pca95": partial(pca, share=0.95),
    "pca99": partial(pca, share=0.99),
    "pca": pca,
    "lda": lda,
}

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
"""Degrees of freedom of the Student's t that a class is taken to follow. A usual choice for robust statistics."""
ROUNDS = 3
"""Of reweighting. Further ones change next to nothing."""
COMMON_MODE = 4.0
"""Strength, temperature and drift move all channels together, by at least this many times what moves each alone."""
RIDGE = 0.03
"""Added to each feature's variance within classes, as a share of it, since channels can be near copies."""


class Shrinkage(NamedTuple):
    """What is assumed of the differences between days, where the recordings cannot show them."""

    pooling: float = 0.25
    """The share of each class's covariance that is taken from all classes."""
    relative_floor: float = 0.03
    """The least spread of a feature within a class, as a share of its spread over all smells."""
    floor: float = 0.003
    """The same, in the feature's own unit."""
    linear: bool = False
    """Whether the SVC also gets a linear kernel, and so extrapolates as the other two voters do."""

    @classmethod
    def for_groups(cls, groups: float) -> "Shrinkage":
        """For so many groups to a smell. The assumptions fade as they grow. Measured on the development sets."""
        repeats, least = max(groups - 1, 1), cls()
        return cls(
            max(1 / groups, least.pooling),
            max(0.3 / repeats, least.relative_floor),
            max(0.03 / repeats**2, least.floor),
        )


def class_means(data: TrainingSet) -> Floats:
    members = data.members * data.weights[:, None]
    means: Floats = members.T @ data.rows / members.sum(axis=0)[:, None]
    return means


def typicality(white: Floats) -> Floats:
    """Student's weight for whitened deviations from a class's mean: one odd day must not stretch the whole class."""
    weights: Floats = (TAILS + white.shape[1]) / (TAILS + np.vecdot(white, white))
    return weights


def whiten(data: TrainingSet, shrinkage: Shrinkage) -> Affine:
    """Make the scatter within classes round, which turns down whatever varies from day to day."""
    rows, weights = data.rows, data.weights
    smells = rows[data.classes != data.air]  # air lies far from all of them, and says nothing of how they differ
    least = (shrinkage.relative_floor * (smells if len(smells) else rows).std(axis=0)) ** 2 + shrinkage.floor**2
    for _ in range(ROUNDS):
        scatter = rows - class_means(data._replace(weights=weights))[data.classes]
        within = (scatter * weights[:, None]).T @ scatter / weights.sum()
        within += np.diag(RIDGE * np.diag(within) + least) + (COMMON_MODE * shrinkage.floor) ** 2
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

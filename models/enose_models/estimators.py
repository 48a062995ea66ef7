"""Each classifier's arithmetic, in numpy alone. Each takes one row a sample and gives one column a class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from enose_models.distances import DISTANCES
from enose_models.features import Floats, Ints
from enose_models.serialization import Serializable


def normalised(weights: Floats) -> Floats:
    shares: Floats = weights / np.add.reduce(weights, axis=-1, keepdims=True)
    return shares


def softmax(scores: Floats) -> Floats:
    return normalised(np.exp(scores - np.maximum.reduce(scores, axis=-1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Affine(Serializable, tag="affine"):
    """A scaling, a projection, or a layer of a network."""

    matrix: Floats
    offset: Floats

    def __call__(self, rows: Floats) -> Floats:
        result: Floats = rows.dot(self.matrix)
        result += self.offset
        return result

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.matrix @ other.matrix, self.offset @ other.matrix + other.offset)


@dataclass(frozen=True, eq=False)
class Classifier(Serializable, ABC):
    @abstractmethod
    def scores(self, rows: Floats) -> Floats:
        """Highest for the class that scikit-learn would predict."""

    def probabilities(self, rows: Floats) -> Floats:
        return softmax(self.scores(rows))

    def predict(self, rows: Floats) -> Ints:
        classes: Ints = self.scores(rows).argmax(axis=1)
        return classes


@dataclass(frozen=True, eq=False)
class QDA(Classifier, tag="qda"):
    """Quadratic discriminant analysis."""

    whiten: Affine
    """Every class's whitening, side by side."""
    constant: Floats
    """Each class's log prior, less half its log determinant."""
    tails: float = 0.0
    """Degrees of freedom of Student's t, or 0 for the Gaussian. Another day lies in the tails, and a Gaussian's are
    so thin that the widest class would win every such window."""

    def distances(self, rows: Floats) -> Floats:
        """Squared Mahalanobis distances."""
        white = self.whiten(rows).reshape(len(rows), len(self.constant), -1)
        distances: Floats = np.vecdot(white, white)
        return distances

    def scores(self, rows: Floats) -> Floats:
        distances = self.distances(rows)
        if not self.tails:
            return self.constant - 0.5 * distances
        scores: Floats = self.constant - 0.5 * (self.tails + rows.shape[1]) * np.log1p(distances / self.tails)
        return scores


@dataclass(frozen=True, eq=False)
class OneVsOneSVC(Classifier, ABC):
    """A support vector classifier: one margin for each pair of classes."""

    classes: int

    @abstractmethod
    def margins(self, rows: Floats) -> Floats:
        """One column a pair, in the order (0, 1), (0, 2), ..., positive where the first of the pair wins."""

    @cached_property
    def _pair_index(self) -> Ints:
        """For each class, where its pairs stand in the margins followed by their negatives."""
        first, second = np.triu_indices(self.classes, 1)
        table = np.zeros((self.classes, self.classes), dtype=np.intp)
        table[first, second] = np.arange(len(first))
        table[second, first] = np.arange(len(first)) + len(first)
        return table[~np.eye(self.classes, dtype=bool)].reshape(self.classes, -1)

    def _per_class(self, first: Floats, second: Floats) -> Floats:
        totals: Floats = np.add.reduce(np.concatenate((first, second), axis=1).take(self._pair_index, axis=1), axis=2)
        return totals

    def scores(self, rows: Floats) -> Floats:
        wins = (self.margins(rows) > 0).astype(np.float64)
        return self._per_class(wins, 1 - wins)

    def probabilities(self, rows: Floats) -> Floats:
        """Pairwise coupling (Price et al., 1994), with a margin of one read as odds of fifty to one."""
        against = np.exp(-4 * np.minimum(np.maximum(self.margins(rows), -20), 20))
        return normalised(1 / (1 + self._per_class(against, 1 / against)))


@dataclass(frozen=True, eq=False)
class LinearSVC(OneVsOneSVC, tag="linear_svc"):
    planes: Affine

    def margins(self, rows: Floats) -> Floats:
        return self.planes(rows)


@dataclass(frozen=True, eq=False)
class Nystroem(Serializable, tag="nystroem"):
    """The Laplacian kernel, by Nyström's method: features from the kernel to a few training windows.

    Its distance adds up the channels' differences unsquared, so one channel that has drifted does not drown the rest.
    """

    scale: Floats
    points: Floats
    mixing: Floats

    def kernel(self, rows: Floats) -> Floats:
        kernel: Floats = np.exp(-np.abs(rows[:, None] - self.points).dot(self.scale))
        return kernel

    def __call__(self, rows: Floats) -> Floats:
        features: Floats = self.kernel(rows).dot(self.mixing)
        return features


@dataclass(frozen=True, eq=False)
class NystroemSVC(LinearSVC, tag="nystroem_svc"):
    landmarks: Nystroem
    linear: Affine | None = None
    """Inputs to a linear kernel that is added to the Laplacian one, which is flat beyond the training samples."""

    def margins(self, rows: Floats) -> Floats:
        features = self.landmarks(rows)
        return self.planes(np.concatenate((features, self.linear(rows)), axis=1) if self.linear else features)


@dataclass(frozen=True, eq=False)
class MLP(Classifier, tag="mlp"):
    """A multilayer perceptron with ReLU units. With one layer it is logistic regression."""

    layers: tuple[Affine, ...]

    def scores(self, rows: Floats) -> Floats:
        for layer in self.layers[:-1]:
            rows = np.maximum(layer(rows), 0)
        return self.layers[-1](rows)


DEEPEST, MOST_TREES, MOST_CLASSES = 200, 1000, 256
_BLOCK = 15_000
"""Differences that are worked on at once. Arrays over 128 KiB come as fresh pages, which costs more than the sums."""


def _require(sound: object, what: str) -> None:
    if not sound:
        raise ValueError(f"{what} do not fit together")


def _are_indices(values: Ints, below: int) -> bool:
    return values.dtype.kind == "i" and values.size > 0 and bool(values.min() >= 0 and values.max() < below)


@dataclass(frozen=True, eq=False)
class VoteCountClassifier(Classifier):
    """A classifier whose scores are counts of votes."""

    def probabilities(self, rows: Floats) -> Floats:
        return normalised(self.scores(rows) + 1e-9)


@dataclass(frozen=True, eq=False)
class Neighbours(VoteCountClassifier, tag="neighbours"):
    known: Floats
    """Feature by training reading."""
    classes: Ints
    distance: str
    k: int = 1

    def __post_init__(self) -> None:
        sound = _are_indices(self.classes, MOST_CLASSES) and self.known.shape[1:] == self.classes.shape
        _require(sound and self.distance in DISTANCES and 0 < self.k <= len(self.classes), "its neighbours")

    def scores(self, rows: Floats) -> Floats:
        step = max(_BLOCK // self.known.size, 1)
        nearest = np.concatenate([self._nearest(rows[start : start + step]) for start in range(0, len(rows), step)])
        votes: Floats = np.eye(self.classes.max() + 1)[self.classes[nearest]].sum(axis=1)
        return votes

    @cached_property
    def _blocks(self) -> list[Floats]:
        return [block[:, None, :].copy() for block in np.array_split(self.known, self.known.size // _BLOCK + 1, axis=1)]

    def _nearest(self, rows: Floats) -> Ints:
        with np.errstate(all="ignore"):
            apart = np.hstack([DISTANCES[self.distance](rows.T[:, :, None], block) for block in self._blocks])
        apart[np.isnan(apart)] = np.inf
        order: Ints = apart.argmin(axis=1)[:, None] if self.k == 1 else apart.argpartition(self.k - 1, axis=1)
        return order[:, : self.k]


@dataclass(frozen=True, eq=False)
class Trees(VoteCountClassifier, tag="trees"):
    """A random forest, or boosted trees. The nodes of all trees are numbered through, and a leaf is its own child."""

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints
    """Node by side: at most the threshold, or above it."""
    value_of: Ints
    leaf_values: Floats
    """The different votes that leaves cast, one column a class."""
    depth: int
    """The steps of a walk, which therefore ends whatever a file holds."""

    def __post_init__(self) -> None:
        nodes = len(self.thresholds)
        shapes = self.features.shape == self.value_of.shape == (nodes,) and self.children.shape == (nodes, 2)
        links = _are_indices(self.roots, nodes) and _are_indices(self.children, nodes)
        votes = _are_indices(self.value_of, len(self.leaf_values)) and self.leaf_values.min() >= 0
        sizes = (
            0 <= self.depth <= DEEPEST and self.roots.size <= MOST_TREES and self.leaf_values.shape[1] <= MOST_CLASSES
        )
        _require(shapes and links and votes and sizes, "its trees")

    def scores(self, rows: Floats) -> Floats:
        rounded = np.clip(rows, -1e38, 1e38).astype(np.float32)  # as scikit-learn does, which set the thresholds
        nodes, each = np.tile(self.roots, (len(rows), 1)), np.arange(len(rows))[:, None]
        for _ in range(self.depth):
            above = rounded[each, self.features[nodes]] > self.thresholds[nodes]
            nodes = self.children[nodes, above.astype(np.intp)]
        votes: Floats = self.leaf_values[self.value_of[nodes]].sum(axis=1)
        return votes


@dataclass(frozen=True, eq=False)
class RbfSVC(OneVsOneSVC, tag="rbf_svc"):
    """The support vectors stand in the order of their classes."""

    vectors: Floats
    counts: Ints
    weights: Floats
    """Support vector by other class, its own left out."""
    intercepts: Floats
    gamma: float

    def __post_init__(self) -> None:
        classes, vectors = self.classes, len(self.vectors)
        shapes = self.weights.shape == (vectors, classes - 1) and self.counts.shape == (classes,)
        counts = _are_indices(self.counts, vectors + 1) and self.counts.sum() == vectors
        pairs = classes <= MOST_CLASSES and self.intercepts.shape == (classes * (classes - 1) // 2,)
        _require(shapes and counts and pairs and 0 <= self.gamma < np.inf, "its support vectors")

    @cached_property
    def _lengths(self) -> Floats:
        lengths: Floats = np.vecdot(self.vectors, self.vectors)
        return lengths

    def margins(self, rows: Floats) -> Floats:
        apart = np.vecdot(rows, rows)[:, None] + self._lengths - 2 * rows @ self.vectors.T
        cuts = np.cumsum(self.counts)[:-1]
        kernels = np.split(np.exp(-self.gamma * np.maximum(apart, 0)), cuts, axis=1)
        pulls = np.stack([own @ weights for own, weights in zip(kernels, np.split(self.weights, cuts), strict=True)], 1)
        first, second = np.triu_indices(self.classes, 1)
        margins: Floats = pulls[:, first, second - 1] + pulls[:, second, first] + self.intercepts
        return margins

"""Weights for averaging several opinions, from how they did on held-out recordings."""

from typing import NamedTuple

import numpy as np

from enose_models.features import Floats, Ints
from enose_models.fitting.data import Samples

PRIOR_CELLS = 24.0
"""The opinions start as if they had shared this many (group, smell) pairs equally. Few groups thus leave the weights
nearly equal, and only many can single one out."""


class Marks(NamedTuple):
    """One opinion's belief in each class, for each held-out recording."""

    beliefs: Floats
    """All zero where it had nothing to say."""
    truth: Ints
    weights: Floats
    """Equal in sum for each class, and one in all for each (group, smell) pair."""

    @property
    def right(self) -> Floats:
        return self.beliefs[np.arange(len(self.truth)), self.truth]

    def belief(self) -> float:
        return float(np.average(self.right, weights=self.weights)) if len(self.truth) else 0.0

    def merit(self) -> float:
        """Balanced accuracy, smoothed by how clearly the truth led, so that near ties are told apart."""
        asked = self.beliefs.any(axis=1)
        if not asked.any():
            return 0.0
        rival = np.where(np.eye(self.beliefs.shape[1], dtype=bool)[self.truth], 0, self.beliefs).max(axis=1)[asked]
        right = self.right[asked]
        return float(np.average(right**2 / (right**2 + rival**2), weights=self.weights[asked]))


def mark(samples: Samples, rows: Ints, stage: int, beliefs: Floats) -> Marks:
    """Pool the beliefs of these windows by recording. Clean air found around an exposure does not count."""
    real = ~np.array([take.implied for take in samples.takes])[samples.take[rows]]
    rows, beliefs = rows[real], beliefs[real]
    takes, first, take = np.unique(samples.take[rows], return_index=True, return_inverse=True)
    pooled = np.zeros((len(takes), beliefs.shape[1]))
    np.add.at(pooled, take, beliefs * samples.maturity[rows, None])
    truth = samples.taxonomy.classes[stage][samples.leaf[rows[first]]]
    weights = 1 / np.bincount(truth)[truth]
    return Marks(
        pooled / np.maximum(pooled.sum(axis=1, keepdims=True), 1e-300), truth, weights * samples.cells / weights.sum()
    )


def blend(marks: list[Marks]) -> Floats:
    """The mixture that makes the held-out truth likeliest, by expectation maximisation.

    It rewards an opinion for being right where the others are wrong, which its own score would not show.
    """
    asked = np.array([each.beliefs.any(axis=1) for each in marks])
    right = np.array([each.right for each in marks]) + 0.02
    usual = (right * asked).sum(axis=0) / np.maximum(asked.sum(axis=0), 1)
    right = np.where(asked, right, usual + 1e-9)
    weights = np.full(len(marks), 1 / len(marks))
    for _ in range(50):
        credit = weights[:, None] * right
        counts = credit / credit.sum(axis=0) @ marks[0].weights + PRIOR_CELLS / len(marks)
        weights = counts / counts.sum()
    return weights

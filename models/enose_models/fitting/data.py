"""The labelled windows that a model is fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enose_models.features import Batch, Floats, Ints
from enose_models.taxonomy import Taxonomy

PER_TAKE = 12
"""Windows of one recording that are fitted on. They overlap and share their day, so more would add only time."""
PER_LEAF = 1200
FULL_AGE = 64
"""Younger windows are shorter and noisier, and count for less."""


class Take(NamedTuple):
    """The part of one recording that shows one smell."""

    name: str
    """A hash of the recording."""
    leaf: int
    group: str
    implied: bool
    """Clean air that was found around an exposure. It is learnt, but does not count in a score."""


class TrainingSet(NamedTuple):
    """What one classifier is fitted on."""

    rows: Floats
    classes: Ints
    """From 0, with none left out."""
    weights: Floats
    """Equal in sum for each class, and 1 on average."""


@dataclass(frozen=True, eq=False)
class Samples:
    """Windows in the order of their takes, and within a take in the order of time."""

    taxonomy: Taxonomy
    takes: tuple[Take, ...]
    batch: Batch
    take: Ints
    stretch: Ints
    age: Ints
    diluted: Batch | None = None
    """The same windows at other concentrations. If given, these are fitted on, and the true ones only tested."""
    per_take: int | None = None
    """Windows of one take that are fitted on, if the recipe says."""

    @cached_property
    def leaf(self) -> Ints:
        return np.array([take.leaf for take in self.takes], dtype=np.intp)[self.take]

    @cached_property
    def group(self) -> Ints:
        return np.unique([take.group for take in self.takes], return_inverse=True)[1][self.take]

    @cached_property
    def maturity(self) -> Floats:
        return (self.age + 8.0).clip(max=FULL_AGE)

    @cached_property
    def cells(self) -> int:
        """The pairs of group and smell: how much independent evidence there is."""
        return len({(take.group, take.leaf) for take in self.takes if not take.implied})

    @cached_property
    def smells(self) -> int:
        """The leaves that were recorded in their own right."""
        return len({take.leaf for take in self.takes if not take.implied})

    @cached_property
    def rows_of(self) -> list[Ints]:
        """Each take's windows."""
        return np.split(np.arange(len(self.take)), np.flatnonzero(np.diff(self.take)) + 1)

    @cached_property
    def fitted(self) -> Ints:
        """An even spread of each take's windows."""
        takes_of = np.bincount([take.leaf for take in self.takes])
        return np.concatenate(
            [
                rows[spread(len(rows), self.per_take or self._quota(takes_of[take.leaf]))]
                for take, rows in zip(self.takes, self.rows_of, strict=True)
            ]
        )

    @staticmethod
    def _quota(takes: int) -> int:
        """More from each take where a smell has few, and fewer where it has very many."""
        return int(np.clip(PER_LEAF // takes, 2, max(PER_TAKE, 60 // takes)))

    def weights(self, rows: Ints, classes: Ints) -> Floats:
        """Each take counts the same within its leaf, each leaf within its class, and each class as every other."""
        weights = self.maturity[rows]
        for level in (self.take[rows], self.leaf[rows], classes):
            weights = weights / np.bincount(level, weights)[level]
        balanced: Floats = weights / weights.mean()
        return balanced


def spread(count: int, most: int) -> Ints:
    """Up to `most` indices below `count`, evenly spaced and ending with the last."""
    if count <= most:
        return np.arange(count)
    return np.linspace(count - 1, 0, most, endpoint=False).round().astype(np.intp)[::-1]

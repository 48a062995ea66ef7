"""The labelled samples that a model is fitted on."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enose_models.features import Batch, Flags, Floats, Ints, extract
from enose_models.taxonomy import FRESHNESS, Taxonomy

FITTED_SAMPLES, LEAST_PER_LEAF = 2000, 60
"""About how many are fitted on, in all and of each smell. Neighbours in time are near copies, so more add only time."""
PURGE_SHARE = 0.25
"""Air that moves for this share of its segment is a purge."""
SEGMENTS_PER_PAIR = 4
"""Repeats of one smell in one group share their day, so on average they count as at most this many. A guess."""


class Segment(NamedTuple):
    """The part of one recording that shows one smell."""

    leaf: int
    group: str
    auto_labelled: bool = False
    """Clean air that was found around an exposure. It is learnt, but does not count in a score."""


class TrainingSet(NamedTuple):
    """What one classifier is fitted on."""

    rows: Floats
    classes: Ints
    """From 0, with none left out."""
    weights: Floats
    """1 on average."""
    air: int = -1
    """The class that is clean air, if any."""

    @property
    def members(self) -> Floats:
        """Row by class: 1 where the row is of that class."""
        return np.eye(self.classes.max() + 1)[self.classes]


@dataclass(frozen=True, eq=False)
class Samples:
    """In the order of their segments, and within a segment in the order of time."""

    taxonomy: Taxonomy
    segments: tuple[Segment, ...]
    batch: Batch
    segment: Ints
    moving: Flags
    """Whether the signal was still on its way."""

    @cached_property
    def leaf(self) -> Ints:
        return np.array([each.leaf for each in self.segments], dtype=np.intp)[self.segment]

    @cached_property
    def group(self) -> Ints:
        return np.unique([each.group for each in self.segments], return_inverse=True)[1][self.segment]

    @cached_property
    def pair(self) -> Ints:
        """Numbers the pairs of group and smell."""
        return np.unique(self.group * len(self.taxonomy.smells) + self.leaf, return_inverse=True)[1]

    @cached_property
    def labelled(self) -> Flags:
        """Whether the user gave the label."""
        return ~np.array([each.auto_labelled for each in self.segments])[self.segment]

    def count_pairs(self, rows: Ints | Flags) -> int:
        return len(np.unique(self.pair[rows]))

    def evidence(self, rows: Ints) -> int:
        """How many independent observations these rows are taken for."""
        return min(len(np.unique(self.segment[rows])), SEGMENTS_PER_PAIR * self.count_pairs(rows))

    @cached_property
    def purge(self) -> Flags:
        """Samples that the user called air, though the signal was moving there and in a good part of their segment."""
        share = np.bincount(self.segment, self.moving) / np.bincount(self.segment)
        return self.moving & self.labelled & self.taxonomy.is_air[self.leaf] & (share[self.segment] > PURGE_SHARE)

    def count_purges(self, rows: Ints) -> int:
        return len(np.unique(self.segment[rows[self.purge[rows]]]))

    @cached_property
    def groups_per_smell(self) -> float:
        return self.count_pairs(self.labelled) / len(np.unique(self.leaf[self.labelled]))

    def thinned(self, rows: Ints, per_segment: int | None = None) -> Ints:
        """An even spread of each segment's rows: more where a smell has few segments, and fewer where it has many."""
        parts = np.split(rows, np.flatnonzero(np.diff(self.segment[rows])) + 1)
        leaves = [self.leaf[part[0]] for part in parts]
        per_leaf, counts = max(FITTED_SAMPLES // len(set(leaves)), LEAST_PER_LEAF), np.bincount(leaves)
        quotas = [per_segment or max(per_leaf // counts[leaf], 2) for leaf in leaves]
        return np.concatenate([part[spread(len(part), most)] for part, most in zip(parts, quotas, strict=True)])

    def weights(self, rows: Ints, stage: int = FRESHNESS) -> Floats:
        """Each segment counts the same within its group, each group within its smell, and each class as every other.

        So one recording from a new chip weighs as much as a whole day from the old one.
        """
        weights = np.ones(len(rows))
        for level in (self.segment, self.pair, self.leaf, self.taxonomy.classes[stage][self.leaf]):
            weights /= np.bincount(level[rows], weights)[level[rows]]
        return weights / float(weights.mean())

    def training_set(self, rows: Ints, view: str, stage: int = FRESHNESS) -> TrainingSet:
        classes = np.unique(self.taxonomy.classes[stage][self.leaf[rows]], return_inverse=True)[1]
        air = classes[self.taxonomy.is_air[self.leaf[rows]]].max(initial=-1)
        return TrainingSet(extract(view, self.batch.take(rows)), classes, self.weights(rows, stage), int(air))


def spread(count: int, most: int) -> Ints:
    """Up to `most` indices below `count`, evenly spaced from the first to the last."""
    return np.linspace(count - 1, 0, min(count, most)).round().astype(np.intp)[::-1]

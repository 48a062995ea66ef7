"""The smells that a model knows, and the count of a vote on them, stage by stage."""

from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from enose_models.features import Flags, Floats, Ints
from enose_models.serialization import Serializable

AIR = "air"
STAGES = CATEGORY, LABEL, FRESHNESS = range(3)
STAGE_NAMES = ("category", "label", "freshness")
HYSTERESIS = 1.15
"""A standing guess keeps its place until another has this many times its share, so that a near tie does not flicker."""
ONWARD, BACK = 0.03, 0.15
"""By how much more than half of the vote a standing freshness moves on, and moves back. Food does not get fresher."""

ClassPath = tuple[str | None, str, str | None]
"""Category, label and freshness."""


def format_label(smell: ClassPath) -> str:
    _, label, freshness = smell
    return f"{label} ({freshness})" if freshness else label


class Tally(NamedTuple):
    """One vote, counted. Each list has an entry per stage."""

    leaf: int
    label: int
    label_shares: Floats
    """The share of the vote for each label."""
    shares: list[float]
    """The share of the vote that agrees with the guess. For freshness, of the label's share."""
    majority: list[bool]
    choices: list[list[int]]
    """A leaf that stands for each voter's own choice."""
    runner_up: list[int]


@dataclass(frozen=True, eq=False)
class Taxonomy(Serializable, tag="taxonomy"):
    smells: tuple[ClassPath, ...]
    """The leaves, with each label's freshness levels together and in order."""

    def key(self, leaf: int, stage: int) -> Hashable:
        """What two leaves share if they are the same down to a stage. A label with no category stands alone."""
        category, label, _ = smell = self.smells[leaf]
        return (category or (label,), label, smell)[stage]

    @cached_property
    def classes(self) -> tuple[Ints, ...]:
        """For each stage, the class that each leaf falls in."""
        numbered = []
        for stage in STAGES:
            keys = [self.key(leaf, stage) for leaf in range(len(self.smells))]
            number = {key: index for index, key in enumerate(dict.fromkeys(keys))}
            numbered.append(np.array([number[key] for key in keys], dtype=np.intp))
        return tuple(numbered)

    @cached_property
    def _members(self) -> tuple[Floats, ...]:
        return tuple(np.eye(classes.max() + 1)[classes] for classes in self.classes[:FRESHNESS])

    @cached_property
    def _leaves(self) -> tuple[list[list[int]], ...]:
        return tuple([np.flatnonzero(column).tolist() for column in members.T] for members in self._members)

    @cached_property
    def open_stages(self) -> list[list[int]]:
        """For each leaf, the stages at which its answer is a choice among several."""
        return [[stage for stage in STAGES if self._is_open(leaf, stage)] for leaf in range(len(self.smells))]

    def _is_open(self, leaf: int, stage: int) -> bool:
        if stage == FRESHNESS:
            return len(self._leaves[LABEL][self.classes[LABEL][leaf]]) > 1
        return self.smells[leaf][stage] is not None and len(self._leaves[stage]) > 1

    @cached_property
    def is_air(self) -> Flags:
        return np.array([label == AIR for _, label, _ in self.smells])

    def agree(self, first: int, second: int, stage: int) -> bool:
        return first == second or self.key(first, stage) == self.key(second, stage)

    def tally(self, shares: Floats, standing: int | None = None) -> Tally:
        """Count a vote (voter by leaf). The likeliest label leads; its category and freshness follow from it."""
        by_category, by_label = (shares.dot(members) for members in self._members)
        categories, labels = self._leaves
        before = None if standing is None else int(self.classes[LABEL][standing])
        label, label_share, label_votes, second = _count(by_label, before)
        levels = labels[label]
        before = levels.index(standing) if standing in levels else None
        level, leaf_share, level_votes, second_level = _median(shares[:, levels[0] : levels[-1] + 1], before)
        category = int(self.classes[CATEGORY][levels[0]])
        _, _, category_votes, _ = _count(by_category, None)
        voters = len(shares)
        ballots = ((category_votes, category), (label_votes, label), (level_votes, level))
        return Tally(
            leaf=levels[level],
            label=label,
            label_shares=np.add.reduce(by_label) / voters,
            shares=[sum(by_category[:, category].tolist()) / voters, label_share, leaf_share / label_share],
            majority=[2 * votes.count(choice) > voters for votes, choice in ballots],
            choices=[
                [categories[vote][0] for vote in category_votes],
                [labels[vote][0] for vote in label_votes],
                [levels[vote] for vote in level_votes],
            ],
            runner_up=[labels[second][0], labels[second][0], levels[second_level]],
        )


def _count(shares: Floats, standing: int | None) -> tuple[int, float, list[int], int]:
    """The winner, its share, each voter's choice, and the runner-up."""
    totals = np.add.reduce(shares)
    ranking = (-totals).argsort(kind="stable").tolist()
    winner, second = ranking[0], ranking[min(1, len(ranking) - 1)]
    if second == standing and totals[winner] < HYSTERESIS * totals[second]:
        winner, second = second, winner
    return winner, float(totals[winner]) / len(shares), shares.argmax(axis=1).tolist(), second


def _median(shares: Floats, standing: int | None) -> tuple[int, float, list[int], int]:
    """The same for levels that are in order. A vote split between fresh and spoiled means what lies between."""
    totals = np.add.reduce(shares).tolist()
    below = list(accumulate(totals))
    level = bisect_left(below, below[-1] / 2)
    if standing is not None and level != standing:
        towards = below[-1] - below[standing] if level > standing else below[standing - 1]
        level = level if towards > below[-1] * (0.5 + (ONWARD if level > standing else BACK)) else standing
    second = max((each for each in range(len(totals)) if each != level), key=totals.__getitem__, default=level)
    return level, totals[level] / len(shares), shares.argmax(axis=1).tolist(), second

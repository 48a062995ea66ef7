"""The tree of votes: category, then label, then freshness. One flat step is a tree of one node."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enose_models.estimators import QDA, Affine, Classifier
from enose_models.features import Batch, Floats, extract, has_onset, needs_onset
from enose_models.serialization import Serializable

UNLIKELY = 0.05
"""A branch with less of the vote than this is not asked: its share is spread evenly over its leaves."""


@dataclass(frozen=True, eq=False)
class ViewEnsemble(Serializable, tag="Panel"):
    """Every voter, fitted on one view."""

    view: str
    weight: float
    projection: Affine | None
    voters: tuple[Classifier, ...]

    def vote(self, batch: Batch, branches: int, hard: bool) -> Floats:
        """Window by voter by branch."""
        rows = extract(self.view, batch)
        if self.projection:
            rows = self.projection(rows)
        if hard:
            return np.eye(branches).take(np.array([voter.predict(rows) for voter in self.voters]).T, axis=0)
        return np.array([voter.probabilities(rows) for voter in self.voters]).swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class Node(Serializable, tag="Node"):
    """A choice between branches. Each branch is a further choice, or a leaf: one (category, label, freshness)."""

    branches: tuple["Node | int", ...]
    panels: tuple[ViewEnsemble, ...]
    hard: bool = False
    """Whether each voter gives its whole vote to one branch, as in the papers."""

    @cached_property
    def leaves(self) -> list[int]:
        return [leaf for branch in self.branches for leaf in (branch.leaves if isinstance(branch, Node) else [branch])]

    @cached_property
    def _forks(self) -> list[tuple[int, "Node", slice]]:
        """Each branch that is a further choice, and where its leaves stand among this node's."""
        ends = np.cumsum(self._sizes).tolist()
        return [
            (index, branch, slice(ends[index] - len(branch.leaves), ends[index]))
            for index, branch in enumerate(self.branches)
            if isinstance(branch, Node)
        ]

    @cached_property
    def _sizes(self) -> list[int]:
        return [len(branch.leaves) if isinstance(branch, Node) else 1 for branch in self.branches]

    def shares(self, batch: Batch, onset: bool) -> Floats:
        """Each voter's belief in each of `leaves`, for windows that all have an onset or all lack one."""
        panels = [panel for panel in self.panels if onset or not needs_onset(panel.view)]
        total = sum(panel.weight for panel in panels)
        votes = [panel.vote(batch, len(self.branches), self.hard) * (panel.weight / total) for panel in panels]
        vote = sum(votes[1:], votes[0])
        if not self._forks:
            return vote
        shares: Floats = np.repeat(vote / self._sizes, self._sizes, axis=2)
        likely = np.add.reduce(vote, axis=1) > UNLIKELY * vote.shape[1]
        asked = np.logical_or.reduce(likely).tolist()
        for index, node, span in self._forks:
            if asked[index]:
                rows = np.flatnonzero(likely[:, index]) if len(vote) > 1 else slice(None)
                shares[rows, :, span] = vote[rows, :, index, None] * node.shares(batch.take(rows), onset)
        return shares


CHUNK = 256
"""Windows classified at once, which bounds the memory that many labels take."""


class Evidence(NamedTuple):
    shares: Floats
    """Window by voter by leaf."""
    strangeness: Floats
    """Window by leaf: the log of the squared distance per feature, so about 0 for a training window."""


@dataclass(frozen=True, eq=False)
class NoveltyDetector(Serializable, tag="Yardstick"):
    view: str
    gaussians: QDA

    def strangeness(self, batch: Batch) -> Floats:
        rows = extract(self.view, batch)
        strangeness: Floats = np.log(self.gaussians.distances(rows) / rows.shape[1] + 0.1)
        return strangeness


@dataclass(frozen=True, eq=False)
class Ensemble(Serializable, tag="Brain"):
    voters: tuple[str, ...]
    leaves: int
    root: Node | int
    yardsticks: tuple[NoveltyDetector, ...]

    @cached_property
    def known(self) -> list[int]:
        """The leaves that it was taught, in the order of the tree and of the yardsticks."""
        return self.root.leaves if isinstance(self.root, Node) else [self.root]

    def weigh(self, batch: Batch, onset: bool) -> Evidence:
        """For windows that all have an onset, or are all taken without."""
        count = len(batch.summaries)
        shares = np.zeros((count, len(self.voters), self.leaves))
        shares[:, :, self._columns] = self.root.shares(batch, onset) if isinstance(self.root, Node) else 1
        strangeness = np.zeros((count, self.leaves))
        measures = [stick.strangeness(batch) for stick in self.yardsticks if onset or not needs_onset(stick.view)]
        if measures:
            strangeness[:, self._columns] = sum(measures[1:], measures[0]) / len(measures)
        return Evidence(shares, strangeness)

    def weigh_all(self, batch: Batch, use_onset: bool = True) -> Evidence:
        count = len(batch.summaries)
        evidence = Evidence(np.empty((count, len(self.voters), self.leaves)), np.empty((count, self.leaves)))
        onsets = has_onset(batch) & use_onset
        for onset in (False, True):
            alike = np.flatnonzero(onsets == onset)
            for start in range(0, len(alike), CHUNK):
                rows = alike[start : start + CHUNK]
                evidence.shares[rows], evidence.strangeness[rows] = self.weigh(batch.take(rows), onset)
        return evidence

    @cached_property
    def _columns(self) -> np.typing.NDArray[np.intp]:
        return np.array(self.known, dtype=np.intp)

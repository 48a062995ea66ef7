"""The fitted classifiers: a tree of votes, and how far a sample lies from each smell that was taught."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from enose_models.estimators import QDA, Affine, Classifier
from enose_models.features import Batch, Floats, extract
from enose_models.serialization import Serializable

UNLIKELY = 0.05
"""A branch with less of the vote than this is not asked: its share is spread evenly over its leaves."""
NEAREST = 0.1
"""Added to squared distances before their logarithm is taken, since nearer than this is no surer."""
CHUNK = 64
"""Samples classified at once, which bounds the memory that many labels take."""


@dataclass(frozen=True, eq=False)
class ViewEnsemble(Serializable, tag="view_ensemble"):
    """Every voter, fitted on one view."""

    view: str
    weight: float
    projection: Affine | None
    voters: tuple[Classifier, ...]

    def vote(self, batch: Batch, branches: int, hard: bool) -> Floats:
        """Sample by voter by branch."""
        rows = extract(self.view, batch)
        if self.projection:
            rows = self.projection(rows)
        if hard:
            return np.eye(branches).take(np.array([voter.predict(rows) for voter in self.voters]).T, axis=0)
        return np.array([voter.probabilities(rows) for voter in self.voters]).swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class Node(Serializable, tag="node"):
    """A choice between branches. Each branch is a further choice, or a leaf: one (category, label, freshness)."""

    branches: tuple["Node | int", ...]
    views: tuple[ViewEnsemble, ...]
    """Their weights add up to one."""
    hard_voting: bool = False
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

    def probabilities(self, batch: Batch) -> Floats:
        """Sample by voter by `leaves`."""
        votes = [each.vote(batch, len(self.branches), self.hard_voting) * each.weight for each in self.views]
        vote = sum(votes[1:], votes[0])
        if not self._forks:
            return vote
        shares: Floats = np.repeat(vote / self._sizes, self._sizes, axis=2)
        likely = np.add.reduce(vote, axis=1) > UNLIKELY * vote.shape[1]
        for index, node, span in self._forks:
            if len(rows := np.flatnonzero(likely[:, index])):
                shares[rows, :, span] = vote[rows, :, index, None] * node.probabilities(batch.take(rows))
        return shares


@dataclass(frozen=True, eq=False)
class NoveltyDetector(Serializable, tag="novelty_detector"):
    view: str
    weight: float
    qda: QDA

    def scores(self, rows: Floats) -> Floats:
        """The log of the squared Mahalanobis distance per feature, so about 0 for a training sample."""
        scores: Floats = np.log(self.qda.distances(rows) / rows.shape[1] + NEAREST)
        return scores


class Scores(NamedTuple):
    probabilities: Floats
    """Sample by voter by leaf."""
    novelty: Floats
    """Sample by leaf."""


@dataclass(frozen=True, eq=False)
class Ensemble(Serializable, tag="ensemble"):
    voters: tuple[str, ...]
    leaves: int
    root: Node | int
    novelty_detectors: tuple[NoveltyDetector, ...]

    @cached_property
    def known(self) -> list[int]:
        """The leaves that it was taught, in the order of the tree and of the novelty detectors."""
        return self.root.leaves if isinstance(self.root, Node) else [self.root]

    def predict(self, batch: Batch) -> Scores:
        count = len(batch.summaries)
        scores = Scores(np.zeros((count, len(self.voters), self.leaves)), np.zeros((count, self.leaves)))
        for start in range(0, count, CHUNK):
            part = batch.take(rows := slice(start, start + CHUNK))
            votes = self.root.probabilities(part) if isinstance(self.root, Node) else 1
            scores.probabilities[rows, :, self.known] = votes
            novelty = (each.weight * each.scores(extract(each.view, part)) for each in self.novelty_detectors)
            scores.novelty[rows, self.known] = sum(novelty)
        return scores

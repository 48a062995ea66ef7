"""How recordings fare with a brain that was fitted without their group."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from enose_models.decision import Pool
from enose_models.ensemble import Ensemble, Evidence
from enose_models.features import Floats, Ints
from enose_models.fitting.blending import blend, mark
from enose_models.fitting.data import Samples
from enose_models.taxonomy import FRESHNESS, Tally


class Trial(NamedTuple):
    """One take, as a brain saw it that was fitted without its group."""

    take: int
    checkable: bool
    """Whether that brain knew the smell, and had a choice to make."""
    pools: list[tuple[Floats, Floats]]
    """The pooled shares and strangeness at each of its windows."""
    weights: Floats
    """The share of the take that each window stands for."""
    tallies: Sequence[Tally] = ()


def trials(samples: Samples, takes: Ints, brain: Ensemble, use_onset: bool) -> Iterator[Trial]:
    for take in takes.tolist():
        rows, leaf = samples.rows_of[take], samples.takes[take].leaf
        checkable = len(brain.known) > 1 and leaf in brain.known
        pools = list(_pooled(samples, rows, brain.weigh_all(samples.batch.take(rows), use_onset)))
        spans = np.clip(np.diff(samples.age[rows], prepend=0), 1, None).astype(float)
        yield Trial(take, checkable, pools, spans / spans.sum())


def _pooled(samples: Samples, rows: Ints, evidence: Evidence) -> Iterator[tuple[Floats, Floats]]:
    for _, stretch in groupby(range(len(rows)), key=lambda index: samples.stretch[rows[index]]):
        pool = None
        for index in stretch:
            window = evidence.shares[index], evidence.strangeness[index], int(samples.age[rows[index]])
            if pool:
                pool.add(*window)
            else:
                pool = Pool(*window)
            yield pool.shares, pool.strangeness


def weigh_voters(samples: Samples, tried: list[Trial], voters: int) -> Floats:
    """Half of each voter's say is fixed, so that it stays a vote. The rest follows the held-out results."""
    checked = [trial for trial in tried if trial.checkable and not samples.takes[trial.take].implied]
    if not checked:
        return np.ones(voters)
    rows = np.concatenate([samples.rows_of[trial.take] for trial in checked])
    shares = np.array([shares for trial in checked for shares, _ in trial.pools])
    return (1 + voters * blend([mark(samples, rows, FRESHNESS, shares[:, voter]) for voter in range(voters)])) / 2


def counted(samples: Samples, tried: list[Trial], say: Floats) -> list[Trial]:
    tally = samples.taxonomy.tally
    return [trial._replace(tallies=[tally(shares * say[:, None]) for shares, _ in trial.pools]) for trial in tried]


def longest(answers: Sequence[Hashable], weights: Floats) -> Any:
    stood: dict[Hashable, float] = defaultdict(float)
    for answer, weight in zip(answers, weights.tolist(), strict=True):
        stood[answer] += weight
    return max(stood, key=stood.__getitem__)


def guessed_leaf(trial: Trial) -> int:
    leaf: int = longest([tally.leaf for tally in trial.tallies], trial.weights)
    return leaf

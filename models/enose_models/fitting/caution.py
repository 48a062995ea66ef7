"""Learns from held-out groups how sure the nose may be, and where unknown begins."""

from dataclasses import replace
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special, stats

from enose_models.decision import Calibration, Caution, clues
from enose_models.ensemble import Ensemble
from enose_models.features import Batch, Floats, has_onset
from enose_models.fitting.data import Samples
from enose_models.fitting.heldout import Trial, guessed_leaf
from enose_models.fitting.scores import stage_score
from enose_models.taxonomy import AIR, FRESHNESS, LABEL, STAGES

TRUSTED, MOST_TRUSTED = 0.62, 0.78
"""The confidence that an answer needs where the calibration is certain, and where it rests on next to nothing."""
KEPT = 0.92
"""The share of known smells that the limit of `unknown` is set to let through."""
LEAST_LIMIT, BLIND_LIMIT, WIDEST_LIMIT = log(2.5), log(6), log(16)
"""The limit's floor, its value where no held-out group shows how far a known smell strays, and its ceiling."""
ELBOW_ROOM = 0.4
"""A smell within this share of the way to the nearest other label is not unknown."""
PRIOR = ((0.8, 0.5), (-0.3, 1.0), (-0.5, 0.5))
"""Mean and spread, before any evidence, of the slope on the odds, the offset and the slope on strangeness."""
OWN_ODDS, OWN_OFFSET = 0.5, 0.7
"""How far one smell's own slope and offset are expected to differ from the common ones."""


def fit_caution(
    samples: Samples, brain: Ensemble, tried: list[Trial], say: Floats, use_onset: bool, strict: bool
) -> Caution:
    apart = _apart(samples, brain, use_onset)
    limits = np.maximum(np.clip(_limit(samples, tried), LEAST_LIMIT, WIDEST_LIMIT), _elbow_room(samples, apart))
    category, label, freshness = (_calibrate(samples, tried, limits, stage) for stage in STAGES)
    distinct = ~_twins(samples, tried, apart)
    calibrations = category, replace(label, odds=label.odds * distinct, offsets=label.offsets * distinct), freshness
    useless = tuple(bool(score and score["useless"]) for score in (stage_score(samples, tried, s) for s in STAGES))
    return Caution(say, calibrations, _trusted(samples), limits, useless, strict)


def _trusted(samples: Samples) -> float:
    """`TRUSTED` plus a standard error, since few recordings calibrate poorly and flatter their own plan."""
    evidence = min(sum(not take.implied for take in samples.takes), 4 * samples.cells)
    return min(float(special.expit(special.logit(TRUSTED) + 2.5 / np.sqrt(evidence))), MOST_TRUSTED)


def _limit(samples: Samples, tried: list[Trial]) -> float:
    """How strange a known smell gets in a new group: a quantile or, with few groups, a prediction bound."""
    strays = [
        trial.weights @ [strange[tally.leaf] for (_, strange), tally in zip(trial.pools, trial.tallies, strict=True)]
        for trial in tried
        if trial.checkable and not samples.takes[trial.take].implied
    ]
    if len(strays) < 2:
        return BLIND_LIMIT
    count = len(strays)
    spread = max(stats.median_abs_deviation(strays, scale="normal"), 0.25)
    bound = np.median(strays) + stats.t.ppf(KEPT, count + 1) * spread * np.sqrt(1 + 1 / count)
    return float(np.average([np.quantile(strays, KEPT), bound], weights=[samples.cells, 15]))


def _apart(samples: Samples, brain: Ensemble, use_onset: bool) -> Floats:
    """How strange each leaf's centre is to each leaf of another label."""
    labels, onsets = samples.taxonomy.classes[LABEL], has_onset(samples.batch)
    centres = []
    for leaf in range(len(labels)):
        mine = samples.leaf == leaf
        part = samples.batch.take(np.flatnonzero(mine & onsets if (mine & onsets).any() else mine))
        centres.append((part.summaries.mean(axis=0), part.readings.mean(axis=0)))
    apart = brain.weigh_all(Batch(*map(np.array, zip(*centres, strict=True))), use_onset).strangeness
    return np.where(labels[:, None] == labels, np.inf, apart)


def _elbow_room(samples: Samples, apart: Floats) -> Floats:
    """For each leaf, the strangeness at that share of the way to the nearest other smell."""
    smells = [smell[LABEL] != AIR for smell in samples.taxonomy.smells]
    nearest = apart[smells].min(axis=0, initial=np.inf)
    return np.where(np.isfinite(nearest), nearest + 2 * log(ELBOW_ROOM), BLIND_LIMIT)


def _twins(samples: Samples, tried: list[Trial], apart: Floats) -> NDArray[np.bool_]:
    """Leaves that were mixed up with another label, from which they lie no further than luck would put them.

    Between two names for one smell, the voters learn the noise, and a few held-out groups may happen to agree.
    """
    groups = np.bincount([leaf for _, leaf in {(take.group, take.leaf) for take in samples.takes}])
    luck = np.log(np.minimum(4 * (1 / groups[:, None] + 1 / groups), 1) + 0.1)
    mixed = np.zeros_like(apart, dtype=bool)
    for trial in tried:
        mixed[samples.takes[trial.take].leaf, guessed_leaf(trial)] |= trial.checkable
    twins: NDArray[np.bool_] = np.logical_or.reduce((mixed | mixed.T) & ((apart + apart.T) / 2 < luck))
    return twins


def _calibrate(samples: Samples, tried: list[Trial], limits: Floats, stage: int) -> Calibration:
    """A logistic regression in which a recording counts once, drawn towards the vote's own odds where they are few."""
    classes, labels = samples.taxonomy.classes[stage], samples.taxonomy.classes[LABEL]
    cases = []
    for trial in tried:
        take = samples.takes[trial.take]
        for (_, strangeness), tally, weight in zip(trial.pools, trial.tallies, trial.weights, strict=True):
            excess = strangeness[tally.leaf] - limits[tally.leaf]
            if stage == FRESHNESS:
                counts = float(trial.checkable and labels[tally.leaf] == labels[take.leaf])
            else:  # a smell of one group that passes for another when left out may well do so on a new day
                counts = 0.2 if take.implied else 1 if trial.checkable else 0.5 * (excess < 0)
            if counts and samples.taxonomy.open(tally.leaf, stage):
                clue = clues(tally.shares[stage], excess)
                cases.append((*clue, classes[tally.leaf], classes[take.leaf], weight * counts))
    odds, strange, guess, truth, weights = np.array(cases).reshape(-1, 5).T
    count = classes.max() + 1
    own = sparse.csr_array((np.ones(len(guess)), (np.arange(len(guess)), guess.astype(int))), shape=(len(guess), count))
    design = sparse.hstack([np.array([odds, np.ones_like(odds), strange]).T, own * odds[:, None], own]).tocsr()
    prior, width = np.array([*PRIOR, *[(0, OWN_ODDS)] * count, *[(0, OWN_OFFSET)] * count]).T

    def loss(terms: Floats) -> tuple[float, Floats]:
        logits, pull = design @ terms, (terms - prior) / width
        misfit = weights @ (np.logaddexp(0, logits) - (guess == truth) * logits)
        return misfit + pull @ pull / 2, weights * (special.expit(logits) - (guess == truth)) @ design + pull / width

    terms = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B").x
    (slope, offset, strange_slope), slopes, offsets = np.split(terms, [3, 3 + count])
    return Calibration(
        np.maximum(slope + slopes, 0)[classes], (offset + offsets)[classes], min(float(strange_slope), 0)
    )

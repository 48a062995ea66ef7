"""Learns from held-out groups how sure the nose may be, and where unknown begins."""

from collections.abc import Sequence
from itertools import groupby
from math import sqrt
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from enose_models.decision import Calibration, calibration_features
from enose_models.ensemble import NEAREST, Ensemble
from enose_models.features import Floats, Ints, extract
from enose_models.fitting.data import Samples
from enose_models.fitting.preprocess import Shrinkage
from enose_models.taxonomy import FRESHNESS, LABEL, Tally

COVERAGE = {None: 0.87, "hours": 0.87, "onset": 0.81}
"""By context: the share of rightly guessed held-out recordings that the radius takes in. Measured: more lets many
strangers in. A response needs less, as its radius widens by itself on a day when the clean air is unfamiliar."""
MARGINS = {None: 0.8, "hours": 0.8, "onset": 1.5}
"""A radius grows to this multiple of the room that is left before the nearest other smell. Measured on first days and
new chips. Levels get less than responses, because the distance between two levels holds that between their days too."""
AIR_SHARE = 0.5
"""Clean air counts as this much nearer than it is, since every weak stranger lies close to it, and may be named air."""
SAME_SMELL = 0.5
"""Labels may be one smell if they lie within this share of a radius. A sample of either is ambiguous, not unknown."""
LONE_RADIUS = 2.5
"""In standard deviations, for a smell that has no other to be measured against. A guess."""
SIGNIFICANT = 2.0
"""Standard errors by which an accuracy clearly beats chance."""
PRIOR = ((0.9, 0.5), (-0.1, 1.0), (-0.5, 0.5))
"""Mean and spread, before any evidence, of the slope on the odds, the offset and the slope on novelty: the vote is
taken nearly at its word, and less so towards the radius."""
OWN_OFFSET = 0.7
"""How far one freshness level's offset may differ from the common one, since a level with two neighbours is mistaken
more often than the first or the last. A guess."""


class HeldOut(NamedTuple):
    """One sample, as an ensemble saw it that was fitted without its group."""

    row: int
    tally: Tally
    novelty: float
    """From the smell that was guessed."""


def held_out(samples: Samples, rows: Ints, ensemble: Ensemble) -> list[HeldOut]:
    rows = rows[np.isin(samples.leaf[rows], ensemble.known)]
    votes, novelty = ensemble.predict(samples.batch.take(rows))
    tallies = map(samples.taxonomy.tally, votes)
    return [
        HeldOut(row, tally, own[tally.leaf]) for row, tally, own in zip(rows.tolist(), tallies, novelty, strict=True)
    ]


def radii(samples: Samples, ensemble: Ensemble, rows: Ints, common: float, context: str | None) -> Floats:
    """Each leaf's: as far as known smells stray, and further where that leaves room towards the nearest other label."""
    known, taxonomy, found = ensemble.known, samples.taxonomy, np.zeros(ensemble.leaves)
    labels, air = taxonomy.classes[LABEL][known], taxonomy.is_air[known]
    for detector in ensemble.novelty_detectors:
        features, leaves = extract(detector.view, samples.batch.take(rows)), samples.leaf[rows]
        centres, scores = np.array([features[leaves == leaf].mean(axis=0) for leaf in known]), detector.scores(features)
        trained = [np.quantile(scores[leaves == leaf, place], COVERAGE[context]) for place, leaf in enumerate(known)]
        a_day = Shrinkage.for_groups(samples.groups_per_smell).floor * (-1) ** np.arange(features.shape[1])
        own = _distance(np.maximum(np.maximum(trained, detector.scores(centres + a_day).diagonal()), common))
        apart = _distance(detector.scores(centres))
        same = (labels[:, None] == labels) | (np.minimum(apart, apart.T) < SAME_SMELL * own)
        nearest = np.where(same, np.inf, apart * np.where(air[:, None] | air, AIR_SHARE, 1)).min(axis=0)
        room = np.where(np.isfinite(nearest), MARGINS[context] * (nearest - own), LONE_RADIUS)
        found[known] = np.log(np.maximum(own, room) ** 2 + NEAREST)
    return found


def _distance(novelty: Floats) -> Floats:
    distance: Floats = np.sqrt(np.maximum(np.exp(novelty) - NEAREST, 0))
    return distance


def common_radius(samples: Samples, cases: Sequence[HeldOut], context: str | None) -> float:
    """How far known smells stray in a new group. Few groups widen it, as in conformal prediction."""
    right = [case for case in cases if samples.labelled[case.row] and case.tally.leaf == samples.leaf[case.row]]
    if not right:
        return -np.inf
    parts = [list(part) for _, part in groupby(right, key=lambda case: samples.segment[case.row])]
    rows, strays = np.array([part[0].row for part in parts]), [median(case.novelty for case in part) for part in parts]
    coverage = min(COVERAGE[context] * (1 + 1 / samples.count_pairs(rows)), 1)
    return float(np.quantile(strays, coverage, weights=samples.weights(rows), method="inverted_cdf"))


def calibrate(samples: Samples, cases: Sequence[HeldOut], stage: int) -> Calibration:
    """A logistic regression, drawn towards the vote's own odds where the evidence is scant.

    Here each case's novelty is measured from its smell's radius. Labels count equally, or a model that knows nothing
    would be sure of the commonest. Freshness levels count as often as they occur, since that is how long each lasts.
    """
    taxonomy = samples.taxonomy
    classes, labels = taxonomy.classes[stage], taxonomy.classes[LABEL]
    rows = np.array([case.row for case in cases], dtype=np.intp)
    segments = samples.segment[rows]
    shares = samples.weights(rows, stage) if stage != FRESHNESS and len(rows) else 1 / np.bincount(segments)[segments]
    table = [
        (
            *calibration_features(tally.shares[stage], excess),
            classes[tally.leaf],
            classes[tally.leaf] == classes[samples.leaf[row]],
            weight,
        )
        for (row, tally, excess), weight in zip(cases, shares * samples.evidence(rows) / shares.sum(), strict=True)
        if stage in taxonomy.open_stages[tally.leaf]
        and (stage != FRESHNESS or labels[tally.leaf] == labels[samples.leaf[row]])
    ]
    odds, novelty, guess, right, weights = np.array(table).reshape(-1, 5).T
    count = classes.max() + 1
    own = sparse.csr_array((np.ones(len(guess)), (np.arange(len(guess)), guess.astype(int))), shape=(len(guess), count))
    design = sparse.hstack([np.array([odds, np.ones_like(odds), novelty]).T, own * (stage == FRESHNESS)]).tocsr()
    prior, width = np.array([*PRIOR, *[(0, OWN_OFFSET)] * count]).T

    def loss(terms: Floats) -> tuple[float, Floats]:
        logits, pull = design @ terms, (terms - prior) / width
        misfit = weights @ (np.logaddexp(0, logits) - right * logits)
        return misfit + pull @ pull / 2, weights * (special.expit(logits) - right) @ design + pull / width

    terms = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B").x
    (slope, offset, novelty_slope), offsets = np.split(terms, [3])
    return Calibration(
        np.full(len(classes), max(slope, 0)),
        (offset + offsets)[classes],
        min(float(novelty_slope), 0),
        _ceilings(samples, cases, stage)[classes],
    )


def _ceilings(samples: Samples, cases: Sequence[HeldOut], stage: int) -> Floats:
    """By class: that of all classes, and that of any two labels which were each taken for the other."""
    cases, classes = [case for case in cases if samples.labelled[case.row]], samples.taxonomy.classes[stage]
    count = classes.max() + 1
    if not cases or (choices := len(np.unique(classes[samples.leaf[samples.labelled]]))) < 2:
        return np.ones(count)
    rows = np.array([case.row for case in cases], dtype=np.intp)
    truth, guess = classes[samples.leaf[rows]], classes[[case.tally.leaf for case in cases]]
    confusion = np.zeros((count, count))
    np.add.at(confusion, (truth, guess), samples.weights(rows, stage))
    ceilings = np.full(count, _ceiling(confusion, choices, samples.count_pairs(rows)))
    for pair in np.argwhere(np.triu(confusion * confusion.T, 1)) if stage == LABEL else ():
        own = _ceiling(confusion[np.ix_(pair, pair)], 2, samples.evidence(rows[np.isin(truth, pair)]))
        ceilings[pair] = np.minimum(ceilings[pair], own)
    return ceilings


def _ceiling(confusion: Floats, choices: int, observations: int) -> float:
    """With few groups, any pattern in where the vote was right may be luck, unless it clearly beat chance overall."""
    accuracy, chance = float(confusion.trace() / confusion.sum()), 1 / choices
    return 1.0 if accuracy > chance + SIGNIFICANT * sqrt(chance * (1 - chance) / observations) else accuracy

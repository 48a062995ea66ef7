"""Chooses the views, and so the time scales, on held-out groups. QDA stands in for the vote, as it fits in a moment."""

from collections.abc import Sequence
from itertools import product
from math import exp, inf
from typing import NamedTuple

import numpy as np

from enose_models.features import CONTEXTS, Floats, Ints, context_of, extract, has_trend, is_dynamic
from enose_models.fitting.data import Samples
from enose_models.fitting.preprocess import Shrinkage
from enose_models.fitting.voters import shrunk_qda

MOST_VIEWS, FALLBACK_VIEWS = 4, 2
"""Each view costs time at every verdict. A predictor that only stands in for a better one gets fewer."""
FURTHEST_BEHIND = 1.5
"""Standard errors behind the best at which a view is dropped. Its weight would be under a quarter of the best's."""
DYNAMIC_HANDICAP = 0.5
"""Standard errors that a dynamic view starts behind: with few groups one of them always wins by luck."""
LEAST_REPEATS = 8
"""Dynamic views are tried at all once smells were recorded in a further group this often."""
CONTEXT_BEHIND = 3.0
"""Standard errors by which a context must trail the levels to be dropped, since levels may be learning the batch."""
LEVEL_HANDICAP = 0.7
"""On the first day nothing is known, and levels get half the weight of responses. Measured on bottles of wine."""
LEAST_PURGES = 2
"""With so many stretches of moving air, the model is taught purges, and only views with a `trend` are tried."""
LEAST_COVERAGE = 0.5
"""A context is of use if this share of the smells' samples has it, and each smell has some."""

POOLED = 0.9
"""The other pooling that QDA tries: nearly LDA, which suits smells that vary in the same way, as by concentration."""


class ViewWeight(NamedTuple):
    weight: float
    pooling: float


Views = dict[str, ViewWeight]
"""With weights that add up to one."""


class ViewSelector:
    def __init__(self, samples: Samples, fold_of: Ints, views: Sequence[str], shrinkage: Shrinkage) -> None:
        """`fold_of` gives each sample's fold."""
        self._samples, self._fold_of, self._views, self._shrinkage = samples, fold_of, views, shrinkage
        self._rows = samples.thinned(np.arange(len(fold_of)))
        self._tried: dict[tuple[str, float, frozenset[int]], Floats] = {}

    def choose(self, without: int | None = None) -> dict[str | None, Views]:
        """The views for each context that is worth having, best first. The fold `without` has no say."""
        samples = self._samples
        rows = self._rows[self._fold_of[self._rows] != without]
        labelled = rows[samples.labelled[rows]]
        smells = len(np.unique(samples.leaf[labelled]))
        repeats = samples.evidence(labelled) - smells if samples.count_pairs(labelled) > smells else 0
        views = [view for view in self._views if repeats >= LEAST_REPEATS or not is_dynamic(view)]
        if samples.count_purges(labelled) >= LEAST_PURGES:  # a purge passes through the levels of weak smells
            views = [view for view in self._views if has_trend(view) and context_of(view) != "onset"] or views
        plain = [view for view in views if not context_of(view)] or [v for v in self._views if not context_of(v)]
        chosen: dict[str | None, Views] = {}
        for context in CONTEXTS:
            own = [view for view in views if context_of(view) == context]
            if own and self._covers(context, rows):
                ranking = self._rank([*own, *plain], labelled[samples.batch.has(context)[labelled]], without)
                if min(ranking[view][0] for view in own) > CONTEXT_BEHIND:
                    continue
                # Levels change with the day and the chip, which the groups at hand may not show. So they are left out
                # where a response is known to do well. Hours say nothing of what a food is, so they only join them.
                if context == "onset":
                    handicap = inf if repeats else LEVEL_HANDICAP
                    ranking |= {view: (ranking[view][0] + handicap, ranking[view][1]) for view in plain}
                chosen[context] = _best(ranking, MOST_VIEWS)
        return chosen | {None: _best(self._rank(plain, labelled, without), FALLBACK_VIEWS if chosen else MOST_VIEWS)}

    def _covers(self, context: str, rows: Ints) -> bool:
        has, leaves = self._samples.batch.has(context)[rows], self._samples.leaf[rows]
        smells = ~self._samples.taxonomy.is_air[leaves]
        return bool(smells.any() and has[smells].mean() >= LEAST_COVERAGE and set(leaves[has]) == set(leaves))

    def _rank(self, views: list[str], rows: Ints, without: int | None) -> dict[str, tuple[float, float]]:
        """For each view: by how many standard errors it trails the best, and the pooling with which it does."""
        poolings = sorted({self._shrinkage.pooling, max(self._shrinkage.pooling, POOLED)})
        candidates = list(product(views, poolings))
        hits = np.array([self._held_out_hits(view, pooling, without)[rows] for view, pooling in candidates])
        tested = ~np.isnan(hits).any(axis=0)
        gaps = self._gaps(hits[:, tested], rows[tested]) if tested.any() else np.zeros(len(hits))
        return {
            view: (float(own.min()) + DYNAMIC_HANDICAP * is_dynamic(view), poolings[own.argmin()])
            for view, own in zip(views, gaps.reshape(len(views), -1), strict=True)
        }

    def _gaps(self, hits: Floats, rows: Ints) -> Floats:
        """In balanced accuracy, and paired: views err in much the same places, so a small lead can be a sure one."""
        weights, pair = self._samples.weights(rows) / len(rows), self._samples.pair[rows]
        losses = hits[np.argmax(hits @ weights)] - hits
        deviations = np.array([np.bincount(pair, (loss - loss @ weights) * weights) for loss in losses])
        luck = 1 / self._samples.evidence(rows)  # one recording can always go either way
        gaps: Floats = losses @ weights / np.sqrt(np.vecdot(deviations, deviations) + luck**2)
        return gaps

    def _held_out_hits(self, view: str, pooling: float, without: int | None) -> Floats:
        hits = np.full(len(self._fold_of), np.nan)
        for fold in set(self._fold_of.tolist()) - {without}:
            key = view, pooling, frozenset({fold} if without is None else {fold, without})  # one fit serves both
            if key not in self._tried:
                self._tried[key] = self._hits(*key)
            np.copyto(hits, self._tried[key], where=self._fold_of == fold)
        return hits

    def _hits(self, view: str, pooling: float, folds: frozenset[int]) -> Floats:
        """1 or 0 for each sample of these folds that a fit on the others could have got right, and otherwise NaN."""
        samples, hits = self._samples, np.full(len(self._fold_of), np.nan)
        rows = self._rows[samples.batch.has(context_of(view))[self._rows]]
        held = np.isin(self._fold_of[rows], list(folds))
        known = np.unique(samples.leaf[rows[~held]])
        test = rows[held & np.isin(samples.leaf[rows], known)]
        if len(known) > 1 and len(test):
            qda = shrunk_qda(samples.training_set(rows[~held], view), self._shrinkage._replace(pooling=pooling))
            hits[test] = known[qda.predict(extract(view, samples.batch.take(test)))] == samples.leaf[test]
        return hits


def _best(ranking: dict[str, tuple[float, float]], most: int) -> Views:
    """Each standard error divides a view's weight by e. So few groups average the views, and many single one out."""
    ranked = sorted(ranking, key=lambda view: ranking[view][0])[:most]
    weights = {
        view: exp(-gap) for view in ranked if (gap := ranking[view][0] - ranking[ranked[0]][0]) <= FURTHEST_BEHIND
    }
    return {view: ViewWeight(weight / sum(weights.values()), ranking[view][1]) for view, weight in weights.items()}

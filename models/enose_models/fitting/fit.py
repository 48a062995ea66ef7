"""Fits a model by nested cross-validation.

Each fold chooses its own views and fits its own voters, without the groups that it is then tested on. Those tests
calibrate the confidence and the radius. The model that is kept is chosen and fitted in the same way on everything.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from enose_models.decision import MIN_CONFIDENCE, Predictor
from enose_models.ensemble import Ensemble
from enose_models.features import CONTEXTS, Ints, has_trend
from enose_models.fitting.calibration import HeldOut, calibrate, common_radius, held_out, radii
from enose_models.fitting.data import Samples
from enose_models.fitting.ensemble import fit_ensemble, stage_views
from enose_models.fitting.folds import Progress, make_folds, run_folds
from enose_models.fitting.preprocess import Shrinkage
from enose_models.fitting.selection import LEAST_PURGES, Views, ViewSelector
from enose_models.recipes import Recipe
from enose_models.taxonomy import STAGE_NAMES, STAGES

FOLDS = 5
STREAM_RADIUS = 2.0
"""The least radius of a model that was taught purges, as a novelty score. Sensors that never get to recover wander
further from hour to hour than a few groups can show. Measured on the gas mixtures."""


class Fitted(NamedTuple):
    predictors: tuple[Predictor, ...]
    folds: list[tuple[set[str], tuple[Predictor, ...]]]
    """The groups of each fold, and the predictors that were chosen and fitted without them."""
    chosen: dict[str, list[str]]
    knows_purges: bool


class _Uncalibrated(NamedTuple):
    context: str | None
    ensemble: Ensemble
    rows: Ints
    cases: list[HeldOut]


def fit(samples: Samples, recipe: Recipe, progress: Progress) -> Fitted:
    shrinkage = Shrinkage.for_groups(samples.groups_per_smell)
    groups, leaves = [each.group for each in samples.segments], [each.leaf for each in samples.segments]
    folds = make_folds(groups, leaves, FOLDS) if samples.groups_per_smell > 1 else []
    fold_of = np.zeros(len(groups), dtype=np.intp)
    for number, fold in enumerate(folds):
        fold_of[fold.test] = number
    fold_of = fold_of[samples.segment]
    selector = ViewSelector(samples, fold_of, recipe.views, shrinkage)

    def fit_without(fold: int | None) -> list[_Uncalibrated]:
        step = "fitting on everything" if fold is None else "testing on held-out groups"
        progress((len(folds) if fold is None else fold) / (len(folds) + 1), step)
        found = []
        for context, views in selector.choose(fold).items():
            usable = samples.batch.has(context)
            rows = samples.thinned(np.flatnonzero(usable & (fold_of != fold)), recipe.windows)
            ensemble, test = (
                fit_ensemble(samples, rows, recipe, views, shrinkage),
                samples.thinned(np.flatnonzero(usable)),
            )
            found.append(
                _Uncalibrated(context, ensemble, rows, held_out(samples, test[fold_of[test] == fold], ensemble))
            )
        return found

    fitted, chosen = list(run_folds(fit_without, [*range(len(folds)), None])), selector.choose()
    knows_purges = samples.count_purges(np.arange(len(fold_of))) >= LEAST_PURGES and all(map(has_trend, chosen[None]))
    calibrated: dict[Ensemble, Predictor] = {}
    for context in (*CONTEXTS, None):
        if alike := [one for each in fitted for one in each if one.context == context]:
            calibrated |= _calibrated(samples, alike, recipe, STREAM_RADIUS if knows_purges else -np.inf)
    *by_fold, final = (tuple(calibrated[one.ensemble] for one in each) for each in fitted)
    tested = [{groups[index] for index in fold.test} for fold in folds]
    return Fitted(final, list(zip(tested, by_fold, strict=True)), _described(recipe, chosen), knows_purges)


def _calibrated(
    samples: Samples, alike: Sequence[_Uncalibrated], recipe: Recipe, least_radius: float
) -> dict[Ensemble, Predictor]:
    """Ensembles of one context share what their held-out groups showed."""
    common = max(
        common_radius(samples, [case for each in alike for case in each.cases], alike[0].context), least_radius
    )
    own = {each.ensemble: radii(samples, each.ensemble, each.rows, common, each.context) for each in alike}
    cases = [
        case._replace(novelty=case.novelty - own[each.ensemble][case.tally.leaf])
        for each in alike
        for case in each.cases
    ]
    stages, bar = tuple(calibrate(samples, cases, stage) for stage in STAGES), MIN_CONFIDENCE if recipe.strict else None
    return {each.ensemble: Predictor(each.context, each.ensemble, stages, own[each.ensemble], bar) for each in alike}


def _described(recipe: Recipe, chosen: dict[str | None, Views]) -> dict[str, list[str]]:
    if recipe.stages:
        return {name: list(stage_views(recipe, chosen[None], stage)) for stage, name in enumerate(STAGE_NAMES)}
    return {f"with {context}" if context else "always": list(views) for context, views in chosen.items()}

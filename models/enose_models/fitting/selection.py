"""Chooses each stage's views and regularisation, and cascade or flat step, on held-out groups of the training data.

Candidates are tried with QDA alone, which fits in milliseconds. The views are then blended, and the weakest dropped
one by one: with few groups what is left is averaged, and with many the best ones dominate.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import sqrt

import numpy as np

from enose_models.features import DYNAMIC, Floats, has_onset, needs_onset
from enose_models.fitting.blending import Marks, blend, mark
from enose_models.fitting.data import Samples
from enose_models.fitting.dilution import dilute
from enose_models.fitting.folds import Fold, Progress, run_folds
from enose_models.fitting.preprocess import Shrinkage
from enose_models.fitting.tree import CASCADE, FLAT, Choice, Plan, fit_brain, fit_panel, lesson_for
from enose_models.recipes import Method, Recipe
from enose_models.taxonomy import AIR, FRESHNESS, LABEL, STAGE_NAMES

SHRINKAGES = (Shrinkage(), Shrinkage(0.01, 0.1), Shrinkage(0.3, 0.7))
"""The first is kept unless another is clearly better."""
MOST_VIEWS, ENOUGH_VIEWS, LEAST_WEIGHT = 7, 4, 0.05
"""Each view costs time at every reading, so fewer are kept where one of them is flawless already."""
OUTCLASSED, FLAWLESS = 0.25, 0.9
"""A view is dropped if its merit is this far below the best, beyond the luck of few groups unless that is flawless."""
HARMLESS, EASY = 0.05, 0.85
"""Other concentrations are taught if they cost little belief in the truth, and leave this much. Where strength is a
clue they cost more, and on a hard dataset their cost is lost in the noise."""
REPEATS = 8
"""Dynamic views are tried once smells were recorded in a further group this often. Fewer would pass by luck."""
ONSET_SHARE = 0.8
"""Views that need an onset are tried if this share of the recordings has one."""
_SCOUT = (Method("qda", "shrunk_qda"),)


def choose_plan(samples: Samples, folds: list[Fold], recipe: Recipe, progress: Progress) -> tuple[Samples, Plan]:
    """The plan, and the samples to fit it on. `folds` index the windows in `samples.fitted`."""
    views = usable_views(samples, recipe.views)
    shrinkages = [shrinkage._replace(floor=least_spread(samples)) for shrinkage in SHRINKAGES]
    forks = tuple(stage for stage in CASCADE if _forks(samples, stage))
    structures = [FLAT] if recipe.structure == "flat" else [forks]
    if not folds:
        # Nothing can be held out. The plainest views are taken, unless they fail even on their own training windows.
        views, shrinkages, folds = views[:3], shrinkages[:1], [Fold(samples.fitted, samples.fitted)]
    elif recipe.structure == "auto" and len(forks) > 1:
        structures.append(FLAT)
    if len(views) == len(structures) == 1 and not recipe.strict:
        return samples, dict.fromkeys(structures[0], (Choice(views[0], 1.0, shrinkages[0]),))
    scout = replace(recipe, voters=_SCOUT, steps=(), hard=False, stages={})
    field = [[Choice(view, 1.0, shrinkage) for shrinkage in shrinkages] for view in views]
    plans: list[dict[int, tuple[Choice, ...]]] = []
    for stages in structures:
        plans.append({})
        for above, stage in zip((None, *stages), stages, strict=False):
            progress(sum(map(len, plans)) / sum(map(len, structures)), "choosing views")
            plans[-1][stage] = _choose_views(samples, folds, scout, field, stage, above)
    marks, plan = max(
        ((_try_plan(samples, folds, scout, plan), plan) for plan in plans), key=lambda each: each[0].merit()
    )
    diluted, bar = dilute(samples) if recipe.strict else None, max(marks.belief() - HARMLESS, EASY)
    if diluted and _try_plan(replace(samples, batch=diluted), folds, scout, plan).belief() > bar:
        return replace(samples, diluted=diluted), plan
    return samples, plan


def with_stage_views(plan: Plan, recipe: Recipe) -> Plan:
    """A stage for which the recipe names a view takes that one alone."""
    named = {STAGE_NAMES.index(name): stage.view for name, stage in recipe.stages.items() if stage.view}
    return {stage: (each[0]._replace(view=named[stage]),) if stage in named else each for stage, each in plan.items()}


def least_spread(samples: Samples) -> float:
    """How much a level is taken to differ between days at the least: 3 %, until three or more groups show otherwise."""
    groups = samples.cells / samples.smells
    return max(0.03 / max(groups - 1, 1) ** 2, Shrinkage().floor)


def usable_views(samples: Samples, views: Sequence[str]) -> list[str]:
    # An onset counts only from a plateau of clean air: a sensor that is still warming up has one too.
    air = [samples.taxonomy.smells[take.leaf][LABEL] == AIR for take in samples.takes]
    share = sum(take.implied for take in samples.takes) / max(air.count(False), 1)
    seen = [view for view in views if not needs_onset(view) or share >= ONSET_SHARE]
    steady = [view for view in seen if DYNAMIC.isdisjoint(view.split("+"))]
    repeats = samples.cells - samples.smells
    return seen if repeats >= REPEATS or all(map(needs_onset, steady)) else steady


def _forks(samples: Samples, stage: int) -> bool:
    """Whether the stage ever has more than one answer to choose from."""
    classes = samples.taxonomy.classes
    if stage == 0:
        return bool(0 < classes[0].max() < classes[1].max())
    above = classes[stage - 1].max() if stage > 1 or _forks(samples, 0) else 0
    return bool(classes[stage].max() > above)


def _choose_views(
    samples: Samples, folds: list[Fold], scout: Recipe, candidates: list[list[Choice]], stage: int, above: int | None
) -> tuple[Choice, ...]:
    """`candidates` holds, for each view, its choices of regularisation."""
    views = [choices[0].view for choices in candidates]
    rows = np.concatenate([fold.test for fold in folds])
    clearly = 0.25 / sqrt(samples.cells)
    field: dict[Choice, Marks] = {}
    for choices in candidates:
        beliefs = run_folds(partial(_try_choices, samples, scout, choices, stage, above), folds)
        marks = [mark(samples, rows, stage, np.concatenate(each)) for each in zip(*beliefs, strict=True)]
        pick = int(np.argmax([each.merit() - clearly * (index > 0) for index, each in enumerate(marks)]))
        field[choices[pick]] = marks[pick]
    merits = {choice: marks.merit() for choice, marks in field.items()}
    fallback = max((choice for choice in field if not needs_onset(choice.view)), key=merits.__getitem__)
    best = max(merits.values())
    bar = best - OUTCLASSED - (0 if best > FLAWLESS else 1 / sqrt(samples.cells))
    field = {choice: marks for choice, marks in field.items() if merits[choice] > bar or choice == fallback}
    most = ENOUGH_VIEWS if best > FLAWLESS else MOST_VIEWS
    while True:
        weights = dict(zip(field, blend(list(field.values())).tolist(), strict=True))
        plain = [choice for choice in field if not needs_onset(choice.view)]
        # One view that needs no onset must stay. Among near equals the recipe's order decides, plainest first.
        spare = [choice for choice in field if [choice] != plain]
        least = min(spare, key=lambda choice: weights[choice] * 0.9 ** views.index(choice.view), default=None)
        if least is None or (len(field) <= most and weights[least] > LEAST_WEIGHT):
            return tuple(choice._replace(weight=weight) for choice, weight in weights.items())
        del field[least]


def _try_choices(
    samples: Samples, scout: Recipe, choices: list[Choice], stage: int, above: int | None, fold: Fold
) -> list[Floats]:
    """For each choice, the held-out windows' belief in each class, given the right answer at the stage above."""
    classes = samples.taxonomy.classes[stage][samples.leaf]
    parents = np.zeros_like(classes) if above is None else samples.taxonomy.classes[above][samples.leaf]
    beliefs = np.zeros((len(choices), len(fold.test), classes.max() + 1))
    view = choices[0].view
    visible = has_onset(samples.batch)[fold.test] | (not needs_onset(view))
    for parent in np.unique(parents[fold.test]):
        train, asked = fold.train[parents[fold.train] == parent], (parents[fold.test] == parent) & visible
        present = np.unique(classes[train])
        if len(present) < 2 or not asked.any() or not (data := lesson_for(samples, train, stage, view)):
            continue
        for belief, choice in zip(beliefs, choices, strict=True):
            votes = fit_panel(scout, choice, data).vote(samples.batch.take(fold.test[asked]), len(present), False)
            belief[np.ix_(asked, present)] = votes[:, 0]
    return list(beliefs)


def _try_plan(samples: Samples, folds: list[Fold], scout: Recipe, plan: Plan) -> Marks:
    def held_out(fold: Fold) -> Floats:
        return fit_brain(samples, fold.train, scout, plan).weigh_all(samples.batch.take(fold.test)).shares[:, 0]

    rows = np.concatenate([fold.test for fold in folds])
    return mark(samples, rows, FRESHNESS, np.concatenate(list(run_folds(held_out, folds))))

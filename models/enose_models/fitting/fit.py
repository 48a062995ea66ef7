"""Fits a model: choose a plan, try it on held-out groups, learn from that when to withhold, then fit on everything."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from enose_models import serialization
from enose_models.features import needs_onset
from enose_models.fitting import heldout, scores
from enose_models.fitting.caution import fit_caution
from enose_models.fitting.data import Samples
from enose_models.fitting.folds import Fold, Progress, make_folds, run_folds
from enose_models.fitting.preprocess import Shrinkage
from enose_models.fitting.selection import choose_plan, least_spread, usable_views, with_stage_views
from enose_models.fitting.tree import FLAT, Choice, Plan, fit_brain
from enose_models.input_spec import InputSpec
from enose_models.model import Model
from enose_models.recipes import Recipe
from enose_models.taxonomy import LABEL, STAGE_NAMES, spell

FOLDS = 8
MEASURES = ("level", "response+rise", "level+slope")
"""The views in which a smell can be unlike anything trained."""
CHOOSING, TRYING = 0.3, 0.6
"""Rough shares of the work, for showing progress."""


def fit_model(
    samples: Samples,
    needs: InputSpec,
    freshness_levels: tuple[str, ...],
    recipe: Recipe,
    facts: Mapping[str, Any],
    progress: Progress,
) -> Model:
    """`facts` holds `trained_on`, and any `advice` so far."""
    with threadpool_limits(1):  # so that sums, and with them the model, do not depend on the number of cores
        samples = replace(samples, per_take=recipe.windows)
        folds = _folds(samples)
        fitted = samples.fitted
        window_folds = [Fold(*(fitted[np.isin(samples.take[fitted], takes)] for takes in fold)) for fold in folds]
        samples, plan = choose_plan(samples, window_folds, recipe, lambda done, step: progress(CHOOSING * done, step))
        plan = with_stage_views(plan, recipe)
        shrinkage = Shrinkage(floor=least_spread(samples))
        measures = tuple(Choice(view, 1.0, shrinkage) for view in usable_views(samples, MEASURES) if recipe.strict)
        onset_matters = any(needs_onset(choice.view) for each in (*plan.values(), measures) for choice in each)
        modes = (False, True) if onset_matters else (True,)

        def hold_out(fold: Fold) -> list[list[heldout.Trial]]:
            brain = fit_brain(samples, fitted[np.isin(samples.take[fitted], fold.train)], recipe, plan, measures)
            return [list(heldout.trials(samples, fold.test, brain, use_onset)) for use_onset in modes]

        tried: list[list[heldout.Trial]] = [[] for _ in modes]
        progress(CHOOSING, "testing on held-out groups")
        for done, results in enumerate(run_folds(hold_out, folds), start=1):
            tried = [before + new for before, new in zip(tried, results, strict=True)]
            progress(CHOOSING + TRYING * done / len(folds), "testing on held-out groups")
        progress(CHOOSING + TRYING, "fitting on everything")
        brain = fit_brain(samples, fitted, recipe, plan, measures)
        voters = len(brain.voters)
        say = np.ones(voters) if recipe.hard else heldout.weigh_voters(samples, tried[-1], voters)
        tried = [heldout.counted(samples, each, say) for each in tried]
        cautions = [
            fit_caution(samples, brain, each, say, use_onset, recipe.strict)
            for each, use_onset in zip(tried, modes, strict=True)
        ]
        score = scores.score(samples, tried[-1], cautions[-1])
    unverified = _unverified(samples, tried[-1])
    facts = {
        **facts,
        "recipe": recipe.name,
        "chosen": _chosen(samples, plan),
        "diluted": samples.diluted is not None,
        "held_out": score and {**score, "folds": len(folds)},
        "unverified": unverified,
        "advice": [*facts["advice"], *_advice(samples, tried[-1], score, unverified)],
    }
    model = Model("", needs, samples.taxonomy, freshness_levels, brain, (cautions[0], cautions[-1]), facts)
    return replace(model, id=f"{date.today()}-{serialization.digest(model)[:4]}")


def _folds(samples: Samples) -> list[Fold]:
    """Folds of takes; none if no smell has a second group to be checked on."""
    if samples.cells == samples.smells:
        return []
    return make_folds([take.group for take in samples.takes], [take.leaf for take in samples.takes], FOLDS)


def _unverified(samples: Samples, tried: list[heldout.Trial]) -> list[str]:
    checked = {samples.takes[trial.take].leaf for trial in tried if trial.checkable}
    return [spell(smell) for leaf, smell in enumerate(samples.taxonomy.smells) if leaf not in checked]


def _chosen(samples: Samples, plan: Plan) -> dict[str, list[str]]:
    flat = tuple(plan) == FLAT and samples.taxonomy.classes[LABEL].max() > 0
    return {"flat" if flat else STAGE_NAMES[stage]: [choice.view for choice in each] for stage, each in plan.items()}


def _advice(
    samples: Samples, tried: list[heldout.Trial], score: Mapping[str, Any] | None, unverified: list[str]
) -> list[str]:
    """What to record next."""
    advice = []
    useless = [name for name, stage in score["stages"].items() if stage["useless"]] if score else []
    if useless:
        advice.append(
            f"On held-out groups this model tells the {useless[0]} no better than chance, so it withholds it. "
            "Record every smell again on at least two more days, all of them on each day, with clean air first."
        )
    if unverified:
        advice.append(f"Record these on another day, so that they can be checked: {', '.join(unverified)}.")
    mix_ups: dict[tuple[int, int], int] = defaultdict(int)
    for trial in tried:
        take, guess = samples.takes[trial.take], heldout.guessed_leaf(trial)
        if trial.checkable and not take.implied and guess != take.leaf:
            mix_ups[min(guess, take.leaf), max(guess, take.leaf)] += 1
    if mix_ups:
        first, second = (spell(samples.taxonomy.smells[leaf]) for leaf in max(mix_ups, key=mix_ups.__getitem__))
        advice.append(f"Most often mixed up: {first} and {second}. More groups of these would help most.")
    return advice

"""Whole recipes as rows among the papers' methods. They are trained and replayed just as `enosed evaluate` does."""

from collections.abc import Sequence
from functools import partial
from time import thread_time
from typing import NamedTuple

import numpy as np

from enose_models.features import Ints
from enose_models.recipes import Recipe
from enosed.study.outcomes import FoldOutcome, Run
from enosed.study.outcomes import outcomes as outcomes_of
from enosed.study.papers.jobs import Failed, FoldResult, JobQueue, Results, gathered
from enosed.study.papers.readings import NO_GUESS, Readings
from enosed.study.splits import Split
from enosed.training.intervals import Proportion
from enosed.training.scoring import Replayed, accuracy


class RecipeResult(NamedTuple):
    name: str
    result: FoldResult | Failed
    """A reading's guess is the one that stood at its time."""
    per_recording: Proportion | None


def queue_recipes(queue: JobQueue, readings: Readings, split: Split, recipes: Sequence[Recipe]) -> None:
    items, levels = readings.data.items, readings.data.freshness_levels
    for number, recipe in enumerate(recipes):
        runs = [
            Run(recipe, levels, [items[i].example for i in fold.train], [items[i].recording for i in fold.test])
            for fold in split.folds
        ]
        queue.add(("recipe", number), "whole recipes", [partial(_timed, run) for run in runs], together=1)


def _timed(run: Run) -> tuple[list[Replayed], float, float]:
    started = thread_time()
    model = run.fit()
    fitted = thread_time()
    return run.replay(model), fitted - started, thread_time() - fitted


def recipe_results(results: Results, readings: Readings, split: Split, recipes: Sequence[Recipe]) -> list[RecipeResult]:
    items = readings.data.items
    found = []
    for number, recipe in enumerate(recipes):
        outcomes: dict[int, FoldOutcome] = {}
        folds: list[FoldResult | Failed] = []
        for fold, result in zip(split.folds, results["recipe", number], strict=True):
            if isinstance(result, Failed):
                folds.append(result)
                continue
            replays, *seconds = result
            outcomes |= zip(
                fold.test, outcomes_of(readings.data, "", [items[i] for i in fold.test], replays), strict=True
            )
            folds.append(FoldResult(np.concatenate([_guesses(readings, i, outcomes[i]) for i in fold.test]), *seconds))
        whole = gathered(readings, folds)
        score = None if isinstance(whole, Failed) else accuracy(list(outcomes.values()))
        found.append(RecipeResult(f"Recipe {recipe.name}", whole, score))
    return found


def _guesses(readings: Readings, item: int, outcome: FoldOutcome) -> Ints:
    """Until the first verdict there is none, which counts as an error."""
    verdicts, numbers = outcome.replayed.verdicts, {target: index for index, target in enumerate(readings.targets)}
    said = [outcome.target(verdict.guess) for verdict in verdicts]
    standing = np.array([NO_GUESS, *(numbers.get(each, NO_GUESS) if each else NO_GUESS for each in said)], np.intp)
    so_far: Ints = np.searchsorted([each.time for each in verdicts], readings.times[readings.owner == item], "right")
    return standing[so_far]

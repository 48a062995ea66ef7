"""Whole recipes as rows among the papers' methods. They are trained and replayed just as `enosed evaluate` does."""

from collections.abc import Sequence
from functools import partial
from time import thread_time
from typing import NamedTuple

import numpy as np

from enose_models.features import Ints
from enose_models.recipes import Recipe
from enosed.study.outcomes import Outcome, Run
from enosed.study.outcomes import outcomes as outcomes_of
from enosed.study.papers.attempts import Attempt, Docket, Failed, Results, gathered
from enosed.study.papers.readings import NO_GUESS, Readings
from enosed.study.splits import Split
from enosed.training.intervals import Proportion
from enosed.training.scoring import Replayed, accuracy


class Live(NamedTuple):
    name: str
    attempt: Attempt | Failed
    """A reading's guess is the one that stood at its time."""
    per_recording: Proportion | None


def plan(docket: Docket, readings: Readings, split: Split, recipes: Sequence[Recipe]) -> None:
    items, levels = readings.corpus.items, readings.corpus.freshness_levels
    for number, recipe in enumerate(recipes):
        runs = [
            Run(recipe, levels, [items[i].example for i in fold.train], [items[i].recording for i in fold.test])
            for fold in split.folds
        ]
        docket.add(("live", number), "whole recipes", [partial(_timed, run) for run in runs], together=1)


def _timed(run: Run) -> tuple[list[Replayed], float, float]:
    started = thread_time()
    model = run.fit()
    fitted = thread_time()
    return run.replay(model), fitted - started, thread_time() - fitted


def rows(results: Results, readings: Readings, split: Split, recipes: Sequence[Recipe]) -> list[Live]:
    items = readings.corpus.items
    found = []
    for number, recipe in enumerate(recipes):
        outcomes: dict[int, Outcome] = {}
        attempts: list[Attempt | Failed] = []
        for fold, result in zip(split.folds, results["live", number], strict=True):
            if isinstance(result, Failed):
                attempts.append(result)
                continue
            replays, *seconds = result
            outcomes |= zip(
                fold.test, outcomes_of(readings.corpus, "", [items[i] for i in fold.test], replays), strict=True
            )
            attempts.append(Attempt(np.concatenate([_guesses(readings, i, outcomes[i]) for i in fold.test]), *seconds))
        whole = gathered(readings, attempts)
        score = None if isinstance(whole, Failed) else accuracy(list(outcomes.values()))
        found.append(Live(f"Recipe {recipe.name}", whole, score))
    return found


def _guesses(readings: Readings, item: int, outcome: Outcome) -> Ints:
    """Until the first verdict there is none, which counts as an error."""
    verdicts, numbers = outcome.replayed.verdicts, {target: index for index, target in enumerate(readings.targets)}
    said = [outcome.target(verdict.guess) for verdict in verdicts]
    standing = np.array([NO_GUESS, *(numbers.get(each, NO_GUESS) if each else NO_GUESS for each in said)], np.intp)
    so_far: Ints = np.searchsorted([each.time for each in verdicts], readings.times[readings.owner == item], "right")
    return standing[so_far]

"""`enosed evaluate`: one recipe through the live pipeline, on held-out groups and against controls."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from enose_models.fitting.data import spread
from enose_models.fitting.folds import Progress, run_folds
from enose_models.recipes import Recipe
from enose_models.taxonomy import AIR
from enosed.study import controls, scores, streams
from enosed.study.corpus import Corpus, Item, versions
from enosed.study.outcomes import Outcome, Run, train_and_replay
from enosed.study.outcomes import outcomes as outcomes_of
from enosed.study.splits import Split
from enosed.training.scoring import accuracy, format_target

FORMAT = 1
ROUNDS = 5
"""Trainings that leave labels out. With more labels than this, several are left out at once."""
PER_LEFT_OUT = 24
"""Recordings that are replayed of a label that was left out."""
ENOUGH_SHUFFLED = 40
"""Folds are trained on shuffled labels until they have tested this many recordings."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    figures: dict[str, Any]
    """All that `--json` prints."""
    corpus: Corpus
    outcomes: list[Outcome]
    strangers: list[Outcome]


class _Trial(NamedTuple):
    purpose: str
    fold: str
    train: list[Item]
    test: list[Item]


_REAL, _SHUFFLED, _LEFT_OUT = "testing on held-out groups", "testing shuffled labels", "leaving labels out"


def evaluate(
    corpus: Corpus,
    split: Split,
    recipe: Recipe,
    *,
    seed: int = 0,
    quick: bool = False,
    jobs: int = -1,
    progress: Progress = lambda *_: None,
) -> Evaluation:
    items = corpus.items
    strange = dict.fromkeys(items[index] for index in split.strangers)
    known = [item for item in items if item not in strange]
    trials = [trial._replace(test=[*trial.test, *strange]) for trial in _folds(_REAL, items, split)]
    if not quick:
        trials += _shuffled(items, known, split, seed) + _left_out(known)
    found = _run(trials, corpus, recipe, jobs, progress)
    outcomes = [each for each in found[_REAL] if each.item not in strange]
    strangers = [each for each in found[_REAL] if each.item in strange]

    real, chance = accuracy(outcomes), 1 / len({item.target for item in known})
    checks = controls.simple_controls(corpus, split, seed)
    checks["shuffled_labels"] = (
        controls.not_run("--quick leaves it out") if quick else {"accuracy": accuracy(found[_SHUFFLED])}
    )
    for check in checks.values():
        check["close"] = controls.comes_close(check["accuracy"], real, chance)
    rounds = sum(trial.purpose == _LEFT_OUT for trial in trials)
    figures = {
        "format": FORMAT,
        "warnings": controls.warnings(checks, real, chance),
        "notes": [*split.notes(items), *corpus.notes],
        "chance": chance,
        "scores": scores.scores(outcomes, strangers),
        "seconds": scores.seconds(outcomes),
        "streams": streams.figures(outcomes),
        "controls": checks,
        "stages": scores.stages(outcomes, corpus.freshness_levels),
        "calibration": scores.calibration(outcomes),
        "left_out": {**scores.rejection(found[_LEFT_OUT]), "rounds": rounds} if rounds else None,
        "recordings": [_row(each, each.item in strange) for each in found[_REAL]],
        "recipe": json.loads(json.dumps(asdict(recipe), default=repr)),  # an estimator is told by its repr
        "data": corpus.facts(),
        "split": split.facts(items),
        "seed": seed,
        "versions": versions(),
    }
    return Evaluation(figures, corpus, outcomes, strangers)


def _folds(purpose: str, items: Sequence[Item], split: Split) -> list[_Trial]:
    return [
        _Trial(purpose, name, [items[index] for index in fold.train], [items[index] for index in fold.test])
        for name, fold in zip(split.names, split.folds, strict=True)
    ]


def _shuffled(items: Sequence[Item], known: Sequence[Item], split: Split, seed: int) -> list[_Trial]:
    donors = dict(zip(known, np.random.default_rng(seed).permutation(len(known)).tolist(), strict=True))
    renamed = [_renamed(item, known[donors[item]]) if item in donors else item for item in items]
    trials: list[_Trial] = []
    for trial in _folds(_SHUFFLED, renamed, split):
        if sum(len(each.test) for each in trials) < ENOUGH_SHUFFLED:
            trials.append(trial)
    return trials


def _renamed(item: Item, donor: Item) -> Item:
    category, label, freshness = donor.example.smell
    entry = replace(item.example.entry, category=category, label=label, freshness=freshness)
    return replace(item, example=replace(item.example, entry=entry), smell=donor.smell)


def _left_out(items: Sequence[Item]) -> list[_Trial]:
    """Labels are dealt in the order of their categories, so that each keeps its likeliest look-alikes in training."""
    smells = sorted({(item.smell.category or "", item.example.entry.label) for item in items})
    labels = [label for _, label in smells if label != AIR]
    trials = []
    for number in range(min(len(labels), ROUNDS) if len(smells) > 1 else 0):
        left_out = labels[number::ROUNDS]
        theirs = [[item for item in items if item.smell.label == label] for label in left_out]
        test = [each[index] for each in theirs for index in spread(len(each), PER_LEFT_OUT)]
        trials.append(_Trial(_LEFT_OUT, "", [item for item in items if item.smell.label not in left_out], test))
    return trials


def _run(
    trials: list[_Trial], corpus: Corpus, recipe: Recipe, jobs: int, progress: Progress
) -> dict[str, list[Outcome]]:
    runs = (
        Run(recipe, corpus.freshness_levels, [item.example for item in train], [item.recording for item in test])
        for _, _, train, test in trials
    )
    results = run_folds(train_and_replay, runs, jobs)
    found: dict[str, list[Outcome]] = {_REAL: [], _SHUFFLED: [], _LEFT_OUT: []}
    progress(0, _REAL)
    for done, (trial, replays) in enumerate(zip(trials, results, strict=True), start=1):
        found[trial.purpose] += outcomes_of(corpus, trial.fold, trial.test, replays)
        progress(done / len(trials), trials[min(done, len(trials) - 1)].purpose)
    return found


def _row(outcome: Outcome, stranger: bool) -> dict[str, Any]:
    return {
        "path": outcome.item.name,
        "group": outcome.item.group,
        "fold": outcome.fold,
        "stranger": stranger,
        "truth": format_target(outcome.truth),
        "guess": format_target(outcome.guess),
        "answer": format_target(outcome.answer),
        "confidence": outcome.confidence,
        "seconds": outcome.seconds,
    }

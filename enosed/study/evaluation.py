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
from enosed.study.loading import LoadedDataset, LoadedRecording, versions
from enosed.study.outcomes import FoldOutcome, Run, train_and_replay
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
    data: LoadedDataset
    outcomes: list[FoldOutcome]
    strangers: list[FoldOutcome]


class _Experiment(NamedTuple):
    purpose: str
    fold: str
    train: list[LoadedRecording]
    test: list[LoadedRecording]


_REAL, _SHUFFLED, _LEFT_OUT = "testing on held-out groups", "testing shuffled labels", "leaving labels out"


def evaluate(
    data: LoadedDataset,
    split: Split,
    recipe: Recipe,
    *,
    seed: int = 0,
    quick: bool = False,
    jobs: int = -1,
    progress: Progress = lambda *_: None,
) -> Evaluation:
    items = data.items
    strange = dict.fromkeys(items[index] for index in split.strangers)
    known = [item for item in items if item not in strange]
    experiments = [experiment._replace(test=[*experiment.test, *strange]) for experiment in _folds(_REAL, items, split)]
    if not quick:
        experiments += _shuffled(items, known, split, seed) + _left_out(known)
    found = _run(experiments, data, recipe, jobs, progress)
    outcomes = [each for each in found[_REAL] if each.item not in strange]
    strangers = [each for each in found[_REAL] if each.item in strange]

    real, chance = accuracy(outcomes), 1 / len({item.target for item in known})
    checks = controls.simple_controls(data, split, seed)
    checks["shuffled_labels"] = (
        controls.not_run("--quick leaves it out") if quick else {"accuracy": accuracy(found[_SHUFFLED])}
    )
    for check in checks.values():
        check["close"] = controls.comes_close(check["accuracy"], real, chance)
    rounds = sum(experiment.purpose == _LEFT_OUT for experiment in experiments)
    figures = {
        "format": FORMAT,
        "warnings": controls.warnings(checks, real, chance),
        "notes": [*split.notes(items), *data.notes],
        "chance": chance,
        "scores": scores.scores(outcomes, strangers),
        "seconds": scores.seconds(outcomes),
        "streams": streams.figures(outcomes),
        "controls": checks,
        "stages": scores.stages(outcomes, data.freshness_levels),
        "calibration": scores.calibration(outcomes),
        "left_out": {**scores.rejection(found[_LEFT_OUT]), "rounds": rounds} if rounds else None,
        "recordings": [_row(each, each.item in strange) for each in found[_REAL]],
        "recipe": json.loads(json.dumps(asdict(recipe), default=repr)),  # an estimator is told by its repr
        "data": data.facts(),
        "split": split.facts(items),
        "seed": seed,
        "versions": versions(),
    }
    return Evaluation(figures, data, outcomes, strangers)


def _folds(purpose: str, items: Sequence[LoadedRecording], split: Split) -> list[_Experiment]:
    return [
        _Experiment(purpose, name, [items[index] for index in fold.train], [items[index] for index in fold.test])
        for name, fold in zip(split.names, split.folds, strict=True)
    ]


def _shuffled(
    items: Sequence[LoadedRecording], known: Sequence[LoadedRecording], split: Split, seed: int
) -> list[_Experiment]:
    donors = dict(zip(known, np.random.default_rng(seed).permutation(len(known)).tolist(), strict=True))
    renamed = [_renamed(item, known[donors[item]]) if item in donors else item for item in items]
    experiments: list[_Experiment] = []
    for experiment in _folds(_SHUFFLED, renamed, split):
        if sum(len(each.test) for each in experiments) < ENOUGH_SHUFFLED:
            experiments.append(experiment)
    return experiments


def _renamed(item: LoadedRecording, donor: LoadedRecording) -> LoadedRecording:
    category, label, freshness = donor.example.smell
    entry = replace(item.example.entry, category=category, label=label, freshness=freshness)
    return replace(item, example=replace(item.example, entry=entry), smell=donor.smell)


def _left_out(items: Sequence[LoadedRecording]) -> list[_Experiment]:
    """Labels are dealt in the order of their categories, so that each keeps its likeliest look-alikes in training."""
    smells = sorted({(item.smell.category or "", item.example.entry.label) for item in items})
    labels = [label for _, label in smells if label != AIR]
    experiments = []
    for number in range(min(len(labels), ROUNDS) if len(smells) > 1 else 0):
        left_out = labels[number::ROUNDS]
        theirs = [[item for item in items if item.smell.label == label] for label in left_out]
        test = [each[index] for each in theirs for index in spread(len(each), PER_LEFT_OUT)]
        experiments.append(
            _Experiment(_LEFT_OUT, "", [item for item in items if item.smell.label not in left_out], test)
        )
    return experiments


def _run(
    experiments: list[_Experiment], data: LoadedDataset, recipe: Recipe, jobs: int, progress: Progress
) -> dict[str, list[FoldOutcome]]:
    runs = (
        Run(recipe, data.freshness_levels, [item.example for item in train], [item.recording for item in test])
        for _, _, train, test in experiments
    )
    results = run_folds(train_and_replay, runs, jobs)
    found: dict[str, list[FoldOutcome]] = {_REAL: [], _SHUFFLED: [], _LEFT_OUT: []}
    progress(0, _REAL)
    for done, (experiment, replays) in enumerate(zip(experiments, results, strict=True), start=1):
        found[experiment.purpose] += outcomes_of(data, experiment.fold, experiment.test, replays)
        progress(done / len(experiments), experiments[min(done, len(experiments) - 1)].purpose)
    return found


def _row(outcome: FoldOutcome, stranger: bool) -> dict[str, Any]:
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

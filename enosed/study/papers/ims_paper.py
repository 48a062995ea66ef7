"""The first paper's table: each classifier's errors on raw and on PCA-transformed readings, and its times."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from enose_models.recipes import INPUTS
from enosed.study.papers.candidates import REFERENCE, VOTERS
from enosed.study.papers.jobs import Candidate, Failed, FoldResult, JobQueue, Results, gathered, run_fold
from enosed.study.papers.readings import Readings
from enosed.study.papers.recipes import RecipeResult
from enosed.training.intervals import Proportion


def queue_jobs(queue: JobQueue, readings: Readings, candidates: Sequence[Candidate], weather: bool = False) -> None:
    rows = np.ascontiguousarray(readings.view("predictors" if weather else "reading"))
    for candidate in candidates:
        for inputs, steps in INPUTS.items():
            varied = candidate._replace(steps=(*steps, *candidate.steps))
            jobs = [partial(run_fold, varied, rows, readings.truth, *fold) for fold in readings.folds]
            queue.add((candidate.name, inputs), f"first paper: {candidate.name.split()[0].strip(',')}", jobs)


def table(
    results: Results, readings: Readings, candidates: Sequence[Candidate], recipes: Sequence[RecipeResult]
) -> list[dict[str, Any]]:
    tried = {name: {inputs: gathered(readings, results[name, inputs]) for inputs in INPUTS} for name, *_ in candidates}
    tried["Vote of QDA, SVC and MLP 63"] = {each: _vote([tried[name][each] for name in VOTERS]) for each in INPUTS}
    reference = tried[REFERENCE]["raw"]
    return [
        *(_row(readings, name, folds, reference) for name, folds in tried.items()),
        *(_row(readings, recipe.name, {"raw": recipe.result}, reference, recipe.per_recording) for recipe in recipes),
    ]


def _vote(voters: Sequence[FoldResult | Failed]) -> FoldResult | Failed:
    """Where all three differ, the first class by name wins, as in scikit-learn."""
    folds = [each for each in voters if isinstance(each, FoldResult)]
    if len(folds) < len(voters):
        return Failed("One of its voters failed")
    low, middle, high = np.sort([each.guesses for each in folds], axis=0)
    fit, predict = sum(each.fit_seconds for each in folds), sum(each.predict_seconds for each in folds)
    return FoldResult(np.where(middle == high, high, low), fit, predict)


def _row(
    readings: Readings,
    name: str,
    folds: Mapping[str, FoldResult | Failed],
    reference: FoldResult | Failed,
    per_recording: Proportion | None = None,
) -> dict[str, Any]:
    row: dict[str, Any] = {"method": name}
    for inputs, each in folds.items():
        if isinstance(each, Failed):
            row[inputs] = {"failed": each.reason}
            continue
        timed = isinstance(reference, FoldResult) and reference.fit_seconds > 0 and reference.predict_seconds > 0
        score = per_recording or readings.per_recording(readings.truth, each.guesses, readings.tested)
        row[inputs] = {
            "reading_error": float(np.mean((each.guesses != readings.truth)[readings.tested])),
            "recording_error": 1 - score["value"],
            "per_recording": score,
            "fit_seconds": each.fit_seconds,
            "predict_seconds": each.predict_seconds,
        }
        if timed and isinstance(reference, FoldResult):
            row[inputs]["fit_time"] = each.fit_seconds / reference.fit_seconds
            row[inputs]["predict_time"] = each.predict_seconds / reference.predict_seconds
    return row

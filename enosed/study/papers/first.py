"""The first paper's table: each classifier's errors on raw and on PCA-transformed readings, and its times."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from enose_models.recipes import INPUTS
from enosed.study.papers.attempts import Attempt, Contender, Docket, Failed, Results, attempt, gathered
from enosed.study.papers.contenders import REFERENCE, VOTERS
from enosed.study.papers.live import Live
from enosed.study.papers.readings import Readings
from enosed.training.intervals import Proportion


def plan(docket: Docket, readings: Readings, contenders: Sequence[Contender], weather: bool = False) -> None:
    rows = np.ascontiguousarray(readings.view("predictors" if weather else "reading"))
    for contender in contenders:
        for inputs, steps in INPUTS.items():
            varied = contender._replace(steps=(*steps, *contender.steps))
            jobs = [partial(attempt, varied, rows, readings.truth, *fold) for fold in readings.folds]
            docket.add((contender.name, inputs), f"first paper: {contender.name.split()[0].strip(',')}", jobs)


def table(
    results: Results, readings: Readings, contenders: Sequence[Contender], recipes: Sequence[Live]
) -> list[dict[str, Any]]:
    tried = {name: {inputs: gathered(readings, results[name, inputs]) for inputs in INPUTS} for name, *_ in contenders}
    tried["Vote of QDA, SVC and MLP 63"] = {each: _vote([tried[name][each] for name in VOTERS]) for each in INPUTS}
    reference = tried[REFERENCE]["raw"]
    return [
        *(_row(readings, name, attempts, reference) for name, attempts in tried.items()),
        *(_row(readings, live.name, {"raw": live.attempt}, reference, live.per_recording) for live in recipes),
    ]


def _vote(voters: Sequence[Attempt | Failed]) -> Attempt | Failed:
    """Where all three differ, the first class by name wins, as in scikit-learn."""
    attempts = [each for each in voters if isinstance(each, Attempt)]
    if len(attempts) < len(voters):
        return Failed("One of its voters failed")
    low, middle, high = np.sort([each.guesses for each in attempts], axis=0)
    fit, predict = sum(each.fit_seconds for each in attempts), sum(each.predict_seconds for each in attempts)
    return Attempt(np.where(middle == high, high, low), fit, predict)


def _row(
    readings: Readings,
    name: str,
    attempts: Mapping[str, Attempt | Failed],
    reference: Attempt | Failed,
    per_recording: Proportion | None = None,
) -> dict[str, Any]:
    row: dict[str, Any] = {"method": name}
    for inputs, each in attempts.items():
        if isinstance(each, Failed):
            row[inputs] = {"failed": each.reason}
            continue
        timed = isinstance(reference, Attempt) and reference.fit_seconds > 0 and reference.predict_seconds > 0
        score = per_recording or readings.per_recording(readings.truth, each.guesses, readings.tested)
        row[inputs] = {
            "reading_error": float(np.mean((each.guesses != readings.truth)[readings.tested])),
            "recording_error": 1 - score["value"],
            "per_recording": score,
            "fit_seconds": each.fit_seconds,
            "predict_seconds": each.predict_seconds,
        }
        if timed and isinstance(reference, Attempt):
            row[inputs]["fit_time"] = each.fit_seconds / reference.fit_seconds
            row[inputs]["predict_time"] = each.predict_seconds / reference.predict_seconds
    return row

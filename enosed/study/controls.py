"""Controls: how well the labels can be told from things that are not the smell, on the same folds."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from enose_models.features import Floats
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.preprocess import Shrinkage, fit_projection
from enose_models.fitting.voters import fit_voter
from enose_models.recipes import Method
from enose_models.taxonomy import AIR
from enosed.study.loading import LoadedDataset, LoadedRecording
from enosed.study.splits import Split
from enosed.training.intervals import Case, Proportion, percent, proportion

FIRST_READINGS = 5
CLOSE = 2 / 3
"""A control comes close if it covers this much of the way from chance to the real score."""

_MIX = "Record every smell on every day, in a mixed order."


class Control(NamedTuple):
    title: str
    meaning: str
    """What it means if the control comes close."""


CONTROLS = {
    "weather": Control(
        "The weather channels alone",
        f"Temperature, humidity and pressure give the label away, so the nose may be learning the day or the "
        f"sample's moisture. {_MIX}",
    ),
    "air_before": Control(
        "The air before the smell alone",
        f"The label shows before the sample arrives, so the nose may be learning the day, the batch or the sensor's "
        f"drift rather than the smell. {_MIX}",
    ),
    "first_readings": Control(
        f"The first {FIRST_READINGS} readings alone",
        "These recordings start inside the smell, so nothing tells whether that is the smell or the sensor's state "
        "on the day. Record clean air first, and this can be checked.",
    ),
    "elapsed_time": Control(
        "The elapsed time alone",
        f"The label follows the clock, so anything that drifts will look like a smell. {_MIX}",
    ),
    "shuffled_labels": Control(
        "Shuffled labels",
        "A score like this one can come about by luck. Record more groups before trusting it.",
    ),
}


def simple_controls(data: LoadedDataset, split: Split, seed: int) -> dict[str, dict[str, Any]]:
    """Those that reduce each recording to one row."""
    items, gas = data.items, data.gas
    found = {}
    if data.input_spec.weather:
        weather = {item: np.median(item.values[item.exposure, gas:], axis=0) for item in items}
        found["weather"] = _score(weather, items, split, seed)
    else:
        found["weather"] = not_run("the recordings share no weather channel")
    smells = [item for item in items if item.smell.label != AIR]
    if 2 * sum(item.lead_in is not None for item in smells) > len(smells):
        clean = [item for item in items if item.lead_in or item.smell.label == AIR]
        levels = {item: _level(data, item, item.lead_in or _first(item)) for item in clean}
        found["air_before"] = _score(levels, items, split, seed)
    else:
        found["air_before"] = not_run("most recordings start inside the smell")
        found["first_readings"] = _score({item: _level(data, item, _first(item)) for item in items}, items, split, seed)
    found["elapsed_time"] = _score(_clocks(items), items, split, seed)
    return found


def not_run(reason: str) -> dict[str, Any]:
    return {"accuracy": None, "reason": reason}


def _first(item: LoadedRecording) -> slice:
    start = item.exposure.start if item.example.entry.stretch else 0
    return slice(start, min(start + FIRST_READINGS, item.exposure.stop))


def _times(item: LoadedRecording) -> Floats:
    return item.recording.times[item.exposure if item.example.entry.stretch else slice(None)]


def _level(data: LoadedDataset, item: LoadedRecording, readings: slice) -> Floats:
    return data.levels(np.median(item.values[readings], axis=0))


def _clocks(items: Sequence[LoadedRecording]) -> dict[LoadedRecording, Floats]:
    """The first and last time and, if all say when they began, that moment and how far into its group it was."""
    rows = {item: _times(item)[[0, -1]] for item in items}
    try:
        moments = {item: datetime.fromisoformat(item.recording.start or "") for item in items}
    except ValueError:
        return rows
    began = {item: moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for item, moment in moments.items()}
    opened = {item.group: began[item] for item in sorted(items, key=began.__getitem__, reverse=True)}
    return {item: np.append(rows[item], (began[item], began[item] - opened[item.group])) for item in items}


def _score(
    rows: Mapping[LoadedRecording, Floats], items: Sequence[LoadedRecording], split: Split, seed: int
) -> dict[str, Any]:
    """The best of three classifiers, in hindsight: a control should be given every chance."""
    nearest, forest = Method("", "neighbours"), Method("", "forest", {"trees": 50, "seed": seed})
    tries = {
        "nearest neighbour": (("standardise",), nearest),
        "LDA and nearest neighbour": (("standardise", "lda"), nearest),
        "random forest": (("standardise",), forest),
    }
    cases: dict[str, list[Case]] = {name: [] for name in tries}
    for fold in split.folds:
        train, test = ([items[index] for index in side if items[index] in rows] for side in fold)
        targets = list(dict.fromkeys(item.target for item in train))
        if len(targets) < 2 or not test:
            continue
        classes = np.array([targets.index(item.target) for item in train])
        table = TrainingSet(np.array([rows[item] for item in train]), classes, np.ones(len(train)))
        for name, (steps, method) in tries.items():
            project = fit_projection(steps, table, Shrinkage())
            voter = fit_voter(method, table._replace(rows=project(table.rows)), Shrinkage())
            guesses = voter.predict(project(np.array([rows[item] for item in test])))
            cases[name] += [
                Case(targets[guess] == item.target, item.target, item.group)
                for item, guess in zip(test, guesses, strict=True)
            ]
    results = {name: result for name, each in cases.items() if (result := proportion(each, balanced=True))}
    if not results:
        return not_run("no fold has two smells to train on")
    best = max(results, key=lambda name: results[name]["value"])
    return {"accuracy": results[best], "classifier": best}


def comes_close(control: Proportion | None, real: Proportion, chance: float) -> bool:
    if control is None or control["value"] <= chance + 1e-9:
        return False
    if control["low"] <= chance and control["value"] < real["value"]:
        return False  # neither clear of luck nor as good as the nose
    return control["value"] - chance >= CLOSE * (real["value"] - chance)


def warnings(controls: Mapping[str, Mapping[str, Any]], real: Proportion, chance: float) -> list[str]:
    """What must be read before the score, the strongest control first."""
    found = []
    if real["low"] <= chance < 1:
        found.append(
            f"The nose's {percent(real['value'])} cannot be told from chance, which is {percent(chance)}. "
            "Record more groups of every smell."
        )
    close = {name: control["accuracy"]["value"] for name, control in controls.items() if control["close"]}
    for name in sorted(close, key=close.__getitem__, reverse=True):
        title, meaning = CONTROLS[name]
        found.append(
            f"{title} can score {percent(close[name])}, where the nose scores {percent(real['value'])} and chance is "
            f"{percent(chance)}. {meaning}"
        )
    return found

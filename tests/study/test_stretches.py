"""Manifests that label stretches of unbroken streams."""

import json

import pytest

from enose_drivers.files import write_recording
from enosed.core.events import LabelPath, Phase, PhaseChange, Verdict
from enosed.datasets import load_dataset
from enosed.datasets.adding import copy_dataset
from enosed.errors import BadInput
from enosed.study import streams
from enosed.training.scoring import Outcome, Replayed
from support.command import enosed
from support.streams import example, in_place, valves

ORDER = ["air", "lemon", "air", "fish", "lemon", "air", "fish", "air"]


def write(folder, *rows, days=1):
    for day in range(days):
        with (folder / f"{day}.csv").open("w") as file:
            write_recording(file, valves(ORDER, day)[0])
    (folder / "manifest.csv").write_text("\n".join(["path;label;Start;End;group", *rows]))
    return folder


def whole(folder):
    rows = [f"{day}.csv;{smell};{100 * i};{100 * i + 100};{day}" for day in range(3) for i, smell in enumerate(ORDER)]
    return write(folder, *rows, days=3)


def test_evaluate_replays_whole_streams(tmp_path):
    words = "evaluate", whole(tmp_path), "--quick", "--jobs", "1", "--lag", "40"
    figures = json.loads(enosed(*words, "--json", "--report", tmp_path / "r.html").stdout)
    assert figures["streams"]["right"] > 0.9 and figures["streams"]["wrong"] < 0.02 and figures["streams"]["lag"] == 40
    assert figures["data"]["recordings"] == 24 and figures["notes"] == []
    assert "As unbroken streams" in (tmp_path / "r.html").read_text()


def test_the_figures_count_moments_and_a_phase_ends_a_verdict():
    def says(time, label):
        names = LabelPath(label=label)
        return Verdict("", time, names, False, False, 1.0, names, {}, "", None, True, True, None)

    events = (
        *(PhaseChange("", 5, Phase.BASELINE), PhaseChange("", 30, Phase.STABLE), says(30, "fish"), says(35, "lemon")),
        *(PhaseChange("", 55, Phase.TRANSIENT), PhaseChange("", 85, Phase.RECOVERING)),
    )
    recording, replayed = in_place("air", count=100), Replayed(0, 99, events)
    spans = [("lemon", (10, 40)), ("lemon", (40, 60)), ("air", (60, 100))]
    outcomes = [Outcome(example(recording, label, 0, stretch=span), replayed, frozenset(), 10) for label, span in spans]
    expected = {"right": 20 / 40, "wrong": 5 / 70, "false_clean": 10 / 40, "clean": 15 / 30, "found": 1, "seconds": 25}
    assert streams.figures(outcomes) == pytest.approx({**expected, "flicker": 1, "lag": 10})


def test_times_as_people_write_them(tmp_path):
    write(tmp_path, "0.csv;air;;100,5;a", "0.csv;lemon;100.5;200 s;a", "0.csv;lemon;100.5;200;a", "0.csv;fish;3e2;;a")
    inf = float("inf")
    assert [entry.stretch for entry in load_dataset(tmp_path).entries] == [(-inf, 100.5), (100.5, 200), (300, inf)]


def test_dates_in_those_columns_stay_the_owners_notes(tmp_path):
    (entry,) = load_dataset(write(tmp_path, "0.csv;lemon;2026-01-05 08:00;5.1.2026;a")).entries
    assert entry.stretch is None and entry.extra["start"] == "2026-01-05 08:00"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["0.csv;air;0;100;a", "0.csv;lemon;90;200;a"], r"line 3.*already listed \(0 to 100 s\)"),
        (["0.csv;air;;;a", "0.csv;lemon;90;200;a"], "line 3.*already listed"),
        (["0.csv;air;100;100;a"], "line 2.*ends before it starts"),
        (["0.csv;air;nan;100;a"], "line 2.*ends before it starts"),
        (["0.csv;air;0:30;1:20;a"], "line 2.*'0:30' is no number"),
        (["0.csv;air;0;1,200;a"], "line 2.*two ways"),
    ],
)
def test_stretches_that_make_no_sense_are_refused(tmp_path, rows, message):
    with pytest.raises(BadInput, match=message):
        load_dataset(write(tmp_path, *rows))


def test_a_stretch_outside_its_recording_is_refused(tmp_path):
    done = enosed("train", write(tmp_path, "0.csv;air;5000;6000;a"), "--out", tmp_path / "m", status=2)
    assert "no reading from 5000 to 6000 s: its clock runs from 0 to 799" in done.stderr


def test_a_copy_keeps_every_stretch_and_is_made_once(tmp_path):
    source = load_dataset(whole(tmp_path))
    for _ in range(2):
        copy_dataset(source, tmp_path / "copy", "old")
    copied = load_dataset(tmp_path / "copy").entries
    assert [(e.label, e.stretch, e.group) for e in copied] == [
        (e.label, e.stretch, f"old {e.group}") for e in source.entries
    ]

"""One smell after another, and food that ages. The streams are made up, so they prove behaviour and no accuracy."""

from dataclasses import replace

import numpy as np
import pytest

from enose_drivers.sim.fridge import Fridge
from support.streams import SMELLS, Run, example, examples, exposure, in_place, presented, stream, trained, valves

ORDER = ["air", "lemon", "air", "fish", "lemon", "air", "mint", "fish", "air", "fish", "mint", "lemon", "air"]
LEVELS = ("fresh", "stale", "spoiled")
HOUR = 60


def blocks(count=3):
    return [valves(ORDER, seed) for seed in range(count)]


def follows(model):
    recording, stretches = valves(ORDER[::-1], 99)
    run = Run(recording, model)
    for smell, (start, end) in stretches[1:]:
        shown = {run.shown(time) for time in range(start + 40, end)}
        assert shown <= ({("recovering", None), ("baseline", "air")} if smell == "air" else {("stable", smell)})


def test_stretches_teach_a_stream_and_training_finds_the_lag():
    model = trained(
        [
            example(recording, smell, day, stretch=stretch)
            for day, (recording, stretches) in enumerate(blocks())
            for smell, stretch in stretches
        ]
    )
    assert 12 < model.card["trained_on"]["lag"] < 30 and model.knows_purges
    follows(model)


def test_the_lag_at_a_streams_very_start_does_not_teach_clean_air_as_its_first_smell():
    days = [valves(["lemon", "air", "fish", "air", "lemon", "air", "fish", "air"], seed) for seed in range(3)]
    model = trained(
        [example(each, smell, day, stretch=span) for day, (each, spans) in enumerate(days) for smell, span in spans]
    )
    assert Run(in_place("air", 99, count=200, day=0.02), model).shown(190) == ("baseline", "air")


def test_cuts_that_begin_in_the_smell_before_teach_it_too():
    def cut(recording, start, end):
        rows = slice(max(start - 20, 0), end)
        return replace(recording, times=recording.times[rows], values=recording.values[rows])

    follows(
        trained(
            [
                example(cut(each, *span), smell, day)
                for day, (each, spans) in enumerate(blocks())
                for smell, span in spans
            ]
        )
    )


@pytest.mark.parametrize("make", [presented, in_place])
def test_a_weaker_smell_that_replaces_another_is_named_and_no_purge_is(make):
    weak = 0.45 * SMELLS["lemon"]
    taught = examples(["fish", "lemon", "air"], days=3, make=make)
    model = trained([*taught, *(example(make(weak, 50 + day), "peel", day) for day in range(3))])
    assert Run(stream(np.outer(exposure(400, 30, 150, fall=25), SMELLS["lemon"])), model).named == {"lemon"}
    levels = np.outer(exposure(300, 30, 150, fall=4), SMELLS["fish"]) + np.outer(exposure(300, 150), weak)
    run = Run(stream(levels), model)
    assert (run.shown(140), run.shown(200), run.named) == (("stable", "fish"), ("stable", "peel"), {"fish", "peel"})


def test_a_smell_that_is_still_on_its_way_is_not_called_unknown():
    model = trained(examples(["lemon", "fish", "air"], days=3, make=in_place))
    run = Run(stream(np.outer(exposure(200, 30, rise=15), SMELLS["fish"])), model)
    assert [verdict.answer.label for verdict in run.verdicts] == ["air", "fish"]


def test_a_bme688_falls_into_a_smell_and_climbs_out_of_it_wherever_it_starts():
    fridge = Fridge(3, cold=False)
    fridge.put("banana", -3000, 600, ageing=0)
    fridge.put("pork", 2400, ageing=0)
    assert Run(fridge.record(3600)).phases == ["stable", "recovering", "stable", "transient", "stable"]


def test_a_frozen_sensor_loses_its_label():
    model, recording = trained(examples(["lemon", "fish"], days=2)), in_place("fish", 999, count=500, day=0.0)
    recording.values[100:] = recording.values[100]
    run = Run(recording, model)
    assert run.shown(90) == ("stable", "fish")
    assert run.pipeline.verdict.unknown and "stopped changing" in run.pipeline.verdict.reason


def ageing(seed, hours):
    """Each piece has levels of its own and moves its own channels, so only the course of the change tells its age."""
    random = np.random.default_rng(seed)
    course = 1 / (1 + np.exp(1.5 - hours / 4)) - 1 / (1 + np.exp(1.5))
    return stream(np.outer(course, random.choice([-1, 1], 6) * random.uniform(0.8, 1.5, 6)), seed, 60.0, day=0.8)


@pytest.fixture(scope="module")
def butcher():
    spans = [(3600 * start, 3600 * end) for start, end in ((0, 6), (6, 14), (14, 30))]
    pieces = [ageing(seed, np.arange(30 * HOUR) / HOUR) for seed in range(6)]
    return trained(
        [
            example(piece, "beef", day, None, level, span)
            for day, piece in enumerate(pieces)
            for level, span in zip(LEVELS, spans, strict=True)
        ]
    )


def freshness(run):
    return list(dict.fromkeys(verdict.answer.freshness for verdict in run.verdicts if verdict.answer.freshness))


def test_hours_tell_freshness_where_levels_cannot_and_it_stays_spoiled(butcher):
    run = Run(ageing(99, np.arange(120 * HOUR) / HOUR), butcher)
    assert freshness(run) == list(LEVELS) and run.pipeline.verdict.answer.freshness == "spoiled"


@pytest.mark.parametrize("put_in", [False, True])
def test_food_that_has_stopped_changing_does_not_spoil_by_the_clock(butcher, put_in):
    recording = ageing(99, np.minimum(np.arange(60 * HOUR) / HOUR, 0 if put_in else 4))
    recording.values[:100] *= 3 if put_in else 1
    assert "spoiled" not in freshness(Run(recording, butcher))


def test_a_new_model_keeps_the_hours(butcher):
    recording = ageing(99, np.arange(25 * HOUR) / HOUR)
    readings, run = (
        list(recording),
        Run(replace(recording, times=recording.times[:0], values=recording.values[:0]), butcher),
    )
    run.feed(readings[:-5]).pipeline.swap(butcher)
    assert run.feed(readings[-5:]).pipeline.verdict.answer.freshness == "spoiled"

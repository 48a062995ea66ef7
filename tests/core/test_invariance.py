"""What must make no difference: the unit, lost readings, where a stream is entered, and how it is fed."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enose_drivers.bosch.profiles import DutyCycle
from enose_drivers.reading import Layout
from enose_drivers.sim.fridge import DAY, Fridge
from enose_drivers.sim.scents import Bench
from enosed.core.memory import moving_averages
from enosed.core.segmenter import Block, Segmenter
from support.streams import CLEAN, SMELLS, Run, example, examples, exposure, presented, stream, trained, valves

AIR = dict(zip("abcdef", CLEAN.tolist(), strict=True))
WHOLE = ["stable", "transient", "stable", "recovering", "baseline"]
TAUGHT = ["lemon", "fish", "mint"]
ORDERS = st.lists(st.sampled_from([*TAUGHT, "air"]), min_size=2, max_size=6)


@pytest.fixture(scope="module")
def model():
    return trained(examples(TAUGHT, days=2))


def scaled(recording, factor):
    return replace(recording, values=recording.values * factor)


def part(recording, rows):
    return replace(recording, times=recording.times[rows], values=recording.values[rows])


@settings(max_examples=30)
@given(ORDERS, st.lists(st.integers(-9, 9), min_size=6, max_size=6))
def test_each_channels_unit_changes_no_event(order, powers):
    recording, _ = valves(order)
    assert Run(scaled(recording, 10.0 ** np.array(powers))).events == Run(recording).events


def test_a_signal_that_trebles_in_volts_leaves_the_baseline():
    volts = scaled(stream(np.outer(exposure(120, 40), np.full(6, np.log(3)))), 1e-4)
    assert Run(volts, baseline={name: 1e-4 * value for name, value in AIR.items()}).phases == ["baseline", *WHOLE[1:3]]


def test_a_signal_around_zero_has_its_phases_once_its_noise_is_known():
    recording = stream(np.outer(exposure(300, 130, 210), SMELLS["lemon"]))
    run = Run(replace(recording, values=recording.values - CLEAN))
    assert [run.shown(time)[0] for time in (120, 134, 200, 230)] == WHOLE[:4]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_model_in_another_unit_gives_the_same_verdicts(model, unit):
    other = trained([replace(each, recording=scaled(each.recording, unit)) for each in examples(TAUGHT, days=2)])
    for smell in (*TAUGHT, "paint"):
        ours, theirs = Run(presented(smell, 999), model), Run(scaled(presented(smell, 999), unit), other)
        assert [(each.time, each.answer) for each in theirs.verdicts] == [(v.time, v.answer) for v in ours.verdicts]


def test_columns_that_the_model_does_not_use_change_nothing():
    def sniff(scent, seed):
        bench = Bench(seed)
        bench.present(scent, 40)
        return bench.record(120)

    model = trained([example(sniff(scent, day), scent, day) for scent in ("coffee", "grape") for day in range(3)])
    plain = sniff("coffee", 99)
    junk = np.column_stack([plain.times**2, np.where(plain.times % 40 < 20, 1, 900)])
    wider = replace(plain, layout=Layout((*plain.layout.columns, "x", "y")), values=np.hstack([plain.values, junk]))
    assert Run(wider, model).events == Run(plain, model).events
    assert Run(wider, model).named == {"coffee"}


@given(st.sets(st.integers(1, 119), max_size=25), st.sampled_from([1.0, 5.0, 10.8, 60.0]))
def test_lost_readings_invent_no_signal(lost, cadence):
    whole = stream(np.outer(exposure(120, 30, 70), np.full(6, np.log(2.5))), cadence=cadence, clean=np.full(6, 4e4))
    recording = part(whole, sorted(set(range(120)) - lost))
    blocks = [each for each in Segmenter(recording.layout).run(recording) if isinstance(each, Block)]
    frames = np.concatenate([block.frames.values for block in blocks])
    assert recording.values.min() <= frames.min() and frames.max() <= recording.values.max()


@settings(max_examples=30)
@given(st.sets(st.integers(15, 199), max_size=8), st.sampled_from([1.0, 10.8]))
def test_a_few_lost_readings_change_no_phase(lost, cadence):
    recording = presented("lemon", count=220, cadence=cadence)
    assert Run(part(recording, sorted(set(range(220)) - {2 * (each // 2) for each in lost}))).phases == WHOLE


def test_an_empty_cell_in_the_first_row_is_no_onset():
    recording = stream(np.zeros((60, 6)))
    recording.values[0, :2] = np.nan
    assert Run(recording).phases == ["stable"]


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("duty", [DutyCycle(2, 6), DutyCycle(5, 20), DutyCycle(10, 30)], ids=lambda duty: duty.name)
def test_a_long_duty_cycle_has_the_phases_of_its_air(duty, stated):
    fridge = Fridge(1)
    fridge.put("banana", DAY / 2, ageing=0)
    recording = fridge.record(DAY, start=3600, duty=duty)
    layout = recording.layout if stated else Layout(recording.layout.columns)
    run = Run(replace(recording, layout=layout))
    phases = [(event.phase, event.time > DAY / 2) for event in run.events if hasattr(event, "phase")]
    assert [each for each in phases if each != ("recovering", False)][-3:] == [
        ("stable", False),
        ("transient", True),
        ("stable", True),
    ]
    assert len(phases) <= (3 if stated else 6)  # until its bursts are known, their climb is a movement


@settings(max_examples=40)
@given(st.lists(st.sampled_from(TAUGHT), min_size=3, max_size=3), st.integers(1, 500), st.booleans())
def test_a_stream_entered_anywhere_soon_shows_the_same(model, smells, entry, with_model):
    levels = sum(np.outer(exposure(1000, 60 + 300 * i, 200 + 300 * i), SMELLS[each]) for i, each in enumerate(smells))
    recording, used = stream(levels), model if with_model else None
    whole, late = Run(recording, used, AIR), Run(part(recording, slice(entry, None)), used, AIR)
    for time in range(entry + 60, 1000, 5):
        assert late.shown(time) in [whole.shown(time + shift) for shift in range(-16, 17, 2)]


@settings(max_examples=25)
@given(ORDERS, st.lists(st.integers(0, 600), max_size=6), st.booleans())
def test_one_reading_at_a_time_gives_the_events_of_any_blocks(model, order, cuts, holes):
    recording, _ = valves(order)
    recording.values[7::11, 2] = np.nan if holes else recording.values[7::11, 2]
    readings, single, blocks = list(recording), Run(part(recording, []), model), Run(part(recording, []), model)
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        blocks.feed(readings[start:end])
    stepped = [event for reading in readings for event in single.pipeline.step(reading)]
    assert [*stepped, *single.pipeline.run(())] == blocks.events


def test_the_moving_averages_equal_their_recursion():
    random = np.random.default_rng(0)
    average, values, rates = (
        random.normal(size=(2, 3)),
        random.normal(size=(512, 2, 3)),
        random.uniform(0, 0.5, (512, 2)),
    )
    found = moving_averages(average, values, rates)
    for value, rate, ours in zip(values, rates, found, strict=True):
        average = average + rate[:, None] * (value - average)
        assert ours == pytest.approx(average)

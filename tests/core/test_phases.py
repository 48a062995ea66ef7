from dataclasses import replace

import numpy as np
import pytest

from enose_drivers.bosch.profiles import DutyCycle
from enose_drivers.sim.fridge import DAY, Fridge
from enose_drivers.sim.scents import SCENTS, Bench
from support.streams import CLEAN, SMELLS, Run, exposure, presented, stream

WHOLE = ["stable", "transient", "stable", "recovering", "baseline"]
LEMON = SMELLS["lemon"]
AIR = dict(zip("abcdef", CLEAN.tolist(), strict=True))


@pytest.mark.parametrize("unit", [0.02, 1.0, 1e6])
@pytest.mark.parametrize("cadence", [0.5, 1.0, 10.8, 60.0])
def test_an_exposure_needs_no_tuning_for_unit_or_rate(unit, cadence):
    run = Run(presented("lemon", count=200, clean=CLEAN * unit, cadence=cadence))
    assert run.phases == WHOLE
    assert 30 < run.times("transient")[0] / cadence < 36
    assert 110 < run.times("recovering")[0] / cadence < 120
    assert (run.air[0], run.air[-1]) == (True, False)


def test_a_fast_stream_is_averaged_into_the_same_phases():
    run = Run(stream(np.outer(exposure(10_000, 1500, 5500, 200, 600), LEMON), cadence=0.02, noise=0.02))
    assert run.phases == WHOLE


@pytest.mark.parametrize("seed", range(3))
def test_one_scent_after_another(seed):
    bench = Bench(seed)
    for number, scent in enumerate(SCENTS):
        bench.present(scent, 60 + 400 * number, 300 + 400 * number)
    assert Run(bench.record(3000)).phases == ["stable", *WHOLE[1:] * len(SCENTS)]


def test_one_smell_that_replaces_a_stronger_one_is_stable_again_soon():
    levels = np.outer(exposure(200, 30, 110, fall=4), 1.5 * LEMON) + np.outer(exposure(200, 110), 0.6 * SMELLS["fish"])
    run = Run(stream(levels))
    assert run.phases[-1] == "stable" and 110 < run.times("stable")[-1] < 140


def test_a_weak_scent_is_noticed_and_its_overshoot_is_no_purge():
    steps = np.arange(200)
    shape = np.clip((steps - 3) / 16, 0, 1) * (0.5 + 0.5 * np.exp(-np.clip(steps - 19, 0, None) / 40))
    run = Run(stream(np.outer(shape, 0.25 * LEMON)))
    assert run.phases == ["transient", "stable"]
    assert run.times("transient")[0] < 15


def test_the_first_plateau_is_clean_only_if_it_matches_the_stored_baseline():
    flat = np.zeros((40, 6))
    assert Run(stream(flat)).phases == ["stable"]
    assert Run(stream(flat), baseline=AIR).phases == ["baseline"]
    assert Run(stream(flat + LEMON), baseline=AIR).phases == ["stable"]
    assert Run(stream(flat), baseline={"other": 1.0}).phases == ["stable"]


def test_a_start_in_the_middle_of_a_purge_finds_the_stored_baseline():
    assert Run(stream(np.outer(np.exp(-np.arange(120) / 12), LEMON)), baseline=AIR).phases[-1] == "baseline"


def test_a_signal_that_never_settles_is_stable_after_a_bounded_wait():
    run = Run(stream(np.outer(np.arange(200) * 0.02, LEMON)))
    assert run.phases == ["transient", "stable"]
    assert run.times("stable")[0] < 45


def test_spikes_and_dead_clipped_or_coarse_channels_are_no_onset():
    recording = stream(np.zeros((2000, 6)))
    recording.values[:, 0] = 0
    recording.values[:, 1] = 102_400_000
    recording.values[:, 2] = np.random.default_rng(0).choice([2, 3, 4], 2000, p=[0.02, 0.96, 0.02])
    recording.values[100::97] *= 5
    recording.values[50::61, 4] = np.nan
    assert Run(recording).phases == ["stable"]


def test_a_drifting_room_is_quiet():
    random = np.random.default_rng(3)
    drift = random.normal(0, 0.001, (14_400, 1)).cumsum(axis=0) + random.normal(0, 0.0004, (14_400, 6)).cumsum(axis=0)
    run = Run(stream(drift))
    assert len(run.times("transient")) <= 4
    assert run.air == []


@pytest.mark.parametrize("duty", [DutyCycle(), DutyCycle(5, 10)])
def test_compressor_and_sleep_cycles_are_quiet(duty):
    run = Run(Fridge(1).record(2 * DAY, start=3600, duty=duty))
    assert sum(run.air) <= 2
    assert len(run.times("transient")) <= 2


def test_a_fridge_stays_stable_while_its_food_ages():
    fridge = Fridge(2)
    fridge.put("banana", 4000)
    assert Run(fridge.record(3 * DAY)).phases == ["stable", "transient", "stable"]


def test_the_baseline_follows_drift_but_not_rot():
    days = np.arange(10 * 288) / 288
    drifting = Run(stream(np.outer(days, np.full(6, 0.04)), cadence=300), baseline=AIR)
    assert drifting.phases == ["baseline"]
    assert drifting.pipeline.baseline["a"] > CLEAN[0] * np.exp(0.3)
    rotting = Run(stream(np.outer(days / 3, LEMON), cadence=300), baseline=AIR)
    assert rotting.phases == ["baseline", "stable"]
    assert rotting.pipeline.baseline["a"] > CLEAN[0] * np.exp(-0.3)


def test_warm_up_is_a_phase_with_its_remaining_time():
    run = Run(replace(presented("air"), warmup=50.0))
    assert run.phases == ["warming", "stable"]
    assert run.events[0].as_dict()["remaining"] == 50


@pytest.mark.parametrize("jump", [-500.0, 1e6])
def test_a_jump_in_time_ends_the_phase_and_keeps_the_baseline(jump):
    recording = stream(np.zeros((80, 6)))
    recording.times[40:] += jump
    assert Run(recording, baseline=AIR).phases == ["baseline", "transient", "baseline"]


def test_the_user_can_declare_the_air_clean():
    readings = list(stream(np.tile(LEMON, (60, 1))))
    run = Run(stream(np.zeros((0, 6))), baseline=AIR).feed(readings[:30])
    run.pipeline.reset_baseline()
    assert run.feed(readings[30:]).phases == ["stable", "baseline"]
    assert run.pipeline.baseline["a"] == pytest.approx(CLEAN[0] * np.exp(LEMON[0]), rel=0.02)

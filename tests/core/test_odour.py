"""On made-up signals and the simulated fridge, which prove no accuracy."""

from itertools import pairwise

import numpy as np
import pytest

import enosed
from enose_drivers.bosch.cycles import COLUMNS
from enose_drivers.bosch.profiles import DEFAULT_PROFILE
from enose_drivers.reading import Layout, Recording
from enose_drivers.sim.fridge import DAY, Fridge
from enosed.core.events import Odour
from support.daemon import VirtualClock, open_nose

HOUR = 3600


def curve(hours, levels, names="abcd", step=120):
    """Every channel's logarithm follows these points."""
    times = np.arange(0, hours[-1] * HOUR, step, dtype=float)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(times), len(names)))
    return Recording(Layout(tuple(names)), times, 500 * np.exp(np.interp(times / HOUR, hours, levels)[:, None] + noise))


def odours(recording):
    return [event for event in enosed.replay(recording) if isinstance(event, Odour)]


def turns(recording):
    """The hours at which the alarm came and went."""
    return [now.time / HOUR for before, now in pairwise(odours(recording)) if now.rising != before.rising]


def in_a_fridge(fridge, days):
    fridge.use_door(days)
    times = np.arange(0, days * DAY, 180.0)
    return Recording(Layout(COLUMNS, "bme688"), times, fridge.cycles(times, DEFAULT_PROFILE))


@pytest.mark.parametrize("factor", [2, 0.5])
def test_a_step_has_its_strength_becomes_usual_and_is_no_alarm(factor):
    told = odours(curve([0, 1, 1.1, 200], [0, 0, np.log(factor), np.log(factor)]))
    assert told[0].strength == 0 and told[-1].strength < 0.1 and not any(each.rising for each in told)
    assert max(each.strength for each in told) == pytest.approx(0.69, abs=0.08) and len(told) < 20


def test_a_rot_is_an_alarm_for_as_long_as_it_stays():
    came, went = turns(curve([0, 10, 20, 300, 300.1, 320], [0, 0, 0.8, 0.8, 0, 0]))
    assert 14 < came < 18 and 300 < went < 302


def test_drift_is_followed():
    assert turns(curve([0, 24 * 90], [0, 0.9], step=900)) == []


def test_a_chip_that_burns_in_is_no_alarm():
    assert turns(curve([0, 24, 48], [0, 1.5, 1.5], [f"gas_{step}" for step in range(10)])) == []


def test_channels_about_zero_dead_or_missing_are_no_odour():
    recording = curve([0, 48], [0, 0], "abcdef")
    recording.values[:, 0], recording.values[:, 1], recording.values[300:, 2] = recording.values[:, 0] - 500, 0, np.nan
    assert max(each.strength for each in odours(recording)[3:]) < 0.3 and turns(recording) == []


@pytest.mark.parametrize("every", [1, 3])
def test_thirty_days_of_fresh_food_and_doors_give_no_alarm_and_a_chicken_gives_one(every):
    (fridge := Fridge(every)).shop(30, every)
    assert turns(in_a_fridge(fridge, 30)) == []
    (fridge := Fridge(every)).shop(14, every)
    fridge.put("chicken", 3 * DAY)
    assert turns(in_a_fridge(fridge, 14))[0] > 5 * 24


async def test_the_alarm_outlasts_a_restart_and_the_owner_can_end_it(tmp_path):
    readings = list(curve([0, 2, 12, 20], [0, 0, 0.8, 0.8]))
    for part in (readings[:150], readings[150:400]):
        async with open_nose(tmp_path, VirtualClock()) as nose:
            await nose.live(part)
    async with open_nose(tmp_path, VirtualClock()) as nose:
        await nose.live(readings[400:410])
        assert nose.status.odour_rising and nose.status.odour == pytest.approx(0.8, abs=0.15)
        await nose.do("reset_odour")
        await nose.live(readings[410:])
        assert [(each.strength, each.rising) for each in nose.ears.events if isinstance(each, Odour)][-1] == (0, False)

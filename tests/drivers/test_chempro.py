import math
from contextlib import aclosing

import numpy as np
import pytest

from enose_drivers.chempro import ABSOLUTE, RELATIVE, ChemProSettings, codec
from enose_drivers.chempro.codec import Busy, Request
from enose_drivers.driver import Context
from enose_drivers.errors import DeviceError
from enosed.config import build_driver
from support.sensors import chempro, failure, more, take


def assert_true(device, readings):
    """Each reading is one of the device's measurements, and they come in order with no repeat."""
    truth = device.bench.measure(0, int(device.clock.now() * 1.1) + 2)
    ticks = [int(np.abs(truth - reading.values).max(axis=1).argmin()) for reading in readings]
    np.testing.assert_allclose([reading.values for reading in readings], truth[ticks], atol=1e-4)
    assert all(np.diff(ticks) > 0)
    assert all(np.diff([reading.time for reading in readings]) >= 1)
    return ticks


async def test_reads_every_second_across_the_counters_wrap_and_sends_only_what_is_allowed(tmp_path):
    sent = []
    with chempro(tmp_path, trace=lambda way, message: way == "sent" and sent.append(message)) as (device, driver):
        device.bench.present("coffee", 30)
        readings = await take(driver, 300)
    assert set(np.diff(assert_true(device, readings))) == set(np.diff([reading.time for reading in readings])) == {1}
    assert {reading.layout for reading in readings} == {ABSOLUTE}
    assert sent[:2] == [bytes(512), Request.HANDSHAKE.value]
    assert set(sent[2:]) == {Request.BUSY.value, Request.ABSOLUTE.value}


@pytest.mark.parametrize(
    ("faults", "counted"),
    [
        ({"dribble": True}, None),
        ({"noise": 1}, None),
        ({"padded": True}, None),
        ({"corrupt": 0.2, "cut": 0.1}, "bad_frames"),
    ],
)
async def test_no_damaged_frame_becomes_a_reading(tmp_path, faults, counted):
    with chempro(tmp_path) as (device, driver):
        vars(device.faults).update(faults)
        assert_true(device, await take(driver, 12))
    assert not counted or driver.counters[counted]


@pytest.mark.parametrize(("pace", "counted"), [(0.98, "repeats"), (1.02, "missed_measurements")])
async def test_a_device_whose_clock_differs_gives_no_repeats_and_no_drift(tmp_path, pace, counted):
    with chempro(tmp_path) as (device, driver):
        device.faults.pace = pace
        readings = await take(driver, 250)
    assert_true(device, readings)
    assert driver.counters[counted]
    assert abs(readings[-1].time - device.clock.now()) < 3


async def test_a_late_poll_costs_no_measurement(tmp_path):
    with chempro(tmp_path) as (device, driver):
        async with aclosing(driver.readings()) as stream:
            readings = await more(stream, 8)
            device.clock.block(1 + 0.9 * (1 - device.clock.now() % 1))
            readings += await more(stream, 8)
    assert set(np.diff(assert_true(device, readings))) == {1}


async def test_a_busy_device_is_warming_and_says_why(tmp_path):
    with chempro(tmp_path, warmup=12) as (device, driver):
        async with aclosing(driver.readings()) as stream:
            assert (await anext(stream)).warmup == math.inf
            assert driver.warnings == {"busy": "the device is warming up and stabilising flow"}
            assert (await more(stream, 6))[-1].warmup == 0
            assert not driver.warnings
            device.faults.busy = Busy.DECONTAMINATING
            assert (await more(stream, 6))[-1].warmup == math.inf
            device.faults.busy = Busy.FATAL_ERROR
            assert "fatal error" in (await failure(stream))[0]


async def test_a_device_without_the_busy_command_is_taken_as_ready(tmp_path):
    with chempro(tmp_path) as (device, driver):
        device.faults.refused = (Request.BUSY,)
        assert (await take(driver, 4))[-1].warmup == 0
    assert "does not tell" in driver.warnings["busy"]


@pytest.mark.parametrize("how", ["refused", "ignored"])
async def test_falls_back_to_relative_currents_under_other_names(tmp_path, how):
    with chempro(tmp_path) as (device, driver):
        setattr(device.faults, how, (Request.ABSOLUTE,))
        readings = await take(driver, 5)
    assert {reading.layout for reading in readings} == {RELATIVE}
    assert not set(RELATIVE.gas) & set(ABSOLUTE.gas)
    assert max(np.abs(reading.values[:14]).max() for reading in readings) < 2, "base levels came as a sample"
    assert "relative_currents" in driver.warnings


@pytest.mark.parametrize(("lasting", "layout"), [(False, ABSOLUTE), (True, RELATIVE)])
async def test_only_a_device_that_is_ready_can_refuse_absolute_currents(tmp_path, lasting, layout):
    def relent(way, message):
        if not lasting and device.clock.now() > 19:
            device.faults.refused = ()

    with chempro(tmp_path, warmup=20, trace=relent) as (device, driver):
        device.faults.refused = (Request.ABSOLUTE,)
        assert {reading.layout for reading in await take(driver, 8)} == {layout}


async def test_a_counter_that_never_moves_is_done_without(tmp_path):
    with chempro(tmp_path) as (device, driver):
        device.faults.uncounted = True
        async with aclosing(driver.readings()) as stream:
            assert set(np.diff(assert_true(device, await more(stream, 30))[2:])) == {1}
            device.faults.frozen = True
            assert "no new measurement" in (await failure(stream))[0]


async def test_never_changes_currents_once_absolute_ones_have_come(tmp_path):
    with chempro(tmp_path) as (device, driver):
        await take(driver, 1)
        device.faults.refused = (Request.ABSOLUTE,)
        with pytest.raises(DeviceError, match="command disabled"):
            await take(driver, 1)


@pytest.mark.parametrize(
    ("currents", "fault", "said"),
    [
        ("auto", "frozen", "no new measurement"),
        ("relative", "frozen", "no new measurement"),
        ("relative", "invalid", "gas library"),
    ],
)
async def test_a_device_with_nothing_new_goes_offline(tmp_path, currents, fault, said):
    with chempro(tmp_path, currents=currents) as (device, driver):
        async with aclosing(driver.readings()) as stream:
            await more(stream, 3)
            setattr(device.faults, fault, True)
            message, late = await failure(stream)
    assert said in message
    assert not late


async def test_a_restarted_device_is_woken_again(tmp_path):
    with chempro(tmp_path) as (device, driver):
        async with aclosing(driver.readings()) as stream:
            readings = await more(stream, 2)
            device.restart()
            assert_true(device, readings + await more(stream, 2))
    assert driver.counters["wake_ups"] == 1


async def test_silence_is_reported_and_does_not_change_the_currents(tmp_path):
    with chempro(tmp_path) as (device, driver):
        device.faults.silent = True
        with pytest.raises(DeviceError, match="does not answer; check that it is switched on"):
            await take(driver, 1)
        device.faults.silent = False
        assert (await take(driver, 1))[0].layout is ABSOLUTE


async def test_unplugging_and_replugging(tmp_path):
    with chempro(tmp_path) as (device, driver):
        async with aclosing(driver.readings()) as stream:
            before = await more(stream, 2)
            device.unplug()
            assert "has gone" in (await failure(stream))[0]
        with pytest.raises(DeviceError, match="is not there"):
            await take(driver, 1)
        device.plug()
        assert_true(device, before + await take(driver, 2))


async def test_the_port_is_locked_while_it_is_open(tmp_path):
    with chempro(tmp_path) as (device, driver):
        second = build_driver(ChemProSettings(port=device.port), Context(device.clock))
        async with aclosing(driver.readings()) as stream:
            await anext(stream)
            with pytest.raises(DeviceError, match="in use"):
                await take(second, 1)
        assert_true(device, await take(second, 1))


def test_the_only_requests_are_the_four_harmless_ones():
    assert sorted(request.command for request in Request) == [36, 159, 162, 172]
    assert not any(codec.crc(request.value) for request in Request)

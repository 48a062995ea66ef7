"""The driver over a simulated chip. Its thread runs ahead of the tests, so faults are scripted on its clock."""

import asyncio
import errno
import threading
from contextlib import aclosing

import numpy as np
import pytest

from enose_drivers.bme688 import Bme688Settings
from enose_drivers.bme688.driver import Bme688
from enose_drivers.bme688.registers import Variant
from enose_drivers.bosch.cycles import COLUMNS
from enose_drivers.bosch.profiles import DEFAULT_PROFILE, HeaterProfile
from enose_drivers.driver import Context
from enose_drivers.errors import DeviceError
from enose_drivers.reading import Layout
from enose_drivers.sim.bme688 import ChipSimulator
from support.sensors import bme688, failure, take

CYCLE = 77 * 0.1389


def assert_true(rig, readings, profile=DEFAULT_PROFILE):
    """The values are the air's, to within its noise."""
    expected = rig.chip.air.cycles(np.array([reading.time for reading in readings]), profile)
    values = np.array([reading.values for reading in readings])
    np.testing.assert_allclose(values[:, :10], expected[:, :10], rtol=0.03)
    np.testing.assert_allclose(values[:, 10:], expected[:, 10:], atol=0.35)


def gaps(readings):
    """The time from each reading to the next, in cycles."""
    return [round(gap / CYCLE) for gap in np.diff([reading.time for reading in readings])]


async def fail(rig):
    async with aclosing(rig.driver.readings()) as stream:
        return await failure(stream)


@pytest.mark.parametrize("variant", [Variant.BME688, Variant.BME690])
async def test_reads_whole_cycles_and_leaves_the_heater_off(variant):
    rig = bme688(variant)
    readings = await take(rig.driver, 8)
    assert_true(rig, readings)
    assert gaps(readings) == [1] * 7
    assert readings[0].layout == Layout(COLUMNS, variant.name.lower(), "HP-354", "RDC-1-0")
    assert not rig.chip.heating
    assert not +rig.driver.counters


async def test_a_bme680_runs_the_profile_in_forced_steps():
    rig = bme688(Variant.BME680)
    readings = await take(rig.driver, 3)
    heats = [688, 272, 1344, 4032, *[688] * 6]
    celsius = [celsius for celsius, _ in DEFAULT_PROFILE.steps]
    profile = HeaterProfile.of(zip(celsius, heats, strict=True), 1)
    expected = rig.chip.air.cycles(np.array([reading.time for reading in readings]), profile)
    np.testing.assert_allclose([reading.values[2:10] for reading in readings], expected[:, 2:10], rtol=0.03)
    assert readings[0].layout.kind == "bme680"
    assert "gas_3 of HP-354 is cut short" in rig.driver.notes["heater"]
    assert not rig.chip.heating


async def test_the_registers_are_those_of_boschs_own_driver():
    rig, seen = bme688(), []
    rig.clock.after(1, lambda: seen.append(rig.chip.registers[0x5A:0x76].hex()))
    await take(rig.driver, 1)
    assert seen == ["6a3838384f4f4f6a6a6a05020a1e050505050505730000aa01005600"]


@pytest.mark.parametrize("profile", ["HP-411", "HP-501", [[100 + 30 * step, 1] for step in range(10)]])
async def test_other_profiles(profile):
    rig = bme688(heater_profile=profile)
    readings = await take(rig.driver, 3)
    assert_true(rig, readings, HeaterProfile.named(readings[0].layout.heater_profile))


@pytest.mark.parametrize("reading_clears", [False, True])
@pytest.mark.parametrize("smbus_only", [False, True])
async def test_whatever_the_undocumented_behaviour_is(reading_clears, smbus_only):
    rig = bme688()
    vars(rig.chip.quirks).update(reading_clears=reading_clears, wild_dummies=True, torn=0.5)
    rig.bus.smbus_only = smbus_only
    readings = await take(rig.driver, 12)
    assert_true(rig, readings)
    assert gaps(readings) == [1] * 11


@pytest.mark.parametrize("serial_restarts", [False, True])
async def test_a_duty_cycle_sleeps_with_the_heater_off(serial_restarts):
    rig, heating = bme688(duty_cycle="RDC-2-4"), []
    rig.chip.quirks.serial_restarts = serial_restarts
    for cycles in (1, 3, 5, 7):
        rig.clock.after(cycles * CYCLE, lambda: heating.append(rig.chip.heating))
    readings = await take(rig.driver, 6)
    assert gaps(readings) == [1, 5, 1, 5, 1]
    assert heating == [True, False, False, True]
    assert rig.memory["heated_hours"] == pytest.approx(readings[-1].time / 3 / 3600, rel=0.01)


async def test_a_spoilt_cycle_does_not_stretch_the_duty_cycle():
    rig = bme688(duty_cycle="RDC-2-4")
    rig.chip.quirks.unstable = (9,)
    rig.clock.after(1.5 * CYCLE, lambda: setattr(rig.chip.quirks, "unstable", ()))
    assert gaps(await take(rig.driver, 3)) == [5, 1]


@pytest.mark.parametrize("measurements", [8, 77, 78, 256, 256 + 77])
async def test_a_stall_never_gives_a_part_or_stitched_cycle(measurements):
    rig = bme688()
    rig.clock.after(CYCLE + 7, lambda: rig.clock.block(measurements * 0.1389))
    readings = await take(rig.driver, 3)
    assert gaps(readings)[0] == 2 + int((7 + measurements * 0.1389) / CYCLE)
    assert rig.driver.counters["dropped_cycles"]


async def test_a_blocked_event_loop_costs_no_step():
    rig, done = bme688(), threading.Event()
    async with aclosing(rig.driver.readings()) as stream:
        rig.clock.after(10 * CYCLE, done.set)
        readings = [await anext(stream)]
        assert done.wait(60)
        readings += [await anext(stream) for _ in range(8)]
    assert gaps(readings) == [1] * 8


@pytest.mark.parametrize("variant", [Variant.BME688, Variant.BME680])
async def test_a_silent_reset_is_noticed_and_costs_the_warm_up(variant):
    rig = bme688(variant, warmup_seconds=100)
    rig.clock.after(2.5 * CYCLE, rig.chip.brown_out)
    message, before = await fail(rig)
    assert "reset itself" in message
    assert len(before) == 2
    assert (await take(rig.driver, 1))[0].warmup == pytest.approx(before[0].warmup, abs=0.2)


async def test_garbage_on_the_bus_never_becomes_a_reading():
    rig = bme688()
    for moment in np.arange(1, 70, 0.53):
        rig.clock.after(moment, lambda: setattr(rig.bus, "garbled", 1))
    readings = await take(rig.driver, 6)
    assert_true(rig, readings)
    assert gaps(readings) == [1] * 5


async def test_a_changed_heater_register_spoils_the_cycle():
    rig = bme688()
    rig.clock.after(1.5 * CYCLE, lambda: rig.chip.registers.__setitem__(0x60, 0))
    message, before = await fail(rig)
    assert ("reset itself" in message, len(before), rig.chip.heating) == (True, 1, False)


async def test_a_supply_that_fails_when_the_heater_starts():
    rig = bme688()
    rig.chip.quirks.weak_supply = True
    message, before = await fail(rig)
    assert "supply" in message
    assert not before


@pytest.mark.parametrize(
    ("variant", "said"), [(Variant.BME688, "stopped measuring"), (Variant.BME680, "never finishes")]
)
async def test_a_stuck_mode_ends_in_a_reset(variant, said):
    rig = bme688(variant)
    rig.clock.after(15, lambda: setattr(rig.chip.quirks, "stuck_mode", True))
    assert said in (await fail(rig))[0]
    assert not rig.chip.heating
    assert await take(rig.driver, 1)


async def test_a_heater_that_misses_its_target_is_named():
    rig = bme688()
    rig.chip.quirks.unstable = (7,)
    message, before = await fail(rig)
    assert "does not reach the target" in message
    assert not before


@pytest.mark.parametrize(("variant", "ceiling"), [(Variant.BME688, 102_400_000), (Variant.BME680, 12_946_860)])
async def test_saturated_steps_are_kept_and_reported(variant, ceiling):
    rig = bme688(variant)
    rig.chip.quirks.saturated = (1, 2)
    assert list((await take(rig.driver, 2))[1].values[1:3]) == [ceiling, ceiling]
    assert rig.driver.warnings["clipped"].startswith("gas_1, gas_2:")


async def test_three_missed_acknowledgements_are_survived_and_a_fourth_is_reported():
    rig = bme688()
    rig.clock.after(5, lambda: rig.bus.errors.extend([121] * 3))
    rig.clock.after(2.5 * CYCLE, lambda: rig.bus.errors.extend([121] * 4))
    message, before = await fail(rig)
    assert "0x76" in message
    assert (len(before), rig.driver.counters["bus_retries"]) == (2, 3)
    assert_true(rig, await take(rig.driver, 1))


async def test_no_chip_names_the_bus_and_both_addresses():
    message, _ = await fail(bme688(at=0x10))
    assert all(word in message for word in ("simulated-i2c", "0x76", "0x77"))


async def test_either_address_is_found_unless_one_is_set():
    assert await take(bme688(at=0x77).driver, 1)
    assert "set `address = 0x77`" in (await fail(bme688(at=0x77, address=0x76)))[0]


async def test_a_chip_that_moves_is_followed_but_its_neighbour_is_not_taken():
    rig = bme688(at=0x77, address=0x77)
    await take(rig.driver, 1)
    rig.bus.chips = {0x76: ChipSimulator(rig.clock, variant=Variant.BME690)}
    assert "no sensor answers at 0x77" in (await fail(rig))[0]
    rig.bus.chips = {0x76: rig.chip}
    assert_true(rig, await take(rig.driver, 1))


@pytest.mark.parametrize("register", [0x8A, 0x83], ids=["calibration", "id"])
async def test_another_chip_starts_from_no_heated_hours(register):
    rig = bme688(memory={"heated_hours": 30.0})
    await take(rig.driver, 1)
    memory = rig.driver.context.memory
    memory["chip"] = memory["chip"].rpartition("-")[0]  # as state of format 1 has it
    await take(rig.driver, 1)
    assert not rig.driver.warnings
    rig.chip.registers[register] += 1
    await take(rig.driver, 1)
    assert set(rig.driver.warnings) == {"new_chip", "burn_in"}


@pytest.mark.parametrize(("register", "value", "said"), [(0xD0, 0x60, "a BME280"), (0xF0, 3, "unknown variant")])
async def test_a_stranger_is_refused_and_never_written_to(register, value, said):
    rig = bme688()
    rig.chip.registers[register], rig.chip.registers[0x75] = value, 0x10
    assert said in (await fail(rig))[0]
    assert rig.chip.registers[0x75] == 0x10


@pytest.mark.parametrize(("number", "said"), [(errno.ETIMEDOUT, "is stuck"), (errno.EBUSY, "kernel driver")])
async def test_bus_errors_have_their_own_cures(number, said):
    rig = bme688()
    rig.bus.errors = [number] * 4
    assert said in (await fail(rig))[0]


async def test_a_bus_call_that_hangs_is_reported_and_outlived():
    rig = bme688()
    rig.clock.after(15, rig.bus.free.clear)
    assert "is stuck" in (await fail(rig))[0]
    assert "is stuck" in (await fail(rig))[0]
    rig.bus.free.set()
    while any(thread.name == "bme688" for thread in threading.enumerate()):
        await asyncio.sleep(0.01)
    assert not rig.chip.heating
    assert_true(rig, await take(rig.driver, 1))


async def test_an_address_is_locked_but_the_rest_of_the_bus_is_not(tmp_path):
    (tmp_path / "i2c").touch()
    rig, neighbour = bme688(node=tmp_path / "i2c"), bme688(at=0x77, address=0x77, node=tmp_path / "i2c")
    rival = Bme688(Bme688Settings(), Context(rig.clock), rig.bus.adapter)
    async with aclosing(rig.driver.readings()) as stream:
        await anext(stream)
        with pytest.raises(DeviceError, match="in use"):
            await take(rival, 1)
        assert await take(neighbour.driver, 1)
    assert await take(rival, 1)


async def test_warm_up_counts_down_and_a_quick_restart_keeps_most_of_it():
    rig = bme688(warmup_seconds=200)
    first = await take(rig.driver, 10)
    assert [reading.warmup for reading in first] == pytest.approx([200 - reading.time for reading in first], abs=0.1)
    assert (await take(bme688(warmup_seconds=200, memory=dict(rig.memory)).driver, 1))[0].warmup < 190
    changed = bme688(warmup_seconds=200, memory=dict(rig.memory), heater_profile="HP-301")
    assert (await take(changed.driver, 1))[0].warmup > 199


async def test_a_chip_left_running_by_a_killed_daemon_is_still_warm():
    rig, running = bme688(warmup_seconds=20), []
    rig.clock.after(1, lambda: running.extend(rig.chip.registers[0x5A:0x76]))
    await take(rig.driver, 3)
    rig.memory["heated_at_uptime"] -= 600
    for register, value in sorted(enumerate(running, 0x5A), key=lambda pair: pair[0] == 0x74):
        rig.chip.write(register, value)
    assert (await take(rig.driver, 1))[0].warmup == 0


async def test_an_offset_moves_the_reported_weather_only():
    plain, offset = [(await take(bme688(temperature_offset=by).driver, 1))[0].values for by in (0, -4)]
    assert list(offset[:10]) == list(plain[:10])
    assert offset[10] == pytest.approx(plain[10] - 4)
    assert offset[11] / plain[11] == pytest.approx(1.277, abs=0.01)
    assert offset[12] == plain[12]

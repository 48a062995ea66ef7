"""`enosed read` as a command, in real time."""

import asyncio
import os
import signal
import subprocess

import numpy as np
import pytest

from enose_drivers.bosch.cycles import COLUMNS
from enose_drivers.chempro import ABSOLUTE
from enose_drivers.clock import Clock
from enose_drivers.errors import DeviceError
from enose_drivers.files import read_recording
from enose_drivers.sim.chempro import ChemProSimulator
from enosed.cli.read import Printer, read_device
from support.command import ENOSED, enosed
from support.daemon import open_nose, sniff, until
from support.sensors import bme688

# Puts a simulated chip behind smbus2 in the command's own process, and notes at its exit whether the heater is on.
SITE = """
import atexit, pathlib, smbus2
from enose_drivers.bme688 import bus
from enose_drivers.clock import Clock
from enose_drivers.sim.bme688 import ChipSimulator
from enose_drivers.sim.fridge import Fridge
from enose_drivers.sim.i2c import BusSimulator

chip = ChipSimulator(Clock(), Fridge(cold=False))
smbus2.SMBus = lambda number: BusSimulator({0x77: chip})
atexit.register(lambda: pathlib.Path(__file__).with_name("heating").write_text(str(chip.heating)))
"""


def configure(folder, table):
    (folder / "config.toml").write_text(f"[sensors.nose]\n{table}\n")
    return folder / "config.toml"


def parse(folder, printed):
    (folder / "printed.csv").write_text(printed)
    return read_recording(folder / "printed.csv")


def test_a_chempro_through_noise_with_its_bytes_on_show(tmp_path):
    with ChemProSimulator(tmp_path / "tty", Clock()) as device:
        device.faults.noise = 1
        done = enosed("read", "nose", "-c", configure(tmp_path, 'driver = "chempro"\nport = "tty"'), "-n", 2, "--dump")
    recording, truth = parse(tmp_path, done.stdout), device.bench.measure(0, 180)
    assert (recording.layout, len(recording), recording.times[0]) == (ABSOLUTE, 2, 0)
    assert all(np.abs(truth - values).max(axis=1).min() < 1e-4 for values in recording.values)
    assert "sent     0A 05 9F 06 00 06 03 00 E0 2A" in done.stderr
    assert "0A 05 9F 04 00 04 A2 A7" in done.stderr


def test_a_bme688_needs_no_warm_up_and_is_off_after_a_kill(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SITE)
    config = configure(tmp_path, f'driver = "bme688"\nbus = 999\nheater_profile = {[[320, 1]] * 10}')
    words, environment = [ENOSED, "read", "nose", "-c", config], os.environ | {"PYTHONPATH": str(tmp_path)}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as process:
        printed = ""
        while "\n0.0," not in printed and (line := process.stdout.readline()):
            printed += line
        process.send_signal(signal.SIGTERM)
        printed += process.stdout.read()
    recording = parse(tmp_path, printed)
    assert (process.returncode, recording.layout.columns, recording.layout.kind) == (0, COLUMNS, "bme688")
    assert recording.warmup > 1500
    assert recording.values[0, 9] == pytest.approx(120_000, rel=0.2)
    assert (tmp_path / "heating").read_text() == "False"


async def test_reading_goes_on_through_a_reset_and_gives_up_on_a_chip_that_stays_away(capsys):
    rig = bme688()
    rig.clock.after(15, rig.chip.brown_out)
    rig.clock.after(45, rig.bus.chips.clear)
    with pytest.raises(DeviceError, match="no sensor answers"):
        await read_device("nose", rig.driver, printer := Printer(None, Clock(20)))
    assert printer.printed == 3 and "reset itself" in capsys.readouterr().err


async def test_a_chip_that_drops_out_before_its_first_reading_is_waited_for(capsys):
    rig = bme688()
    rig.clock.after(3, rig.bus.chips.clear)
    asyncio.get_running_loop().call_later(0.6, rig.bus.chips.update, {0x76: rig.chip})
    await read_device("nose", rig.driver, Printer(1, Clock(20)))
    printed = capsys.readouterr()
    assert "kind: bme688" in printed.out and "stopped answering" in printed.err


async def test_reading_from_the_daemon_goes_on_through_an_outage(tmp_path):
    config, air = configure(tmp_path, 'driver = "serial-lines"\nport = "absent"'), iter(sniff("air", seconds=5000))
    async with open_nose(tmp_path / "state") as nose:
        reading = asyncio.create_task(asyncio.to_thread(enosed, "read", "nose", "-c", config, "--count", 3))
        await until(lambda: nose.daemon.bus.subscribers.get("nose"))
        await nose.play([next(air), DeviceError("a loose plug")])
        while not reading.done():
            await nose.play([next(air)])
            await asyncio.sleep(0.05)
    assert len(parse(tmp_path, reading.result().stdout)) == 3
    assert "a loose plug" in reading.result().stderr


def test_a_missing_port_and_an_unknown_sensor(tmp_path):
    config = configure(tmp_path, 'driver = "chempro"\nport = "absent"')
    done = enosed("read", "nose", "-c", config, "--count", 1, status=1)
    assert not done.stdout
    assert "absent is not there" in done.stderr
    assert "Did you mean 'nose'" in enosed("read", "noze", "-c", config, status=2).stderr

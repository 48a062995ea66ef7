import asyncio
import json

import numpy as np
import pytest

from enose_drivers.clock import Clock
from enose_drivers.driver import Context
from enose_drivers.errors import BadFile
from enose_drivers.replay import ReplaySettings
from enosed.config import build_driver
from support import bosch_files as bosch
from support.command import enosed


class SteppedClock(Clock):
    """Jumps to the end of each sleep, and notes how patient the driver said to be."""

    def __init__(self):
        super().__init__()
        self.time, self.sleeps, self.driver = 0.0, [], None

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.sleeps.append((seconds, self.driver.timeout))
        self.time += seconds
        await asyncio.sleep(0)


async def play(path, **keys):
    clock = SteppedClock()
    clock.driver = build_driver(ReplaySettings(path=path, **keys), Context(clock))
    return [reading async for reading in clock.driver.readings()], clock


async def test_the_driver_keeps_the_recordings_times_and_waits_out_its_pauses(tmp_path):
    (tmp_path / "a.csv").write_text("# warmup: 3\n# baseline a: 7\ntime,a\n100,1\n102,2\n7302,3\n50,4\n54,5\n")
    readings, clock = await play(tmp_path / "a.csv", speed=2)
    assert [(reading.time, reading.warmup) for reading in readings[:3]] == [(100, 3), (102, 1), (7302, 0)]
    assert [seconds for seconds, _ in clock.sleeps] == [0, 1, 3600, 0, 2]
    assert all(patience > seconds for seconds, patience in clock.sleeps)
    assert clock.driver.baseline == {"a": 7}


async def test_the_driver_plays_one_sensor_of_a_kit(tmp_path):
    path = bosch.raw_data(tmp_path / "a.bmerawdata", bosch.scans(2))
    readings, _ = await play(path, sensor=1)
    assert [reading.values[:10].tolist() for reading in readings] == [bosch.ohms(1, 0), bosch.ohms(1, 1)]
    assert ReplaySettings(path=path).layout() == readings[0].layout
    assert "`sensor` picks another" in (await play(path))[1].driver.warnings["file"]


async def test_the_driver_reports_a_file_that_it_cannot_read(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3,4\n")
    with pytest.raises(BadFile, match="no time column"):
        await play(tmp_path / "a.csv")
    assert [reading.time for reading in (await play(tmp_path / "a.csv", rate=4))[0]] == [0, 0.25]


def events(*words, **options):
    return [json.loads(line) for line in enosed("replay", *words, "--json", **options).stdout.splitlines()]


def test_without_a_model_each_file_gives_its_own_phases(tmp_path):
    levels = np.interp(np.arange(120), [40, 50], [100, 300]) + np.random.default_rng(0).normal(0, 0.1, 120)
    (tmp_path / "a.csv").write_text("time,a,b\n" + "".join(f"{n},{x},{2 * x}\n" for n, x in enumerate(levels)))
    (tmp_path / "b.txt").write_text("".join(f"{x}\t{2 * x}\n" for x in levels))
    found = events("./a.csv", "b.txt", "--rate", 1, cwd=tmp_path)
    first, second = ([e | {"source": 0} for e in found if e["source"] == source] for source in ("./a.csv", "b.txt"))
    assert first == second
    assert [event["phase"] for event in first if event["event"] == "phase"][-2:] == ["transient", "stable"]
    assert not any("sensor" in event or event["event"] == "verdict" for event in found)


def kit_file(path, tilt):
    noise = np.random.default_rng(1)
    rows = [
        row._replace(resistance_gassensor=1e5 * (row[2] + 1) ** tilt * noise.normal(1, 0.004))
        for row in bosch.scans(30)
    ]
    return bosch.raw_data(path, rows)


def test_from_a_kits_files_to_a_verdict_in_three_commands(tmp_path):
    files = [kit_file(tmp_path / f"{smell}.bmerawdata", tilt) for smell, tilt in (("tea", 1), ("coffee", 0.3))]
    enosed("import", *files, "--into", tmp_path / "set")
    model = ("--model", tmp_path / "a.model")
    enosed("train", tmp_path / "set", "--out", model[1])
    verdicts = {(e["source"], e["sensor"], e["label"]) for e in events(*files, *model) if e["event"] == "verdict"}
    assert verdicts == {(str(file), sensor, file.stem) for file in files for sensor in "01"}

    other = bosch.raw_data(tmp_path / "other.bmerawdata", bosch.scans(30, profile="HP-501"), profiles=["HP-501"] * 2)
    assert "HP-501" in enosed("replay", other, *model, status=2).stderr
    shown = enosed("replay", files[1], *model, "--sensor", 1).stdout
    assert ("sensor 1: 30 readings" in shown, "coffee (" in shown, "sensor 0" in shown) == (True, True, False)

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from enose_drivers.errors import BadFile
from enose_drivers.files import read_recording
from enose_drivers.sim.scents import Bench
from enosed.core.events import Phase
from enosed.daemon.state import StateFolder
from enosed.datasets import load_dataset
from enosed.errors import Failure
from enosed.registry import Registry
from support.daemon import VirtualClock, open_nose, sniff

FIRST_VERSION = Path(__file__).parents[1] / "fixtures/state-1"


async def learn_baseline(state):
    async with open_nose(state) as nose:
        nose.feed.context.memory["heated_hours"] = 7.5
        bench = Bench()
        bench.present("coffee", 40, 120)
        await nose.play(bench.record(300))
        baseline = nose.daemon.sensor("nose").pipeline.baseline
    assert baseline
    return baseline


async def test_the_baseline_and_the_drivers_memory_survive_a_restart(tmp_path):
    baseline = await learn_baseline(tmp_path)
    async with open_nose(tmp_path) as nose:
        assert nose.status.heated_hours == 7.5
        await nose.play(sniff("air", seconds=30))
        assert nose.daemon.sensor("nose").pipeline.baseline == pytest.approx(baseline, abs=0.01)
        assert nose.status.phase is Phase.BASELINE


@pytest.mark.parametrize(("layout", "memory"), [({"heater_profile": "HP-301"}, {}), ({}, {"chip": "another"})])
async def test_another_heater_profile_or_chip_starts_without_the_baseline(tmp_path, layout, memory):
    await learn_baseline(tmp_path)
    first = next(iter(sniff("air")))
    async with open_nose(tmp_path) as nose:
        nose.feed.context.memory.update(memory)
        await nose.play([first._replace(layout=replace(first.layout, **layout))])
        assert nose.daemon.sensor("nose").pipeline.baseline is None


async def test_a_reset_takes_the_present_air_and_is_saved_at_once(nose):
    readings = list(sniff("coffee", seconds=140))
    await nose.play(readings[:100])
    await nose.do("reset_baseline")
    assert nose.folder.load_state().baseline["IMS_abs4"] == pytest.approx(readings[99].values[3], abs=1)
    await nose.play(readings[100:])
    assert nose.status.phase is Phase.BASELINE


async def test_a_reset_during_warm_up_is_refused_and_keeps_the_baseline(tmp_path):
    baseline = await learn_baseline(tmp_path)
    async with open_nose(tmp_path) as nose:
        await nose.play(replace(sniff("air", seconds=20), warmup=600.0))
        with pytest.raises(Failure, match="still warming up"):
            await nose.do("reset_baseline")
    assert nose.folder.load_state().baseline == baseline


async def test_a_reset_while_offline_forgets_the_baseline_only(tmp_path):
    await learn_baseline(tmp_path)
    async with open_nose(tmp_path) as nose:
        await nose.do("reset_baseline")
    memory = nose.folder.load_state()
    assert (memory.baseline, memory.driver) == (None, {"heated_hours": 7.5})


async def test_it_is_written_seldom(tmp_path, monkeypatch):
    clock, writes = VirtualClock(), []

    async def write(*what):
        writes.append(clock.now())

    monkeypatch.setattr("enosed.daemon.state.on_disk", write)
    async with open_nose(tmp_path, clock) as nose:
        for reading in sniff("air", seconds=300):
            nose.feed.context.memory["heated_hours"] = reading.time / 3600
            await nose.play([reading])
            await clock.advance(1)
    assert writes == [0, 120, 240, 300]


async def test_a_damaged_file_is_replaced_and_a_newer_one_is_left_alone(tmp_path):
    path = StateFolder(tmp_path).sensor("nose").state_file
    path.parent.mkdir(parents=True)
    path.write_bytes(b"\0" * 300)
    await learn_baseline(tmp_path)
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(BadFile, match=r"memory\.json is in format 2.*Update enosed"):
        await learn_baseline(tmp_path)
    assert path.read_text() == newer


async def test_the_first_version_of_the_state_opens(tmp_path):
    state = shutil.copytree(FIRST_VERSION, tmp_path / "state")
    async with open_nose(state) as nose:
        assert nose.status.heated_hours == 26.5
        assert nose.status.layout.columns == ("mq3", "mq135", "humidity")
        assert Registry(nose.folder.models).index().active == "2027-01-02-3f9a"
    assert nose.folder.load_state().baseline == {"mq3": 410.0, "mq135": 128.5}
    [entry] = load_dataset(nose.folder.dataset).entries
    assert (entry.label, entry.category, entry.freshness, entry.group) == ("milk", "drink", "sour", "2027-01-02")
    assert read_recording(entry.path).values[:, 0].tolist() == [411.0, 498.0, 530.5]


@pytest.mark.parametrize("emptied", [False, True])
async def test_the_slow_features_resume_after_a_restart_in_the_same_smell(tmp_path, models, emptied):
    bench = Bench()
    bench.present("coffee", -100)
    whole = bench.record(3000)
    readings = list(replace(whole, times=whole.times * 10, values=whole.values * np.linspace(1, 2, 3000)[:, None]))
    async with open_nose(tmp_path) as nose:
        await nose.activate(models[0])
        await nose.play(readings[:2950])
    before = nose.daemon.sensor("nose").pipeline.ageing.channels["IMS_abs2"]
    async with open_nose(tmp_path) as nose:
        after = sniff("air", seconds=30) if emptied else readings[2950:]
        await nose.play([readings[0]._replace(time=-1.0, warmup=60.0), *after])
        _, arrived, *averages = nose.daemon.sensor("nose").pipeline.ageing.channels["IMS_abs2"]
    assert min(before[2:]) > 0.2
    assert [arrived, *averages] == pytest.approx(before[1:], rel=0.05) if not emptied else max(averages) < 0.01

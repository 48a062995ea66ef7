"""Each trial runs briefly in every test run, and at full length under `-m soak`. The sensors are simulated."""

import asyncio
import gc
import itertools
import os
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
import structlog

from enose_drivers.driver import Driver
from enose_drivers.errors import DeviceError
from enose_drivers.files import read_recording
from enose_drivers.sim.fridge import Fridge
from enosed.bus import NewReading
from enosed.core.events import Verdict
from enosed.daemon.state import StateFolder
from enosed.datasets import Addition, add_recordings, load_dataset
from enosed.errors import Failure
from enosed.registry import Registry
from support.daemon import VirtualClock, finish, in_process, open_nose, running, sniff, teach, until, write_config

HOUR, DAY = 3600, 86400


def brief_and_long(name, brief, long):
    return pytest.mark.parametrize(
        name, [brief, pytest.param(long, marks=[pytest.mark.soak, pytest.mark.timeout(1800)])]
    )


FOODS = ("coffee", "banana")


def shelf(food, seed, start=0.0):
    """An hour of a BME688 in a room, with the food there from the 15th minute to the 25th."""
    room = Fridge(seed, cold=False)
    room.put(food, start + 900, start + 1500)
    return room.record(HOUR - 10, start)


class Kitchen(Driver):
    """Each hour brings a smell, and every other one a fault: an error, a silence or absurd values."""

    async def readings(self):
        clock = self.context.clock
        for hour in itertools.count(int(clock.now() // HOUR)):
            for reading in shelf(FOODS[hour % 2], 0, hour * HOUR):
                if reading.time < clock.now():
                    continue
                await clock.sleep(reading.time - clock.now())
                self.context.memory["heated_hours"] = clock.now() / HOUR
                yield await self._fault(hour, reading) if reading.time % HOUR > 3000 else reading

    async def _fault(self, hour, reading):
        if hour % 6 == 0:
            raise DeviceError("unplugged")
        if hour % 6 == 2:
            await asyncio.Event().wait()
        if hour % 6 == 4:
            return reading._replace(values=np.resize([np.nan, np.inf, -1e300], len(reading.values)))
        return reading


class Tally:
    def __init__(self):
        self.readings, self.labels, self.models = 0, Counter(), Counter()

    def __call__(self, event):
        self.readings += isinstance(event, NewReading)
        if isinstance(event, Verdict):
            self.labels[event.answer.label] += 1
            self.models[event.model] += 1


def footprint(state):
    gc.collect()
    return {
        "blocks": sys.getallocatedblocks(),
        "tasks": len(asyncio.all_tasks()),
        "handles": len(os.listdir("/proc/self/fd")),  # noqa: PTH208
        "threads": threading.active_count(),
        "bytes": sum(path.stat().st_size for path in state.rglob("[!.]*")),
    }


@brief_and_long("days", 0.75, 30)
async def test_days_of_smells_and_faults_leave_it_as_small_as_it_began(tmp_path, days):
    lines, tally, clock = itertools.count(), Tally(), VirtualClock()

    def count(*line):
        next(lines)
        raise structlog.DropEvent

    structlog.configure(processors=[count])
    async with in_process(tmp_path, clock, nose=Kitchen) as daemon:
        takes = [Addition(shelf(food, 0, day * DAY), food, group=str(day)) for food in FOODS for day in (0, 9, 18)]
        add_recordings(daemon.sensor("nose").folder.dataset, takes)
        await daemon.execute("train", {"sensor": "nose"})
        assert (await finish(daemon.sensor("nose"))).kind == "trained"
        marks, daemon.history.cap = [], 200_000
        with daemon.bus.subscribed(tally):
            for _ in range(3):
                await clock.advance(days * DAY / 3)
                await daemon.sensor("nose")._store.save()
                await daemon.history.flush()
                marks.append(footprint(tmp_path) | {"lines": next(lines)})
        assert daemon.healthy
    structlog.reset_defaults()
    early, middle, late = marks
    assert late["blocks"] - middle["blocks"] < 1000, marks  # the brief run has 2,000 readings in that time
    assert late["tasks"] <= early["tasks"] + 1 and late["handles"] <= early["handles"], marks
    assert late["threads"] <= early["threads"] + 3 and late["bytes"] <= early["bytes"] + 100_000, marks
    assert late["lines"] - middle["lines"] <= 1.5 * early["lines"] and late["lines"] < 400 * days, marks
    assert tally.readings > 0.9 * days * DAY / 11
    assert min(tally.labels[food] for food in FOODS) >= 6 * days, tally.labels


@brief_and_long("swaps", 40, 1000)
async def test_swaps_under_load_lose_no_reading(tmp_path, models, swaps):
    coffee, tally, sent = list(sniff("coffee", seconds=200)), Tally(), 0

    async def flood():
        nonlocal sent
        for reading in itertools.chain(coffee, itertools.cycle([*coffee[:150:-1], *coffee[150:]])):
            if swapped.is_set():
                return
            await nose.play([reading._replace(time=float(sent))])
            nose.ears.readings.clear()
            sent += 1

    swapped = asyncio.Event()
    async with open_nose(tmp_path) as nose:
        ids = [await nose.activate(path) for path in models]
        with nose.daemon.bus.subscribed(tally):
            flooding = asyncio.create_task(flood())
            await until(lambda: sent > 200)
            for model_id in itertools.islice(itertools.cycle(ids), swaps):
                await nose.do("activate", model=model_id)
                await until(lambda model_id=model_id: nose.status.verdict and nose.status.verdict.model == model_id)
            swapped.set()
            await flooding
        assert tally.readings == nose.status.readings == sent and nose.feed.opened == 1
    assert all(tally.models[model_id] >= swaps / 2 for model_id in ids)


def keep_busy(client, command, arguments, finished):
    with suppress(Failure):  # the daemon has been killed
        for choice in itertools.cycle(arguments):
            finished.append(client.call(command, sensor="tape", **choice))


@brief_and_long("kills", 2, 40)
def test_kill_9_at_any_moment_loses_nothing_finished(tmp_path, models, kills):
    folder = StateFolder(tmp_path / "state").sensor("tape")
    teach(folder.dataset, ["coffee", "vanilla"], days=2)
    registry = Registry(folder.models)
    ids = [registry.store(path).id for path in models]
    registry.activate(ids[0])
    chance, recorded = random.Random(8), []
    for kill in range(kills):
        # A new tape each time: the same readings within the same second would rightly count as one recording.
        with running(write_config(tmp_path, sniff("coffee", kill, seconds=5000))) as daemon:
            assert daemon.status()["model"] and not list(folder.spool.glob("*")), daemon.log()
            work = [
                ("record", [{"label": "coffee", "seconds": 30}], recorded),
                ("activate", [{"model": model_id} for model_id in ids], []),
                *([("train", [{}], [])] if kill % 4 == 3 else []),
            ]
            threads = [threading.Thread(target=keep_busy, args=(daemon.client, *job)) for job in work]
            for thread in threads:
                thread.start()
            time.sleep(chance.uniform(0.1, 8 if len(work) == 3 else 1))  # the moment is the thing under test
            daemon.kill()
            daemon.wait()
            for thread in threads:
                thread.join()
        assert registry.load_active() and all(map(registry.load, registry.index().models))
    entries = load_dataset(folder.dataset).entries
    assert len(entries) >= 4 + len(recorded) and all(len(read_recording(entry.path)) for entry in entries)


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "enosed-test", disk], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system here")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.soak
async def test_a_really_full_disk_harms_nothing_finished(small_disk, models):
    coffee = list(sniff("coffee", seconds=200))
    async with open_nose(small_disk) as nose:
        _, active = [await nose.activate(path) for path in models]
        await nose.do("record", label="coffee", seconds=20)
        await nose.play(coffee[:100])
        await nose.finish()
    with pytest.raises(OSError, match="No space"):
        (small_disk / "ballast").write_bytes(bytes(4 << 20))
    async with open_nose(small_disk) as nose:
        await nose.do("record", label="coffee", seconds=20)
        await nose.play(coffee[100:])
        assert "disk is full" in (await nose.finish()).message
        with pytest.raises(OSError, match="No space"):
            await nose.do("rollback")
        assert (nose.status.verdict.model, nose.status.verdict.answer.label) == (active, "coffee")
    (small_disk / "ballast").unlink()
    async with open_nose(small_disk) as nose:
        assert (nose.status.model.id, nose.status.taught) == (active, {"coffee": 1})

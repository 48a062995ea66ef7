"""The daemon for tests: in this process on hand-fed sensors, or as the installed command."""

import asyncio
import heapq
import inspect
import itertools
import signal
import subprocess
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from pathlib import Path

from enose_drivers.bosch.profiles import DEFAULT_PROFILE
from enose_drivers.clock import Clock
from enose_drivers.driver import Driver
from enose_drivers.files import write_recording
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.sim.scents import Bench
from enosed.bus import NewReading, StatusChange
from enosed.config import Config, load_config
from enosed.daemon.client import DaemonClient
from enosed.daemon.service import Daemon
from enosed.datasets import Addition, add_recordings
from enosed.status import Notice
from support import broker
from support.command import ENOSED

DEADLINE = 90
UNKNOWN_DEVICE = SerialLinesSettings(port=Path("never-opened"))
"""Settings that tell nothing of the channels, for a sensor whose driver is handed in."""


async def until(condition):
    async with asyncio.timeout(DEADLINE):
        while not (found := condition()):
            await asyncio.sleep(0.005)
    return found


def wait_until(condition):
    return broker.until(condition, lambda: inspect.getsource(condition), DEADLINE)


def sniff(scent, seed=0, seconds=100):
    """Clean air for 40 s, then the scent to the end."""
    bench = Bench(seed)
    if scent != "air":
        bench.present(scent, 40)
    return bench.record(seconds)


def teach(dataset, scents, days=3):
    takes = enumerate(itertools.product(scents, range(days)), 100)
    add_recordings(dataset, [Addition(sniff(scent, seed), scent, group=f"day {day}") for seed, (scent, day) in takes])


class VirtualClock(Clock):
    """Jumps to the next sleeper's time whenever the loop has run out of other work."""

    def __init__(self, start="2027-01-02 08:00"):
        super().__init__()
        self._now, self._sleepers, self._order = 0.0, [], itertools.count()
        self.wall = datetime.fromisoformat(start).timestamp()

    def now(self):
        return self._now

    def epoch(self):
        return self.wall

    async def sleep(self, seconds):
        alarm = asyncio.get_running_loop().create_future()
        heapq.heappush(self._sleepers, (self._now + seconds, next(self._order), alarm))
        await alarm

    async def advance(self, seconds):
        end = self._now + seconds
        while True:
            await asyncio.sleep(0)
            if asyncio.get_running_loop()._ready:
                continue
            if not self._sleepers or self._sleepers[0][0] > end:
                break
            self._now, _, alarm = heapq.heappop(self._sleepers)
            if not alarm.done():
                alarm.set_result(None)
        self._now = end


class Feed(Driver):
    """Yields what it is fed, raises an exception that it is fed, and ends at None."""

    timeout = 1e9

    def __init__(self):
        self.opened = self.closed = 0
        self._queue = asyncio.Queue()

    def __call__(self, context):
        super().__init__(context)
        return self

    async def play(self, items):
        for item in items:
            self._queue.put_nowait(item)
        await self._queue.join()

    async def readings(self):
        self.opened += 1
        try:
            while True:
                item = await self._queue.get()
                self._queue.task_done()
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    return
                yield item
        finally:
            self.closed += 1


class Ears:
    def __init__(self):
        self.readings, self.events, self.notices = [], [], []

    def __call__(self, event):
        if isinstance(event, NewReading):
            self.readings.append(event.reading)
        elif not isinstance(event, StatusChange):
            (self.notices if isinstance(event, Notice) else self.events).append(event)


async def finish(sensor):
    """Wait until the sensor has no job, and return its latest notice."""
    while sensor.jobs:
        await asyncio.wait([job.task for job in sensor.jobs.values()])
    return sensor.status().notice


def in_process(state_dir, clock=None, **drivers):
    config = Config(state_dir=state_dir, sensors=dict.fromkeys(drivers, UNKNOWN_DEVICE))
    return Daemon(config, clock=clock or Clock(100), drivers=drivers)


class Nose:
    """A daemon with the one hand-fed sensor `nose`."""

    def __init__(self, daemon, feed, ears):
        self.daemon, self.feed, self.ears, self.play = daemon, feed, ears, feed.play
        self.folder = daemon.sensor("nose").folder

    @property
    def status(self):
        return self.daemon.status("nose")

    async def do(self, command, **arguments):
        return await self.daemon.execute(command, {"sensor": "nose", **arguments})

    async def live(self, readings):
        """Play them at their own pace, on a `VirtualClock`."""
        clock = self.daemon.clock
        for reading in readings:
            await clock.advance(max(reading.time - clock.now(), 0))
            await self.play([reading])

    async def teach(self, air, label, food=None, delay=20, **sample):
        """Do as a guided recording says, in the simulated `air`. Returns the notice."""
        clock, seen = self.daemon.clock, set()
        await self.do("record", label=label, guided=True)
        while (progress := self.status.recording) and progress.step != "Saving":
            if (step := progress.step.split()[0]) == "Put" and step not in seen:
                air.put(food or label, clock.now() + delay, ageing=0, **sample)
            elif step == "Take" and step not in seen:
                air.empty(clock.now() + delay)
            seen.add(step)
            await self.smell(air, 11)
        return await self.finish()

    async def smell(self, air, seconds):
        await self.live(air.record(seconds, self.daemon.clock.now() + DEFAULT_PROFILE.seconds))

    async def finish(self):
        return await finish(self.daemon.sensor("nose"))

    async def activate(self, path):
        from enosed.registry import Registry

        model = Registry(self.folder.models).store(path)
        await self.do("activate", model=model.id)
        return model.id


@asynccontextmanager
async def open_nose(state_dir, clock=None):
    feed, ears = Feed(), Ears()
    async with in_process(state_dir, clock, nose=feed) as daemon:
        with daemon.bus.subscribed(ears):
            yield Nose(daemon, feed, ears)


def write_config(folder, recording, speed=200, state_dir="state"):
    """A configuration whose one sensor, `tape`, replays the recording."""
    with (folder / "tape.csv").open("w") as file:
        write_recording(file, recording)
    path = folder / "config.toml"
    path.write_text(
        f'state_dir = "{state_dir}"\n[sensors.tape]\ndriver = "replay"\npath = "tape.csv"\nspeed = {speed}\n'
    )
    return path


@contextmanager
def running(config, **options):
    """`enosed run`, once it answers. Unless the test has ended it, it must then stop cleanly."""
    log = config.with_name("log.txt")
    with log.open("w") as output, subprocess.Popen([ENOSED, "run", "-c", config], stderr=output, **options) as process:
        try:
            process.client, process.log = DaemonClient(load_config(config).state_dir), log.read_text
            process.status = lambda name="tape": process.client.status().model_dump(mode="json")["sensors"].get(name)
            wait_until(lambda: process.poll() is not None or process.client.running())
            assert process.poll() is None, process.log()
            yield process
            if process.returncode is None:
                process.send_signal(signal.SIGTERM)
                assert process.wait(DEADLINE) == 0, process.log()
            assert "Traceback" not in process.log(), process.log()
        finally:
            process.kill()

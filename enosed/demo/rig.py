"""A running daemon whose two real drivers read simulators, and the means to move their time on."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from enose_drivers.bme688 import Bme688Settings
from enose_drivers.bme688.driver import Bme688
from enose_drivers.chempro import ChemProSettings
from enose_drivers.chempro.driver import ChemPro
from enose_drivers.driver import Context, Driver
from enose_drivers.sim.bme688 import ChipSimulator
from enose_drivers.sim.chempro import ChemProSimulator
from enose_drivers.sim.clock import SteppedClock
from enose_drivers.sim.fridge import Fridge
from enose_drivers.sim.i2c import BusSimulator
from enose_drivers.sim.scents import Bench
from enosed.config import Config
from enosed.daemon.service import Daemon
from enosed.daemon.trainer import run_training
from enosed.errors import Failure
from enosed.mqtt.settings import MqttSettings
from enosed.registry import SUFFIX, Registry

TIMEOUT = 120.0
"""Real seconds after which a wait counts as a failure."""
WARMUP = {"bench": 20.0, "fridge": 60.0}


async def until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"The demo gave up waiting for {what}. Please report it with this output.")
        await asyncio.sleep(0.01)


@dataclass
class Nose:
    """One sensor of the daemon. Its time stands still between calls of `play`."""

    name: str
    daemon: Daemon
    clock: SteppedClock

    @property
    def now(self) -> float:
        return self.clock.hold_at

    @property
    def dataset(self) -> Path:
        return self.daemon.sensor(self.name).folder.dataset

    async def play(self, seconds: float) -> None:
        self.clock.hold_at += seconds
        await until(lambda: self.clock.now() >= self.now, f"the simulated {self.name}")
        await asyncio.sleep(0.02)  # for the last reading to cross from the driver's thread

    async def do(self, command: str, **arguments: Any) -> str:
        return (await self.daemon.execute(command, {"sensor": self.name, **arguments})).message

    async def record(self, label: str, seconds: float, **labelling: str) -> str:
        await self.do("record", label=label, seconds=seconds, **labelling)
        await self.play(seconds + 25)
        await until(lambda: self.daemon.status(self.name).recording is None, "the recording to be saved")
        notice = self.daemon.status(self.name).notice
        return notice.message if notice else ""

    async def train(self, freshness_order: Sequence[str] = ()) -> str:
        """The id of a new model in the registry. The daemon's own training would give way to any other program."""
        folder = self.daemon.sensor(self.name).folder
        out = folder.path / f"trained{SUFFIX}"
        await run_training(self.dataset, out, freshness_order)
        return Registry(folder.models).store(out).id


@dataclass
class Rig:
    bench: Nose
    fridge: Nose
    scents: Bench
    foods: Fridge
    chip: ChipSimulator


@asynccontextmanager
async def open_rig(folder: Path, mqtt: MqttSettings | None, speeds: tuple[float, float]) -> AsyncIterator[Rig]:
    """`speeds` are the most that the bench's time and the fridge's may outrun real time."""
    bench_clock, fridge_clock = clocks = [SteppedClock(speed) for speed in speeds]
    bench_clock.hold_at = fridge_clock.hold_at = 0.0
    chempro = ChemProSimulator(folder / "tty", bench_clock, warmup=WARMUP["bench"])
    chip = ChipSimulator(fridge_clock)
    bench, fridge = ChemProSettings(port=chempro.port), Bme688Settings(warmup_seconds=WARMUP["fridge"])

    def on_bench(context: Context) -> Driver:
        return _never_silent(ChemPro(bench, replace(context, clock=bench_clock)))

    def in_fridge(context: Context) -> Driver:
        return _never_silent(Bme688(fridge, replace(context, clock=fridge_clock), BusSimulator({0x76: chip}).adapter))

    config = Config(state_dir=folder / "state", mqtt=mqtt, sensors={"bench": bench, "fridge": fridge})
    async with AsyncExitStack() as stack:
        stack.enter_context(chempro)
        daemon = await stack.enter_async_context(Daemon(config, drivers={"bench": on_bench, "fridge": in_fridge}))
        for clock in clocks:
            stack.callback(clock.release)
        noses = Nose("bench", daemon, bench_clock), Nose("fridge", daemon, fridge_clock)
        yield Rig(*noses, chempro.bench, chip.air, chip)


def _never_silent(driver: Driver) -> Driver:
    """A sensor whose time stands still has not gone silent."""
    driver.timeout = 86400.0
    return driver

"""The real drivers over their simulators, on a clock that never waits."""

from contextlib import aclosing, contextmanager
from types import SimpleNamespace

import pytest

from enose_drivers.bme688 import Bme688Settings
from enose_drivers.bme688.driver import Bme688
from enose_drivers.bme688.registers import Variant
from enose_drivers.chempro import ChemProSettings
from enose_drivers.driver import Context
from enose_drivers.errors import DeviceError
from enose_drivers.sim.bme688 import ChipSimulator
from enose_drivers.sim.chempro import ChemProSimulator
from enose_drivers.sim.clock import SteppedClock
from enose_drivers.sim.fridge import Fridge
from enose_drivers.sim.i2c import BusSimulator
from enosed.config import build_driver


async def take(driver, count):
    """Open the device, read, and close it."""
    async with aclosing(driver.readings()) as stream:
        return await more(stream, count)


async def more(stream, count):
    return [await anext(stream) for _ in range(count)]


async def failure(stream, within=200):
    """The message with which a stream ends, and the readings before that."""
    readings = []
    with pytest.raises(DeviceError) as caught:
        for _ in range(within):
            readings.append(await anext(stream))
    return str(caught.value), readings


class ScriptedClock(SteppedClock):
    """Runs an action at a simulated time, in the driver's own thread, so that a fault strikes at a known moment."""

    def __init__(self):
        super().__init__()
        self._script = []

    def after(self, seconds, action):
        self._script = sorted([*self._script, (self.now() + seconds, action)], key=lambda entry: entry[0])

    def block(self, seconds):
        super().block(seconds)
        while self._script and self._script[0][0] <= self.now():
            self._script.pop(0)[1]()


def bme688(variant=Variant.BME688, at=0x76, memory=None, node=None, **settings):
    clock = ScriptedClock()
    chip = ChipSimulator(clock, Fridge(cold=False), variant)
    bus = BusSimulator({at: chip}, node) if node else BusSimulator({at: chip})
    context = Context(clock, {} if memory is None else memory)
    driver = Bme688(Bme688Settings(**settings), context, bus.adapter)
    return SimpleNamespace(clock=clock, chip=chip, bus=bus, driver=driver, memory=context.memory)


@contextmanager
def chempro(folder, warmup=0.0, trace=None, **settings):
    clock = SteppedClock()
    with ChemProSimulator(folder / "chempro", clock, warmup=warmup) as device:
        yield device, build_driver(ChemProSettings(port=device.port, **settings), Context(clock, trace=trace))
        assert not device.forbidden

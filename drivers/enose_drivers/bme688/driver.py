"""The bridge between the thread that owns the bus and the event loop."""

import asyncio
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from enose_drivers.bme688 import Bme688Settings
from enose_drivers.bme688.bus import Adapter, I2cDevice, NoAnswer, open_device, stuck
from enose_drivers.bme688.chip import ChipReset, find_chip
from enose_drivers.bme688.registers import LONGEST_FORCED_MS
from enose_drivers.bme688.scanner import FRUITLESS_CYCLES, Scan, Scanner, Stopped
from enose_drivers.bosch.cycles import COLUMNS
from enose_drivers.bosch.profiles import STEPS
from enose_drivers.driver import Context, Driver, is_same_chip
from enose_drivers.errors import DeviceError, DeviceLost
from enose_drivers.reading import Floats, Reading
from enose_drivers.warmup import Warmup, forget_warmth, heated_hours

BURN_IN_HOURS = 24
_BACKLOG = 1000
"""Cycles kept while the event loop is held up."""
_STUCK_LOOKS = 5
"""A bus call that is seen under way this many times, a second apart, will not return."""
_STOP_SECONDS = 0.5
"""How long a chip gets to stop by itself before it is reset."""
_CLIPPED_CYCLES = 50
"""A step is reported for this many cycles after it clipped, so that one on the edge does not fill the log."""
_TEMPERATURES, _HUMIDITIES = (
    [index for index, column in enumerate(COLUMNS) if column.startswith(name)] for name in ("temperature", "humidity")
)


class _Opened(NamedTuple):
    time: float
    address: int
    kind: str
    identity: str
    was_running: bool


_News = _Opened | Scan | Exception


class Bme688(Driver):
    def __init__(self, settings: Bme688Settings, context: Context, adapter: Adapter | None = None) -> None:
        super().__init__(context)
        self._settings = settings
        self._adapter = adapter or Adapter.numbered(settings.bus)
        self._profile, self._duty = settings.heating()
        self._layout = settings.layout()
        self.timeout = 30 + (self._duty.sleeps + FRUITLESS_CYCLES + 1) * self._profile.seconds
        self._thread: threading.Thread | None = None
        self._device: I2cDevice | None = None
        self._clipped_for: dict[int, int] = {}

    async def readings(self) -> AsyncGenerator[Reading, None]:
        if self._thread and self._thread.is_alive():
            raise stuck(self._device.name if self._device else "the chip")
        loop, stop = asyncio.get_running_loop(), threading.Event()
        news: deque[_News] = deque()
        arrived = asyncio.Event()

        def tell(item: _News) -> None:
            if isinstance(item, Scan) and len(news) >= _BACKLOG:
                self.counters["dropped_cycles"] += 1
                return
            news.append(item)
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(arrived.set)

        self._thread = thread = threading.Thread(target=self._work, args=(tell, stop), name="bme688", daemon=True)
        thread.start()
        try:
            while True:
                while not news:
                    await self._watch(arrived)
                if reading := self._take(news.popleft()):
                    yield reading
        finally:
            stop.set()
            await asyncio.to_thread(thread.join, 2 * _STOP_SECONDS + 1)

    async def _watch(self, arrived: asyncio.Event) -> None:
        """Wait for news, with an eye on the bus."""
        call, looks = None, 0
        while not arrived.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(max(1 / self.context.clock.speed, 0.5)):
                    await arrived.wait()
            if device := self._device:
                last, call = call, device.call
                looks = looks + 1 if call is not None and call is last else 0
                if looks >= _STUCK_LOOKS:
                    raise stuck(device.name)
        arrived.clear()

    def _work(self, tell: Callable[[_News], None], stop: threading.Event) -> None:
        """The thread. It is the only one to touch the bus, and waits for nothing but the chip."""
        clock, memory = self.context.clock, self.context.memory
        try:
            with ExitStack() as stack:
                address = self._settings.address or memory.get("address")
                chip = find_chip(stack, self._connect, clock, address, memory.get("chip"))
                scanner = Scanner(chip, self._profile, clock, self.counters, stop)
                was_running = scanner.already_running()
                try:
                    chip.open()
                    kind = chip.variant.name.lower()
                    tell(_Opened(clock.now(), chip.device.address, kind, chip.identity, was_running))
                    for scan in scanner.scans(self._duty):
                        tell(scan)
                except NoAnswer as error:
                    raise DeviceLost(str(error)) from error
                finally:
                    with suppress(DeviceError):  # a chip that is out of reach cannot be stopped
                        chip.stop(_STOP_SECONDS)
        except Stopped:
            pass
        except Exception as error:
            tell(error)

    @contextmanager
    def _connect(self, address: int) -> Iterator[I2cDevice]:
        with open_device(self._adapter, address, self.context, self.counters) as self._device:
            yield self._device

    def _take(self, item: _News) -> Reading | None:
        if isinstance(item, Exception):
            if isinstance(item, ChipReset):
                forget_warmth(self.context.memory)
            raise item
        if isinstance(item, _Opened):
            self._welcome(item)
            return None
        duty = self._duty
        warmup = self._warmup.advance(item.cycle.time, duty.scans / (duty.scans + duty.sleeps))
        self._warn(item.clipped)
        return Reading(round(item.cycle.time, 3), self._reported(item.cycle.values), self._layout, warmup)

    def _welcome(self, opened: _Opened) -> None:
        memory = self.context.memory
        heating = f"{self._profile.name} {self._duty.name}"
        if not is_same_chip(memory.get("chip", opened.identity), opened.identity):
            memory.clear()
            self.warnings["new_chip"] = "this is another chip than before; reset the baseline and teach it afresh"
        if memory.get("heating") != heating:
            forget_warmth(memory)
        memory.update(chip=opened.identity, address=opened.address, heating=heating)
        self._warmup = Warmup(self._settings.warmup_seconds, memory, opened.time, opened.was_running)
        long = [
            COLUMNS[at]
            for at, (_, count) in enumerate(self._profile.steps)
            if count * self._profile.time_base > LONGEST_FORCED_MS
        ]
        if long and opened.kind == "bme680":
            self.notes["heater"] = (
                f"a BME680 heats for at most {LONGEST_FORCED_MS:,} ms a step, so {', '.join(long)} of "
                f"{self._profile.name} is cut short. Every cycle is alike, so a model that is taught on this chip works"
            )
        if self._layout.kind != opened.kind:
            self._layout = replace(self._layout, kind=opened.kind)

    def _warn(self, clipped: frozenset[int]) -> None:
        self._clipped_for = {step: left - 1 for step, left in self._clipped_for.items() if left > 1}
        self._clipped_for |= dict.fromkeys(clipped, _CLIPPED_CYCLES)
        self.warnings.pop("clipped", None)
        if self._clipped_for:
            channels = ", ".join(COLUMNS[step] for step in sorted(self._clipped_for))
            self.warnings["clipped"] = f"{channels}: at the end of the chip's range, as cool steps can be in clean air"
        self.warnings.pop("burn_in", None)
        if heated_hours(self.context.memory) < BURN_IN_HOURS:
            self.warnings["burn_in"] = f"heated for under {BURN_IN_HOURS} hours; a new chip drifts, so teach it later"

    def _reported(self, values: Floats) -> Floats:
        """With the user's offset, and with the weather to one digit past what the chip resolves."""
        if offset := self._settings.temperature_offset:
            measured = values[_TEMPERATURES]
            values[_TEMPERATURES] += offset
            values[_HUMIDITIES] = np.minimum(values[_HUMIDITIES] * _vapour(measured) / _vapour(measured + offset), 100)
        values[STEPS:] = values[STEPS:].round(3)
        return values


def _vapour(celsius: Floats) -> Floats:
    """The pressure of saturated water vapour, up to a factor, by the Magnus formula."""
    return np.exp(17.62 * celsius / (243.12 + celsius))

"""Polling a ChemPro 100i once a second."""

import math
from collections.abc import AsyncGenerator

import numpy as np

from enose_drivers.chempro import ABSOLUTE, RELATIVE, ChemProSettings, codec
from enose_drivers.chempro.codec import BadReply, Busy, Refusal, Request
from enose_drivers.chempro.transport import Silence, Transport
from enose_drivers.driver import Context, Driver
from enose_drivers.errors import DeviceError
from enose_drivers.port import open_port
from enose_drivers.reading import Reading

_FAILURES = 3
"""After this many in a row, the device is woken again."""
_BUSY_EVERY = 5
"""Polls between two questions about the state of a device that is ready."""
_IDLE_POLLS = 20
"""Replies in a row that bring no new measurement, before the device counts as stalled."""
_CLOSEST = 0.97
"""The least time between two polls."""
_SIDESTEP = 0.4
"""A repeat means that polls fall near the device's own tick, where jitter gives gaps too. They move by this much."""


class ChemPro(Driver):
    timeout = 75.0

    def __init__(self, settings: ChemProSettings, context: Context) -> None:
        super().__init__(context)
        self._settings = settings
        self._may_fall_back = settings.currents == "auto"
        self._time = self._asked = -math.inf

    async def readings(self) -> AsyncGenerator[Reading, None]:
        path, clock = self._settings.port, self.context.clock
        async with open_port(path, codec.BAUD, codec.STOP_BITS, self.context.trace) as port:
            transport = Transport(port, clock, self.counters)
            while True:
                answered = False
                try:
                    await transport.wake()
                    self._begin()
                    while True:
                        reading = await self._next(transport)
                        answered = True
                        yield reading
                except BadReply as trouble:
                    if not answered:
                        raise DeviceError(f"the ChemPro on {path}: {trouble}; {self._cure(trouble)}") from trouble
                    self.counters["wake_ups"] += 1

    def _begin(self) -> None:
        self._slot = self.context.clock.now()
        self._measurement: codec.Measurement | None = None
        self._counter_moves = False
        self._counter_still = 0
        self._record: codec.QueueEntry | None = None
        self._stamps_move = False
        self._busy: Busy | None = None
        self._busy_failures = self._polls = 0
        self._use(relative=self._settings.currents == "relative")

    def _use(self, relative: bool) -> None:
        self._relative = relative
        self.warnings.pop("relative_currents", None)
        if relative and self._settings.currents == "auto":
            self.warnings["relative_currents"] = (
                "the device refuses absolute currents, so these are relative ones, which need a model of their own"
            )

    async def _next(self, transport: Transport) -> Reading:
        """Poll on a grid of whole seconds until there is a new measurement. Raises `BadReply` to be woken again."""
        failures: list[BadReply] = []
        for _ in range(_IDLE_POLLS):
            busy = await self._says_busy(transport)
            asked = await self._turn()
            try:
                reading = await (self._poll_relative if self._relative else self._poll_absolute)(transport, asked)
            except BadReply as failure:
                if busy:
                    continue  # it may refuse only because it is busy, and that must not change the channels
                failures.append(failure)
                if len(failures) < _FAILURES:
                    continue
                if not await self._absolute_is_refused(transport, failures):
                    raise
                self._use(relative=True)
                reading = None
            failures.clear()
            if reading:
                return reading
        state = self.warnings.get("busy") or self.warnings.get("invalid") or "switch it off and on again"
        raise DeviceError(f"the ChemPro on {self._settings.port} answers, but has no new measurement; {state}")

    async def _turn(self) -> float:
        """Wait for the next poll, and return its time. Lateness under a second is made up for gradually."""
        clock = self.context.clock
        await clock.sleep(max(self._slot - clock.now(), self._asked + _CLOSEST - clock.now(), 0))
        self._asked = clock.now()
        self._slot += 1 + max(math.floor(self._asked - self._slot), 0)
        return self._asked

    async def _absolute_is_refused(self, transport: Transport, failures: list[BadReply]) -> bool:
        """By error replies, or by silence on this one command. A noisy or dead line must not change the channels."""
        if self._relative or not self._may_fall_back:
            return False
        if isinstance(failures[-1], Refusal):
            return True
        if not all(isinstance(failure, Silence) for failure in failures):
            return False
        return await self._answers(transport, Request.RELATIVE) and not await self._answers(transport, Request.ABSOLUTE)

    async def _answers(self, transport: Transport, request: Request) -> bool:
        await self._turn()
        try:
            await transport.ask(request)
        except BadReply as failure:
            return not isinstance(failure, Silence)
        return True

    async def _says_busy(self, transport: Transport) -> bool:
        """The busy command rests on a single source, so a device that has never answered it is taken as ready."""
        self._polls += 1
        if (self._busy == 0 and self._polls % _BUSY_EVERY) or (self._busy is None and self._busy_failures >= _FAILURES):
            return False
        try:
            busy = codec.decode_busy(await transport.ask(Request.BUSY))
        except BadReply as failure:
            self._busy_failures += isinstance(failure, Refusal | Silence)
            if self._busy is None and self._busy_failures == _FAILURES:
                self.warnings["busy"] = "the device does not tell whether it is ready, and is taken to be"
            return False
        if Busy.FATAL_ERROR in busy:
            raise DeviceError(f"the ChemPro on {self._settings.port} reports a fatal error; see its display")
        self._busy = busy
        self.warnings.pop("busy", None)
        if busy:
            doing = " and ".join(str(flag.name).lower().replace("_", " ") for flag in busy)
            self.warnings["busy"] = f"the device is {doing or 'busy'}"
        return bool(busy)

    async def _poll_absolute(self, transport: Transport, asked: float) -> Reading | None:
        measurement = codec.decode_absolute(await transport.ask(Request.ABSOLUTE))
        self._may_fall_back = False
        ticks = self._ticks_to(measurement, asked)
        if not ticks:
            self.counters["repeats"] += 1
            self._slot += _SIDESTEP
            return None
        if ticks > 1:
            self.counters["missed_measurements"] += ticks - 1
        return Reading(self._stamp(asked, ticks), np.array(measurement.values), ABSOLUTE, self._warmup())

    def _ticks_to(self, measurement: codec.Measurement, asked: float) -> int:
        """Measurements since the last poll. Only one source tells of the counter, so it may prove to stand still."""
        last, self._measurement = self._measurement, measurement
        if last is None:
            return 1
        ticks = (measurement.counter - last.counter) % 256
        self._counter_moves |= ticks > 0
        if self._counter_moves or np.array_equal(measurement.values, last.values, equal_nan=True):
            return ticks
        self._counter_still += 1
        return self._ticks_by_clock(asked) if self._counter_still >= _FAILURES else 0

    def _ticks_by_clock(self, asked: float) -> int:
        return max(round(min(asked - self._time, 256)), 1)

    async def _poll_relative(self, transport: Transport, asked: float) -> Reading | None:
        record = codec.decode_relative(await transport.ask(Request.RELATIVE))
        if record is None:
            return None
        last, self._record = self._record, record
        # Equal records are repeats only if the device's clock runs.
        self._stamps_move |= last is not None and last.stamp != record.stamp
        if not record.valid:
            self.counters["invalid_records"] += 1
            self.warnings["invalid"] = "the device marks its records invalid: it has no gas library, or is in a test"
            return None
        self.warnings.pop("invalid", None)
        if record.base_levels or (record == last and self._stamps_move):
            self.counters["base_levels" if record.base_levels else "repeats"] += 1
            return None
        time = self._stamp(asked, self._ticks_by_clock(asked))
        return Reading(time, np.array(record.values), RELATIVE, self._warmup())

    def _stamp(self, asked: float, ticks: int) -> float:
        """Whole seconds as the device counts them, for as long as that stays near the host's clock."""
        counted = self._time + ticks
        self._time = counted if abs(counted - asked) < 2 else max(float(round(asked)), self._time + 1)
        return self._time

    def _warmup(self) -> float:
        ready = self._busy == 0 or (self._busy is None and self._busy_failures >= _FAILURES)
        return 0.0 if ready else math.inf

    def _cure(self, trouble: BadReply) -> str:
        if isinstance(trouble, Silence):
            return "check that it is switched on, and its cable"
        if isinstance(trouble, Refusal) and self._settings.currents != "relative":
            return 'try `currents = "relative"`'
        return "check the cable; `enosed read --dump` shows the bytes"

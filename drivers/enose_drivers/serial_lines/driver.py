"""Listening to a board. Nothing is ever sent to it, and it is reset only if its header is needed."""

import math
from collections.abc import AsyncGenerator

from enose_drivers.driver import Context, Driver
from enose_drivers.errors import DeviceError
from enose_drivers.port import open_port
from enose_drivers.reading import Reading
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.serial_lines.decoder import DecodedRow, LineDecoder
from enose_drivers.warmup import Warmup

_QUIET = 0.05
"""A board that is silent for this many real seconds after the port opens was not in the middle of a line."""
_TICK = 0.0001
"""Lines that arrive together are set this far apart."""


class SerialLines(Driver):
    def __init__(self, settings: SerialLinesSettings, context: Context) -> None:
        super().__init__(context)
        self.timeout = settings.timeout_seconds + 10  # its own time-out comes first, and can say why
        self._settings = settings
        self._time = -math.inf

    async def readings(self) -> AsyncGenerator[Reading, None]:
        settings, clock, memory = self._settings, self.context.clock, self.context.memory
        decoder = LineDecoder(settings, self, self._remembered_header())
        may_reset = not self._remembered_header()
        async with open_port(settings.port, settings.baud, trace=self.context.trace) as port:
            if received := await port.read(_QUIET):
                decoder.joined_midway()
            warmup = Warmup(settings.warmup_seconds, memory, clock.now())
            deadline = clock.now() + settings.timeout_seconds
            while True:
                rows = list(decoder.feed(received, now := clock.now()))
                if rows and may_reset:
                    may_reset = False
                    if decoder.guessed and await port.reset_board():  # it may have printed a header at boot
                        decoder, rows = LineDecoder(settings, self), []
                        decoder.joined_midway()
                for row in rows:
                    self._note_header(decoder)
                    deadline = now + settings.timeout_seconds
                    yield self._reading(row, warmup)
                if now >= deadline:
                    trouble = decoder.trouble or "it prints nothing; check that its sketch runs, and `timeout_seconds`"
                    raise DeviceError(f"no reading from the board on {settings.port}: {trouble}")
                received = await port.read(max(min(deadline, decoder.gatherer.due) - clock.now(), 0) / clock.speed)

    def _reading(self, row: DecodedRow, warmup: Warmup) -> Reading:
        self._time = round(max(row.time, self._time + _TICK), 4)
        return Reading(self._time, row.values, row.layout, warmup.advance(self._time))

    def _remembered_header(self) -> list[str]:
        header = self.context.memory.get("header")
        return list(map(str, header)) if isinstance(header, list) else []

    def _note_header(self, decoder: LineDecoder) -> None:
        if self._settings.columns or not decoder.header:
            self.context.memory.pop("header", None)
            return
        self.context.memory["header"] = list(decoder.header.names)
        self.warnings.pop("no_header", None)
        if decoder.guessed:
            self.warnings["no_header"] = "the fields are known only by position; name them in `columns`"

"""From a board's bytes to rows of values. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from enose_drivers.bosch import lines as sketch
from enose_drivers.bosch.cycles import COLUMNS, CycleAssembler
from enose_drivers.reading import MAX_COLUMNS, Floats, Layout
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.serial_lines.header import (
    ROWS_WITHOUT_HEADER,
    Candidates,
    Header,
    by_position,
    is_positional,
    number,
    split,
)

MAX_LINE_BYTES = 16384
CYCLES = Layout(COLUMNS, kind="bme688")
_LINE_END = re.compile(rb"[\r\n]+")


class DecodedRow(NamedTuple):
    time: float
    values: Floats
    layout: Layout


class LineDecoder:
    """`header` is the one that the board printed on an earlier connection, since many print it only at boot."""

    def __init__(self, settings: SerialLinesSettings, counters: Counter[str], header: Sequence[str] = ()) -> None:
        self._settings = settings
        self._counters = counters
        header = settings.columns or header
        self.table = Header(header) if header else None
        self.trouble: str | None = None
        """Why the lines since the last row gave none."""
        self._in_use: Header | None = None
        """A header that has given a row on this connection. One that is only remembered or guessed yields to any."""
        self._rest = b""
        self._overlong = self._first_is_cut = False
        self._candidates = Candidates()
        self._unnamed: list[tuple[float, list[str]]] = []
        self._assembler = CycleAssembler()

    @property
    def guessed(self) -> bool:
        """Whether the columns are named by position, for want of a header."""
        return self.table is not None and not self._settings.columns and is_positional(self.table)

    def joined_midway(self) -> None:
        """The first line may lack its beginning: `3.4,56` can be the end of `123.4,56`."""
        self._first_is_cut = True

    def feed(self, received: bytes, time: float) -> Iterator[DecodedRow]:
        *lines, self._rest = _LINE_END.split(self._rest + received)
        for line in lines:
            overlong, cut = self._overlong or len(line) > MAX_LINE_BYTES, self._first_is_cut
            self._overlong = self._first_is_cut = False
            if overlong:
                self._skip(f"its lines are longer than {MAX_LINE_BYTES} bytes; check `baud`")
            elif text := line.decode("utf-8-sig", "replace").strip():
                yield from self._line(text, time, cut)
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest, self._overlong = b"", True
        if self._rest or self._overlong:
            self.trouble = self.trouble or "it sends no whole line; check `baud`"

    def _line(self, line: str, time: float, cut: bool) -> Iterator[DecodedRow]:
        prefix = self._settings.prefix
        text = line.removeprefix(prefix)
        cells = split(text)
        if line.startswith(prefix) and not cut:
            if table := self._candidates.confirmed_by(cells):
                self._adopt(table)
            if self.table and (values := self.table.values(cells)) is not None:
                yield from self._row(self.table, cells, values, time)
                return
            if not self._settings.columns and (step := sketch.parse_line(text)):
                if self._is_followed(step.sensor):
                    yield from self._step(step, time)
                return
            if not self._settings.columns and len(cells) <= MAX_COLUMNS and cells and None not in map(number, cells):
                yield from self._unnamed_row(cells, time)
                return
        if sketch.is_header(text) and not self._settings.columns:
            self.table = None
            self._candidates.clear()
        elif self._settings.columns or not self._candidates.offer(text, self._in_use):
            self._skip("its lines are not rows of numbers; check `baud`, `columns` and `prefix`")

    def _adopt(self, table: Header) -> None:
        if not self.table or table.names != self.table.names:
            self.table = table

    def _unnamed_row(self, cells: list[str], time: float) -> Iterator[DecodedRow]:
        """Numbers that fit no header: a cut line, unless more of its kind follow."""
        if self._unnamed and len(self._unnamed[0][1]) != len(cells):
            self._forget_unnamed()
        self._unnamed.append((time, cells))
        # Cut lines must not rename the columns of a stream that works.
        if len(self._unnamed) == ROWS_WITHOUT_HEADER * (10 if self.table else 1):
            rows, self._unnamed = self._unnamed, []
            table = by_position([cells for _, cells in rows])
            self._adopt(table)
            for arrived, cells in rows:
                yield from self._row(table, cells, table.values(cells) or [], arrived)

    def _row(self, table: Header, cells: list[str], values: list[float], time: float) -> Iterator[DecodedRow]:
        if table is not self._in_use and not self.guessed:
            self._in_use = table
        if not self._is_followed(table.sensor(cells)):
            return
        if table.stepped and (step := table.step(cells, values)):
            yield from self._step(step, time)
        elif table.stepped:
            self._skip("its step or status fields are not whole numbers; check `columns`")
        else:
            self.trouble = None
            yield DecodedRow(time, np.array(values), table.layout)

    def _step(self, step: sketch.HeaterStep, time: float) -> Iterator[DecodedRow]:
        self.trouble = "its heater steps make no whole cycle; the sketch must print steps 0 to 9 of a parallel profile"
        cycle = self._assembler.add(*step[:6]) if step.usable else None
        if self._assembler.dropped:
            self._counters["dropped_cycles"] += self._assembler.dropped
            self._assembler.dropped = 0
        if cycle:
            self.trouble = None
            yield DecodedRow(time, cycle.values, CYCLES)

    def _is_followed(self, sensor: int | None) -> bool:
        """Any row shows that the lines before it were no header, and no start of another table."""
        self._candidates.clear()
        self._forget_unnamed()
        if sensor in (None, self._settings.sensor_index):
            return True
        self.trouble = self.trouble or f"its lines are from other sensors, such as {sensor}; set `sensor_index`"
        return False

    def _forget_unnamed(self) -> None:
        if self._unnamed:
            self._counters["skipped_lines"] += len(self._unnamed)
            self._unnamed.clear()

    def _skip(self, trouble: str) -> None:
        self._counters["skipped_lines"] += 1
        self.trouble = trouble

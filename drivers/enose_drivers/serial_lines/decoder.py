"""From a board's bytes to rows of values. No I/O."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from enose_drivers import records
from enose_drivers.bosch import lines as sketch
from enose_drivers.builder import AGREEMENT, ReadingBuilder, Values, number
from enose_drivers.driver import Driver
from enose_drivers.reading import MAX_COLUMNS, Floats, Layout
from enose_drivers.serial_lines import SerialLinesSettings
from enose_drivers.serial_lines.header import ROWS_WITHOUT_HEADER, Candidates, Header, by_position, split

MAX_LINE_BYTES = 16384
_LINE_END = re.compile(rb"[\r\n]+")
_REMEMBERED_LINES = 200


class DecodedRow(NamedTuple):
    time: float
    values: Floats
    layout: Layout


class LineDecoder:
    """`header` is the one that the board printed on an earlier connection, since many print it only at boot."""

    def __init__(self, settings: SerialLinesSettings, driver: Driver, header: Sequence[str] = ()) -> None:
        self._settings, self._counters = settings, driver.counters
        self._builder = ReadingBuilder(settings, driver)
        self.gatherer = records.Gatherer(self._builder.choices, live=True)
        self.header = Header(names, self._builder.choices) if (names := settings.columns or header) else None
        self.trouble: str | None = None
        """Why the lines since the last row gave none."""
        self._in_use: Header | None = None
        """A header that has given a row on this connection. One that is only remembered or guessed yields to any."""
        self._rest = b""
        self._overlong = self._first_is_cut = False
        self._candidates = Candidates()
        self._unnamed: list[tuple[float, list[str]]] = []
        self._pairs: deque[tuple[float, records.Record]] = deque(maxlen=_REMEMBERED_LINES)
        self._trusted: set[tuple[str, ...]] = set()

    @property
    def guessed(self) -> bool:
        """Whether the columns are named by position, for want of a header."""
        return self.header is not None and not self._settings.columns and self.header.is_positional

    def joined_midway(self) -> None:
        """The first line may lack its beginning: `3.4,56` can be the end of `123.4,56`."""
        self._first_is_cut = True

    def feed(self, received: bytes, time: float) -> Iterator[DecodedRow]:
        """Call it with nothing, too, when the gatherer is due."""
        *lines, self._rest = _LINE_END.split(self._rest + received)
        for line in lines:
            overlong, cut = self._overlong or len(line) > MAX_LINE_BYTES, self._first_is_cut
            self._overlong = self._first_is_cut = False
            if overlong:
                self._skip(f"its lines are longer than {MAX_LINE_BYTES} bytes; check `baud`")
            elif text := line.decode("utf-8-sig", "replace").strip():
                yield from self._line(text, time, cut)
        if time >= self.gatherer.due:
            yield from self._gathered(self.gatherer.flush())
        if len(self._rest) > MAX_LINE_BYTES:
            self._rest, self._overlong = b"", True
        if self._rest or self._overlong:
            self.trouble = self.trouble or "it sends no whole line; check `baud`"

    def _line(self, line: str, time: float, cut: bool) -> Iterable[DecodedRow]:
        text = line.removeprefix(self._settings.prefix)
        if line.startswith(self._settings.prefix) and not cut and (rows := self._data(text, time)) is not None:
            return rows
        if sketch.is_header(text) and not self._settings.columns:
            self.header = None
            self._candidates.clear()
        elif self._settings.columns or not self._candidates.offer(text, self._in_use):
            self._skip("its lines are not rows of numbers; check `baud`, `columns` and `prefix`")
        return ()

    def _data(self, text: str, time: float) -> Iterable[DecodedRow] | None:
        """None for a line that holds none."""
        row = split(text)
        if header := self._candidates.confirmed_by(row, self._builder.choices):
            self._adopt(header)
        if self.header and (record := self.header.record(row)):
            self._in_use = self._in_use if self.guessed else self.header
            return self._row(self._builder.add(record), time)
        if self._settings.columns:
            return None
        if step := sketch.parse_line(text):
            return self._row(self._builder.add_step(step), time)
        if 0 < len(row) <= MAX_COLUMNS and None not in map(number, row) and re.search("[0-9]", text):
            return self._unnamed_row(row, time)
        if self._in_use:
            return None
        with suppress(records.Unreadable):
            if text.startswith("{"):
                return self._row(self._builder.add(records.flatten(records.load_json(text))), time)
        pairs = records.parse_pairs(text)
        return self._pairs_row(pairs, time) if pairs and records.is_all_pairs(text) else None

    def _adopt(self, header: Header) -> None:
        if not self.header or header.names != self.header.names:
            self.header = header
            self._builder.restart()

    def _unnamed_row(self, row: list[str], time: float) -> Iterator[DecodedRow]:
        """Numbers that fit no header: a cut line, unless more of its kind follow."""
        if self._unnamed and len(self._unnamed[0][1]) != len(row):
            self._forget_unnamed()
        self._unnamed.append((time, row))
        # Cut lines must not rename the columns of a stream that works.
        if len(self._unnamed) == ROWS_WITHOUT_HEADER * (10 if self.header else 1):
            rows, self._unnamed = self._unnamed, []
            self._adopt(header := Header(by_position([row for _, row in rows]), self._builder.choices))
            for arrived, row in rows:
                yield from self._row(self._builder.add(header.record(row) or {}), arrived)

    def _pairs_row(self, pairs: records.Record, time: float) -> Iterator[DecodedRow]:
        """A line's names count once they have come again and again, which those of a message or a cut line do not."""
        lines = [(time, pairs)]
        if tuple(pairs) not in self._trusted:
            self._pairs.append((time, pairs))
            counts = Counter(tuple(each) for _, each in self._pairs)
            if counts[tuple(pairs)] < AGREEMENT or len(self._trusted) > MAX_COLUMNS:
                self.trouble = self.trouble or "its lines do not repeat their names; check `baud` and `prefix`"
                return
            if not self._trusted:
                self._trusted = {names for names, count in counts.items() if count >= AGREEMENT - 1}
                lines = [line for line in self._pairs if tuple(line[1]) in self._trusted]
            self._trusted.add(tuple(pairs))
        self.trouble = self.trouble or "none of its names is a gas channel's; see `roles`"
        for arrived, values in lines:
            yield from self._gathered(self.gatherer.add(arrived, values))

    def _gathered(self, found: Iterable[records.Gathered]) -> Iterator[DecodedRow]:
        for time, record in found:
            yield from self._row(self._builder.add(record), time)

    def _row(self, built: Values | None, time: float) -> list[DecodedRow]:
        """Any row shows that the lines before it were no header, and no start of another table."""
        self._candidates.clear()
        self._forget_unnamed()
        self.trouble = self._builder.trouble and f"what it prints {self._builder.trouble}"
        return [DecodedRow(time, *built)] if built else []

    def _forget_unnamed(self) -> None:
        if self._unnamed:
            self._counters["skipped_lines"] += len(self._unnamed)
            self._unnamed.clear()

    def _skip(self, trouble: str) -> None:
        self._counters["skipped_lines"] += 1
        self.trouble = trouble

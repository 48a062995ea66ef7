"""Reading the chosen columns of a table, a block of rows at a time, so that its text is never all held as cells."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from enose_drivers import cells
from enose_drivers.errors import BadFile
from enose_drivers.files.results import MAX_TAGS, MAX_VALUES, NothingToRead, Options, ParseResult, too_many_values
from enose_drivers.files.tables.grid import Grid, NumberedRow, is_comment
from enose_drivers.files.timestamps import Stamps
from enose_drivers.reading import Floats
from enose_drivers.schema.names import WEATHER, Column

_BLOCK_CELLS = 100_000
_NUMERIC = ("gas", "value", "time", "step", "error", *WEATHER)
_SUMMARY = re.compile(r"\s*(?:grand )?(?:totals?|sum|mean|average|avg|min|max|median|std\w*)\s*:?\s*", re.IGNORECASE)

Parser = Callable[[Sequence[str]], tuple[Floats, list[int]]]


class TextColumn:
    """Reads a column of text as codes."""

    def __init__(self, place: str, title: str) -> None:
        self._codes: dict[str, int] = {}
        self._complaint = (
            f"{place}: column {title!r} has more than {MAX_TAGS} different values. Leave it out with --ignore."
        )

    def read(self, column: Sequence[str]) -> tuple[Floats, list[int]]:
        codes = self._codes
        values = np.array([codes.setdefault(cell.strip(), len(codes)) for cell in column], dtype=np.float64)
        if len(codes) > MAX_TAGS:
            raise BadFile(self._complaint)
        return values, []

    @property
    def words(self) -> list[str]:
        """By code. A spreadsheet writes class 1 as `1.0`."""
        return [re.sub(r"^(\d+)[.,]0+$", r"\1", word) for word in self._codes]


@dataclass
class ParsedColumns:
    """By each column's place: its values, and for text and dates the reader that can tell what they stand for."""

    values: dict[int, Floats] = field(default_factory=dict)
    words: dict[int, TextColumn] = field(default_factory=dict)
    stamps: dict[int, Stamps] = field(default_factory=dict)


class Loader:
    """A damaged row is skipped in a capture, where noise is usual. In a recording (`strict`) it is an error."""

    def __init__(
        self, grid: Grid, columns: list[Column], options: Options, contents: ParseResult, strict: bool
    ) -> None:
        self._grid, self._options, self._contents, self._strict = grid, options, contents, strict
        self._width = len(columns)
        self._columns = [column for column in columns if column.role != "other"]
        self._table = ParsedColumns()
        self._skipped = self._kept = 0
        self._first_fault = ""

    def load(self) -> ParsedColumns:
        parsers = {column.at: self._parser(column) for column in self._columns}
        blocks: dict[int, list[Floats]] = {at: [] for at in parsers}
        rows = self._whole_rows()
        while block := list(islice(rows, _BLOCK_CELLS // self._width)):
            for at, values in self._parse(block, parsers).items():
                blocks[at].append(values)
            if self._kept * len(parsers) > MAX_VALUES:
                raise too_many_values(self._grid.place)
        self._account()
        self._table.values = {at: np.concatenate(blocks.pop(at)) for at in parsers}
        return self._table

    def _parser(self, column: Column) -> Parser:
        place, sample = self._grid.place, self._grid.column(column.at)
        if column.role not in _NUMERIC:
            return self._table.words.setdefault(column.at, TextColumn(place, column.title)).read
        if column.role == "time" and 2 * sum(map(cells.is_stamp, sample)) > len(sample):
            dotted_clock = "dat" not in column.title.lower() and 2 * len(set(sample)) > min(len(sample), 20)
            stamps = Stamps(place, self._options.time_unit or column.unit, dotted_clock)
            return self._table.stamps.setdefault(column.at, stamps).read
        decimal = self._options.decimal or self._decimal_mark(column, sample)
        if column.role == "value":  # among the numbers of a long table stand the states of switches and the like
            return lambda texts: (cells.numbers(texts, decimal)[0], [])
        return lambda texts: cells.numbers(texts, decimal)

    def _decimal_mark(self, column: Column, sample: list[str]) -> str:
        grid = self._grid
        doubtful = next((cell for cell in sample if "," in cell or "." in cell), "")
        if doubtful and (mark := cells.decimal_mark(sample) or cells.decimal_mark(_all_cells(grid))):
            return mark
        if "," in doubtful and grid.separator != ";":
            raise BadFile(
                f"{grid.place}, column {column.title!r}: is the comma in {doubtful!r} a decimal mark? "
                "Say --decimal , if so, or --decimal . if it groups thousands."
            )
        return "," if "." not in doubtful and grid.separator not in (",", "") else "."

    def _whole_rows(self) -> Iterator[NumberedRow]:
        grid, width = self._grid, self._width
        needed = max(column.at for column in self._columns) + 1
        for number, row in grid.rows:
            first = row[0] if row else ""
            if len(row) == grid.width >= needed and first[:1].isdigit():
                yield number, row
            elif is_comment(row) or not any(map(str.strip, row)):
                continue
            elif not any(
                cells.is_value(cell.strip()) or cells.is_missing(cell.strip()) for cell in row[:needed] if cell
            ) or _SUMMARY.fullmatch(first):
                self._skip(number, "is no reading", harmless=True)
            elif len(row) < min(width, grid.width) or any(map(str.strip, row[max(width, grid.width) :])):
                self._skip(number, f"has {len(row)} cells, not {width}")
            else:
                yield number, row[:width] + [""] * (width - len(row))

    def _parse(self, block: list[NumberedRow], parsers: dict[int, Parser]) -> dict[int, Floats]:
        texts = list(zip(*(row for _, row in block), strict=False))
        parsed: dict[int, Floats] = {}
        faults: dict[int, str] = {}
        for column in self._columns:
            parsed[column.at], bad = parsers[column.at](texts[column.at])
            for at in bad:
                faults.setdefault(
                    at, f"has {texts[column.at][at].strip()[:30]!r} for {column.title!r}, which is no number"
                )
        for at in sorted(faults):
            self._skip(block[at][0], faults[at])
        self._kept += len(block) - len(faults)
        return {at: np.delete(values, list(faults), axis=0) for at, values in parsed.items()} if faults else parsed

    def _skip(self, number: int, why: str, harmless: bool = False) -> None:
        if self._strict and not harmless:
            raise BadFile(f"{self._grid.place}, line {number} {why}. Correct or delete the line.")
        self._skipped += 1
        self._first_fault = self._first_fault or f"line {number} {why}"
        if self._skipped > 100_000 + 2 * self._kept:
            self._account()

    def _account(self) -> None:
        place = self._grid.place
        if self._skipped > max(20, self._kept) or (self._skipped and not self._kept):
            raise BadFile(f"{place}: most lines cannot be read; {self._first_fault}. Correct them, or see --ignore.")
        if not self._kept:
            raise NothingToRead(f"{place} holds no readings.")
        if self._skipped:
            self._contents.warn(f"{self._skipped} line(s) skipped; {self._first_fault}")


def _all_cells(grid: Grid) -> Iterator[str]:
    step = len(grid.sample) * grid.width // 2000 + 1
    return (cell for row in grid.sample[::step] for cell in row)

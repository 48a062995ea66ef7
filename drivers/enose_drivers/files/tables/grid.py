"""Finding the table in a text file or a sheet: its separator, its header, and which rows are data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from enose_drivers.cells import decimal_mark, is_missing, is_number, is_value, numbers, split, without_debris
from enose_drivers.errors import BadFile
from enose_drivers.files.recording_format import unquoted
from enose_drivers.files.results import NothingToRead
from enose_drivers.reading import MAX_COLUMNS, Floats
from enose_drivers.schema import names
from enose_drivers.text import CONTROL

SAMPLE_ROWS = 300
"""The table must begin within this many rows."""

NumberedRow = tuple[int, list[str]]
"""A row's number in its file, and its cells."""

_MAX_CELLS = 2 * MAX_COLUMNS
_COMMENT = re.compile(r"\s*(?:#(?![A-Z/0]+[!?]?$)|//)")
_UNIT = re.compile(
    r"[\[(].*[\])]|.{0,3}|units?|k?ohms?|deg ?[cf]|mbar|mmhg|inhg|% ?rh|counts?|seconds|minutes|text", re.I
)


@dataclass
class Grid:
    place: str
    header: list[str] | None
    units: list[str]
    """The row below the header, if that holds units."""
    width: int
    sample: list[list[str]]
    """The first rows of data, with their cells stripped."""
    rows: Iterator[NumberedRow]
    """All rows that may be data, the sample included."""
    separator: str = ""
    stamped: bool = False
    """The first column is the time that a terminal put before each line."""

    def column(self, at: int) -> list[str]:
        """The sample's cells in one column, without the missing ones."""
        return [row[at] for row in self.sample if at < len(row) and not is_missing(row[at])]

    def numbers(self, at: int) -> Floats:
        """The sample's finite numbers in one column."""
        cells = self.column(at)
        values = numbers(cells, decimal_mark(cells) or ".")[0]
        return values[np.isfinite(values)]

    def is_text(self, at: int) -> bool:
        cells = self.column(at)
        return 2 * sum(map(is_value, cells)) < len(cells)


def find_separator(lines: Sequence[str]) -> str:
    """The one that turns the largest share of the text into numbers."""
    lines = [line[:2000] for line in lines if not _COMMENT.match(line)]
    lines = lines[:: len(lines) // 40 + 1] + lines[-3:]

    def merit(separator: str) -> float:
        rows = [[cell.strip() for cell in split(line, separator)] for line in lines]
        filled = [[cell for cell in row if not is_missing(cell)] for row in rows if len(row) > 1]
        shares = [sum(map(is_value, row)) / max(len(row), 1.25) for row in filled if row]
        # Spaces also part a date from its time, and the words of a label.
        return sum(shares) * (0.7 if separator == " " else 1.0)

    single = sum(is_value(line.strip()) and "," not in line for line in lines)
    best = max("\t;|, ", key=merit)
    return best if merit(best) > single / 2 else "\t"


def is_comment(cells: Sequence[str]) -> bool:
    return bool(cells) and _COMMENT.match(cells[0]) is not None


def find_grid(rows: Iterable[NumberedRow], place: str) -> Grid:
    rows = iter(rows)
    head = list(islice(rows, SAMPLE_ROWS))
    if len(head) == 1 and len(head[0][1]) > _MAX_CELLS:
        raise NothingToRead(f"{place} is one long list, as AI-Studio exports a trained model. It holds no readings.")
    if wide := next((number for number, cells in head if len(cells) > _MAX_CELLS), None):
        raise BadFile(f"{place}, line {wide} has more than {MAX_COLUMNS} columns, the limit. Is it a table?")
    stripped = [[cell.strip() for cell in cells] for _, cells in head]
    width, numeric = _shape(stripped, place)
    data = [at for at, row in enumerate(stripped) if _is_data(row, width, numeric)]
    if not data or 4 * len(data) < sum(map(any, stripped[data[0] :])):
        raise _no_table(place)

    header_at = _find_header(stripped, data[0], numeric)
    header, units, begin = None, [], data[0]
    if header_at is None and 2 * len(numeric) < sum(not is_missing(cell) for cell in stripped[data[0]]):
        raise _no_table(place)  # prose with some numbers in it
    if header_at is None and len(data) > 1 and _numbers_the_columns(stripped[begin : begin + 2]):
        begin, data = begin + 1, data[1:]
    if header_at is not None:
        header = _names(stripped[header_at])
        begin = min(begin, header_at + 1)
        if header_at + 1 < data[0] and _is_units(stripped[header_at + 1]):
            units, begin = stripped[header_at + 1], begin + 1
        if len(header) <= max(numeric) or all(len(row) < len(header) for row in stripped[data[0] :]):
            raise BadFile(
                f"{place}, line {head[header_at][0]}: the header has {len(header)} columns, but line "
                f"{head[data[0]][0]} has {width}. Correct the header, or delete it and name the columns with --columns."
            )
    return Grid(place, header, units, width, [stripped[at] for at in data], chain(head[begin:], rows))


def grid_of(records: Iterable[tuple[int, Mapping[str, str]]], place: str) -> Grid:
    """Records, each with its line's number, as a table. Its columns are the names in the first of them."""
    records = iter(records)
    head = list(islice(records, SAMPLE_ROWS))
    header = list(dict.fromkeys(name for _, record in head for name in record))
    if len(head) < 2 or not any(is_number(cell) for _, record in head for cell in record.values()):
        raise _no_table(place)
    rows = ((number, [record.get(name, "") for name in header]) for number, record in chain(head, records))
    sample = [[record.get(name, "") for name in header] for _, record in head]
    return Grid(place, header, [], len(header), sample, rows)


def _no_table(place: str) -> NothingToRead:
    return NothingToRead(f"{place} holds no readings: there are no rows of numbers. Is it the right file?")


def _shape(rows: list[list[str]], place: str) -> tuple[int, list[int]]:
    """The usual number of cells in a row of data, and the columns that hold numbers."""
    counted = [(row, sum(map(is_value, row))) for row in rows if not is_comment(row)]
    likely = [
        (row, count) for row, count in counted if count and 4 * count >= sum(not is_missing(cell) for cell in row)
    ]
    widths: Counter[int] = Counter()
    for row, count in likely:
        widths[len(row)] += count
    if not widths:
        raise _no_table(place)
    width = widths.most_common(1)[0][0]
    columns = zip(*(row for row, _ in likely if len(row) == width), strict=True)
    numeric = [
        at for at, cells in enumerate(columns) if 2 * sum(map(is_value, cells)) > sum(not is_missing(c) for c in cells)
    ]
    if not numeric:
        raise _no_table(place)
    return width, numeric


def _is_data(row: list[str], width: int, numeric: list[int]) -> bool:
    if len(row) < width or is_comment(row) or names.column_of(row[0]).role == "time":
        return False
    values = sum(is_value(row[at]) for at in numeric)
    if 2 * values > len(numeric):
        return True
    # Most sensors of a row may read NaN. A title's row, such as `2026,,,`, is empty instead.
    unreadable = any(not is_value(row[at]) and not is_missing(row[at]) for at in numeric)
    return values > 0 and not unreadable and all(row[at] for at in numeric[:3])


def _names(row: list[str]) -> list[str]:
    header = [" ".join(CONTROL.sub(" ", unquoted(cell)).replace("\ufeff", "").split()) for cell in row]
    if header and (first := header[0].lstrip("#;/ ")) != header[0]:
        header = [first, *header[1:]]
    while header and not header[-1]:
        header.pop()
    return without_debris(header)


def _numbers_the_columns(rows: list[list[str]]) -> bool:
    """Whether the first is `0,1,2`, the header that pandas gives to columns with no names."""
    first, *others = ([cell for cell in row if cell] for row in rows)
    counts = len(first) > 2 and first == list(map(str, range(len(first))))
    return counts and any(len(row) >= len(first) and row[-1] != str(len(first)) for row in others)


def _is_units(row: list[str]) -> bool:
    return any(row) and not any(map(is_value, row)) and all(_UNIT.fullmatch(cell) for cell in row)


def _find_header(rows: list[list[str]], first_data: int, numeric: list[int]) -> int | None:
    """The row that best names the columns. A capture that began in mid-stream has it below its first data."""
    best, best_merit = None, (0, 0, 0)
    for at, row in enumerate(rows):
        if at > first_data and (best is not None or at > first_data + 100):
            break
        header = _names(row)
        words = {cell for cell in header if cell and not is_value(cell) and not is_missing(cell)}
        if not words or re.match(r"#.*:(\s|$)", row[0]):
            continue
        roles = {names.column_of(word).role for word in words}
        known = len(roles - {"gas", "other"})
        fits = max(numeric) < len(header) <= len(rows[first_data]) + 1
        fits = fits and (2 * len(words) > len(numeric) or "time" in roles)
        # A header of the wrong length is a fault to report, which a title is not.
        wrong = at == first_data - 1 and "time" in roles and 1 < len(words) == len(header) and not is_comment(row)
        units = best == at - 1 and _is_units(row) and "time" not in {names.column_of(row[0]).role}
        if (fits or wrong) and not units and (at < first_data or (known and len(words) == len(header))):
            merit = (fits, "time" in roles, min(len(words), len(rows[first_data])))
            if merit >= best_merit:
                best, best_merit = at, merit
    return best

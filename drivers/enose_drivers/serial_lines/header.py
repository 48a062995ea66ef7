"""Telling a board's header from the rest of what it prints when it boots. No I/O."""

import re
from collections.abc import Sequence

import numpy as np

from enose_drivers import cells, schema
from enose_drivers.builder import number
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.schema.names import column_of

SKIP = "-"
ROWS_WITHOUT_HEADER = 3
"""After this many like rows with no header before them, the columns are named by position."""
_NAME = re.compile(r"[^\W\d](?:[\w%°/()\[\] +-]|\.(?=\w)){0,63}")


def split(line: str) -> list[str]:
    return [cell.strip() for cell in cells.split(line.strip(" \t,;"))]


def gas_places(header: Sequence[str], choices: schema.Choices) -> list[int]:
    columns = schema.by_name({}, header, choices)
    schema.overrule(columns, choices)
    return [column.at for column in columns if column.role == "gas" and column.title != SKIP]


class Header:
    def __init__(self, names: Sequence[str], choices: schema.Choices) -> None:
        self.names, self._gas = tuple(names), gas_places(names, choices)
        self._text: set[int] | None = None

    def record(self, row: Sequence[str]) -> dict[str, str] | None:
        """None if these are not the fields of a row. A column that has only ever held words may be a label."""
        if len(row) != len(self.names):
            return None
        text = {at for at in self._gas if number(row[at]) is None}
        if 2 * len(text) > len(self._gas) or not self._gas or not (self._text is None or text <= self._text):
            return None
        self._text = text
        return {name: cell for name, cell in zip(self.names, row, strict=True) if name != SKIP}

    @property
    def is_positional(self) -> bool:
        return all(name in (SKIP, f"ch{place}") for place, name in enumerate(self.names, 1))


class Candidates:
    """The likeliest header of each width since the last good row. A row that fits one confirms it."""

    def __init__(self) -> None:
        self._by_width: dict[int, tuple[int, list[str]]] = {}

    def clear(self) -> None:
        self._by_width.clear()

    def offer(self, line: str, current: Header | None) -> bool:
        """Whether the line could be a header. It takes more to replace one that is in use."""
        text = line.lstrip("#/; ")
        row = cells.without_debris(split(text))
        if not 0 < len(row) <= MAX_COLUMNS or len(set(row)) < len(row):
            return False
        if not all(_NAME.fullmatch(cell) and number(cell) is None for cell in row):
            return False
        technical = [bool(re.search(r"[\d_(]", cell)) or column_of(cell).role != "gas" for cell in row]
        prose = sum(" " in cell and not known for cell, known in zip(row, technical, strict=True))
        score = sum(technical) - prose
        spaced, comment = not re.search("[,;\t]", text), text != line
        if (comment and (spaced or prose)) or (spaced and score <= len(row) // 2 and not text.islower()):
            return False
        if current and score <= len(row) // 2 and len(set(row) & set(current.names)) <= len(row) // 2:
            return False
        if len(row) not in self._by_width or score >= self._by_width[len(row)][0]:
            self._by_width[len(row)] = score, row
        return True

    def confirmed_by(self, row: Sequence[str], choices: schema.Choices) -> Header | None:
        if len(row) not in self._by_width or all(number(cell) is None for cell in row):
            return None
        header = Header(self._by_width[len(row)][1], choices)
        return header if header.record(row) else None


def by_position(rows: Sequence[Sequence[str]]) -> list[str]:
    """`ch1`, `ch2`, ..., without a first column that counts up evenly: that is the board's clock."""
    names = [f"ch{place}" for place in range(1, len(rows[0]) + 1)]
    counts = len(names) > 1 and all(re.fullmatch("[0-9]{1,18}", row[0]) for row in rows)
    return (
        [SKIP, *names[1:]] if counts and cells.steady_rise(np.array([float(row[0]) for row in rows])) >= 50 else names
    )

"""A board's header: what it says of each line's fields, and telling it from the rest of a boot. No I/O."""

import math
import re
from collections.abc import Sequence

import numpy as np

from enose_drivers import cells, schema
from enose_drivers.bosch import lines as sketch
from enose_drivers.reading import MAX_COLUMNS, Layout

SKIP = "-"
ROWS_WITHOUT_HEADER = 3
"""After this many like rows with no header before them, the columns are named by position."""
_NAME = re.compile(r"[^\W\d](?:[\w%°/()\[\] +-]|\.(?=\w)){0,63}")


def split(line: str) -> list[str]:
    return [cell.strip() for cell in cells.split(line.strip(" \t,;"))]


def number(cell: str) -> float | None:
    """NaN for a value that the board says is missing, and `None` for anything that is no value."""
    value = cells.number(cell, ".")
    return value if value is None or math.isfinite(value) else math.nan


class Header:
    def __init__(self, header: Sequence[str]) -> None:
        self.names = tuple(header)
        roles = [(at, column) for at, column in enumerate(schema.column_roles(header)) if header[at] != SKIP]
        self._kept = [(at, column) for at, column in roles if column.role in ("gas", *schema.WEATHER)]
        self._where = {column.role: at for at, column in reversed(roles)}
        self._flags = [at for at, column in roles if column.role == "valid"]
        self.layout = Layout(tuple(column.name for _, column in self._kept))
        self.stepped = "step" in self._where and len(self.layout.gas) == 1
        """Whether a line is one heater step of a BME688, rather than a whole reading."""

    def values(self, row: Sequence[str]) -> list[float] | None:
        """One per `layout.columns`, or `None` if these are not the fields of a row."""
        if len(row) != len(self.names):
            return None
        values = [number(row[at]) for at, _ in self._kept]
        if None in values:
            return None
        return [
            float(schema.converted(np.array(value), role)) for value, (_, role) in zip(values, self._kept, strict=True)
        ]

    def sensor(self, row: Sequence[str]) -> int | None:
        """Which of several sensors a row is from, if it says."""
        at = self._where.get("sensor", self._where.get("chip"))
        return int(row[at]) if at is not None and re.fullmatch("[0-9]{1,18}", row[at]) else None

    def step(self, row: Sequence[str], values: Sequence[float]) -> sketch.HeaterStep | None:
        """A row of a `stepped` table. Its time, in whatever unit, serves only to notice a gap or a reboot."""
        time = number(row[self._where["time"]]) if "time" in self._where else None
        by_name = dict(zip(self.layout.columns, values, strict=True))
        celsius, percent, pressure = (by_name.get(name, math.nan) for name in schema.WEATHER)
        try:
            status = sketch.status_bits(row[self._where["status"]]) if "status" in self._where else sketch.USABLE
            flags = [int(row[at]) for at in self._flags]
            step = int(row[self._where["step"]])
        except ValueError:
            return None
        usable = all(flags) if flags else status & sketch.USABLE == sketch.USABLE
        gas = by_name[self.layout.gas[0]]
        return sketch.HeaterStep(math.nan if time is None else time, step, gas, celsius, percent, pressure, 0, usable)


class Candidates:
    """The likeliest header of each width since the last good row. A row that fits one confirms it."""

    def __init__(self) -> None:
        self._by_width: dict[int, tuple[int, list[str]]] = {}

    def clear(self) -> None:
        self._by_width.clear()

    def offer(self, line: str, current: Header | None) -> bool:
        """Whether the line could be a header. It takes more to replace one that is in use."""
        text = line.lstrip("#/; ")
        row = split(text)
        if not 0 < len(row) <= MAX_COLUMNS or len(set(row)) < len(row):
            return False
        if not all(_NAME.fullmatch(cell) and number(cell) is None for cell in row):
            return False
        technical = [bool(re.search(r"[\d_(]", cell)) or schema.column_role(cell).role != "gas" for cell in row]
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

    def confirmed_by(self, row: Sequence[str]) -> Header | None:
        if len(row) not in self._by_width or all(number(cell) is None for cell in row):
            return None
        table = Header(self._by_width[len(row)][1])
        distinct = len(set(table.layout.columns)) == len(table.layout.columns)
        return table if table.layout.gas and distinct and table.values(row) is not None else None


def by_position(rows: Sequence[Sequence[str]]) -> Header:
    """`ch1`, `ch2`, ..., without a first column that counts up evenly: that is the board's clock."""
    header = [f"ch{place}" for place in range(1, len(rows[0]) + 1)]
    if len(header) > 1 and all(re.fullmatch("[0-9]{1,18}", row[0]) for row in rows):
        header[0] = SKIP if schema.steady_rise(np.array([float(row[0]) for row in rows])) >= 50 else header[0]
    return Header(header)


def is_positional(table: Header) -> bool:
    return all(name in (SKIP, f"ch{place}") for place, name in enumerate(table.names, 1))

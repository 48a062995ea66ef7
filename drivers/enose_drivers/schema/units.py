"""Units, wherever a source states them: in a column's name, in its cells, or in a column beside it."""

import re
from collections.abc import Mapping

import numpy as np

from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.reading import Floats
from enose_drivers.schema.names import Column, is_resistance, squash

_ENDINGS = {
    "temperature": {
        "°F": r"(?:^|[^a-z]|temp|temperature|deg|^t)f|fahrenheit",
        "K": r"(?:^|[^a-z]|temp)k|kelvin",
        "°C": r"c|celsius",
    },
    "pressure": {
        "mmHg": r"mm ?_?hg|torr",
        "inHg": r"in ?_?hg",
        "psi": r"psi",
        "bar": r"(?:^|[^a-z])bar",
        "hPa": "pa|mbar",
    },
    "gas": {"kΩ": r"k ?_?(?:ohms?|ω)"},
}
_HECTOPASCALS = {"mmHg": 1.333224, "inHg": 33.86389, "psi": 68.94757, "bar": 1000.0}
_UNIT_OF = re.compile(r"(.*?)(?:unit|units|unitofmeasurement|uom)")


def is_unit(title: str) -> bool:
    """Whether a column holds another's unit, as Tasmota's `TempUnit` does."""
    return _UNIT_OF.fullmatch(squash(title)) is not None


def unit_of(column: Column, cells: Mapping[str, str], stated: str = "") -> str | None:
    """`cells` has a value of each column. The cell has the first word, then what is `stated`, a sibling, the name."""
    if column.role == "gas" and not cells.get(column.title, "0")[-1:].isdigit():
        return None  # a cell's own prefix counts as it is read
    key = squash(column.title).removesuffix("value")
    owners = {title: found[1] for title in cells if (found := _UNIT_OF.fullmatch(squash(title))) and found[1]}
    siblings = [cells[title] for title, owner in owners.items() if owner == key or column.role.startswith(owner)]
    for text in (cells.get(column.title, ""), stated, *siblings, column.title):
        bare = text.casefold().strip(" )]").replace("℉", "°f")[-40:]
        for unit, ending in _ENDINGS.get(column.role, {}).items():
            if re.search(f"(?:{ending})$", bare):
                return unit
    return None


def converted(values: Floats, column: Column) -> Floats:
    """Weather in °C and hPa, and a heater step in ohms. Any other channel may stay in the unit that it names.

    Pressure in pascals goes by its size: files misname the unit, but air is near 1000 hPa.
    """
    if column.role == "pressure":
        by_size = np.where(values > 2000, 0.01, np.where((values > 50) & (values < 120), 10, 1))
        return np.round(values * _HECTOPASCALS.get(column.unit or "", by_size), 8)
    if column.role == "temperature" and column.unit in ("°F", "K"):
        return np.round((values - 32) / 1.8 if column.unit == "°F" else values - 273.15, 4)
    if column.role == "gas" and (column.name in GAS_COLUMNS or is_resistance(column.title)):
        values = np.where(values == 0, np.nan, values)  # a failed measurement
    return np.round(values * 1000, 6) if column.unit == "kΩ" and column.name in GAS_COLUMNS else values

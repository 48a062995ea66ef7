"""The lines that Bosch's example sketches print, one per heater step.

Each sketch has its own number of fields, so a line is known without its header, which a capture often lacks.
"""

import re
from typing import NamedTuple

USABLE = 0xB0
"""The status bits for new data, a valid gas conversion and a stable heater."""

_HEADER = re.compile(r"timestamp\(ms\),.*gas resistance\(ohm\),.*gas index", re.IGNORECASE)
_COMMON = ("ms", "celsius", "pascal", "percent", "ohm")
_SKETCHES = {
    len(fields): fields
    for fields in (
        (*_COMMON, "step"),  # Nicla Sense ME collector
        (*_COMMON, "status", "step"),  # Arduino parallel_mode
        ("sample", *_COMMON, "status", "step", "measurement"),  # C API parallel_mode
        ("ms", "sensor", *_COMMON[1:], "step", "measurement", "idac", "status", "valid", "stable"),  # bme688_dev_kit
    )
}


class HeaterStep(NamedTuple):
    """`step[:6]` are the arguments of `CycleAssembler.add`."""

    time: float
    """Seconds since the board started."""
    step: int
    gas: float
    temperature: float
    humidity: float
    pressure: float
    """In Pa."""
    sensor: int
    """0, except on the eight-sensor kit."""
    usable: bool
    """False for the dummy conversions that some sketches print too. Keep those from the assembler."""


def is_header(line: str) -> bool:
    """Whether this is the header of a sketch that prints heater steps."""
    return _HEADER.search(line) is not None


def parse_line(line: str) -> HeaterStep | None:
    """The step on a line, or `None` for anything else: a header, boot text, a cut line, two half lines joined."""
    cells = line.split(",") if "," in line else line.split()
    names = _SKETCHES.get(len(cells))
    if names is None:
        return None
    cell = dict(zip(names, cells, strict=True))
    try:
        step = HeaterStep(
            int(cell["ms"]) / 1000,
            int(cell["step"]),
            float(cell["ohm"]),
            float(cell["celsius"]),
            float(cell["percent"]),
            float(cell["pascal"]),
            int(cell.get("sensor", 0)),
            _status(cell) & USABLE == USABLE,
        )
    except (ValueError, OverflowError):
        return None
    return step if _is_possible(step) else None


def status_bits(cell: str) -> int:
    """From `b0`, `0xb0` or `176`. Raises `ValueError`."""
    bits = int(cell, 16)
    return bits if bits <= 0xFF else int(cell)


def _status(cell: dict[str, str]) -> int:
    if "status" not in cell:
        return USABLE
    return status_bits(cell["status"]) | int(cell.get("valid", 0)) | int(cell.get("stable", 0))


def _is_possible(step: HeaterStep) -> bool:
    return (
        step.time >= 0
        and 0 <= step.step <= 15
        and 0 <= step.sensor < 64
        and 0 <= step.gas < 1e9
        and -60 <= step.temperature <= 150
        and 0 <= step.humidity <= 100
        and 20_000 <= step.pressure <= 130_000
    )

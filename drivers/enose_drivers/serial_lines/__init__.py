"""Home-built arrays: a microcontroller that prints a line of numbers for each reading."""

from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from enose_drivers.driver import DriverSettings
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.serial_lines.header import Header


class SerialLinesSettings(DriverSettings):
    driver: Literal["serial-lines"] = "serial-lines"
    port: Path
    baud: int = Field(115200, ge=300, le=4_000_000)
    columns: tuple[str, ...] | None = Field(None, min_length=1, max_length=MAX_COLUMNS)
    """A name for each field of a line, for a board that prints no header. `-` skips a field."""
    prefix: str = ""
    """If set, only lines that start with it count."""
    sensor_index: int = Field(0, ge=0)
    """Which sensor to follow, when the lines say which of several they are from."""
    warmup_seconds: float = Field(0.0, ge=0, le=7 * 86400)
    timeout_seconds: float = Field(120.0, gt=0, le=86400)
    """The longest wait for a reading before the sensor counts as offline."""

    @field_validator("columns")
    @classmethod
    def _distinct(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        names = [name for name in columns or () if name != "-"]
        if len(set(names)) < len(names) or not all(name.strip() for name in names):
            raise ValueError("give each column its own name, or '-' to skip it")
        if columns and not Header(columns).layout.gas:
            raise ValueError("none of these is a gas channel: their names stand for time, weather or counters")
        return columns

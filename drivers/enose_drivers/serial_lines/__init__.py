"""Home-built arrays: a microcontroller that prints a line of numbers for each reading."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from enose_drivers.driver import NodeSettings
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.serial_lines.header import SKIP, gas_places


class SerialLinesSettings(NodeSettings):
    driver: Literal["serial-lines"] = "serial-lines"
    port: Path
    baud: int = Field(115200, ge=300, le=4_000_000)
    columns: tuple[str, ...] | None = Field(None, min_length=1, max_length=MAX_COLUMNS)
    """A name for each field of a line, for a board that prints no header. `-` skips a field."""
    prefix: str = ""
    """If set, only lines that start with it count."""
    warmup_seconds: float = Field(0.0, ge=0, le=7 * 86400)
    timeout_seconds: float = Field(120.0, gt=0, le=86400)
    """The longest wait for a reading before the sensor counts as offline."""

    @model_validator(mode="after")
    def _usable_columns(self) -> Self:
        names = [name for name in self.columns or () if name != SKIP]
        if len(set(names)) < len(names) or not all(name.strip() for name in names):
            raise ValueError("columns: give each its own name, or '-' to skip it")
        if self.columns and not gas_places(names, self.choices()):
            raise ValueError("columns: none is a gas channel, as their names stand for time, weather or counters")
        return self

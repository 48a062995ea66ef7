"""What goes into a file reader, and what comes out."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enose_drivers.errors import BadFile
from enose_drivers.reading import Recording
from enose_drivers.schema import Choices

Codes = NDArray[np.int64]

MAX_VALUES = 24_000_000
"""Enough for the cycles of a kit's largest file, and 183 MiB in memory."""
MAX_SENSORS = 64
MAX_TAGS = 2000


class NothingToRead(BadFile):
    """The file is empty, foreign, or without a whole reading. Among many files, it can be passed over."""


@dataclass(frozen=True)
class Options(Choices):
    """What the user says of a file. Each field is the command-line option of the same name."""

    rate: float | None = None
    time_unit: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    columns: tuple[str, ...] = ()
    sheet: str | None = None
    heater_profile: str | None = None
    duty_cycle: str | None = None
    foreign: bool = False
    """Another program wrote it, so a header that happens to be a recording's does not vouch for the units."""


class Tag(NamedTuple):
    """What a file says of a stretch of readings."""

    label: str | None = None
    category: str | None = None
    freshness: str | None = None
    group: str | None = None
    vague: bool = False
    """The label only tells stretches apart, as `Button 1` does."""
    unset: bool = False
    """The owner labelled other stretches of the file, and not this one."""


@dataclass(frozen=True)
class Stream:
    """All that one sensor measured in one session."""

    recording: Recording
    tags: tuple[Tag, ...] = (Tag(),)
    codes: Codes | None = None
    """Each reading's place in `tags`, if there is more than one."""
    sensor: str = ""
    chip: str = ""
    session: str = ""
    """The sheet or the AI-Studio recording, in a file that has several."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.session, self.sensor)))


@dataclass
class ParseResult:
    """A file's streams, with an account of how it was read."""

    name: str
    streams: list[Stream] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was taken for what."""
    warnings: list[str] = field(default_factory=list)
    """What was skipped or mended, and why."""
    text_columns: list[str] = field(default_factory=list)
    """Columns of unknown meaning that could hold labels."""
    day: str | None = None
    """When it was captured, if only a banner tells."""

    def select(self, sensor: str | None) -> list[Stream]:
        """The streams of one sensor or session, or all."""
        found = [s for s in self.streams if sensor is None or sensor in (s.name, s.sensor, s.session)]
        if not found:
            names = ", ".join(stream.name for stream in self.streams) or "only one, with no name"
            raise BadFile(f"{self.name} has no sensor {sensor!r}. It has {names}.")
        return found

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def too_many_values(name: str) -> BadFile:
    return BadFile(f"{name} holds more than {MAX_VALUES:,} values, the limit for one file. Split it.")

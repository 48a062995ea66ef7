"""What the daemon asks of a source of readings."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from enose_drivers.clock import Clock
from enose_drivers.reading import MAX_COLUMNS, Layout, Reading
from enose_drivers.schema import Choices, check_roles


@dataclass
class Context:
    """What a driver is handed, besides its settings."""

    clock: Clock = field(default_factory=Clock)
    memory: dict[str, Any] = field(default_factory=dict)
    """JSON values that the daemon keeps across restarts, such as `heated_hours`."""
    trace: Callable[[str, bytes], None] | None = None
    """Called with `sent` or `received` and the bytes, when the user asks to see the wire."""
    needed: frozenset[str] = frozenset()
    """The active model's channels. It changes with the model."""


def is_same_chip(remembered: object, found: object) -> bool:
    """Of the identities that a driver notes as `chip`. One in state of format 1 lacks the last part, the chip's id."""
    return remembered == found or str(found).startswith(f"{remembered}-")


class Driver(ABC):
    """One device. It reports trouble by raising; the daemon's supervisor does the retrying."""

    timeout: float = 30.0
    """The longest wait for a reading, the first included, in seconds on the context's clock."""
    baseline: dict[str, float] | None = None
    """The clean air that the source itself declares, as a replayed file can. Set before the first reading."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.counters: Counter[str] = Counter()
        """Faults survived, by kind: `bad_frames`, `skipped_lines`, ..."""
        self.warnings: dict[str, str] = {}
        """Troubles that hold now and do not stop the readings, by kind: `clipped`, `burn_in`, ..."""
        self.notes: dict[str, str] = {}
        """What the owner may want to know and is no trouble, by kind: which `columns` were taken for what, ..."""

    @abstractmethod
    def readings(self) -> AsyncGenerator[Reading, None]:
        """Lock and open the device, yield its readings, and leave it safe when closed or cancelled.

        Raises `DeviceError`, after which it may be called again. Returns only if the source has ended for good.
        """


class DriverSettings(BaseModel):
    """One `[sensors.NAME]` table. A subclass narrows `driver` to its name, and adds its own keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    driver: str
    min_confidence: float | None = Field(default=None, gt=0, lt=1)
    """Lower for more answers, higher for fewer mistakes. By default the model's own."""

    def layout(self, needed: Collection[str] = ()) -> Layout | None:
        """The layout to expect, as far as the settings tell, so that a model can be checked before any reading."""
        return None


class ColumnSettings(DriverSettings):
    """For a source that names its own columns. These keys overrule what the names seem to say."""

    roles: dict[str, str] = Field({}, max_length=MAX_COLUMNS)
    channels: tuple[str, ...] = Field((), max_length=MAX_COLUMNS)
    ignore: tuple[str, ...] = Field((), max_length=MAX_COLUMNS)

    _known_roles = field_validator("roles")(check_roles)

    def choices(self, needed: Collection[str] = ()) -> Choices:
        return Choices(roles=self.roles, channels=self.channels, ignore=self.ignore, needed=needed)


class NodeSettings(ColumnSettings):
    sensor_index: int | None = Field(None, ge=0)
    """Which sensor to follow, where the node says which of several a reading is from. By default the lowest."""

"""What the daemon asks of a source of readings."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from enose_drivers.clock import Clock
from enose_drivers.reading import Layout, Reading


@dataclass
class Context:
    """What a driver is handed, besides its settings."""

    clock: Clock = field(default_factory=Clock)
    memory: dict[str, Any] = field(default_factory=dict)
    """JSON values that the daemon keeps across restarts, such as `heated_hours`."""
    trace: Callable[[str, bytes], None] | None = None
    """Called with `sent` or `received` and the bytes, when the user asks to see the wire."""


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

    def layout(self) -> Layout | None:
        """The layout to expect, as far as the settings tell, so that a model can be checked before any reading."""
        return None

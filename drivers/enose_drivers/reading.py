"""The one type that every driver and every file reader yields, and a recording of them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_COLUMNS = 512
_WEATHER = re.compile(r"(temperature|humidity|pressure)(_\d+)?")


def is_weather(column: str) -> bool:
    """Whether a column describes the air (`humidity`, `pressure_3`) rather than a gas."""
    return _WEATHER.fullmatch(column) is not None


def zero_scale(channel: str) -> float | None:
    """For a channel that smells drive through zero: the size of reading below which a ratio means nothing."""
    return 10.0 if channel.upper().startswith("IMS_") else None  # a ChemPro's currents, in pA


@dataclass(frozen=True)
class Layout:
    """What a stream's values mean, and the conditions that a model must share with it. `None` is "not stated"."""

    columns: tuple[str, ...]
    """Gas and weather columns, without `time`. Weather is in °C, % and hPa."""
    kind: str | None = None
    """`bme688`, `bme690`, `bme680`, `chempro`."""
    heater_profile: str | None = None
    """`HP-354`, or a canonical spelling of custom steps."""
    duty_cycle: str | None = None
    """`RDC-5-10`; `RDC-1-0` is continuous."""

    @cached_property
    def gas(self) -> tuple[str, ...]:
        return tuple(column for column in self.columns if not is_weather(column))

    @cached_property
    def polarity(self) -> int:
        """-1 if smells are known to lower the readings, as they do a BME688's resistances, and otherwise 0."""
        steps = {f"gas_{step}" for step in range(10)} <= {column.lower() for column in self.columns}
        return -1 if steps or (self.kind or "").lower().startswith("bme") else 0


class Reading(NamedTuple):
    """One fingerprint. For a BME688 that is one whole heater cycle."""

    time: float
    """Seconds on the stream's own steady clock, never the wall clock."""
    values: Floats
    """One per `layout.columns`; NaN is a missing value. Never changed once yielded."""
    layout: Layout
    """The same object for as long as the stream's columns stay the same."""
    warmup: float = 0.0
    """Seconds until the device is ready; infinite if it is not ready and cannot tell for how long."""


@dataclass(frozen=True, eq=False)
class Recording:
    layout: Layout
    times: Floats
    values: Floats
    """One row a reading, one column per `layout.columns`."""
    start: str | None = None
    """When it began, in ISO 8601."""
    warmup: float = 0.0
    """Seconds of warm-up left at the first reading."""
    baseline: Mapping[str, float] | None = None
    """The clean air in force at the first reading, by gas channel, in the channel's own unit."""

    def __repr__(self) -> str:
        seconds = self.times[-1] - self.times[0] if len(self) else 0
        return f"<Recording: {len(self)} readings over {seconds:.0f} s of {', '.join(self.layout.columns)}>"

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Reading]:
        layout = self.layout
        ready = float(self.times[0]) + self.warmup if self.warmup else float("-inf")
        for time, values in zip(self.times.tolist(), self.values, strict=True):
            yield Reading(time, values, layout, ready - time if time < ready else 0.0)

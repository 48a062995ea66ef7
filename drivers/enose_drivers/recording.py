"""A stretch of one sensor's readings, held in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from enose_drivers.reading import Floats, Layout, Reading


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

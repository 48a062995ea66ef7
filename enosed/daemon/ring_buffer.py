"""A sensor's latest raw readings: those behind its last verdict, for `correct`, and those that show a stuck channel."""

import numpy as np

from enose_drivers.reading import Layout, Reading, Recording
from enosed.core.events import Phase
from enosed.core.pipeline import Pipeline

CAPACITY = 1024
STUCK_AFTER = 256
"""Readings without the least change."""
LEAD_IN, IN_PLACE = 24, 256
"""Readings that are kept from before an onset, and from a smell whose onset is long past."""
_MOVING = (Phase.TRANSIENT, Phase.RECOVERING)


class RingBuffer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._rows = np.empty((CAPACITY, 1 + len(layout.columns)))
        self._count = self._onset = self._phase_began = 0
        self._phase: Phase | None = None
        self._confirmed: float | None = None
        self._behind: range | Recording | None = None
        """The readings behind the last verdict: their numbers while it stands, and a copy once it has lapsed."""

    def append(self, reading: Reading, pipeline: Pipeline) -> None:
        """After the pipeline has had the reading."""
        row = self._rows[self._count % CAPACITY]
        row[0], row[1:] = reading.time, reading.values
        self._count += 1
        if pipeline.phase is not self._phase:
            if pipeline.phase is Phase.TRANSIENT and self._phase not in _MOVING:
                self._onset = self._count
            self._phase, self._phase_began = pipeline.phase, self._count
        if pipeline.verdict is None:
            self._behind = self.behind_verdict()
        elif pipeline.confirmed != self._confirmed:
            self._confirmed = pipeline.confirmed
            start = max(self._onset - LEAD_IN, 0)
            if self._phase is Phase.BASELINE or not self._onset or self._count - start > CAPACITY - LEAD_IN:
                start = max(self._phase_began - 1 if self._onset else 0, self._count - IN_PLACE)
            self._behind = range(start, self._count)

    def behind_verdict(self) -> Recording | None:
        """The readings behind the present or the last verdict, with its onset if that is still held."""
        if not isinstance(self._behind, range):
            return self._behind
        rows = self._rows[np.arange(max(self._behind.start, self._count - CAPACITY), self._behind.stop) % CAPACITY]
        return Recording(self._layout, rows[:, 0], rows[:, 1:])

    def stuck(self) -> tuple[str, ...]:
        if self._count < STUCK_AFTER:
            return ()
        rows = self._rows[np.arange(self._count - STUCK_AFTER, self._count) % CAPACITY, 1:]
        still = dict(zip(self._layout.columns, np.all(rows == rows[0], axis=0).tolist(), strict=True))
        return tuple(name for name in self._layout.gas if still[name])

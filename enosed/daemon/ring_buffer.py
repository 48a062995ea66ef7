"""A sensor's latest readings: the air before a recording, and what shows a stuck channel."""

import numpy as np

from enose_drivers.reading import Layout, Reading, Recording

CAPACITY = 256
"""A channel that has not changed in so many is stuck."""


class RingBuffer:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._rows = np.empty((CAPACITY, 1 + len(layout.columns)))
        self._count = 0

    def append(self, reading: Reading) -> None:
        row = self._rows[self._count % CAPACITY]
        row[0], row[1:] = reading.time, reading.values
        self._count = 0 if reading.warmup else self._count + 1

    def latest(self) -> Recording:
        """Since any warm-up."""
        rows = self._rows[np.arange(max(self._count - CAPACITY, 0), self._count) % CAPACITY]
        return Recording(self._layout, rows[:, 0], rows[:, 1:])

    def stuck(self) -> tuple[str, ...]:
        if self._count < CAPACITY:
            return ()
        still = np.all(self._rows == self._rows[0], axis=0)[1:].tolist()
        return tuple(name for name in self._layout.gas if still[self._layout.columns.index(name)])

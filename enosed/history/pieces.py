"""What is read from the history, and how it becomes a recording."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from enose_drivers.clock import timestamp
from enose_drivers.reading import Floats, Layout, Recording

STAMPS = 3
LEAST_GAP = 0.001


class Piece(NamedTuple):
    """Of one batch."""

    number: int
    run: int
    layout: Layout
    rows: Floats
    """A reading's Unix time of arrival, its own time, its warm-up, and its values."""
    events: list[tuple[float, dict[str, Any]]]

    @property
    def times(self) -> Floats:
        return self.rows[:, 1]

    def within(self, start: float, end: float) -> "Piece":
        rows = self.rows[(self.rows[:, 0] >= start) & (self.rows[:, 0] <= end)]
        return self._replace(rows=rows, events=[each for each in self.events if start <= each[0] <= end])


class Excerpt(NamedTuple):
    recording: Recording
    arrived: Floats
    """The Unix time of each reading."""

    def take(self, start: float, end: float) -> "Excerpt":
        """By the recording's own times."""
        whole, kept = self.recording, (self.recording.times >= start) & (self.recording.times <= end)
        arrived = self.arrived[kept]
        began = timestamp(arrived[0]) if len(arrived) else None
        return Excerpt(Recording(whole.layout, whole.times[kept], whole.values[kept], began), arrived)


def on_one_clock(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The first run keeps its own times. Each later one follows after as long as the wall clock says."""
    last: Piece | None = None
    offset = 0.0
    for piece in (piece for piece in pieces if len(piece.rows)):
        if last and last.run != piece.run:
            offset = last.times[-1] + max(piece.rows[0, 0] - last.rows[-1, 0], LEAST_GAP) - piece.times[0]
        rows = piece.rows.copy()
        rows[:, 1] = np.round(piece.times + offset, 6) if offset else piece.times
        yield (last := piece._replace(rows=rows))


def excerpt(pieces: Iterable[Piece]) -> Excerpt | None:
    """The readings of a warm sensor since its columns last changed."""
    if not (joined := list(on_one_clock(pieces))):
        return None
    layout = joined[-1].layout
    first = max((at + 1 for at, piece in enumerate(joined) if piece.layout != layout), default=0)
    rows = np.concatenate([piece.rows for piece in joined[first:]])
    if not len(rows := rows[rows[:, 2] == 0]):
        return None
    return Excerpt(Recording(layout, rows[:, 1], rows[:, STAMPS:], timestamp(rows[0, 0])), rows[:, 0])

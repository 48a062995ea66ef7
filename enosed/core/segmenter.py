"""The half of the core that needs no model: readings in, frames and what the detector saw in them out.

It takes any number of readings at once. The daemon gives it one, replay and training give it a whole recording, and
the result is the same.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from enose_drivers.reading import Floats, Layout, Reading, zero_scale
from enose_models.input_spec import InputSpec
from enosed.core import params
from enosed.core.detector import Detector, Metric, Observation
from enosed.core.preprocess import Frames, Preprocessor, SampleClock, is_usable

BLOCK_FRAMES = 512
"""The most that are worked on at once, which bounds the memory."""


class Stamp(NamedTuple):
    """Of one frame."""

    reading: Reading
    """Its last."""
    size: int
    """How many readings it has."""
    gap: float
    """Seconds since the frame before."""
    interval: float
    """The usual seconds between readings."""
    hurried: bool


class Block(NamedTuple):
    """Successive frames that share a reference."""

    stamps: Sequence[Stamp]
    frames: Frames
    observations: Sequence[Observation]


class Break(NamedTuple):
    """What came before this reading says nothing about what follows: a start, a warm-up or a jump in time."""

    reading: Reading


class Segmenter:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.gas = np.array([layout.columns.index(name) for name in layout.gas], dtype=np.intp)
        """Where the gas channels stand in a reading."""
        self._clock = SampleClock(layout)
        self._stages: tuple[Preprocessor, Detector] | None = None
        self._rows: list[Floats] = []
        self.pending: list[Stamp] = []
        """The frames that are complete, and wait for `flush`."""
        self._size, self._frame_time, self._broken = 0, -inf, True
        self._unseen = self.gas
        """The columns of channels that have had no value yet."""
        self.hurried = False
        """Whether the next reading is to end a frame, however short, and be judged at once."""
        self.watch(None)

    def watch(self, channels: Sequence[int] | None, spec: InputSpec | None = None, home: Floats | None = None) -> None:
        """Heed all gas channels, or only a model's, with their scale and polarity."""
        watched = np.array(range(len(self.gas)) if channels is None else channels, dtype=np.intp)
        scale = spec.scale if spec else np.array([zero_scale(self._layout.gas[each]) or 1e-100 for each in watched])
        self._metric = Metric(watched, scale, self._layout.polarity or (spec.polarity if spec else 0))
        if self._stages:
            self._stages[1].use(self._metric)
        self.set_home(home)

    def set_home(self, home: Floats | None) -> None:
        self._home = home
        if self._stages:
            self._stages[1].home = home

    def run(self, readings: Iterable[Reading]) -> Iterator[Block | Break]:
        yield from self.feed(readings)
        yield from self.flush()

    def feed(self, readings: Iterable[Reading]) -> Iterator[Block | Break]:
        """Gives the blocks that a break or their size has ended. `flush` gives the rest."""
        clock = self._clock
        for reading in readings:
            time = reading.time
            if not isfinite(time):
                continue
            broken, self._broken = not clock.continues(time) or self._broken, reading.warmup > 0
            if broken or self._broken or self._size > params.MOST_READINGS or self._wakes(reading):
                yield from self.flush()
                self._restart(reading)
                yield Break(reading)
            if self._broken or clock.settling:
                continue
            self._rows.append(reading.values)
            self._size += 1
            if (gap := time - self._frame_time) >= params.FRAME_SECONDS or self.hurried:
                self.pending.append(Stamp(reading, self._size, gap if gap < inf else 0.0, clock.interval, self.hurried))
                self._size, self._frame_time, self.hurried = 0, time, False
                if len(self.pending) == BLOCK_FRAMES:
                    yield from self.flush()

    def _wakes(self, reading: Reading) -> bool:
        """Whether a channel has its first value, which would look like a leap from nothing."""
        return len(self._unseen) > 0 and bool(is_usable(reading.values[self._unseen]).any())

    def _restart(self, reading: Reading) -> None:
        self._stages, self._rows, self._size, self._frame_time = None, [], 0, -inf
        self._unseen = self.gas[~is_usable(reading.values[self.gas])]

    def flush(self) -> Iterator[Block]:
        if not self.pending:
            return
        stamps, done = self.pending, len(self._rows) - self._size
        rows, self._rows, self.pending = np.array(self._rows[:done]).take(self.gas, axis=1), self._rows[done:], []
        if self._stages is None:
            first = np.where(is_usable(rows[0]), rows[0], 0)
            self._stages = Preprocessor(rows[0]), Detector(first, self._metric, self._home)
        preprocessor, detector = self._stages
        frames = preprocessor.frames(rows, [stamp.size for stamp in stamps])
        seen = list(detector.observe(frames.values, frames.noise, np.array([stamp.gap for stamp in stamps])))
        start = 0
        for _, run in groupby(seen, key=lambda observation: id(observation.reference)):
            part = slice(start, start := start + len(list(run)))
            yield Block(stamps[part], Frames(frames.values[part], frames.noise[part], frames.missing[part]), seen[part])

"""From readings to frames: evenly paced, with gaps filled and spikes removed, and still in the sensor's own units.

A frame is one reading, or the mean of two seconds of them. So a count of frames means much the same on every sensor.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from enose_drivers.bosch.profiles import DutyCycle
from enose_drivers.reading import Floats, Layout
from enosed.core import params


class SampleClock:
    """Follows the times of the readings: their usual interval, breaks, and the bursts of a duty cycle.

    A sensor that sleeps climbs steeply through each burst of scans. Only the last scan of a burst is used, so that like
    is compared with like and no value has to be made up.
    """

    def __init__(self, layout: Layout) -> None:
        self.interval = 0.0
        """The usual seconds between readings, undisturbed by sleeps and lost readings."""
        self.settling = False
        """Whether the newest reading is an early scan of a burst."""
        self._gaps: deque[float] = deque(maxlen=2 * params.LONGEST_BURST)
        self._duty = DutyCycle()
        with suppress(ValueError):
            self._duty = DutyCycle.named(layout.duty_cycle or "")
        self._stated = layout.duty_cycle is not None
        self._scans = self._duty.scans if self._duty.sleeps else 1
        self._time = self._woke = float("inf")
        self._slept = False

    def continues(self, time: float) -> bool:
        """Take a reading's time. False if the stream starts here, or time has jumped."""
        gap, previous, self._time = time - self._time, self._time, time
        longest = max(self._gaps, default=gap) if gap > params.BREAK_SECONDS else gap
        continues = 0 <= gap <= params.BREAK_GAPS * max(longest, self._duty.sleeps * self.interval)
        if gap > 0:
            self._gaps.append(gap)
            if not 0.9 * self.interval < gap < 1.1 * self.interval:
                self.interval = sorted(self._gaps)[len(self._gaps) // 3]
        if gap < 0 or gap > params.SLEEP_GAPS * self.interval:
            if not self._stated and gap > 0 and self.interval > params.SLEEP_INTERVAL:
                self._guess_burst(round((previous - self._woke) / self.interval) + 1, gap / self.interval)
                continues, self._slept = continues and (self._slept or self._scans == 1), True
            self._woke = time
        self.settling = self._scans > 1 and time - self._woke <= (self._scans - 1.5) * self.interval
        return continues

    def _guess_burst(self, scans: int, pause: float) -> None:
        """Where no duty cycle is stated: a short run of scans, and a pause at least as long, make one.

        A stream may have begun in mid-burst. So its first is dropped, and the next is only watched.
        """
        is_burst = scans <= params.LONGEST_BURST and pause > scans
        self._scans = 1 if not is_burst else scans if self._slept else params.LONGEST_BURST


class Frames(NamedTuple):
    """One row a frame, one column a gas channel."""

    values: Floats
    noise: Floats
    """The mean distance of the frame's readings from their median-filtered values."""
    missing: NDArray[np.bool_]


class Preprocessor:
    """Fills gaps forward, removes spikes with a median of three, and averages the readings of each frame."""

    def __init__(self, first: Floats) -> None:
        self._tail = np.tile(np.where(is_usable(first), first, 0), (2, 1))
        self._missing_for = np.where(is_usable(first), 0, params.FILLED_READINGS)

    def frames(self, readings: Floats, sizes: Sequence[int]) -> Frames:
        """`sizes` says how many of the readings, in turn, make each frame."""
        counts = np.array(sizes)
        ends = counts.cumsum()
        rows, missing_for = self._filled(readings)
        self._tail, self._missing_for = rows[-2:], missing_for[-1]
        first, second, third = rows[:-2], rows[1:-1], rows[2:]
        median = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
        values, noise = np.add.reduceat([median, np.abs(third - median)], ends - counts, axis=1) / counts[:, None]
        return Frames(values, noise, missing_for[ends - 1] > params.FILLED_READINGS)

    def _filled(self, readings: Floats) -> tuple[Floats, NDArray[np.intp]]:
        """The last two rows and the new ones, and for how many readings each new value has been missing."""
        rows, usable = np.concatenate((self._tail, readings)), is_usable(readings)
        if usable.all():
            return rows, np.zeros(readings.shape, np.intp)
        position = np.arange(len(readings))[:, None]
        last_usable = np.maximum.accumulate(np.where(usable, position, -1 - self._missing_for))
        rows[2:] = np.take_along_axis(rows, np.maximum(last_usable, -1) + 2, axis=0)
        return rows, position - last_usable


def is_usable(values: Floats) -> NDArray[np.bool_]:
    return np.abs(values) < params.LARGEST_READING

"""How far the air is from the usual air, and whether an odour has built up over hours. It needs no model.

The way from the usual air has two parts. What came in a step, such as groceries, becomes usual within days. What has
crept up is the build-up, of which only as much is forgiven as a sensor drifts.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf

import numpy as np

from enose_drivers.reading import Floats, Layout, zero_scale
from enosed.core import params
from enosed.core.detector import rms

_WINDOWS = np.arange(params.ODOUR_MEDIANS + 1)[:, None] + np.arange(params.ODOUR_MEDIANS)


@dataclass(frozen=True)
class OdourState:
    """What outlives a restart."""

    channels: dict[str, list[float | None]]
    """Each one's usual value, build-up, scale, and the latest medians."""
    strong_for: float


def _median(rows: Sequence[Floats]) -> Floats:
    """NaN where most are missing."""
    middle: Floats = np.sort(rows, axis=0)[(len(rows) - 1) // 2]
    return middle


class OdourMonitor:
    def __init__(self, layout: Layout, state: OdourState | None = None) -> None:
        self._channels, self._polarity = layout.gas, layout.polarity
        self.strength: float | None = None
        """As it was last reported."""
        self.reset()
        if state and state.channels.keys() == set(layout.gas):
            self._usual, self._built, self._scale, *medians = np.array([*map(state.channels.get, layout.gas)], float).T
            self._medians.extend(medians)
            self._strong_for = state.strong_for

    def reset(self) -> None:
        """The next minutes' air is the usual air."""
        self._usual = np.full(len(self._channels), np.nan)
        self._built = np.zeros_like(self._usual)
        self._scale = np.array([zero_scale(name) or 1e-100 for name in self._channels])
        self._latest: deque[Floats] = deque(maxlen=3)
        self._samples: list[Floats] = []
        self._medians: deque[Floats] = deque(maxlen=2 * params.ODOUR_MEDIANS)
        self._seconds = self._strong_for = 0.0
        self.strength, self._time = None, -inf

    @property
    def rising(self) -> bool:
        return self._strong_for >= params.RISING_SECONDS

    @property
    def state(self) -> OdourState | None:
        if not self._medians:
            return None
        rows = np.array([self._usual, self._built, self._scale, *self._medians]).T
        channels = dict(zip(self._channels, np.where(np.isnan(rows), np.array(None), rows).tolist(), strict=True))
        return OdourState(channels, self._strong_for)

    def is_due(self, time: float) -> bool:
        return not 0 <= time - self._time < params.ODOUR_SAMPLE

    def update(self, time: float, values: Floats) -> bool:
        """Take a frame that is due, with NaN for what is missing. True if there is news."""
        self._seconds += time - self._time if -inf < self._time < time else 0.0
        self._time, was_rising = time, self.rising
        # Ratios mean nothing on a channel that reaches zero, at the size of the move that took it there.
        if self._latest and (crossed := values * self._latest[-1] <= 0).any():
            self._scale = np.where(crossed, np.maximum(self._scale, 2 * abs(values - self._latest[-1])), self._scale)
        self._latest.append(values)
        self._samples.append(values)
        if not self._medians and len(self._samples) <= 3:
            self._usual = _median(self._samples)
        if self._seconds >= params.ODOUR_STEP:
            self._step(self._seconds)
            self._samples, self._seconds = [], 0.0
        strength, before = float(rms(self._change(_median(self._latest), self._usual))), self.strength
        if before is None or self.rising != was_rising or abs(strength - before) > params.NOTICEABLE * (1 + before):
            self.strength = round(strength, 2)
            return True
        return False

    def _change(self, values: Floats, before: Floats) -> Floats:
        change: Floats = np.arcsinh(values / self._scale) - np.arcsinh(before / self._scale)
        change[np.isnan(change)] = 0
        return change

    def _step(self, seconds: float) -> None:
        self._medians.append(_median(self._samples))
        medians = [self._medians[0]] * (2 * params.ODOUR_MEDIANS - len(self._medians)) + [*self._medians]
        smooth = np.sort(np.array(medians)[_WINDOWS], axis=1)[:, params.ODOUR_MEDIANS // 2]
        air, moves = smooth[-1], self._change(smooth[1:], smooth[:-1])
        move, built = moves[len(moves) // 2], self._built
        # The median of a rippling signal begins to move before a step, and ends after it.
        if rms(moves).max() < params.FASTEST_CREEP * seconds:
            self._built = built + move
        elif (against := move.dot(built)) < 0:
            self._built = built * exp(params.TAKEN_OUT * against / (len(move) * rms(built)))
        if self._polarity:
            self._built[self._polarity * self._built < 0] = 0
        self._usual = np.where(np.isnan(self._usual), air, self._usual)
        away = self._change(air, self._usual)
        standing = self._built.clip(np.minimum(away, 0), np.maximum(away, 0))
        strong = rms(standing) > (params.ODOUR_GONE if self.rising else params.ODOUR_RISING)
        self._strong_for = self._strong_for + min(seconds, params.RISING_SECONDS / 2) if strong else 0.0

        habit = 1 - exp(-seconds / params.HABIT_SECONDS)
        drift = 0.0 if self.rising else 1 - exp(-seconds / params.DRIFT_MEMORY)
        follow = np.where(self._polarity * away < 0, 1 - exp(-seconds / params.CLEANER_SECONDS), habit)
        self._built += habit * (standing - self._built) - drift * standing
        moved = follow * (away - standing) + drift * standing
        self._usual = self._scale * np.sinh(np.arcsinh(self._usual / self._scale) + moved)

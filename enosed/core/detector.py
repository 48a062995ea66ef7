"""Tells a moving signal from a settled one, with no model and in any unit.

It compares the change over the last two frames with the pace before them. All that it remembers is the last 64 frames
and, for a bounded time, the air before the last onset. So it cannot get stuck.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from enose_drivers.reading import Floats
from enose_models.features import Ints
from enosed.core import params
from enosed.core.params import LONG_LAG, SHORT_LAG


class Motion(Enum):
    STEADY = auto()
    """At rest, or creeping on ever more slowly."""
    CHANGING = auto()
    DIPPING = auto()
    """Heading for clean air, but not yet by enough to be a purge."""
    RECOVERING = auto()


def size(change: Floats) -> Floats:
    """Of a change of levels: that of the second channel, so that one faulty channel counts for little."""
    ordered = np.sort(np.abs(change))
    if change.shape[-1] < 3:
        return ordered[..., -1]
    largest: Floats = np.maximum(ordered[..., -2], ordered[..., -1] / params.SINGLE_CHANNEL_FACTOR)
    return largest


def rms(change: Floats) -> Floats:
    """The root mean square over all channels, which is an odour's strength."""
    root: Floats = np.sqrt(np.vecdot(change, change) / change.shape[-1])
    return root


@dataclass(frozen=True)
class Metric:
    """Turns readings into levels, whose differences are relative changes.

    A level is the inverse hyperbolic sine of a reading over its scale: a logarithm that also takes zero and negative
    values. The scale grows with a channel's noise, so that noise stays below the least change on every channel.
    """

    channels: Ints
    """Those that count."""
    scale: Floats
    polarity: int
    """1 if smells raise the readings, -1 if they lower them, and 0 if that is not known."""

    def level(self, values: Floats) -> Floats:
        return np.arcsinh(values.take(self.channels, axis=-1) / self.scale)

    def distance(self, values: Floats, air: Floats) -> Floats:
        """How far from this air. What is known to be cleaner still is not far at all."""
        change = self.level(values) - self.level(air)
        return size(np.maximum(self.polarity * change, 0) if self.polarity else change)

    def unchanged(self, values: Floats, before: Floats) -> bool:
        """Whether no channel has come near the least change."""
        return bool(np.abs(self.level(values) - self.level(before)).max() < params.CALM * params.LEAST_CHANGE)


class Observation(NamedTuple):
    """What the detector saw at one frame."""

    motion: Motion
    steady_for: int
    """Frames since the last movement, or since the start."""
    settled: bool
    """Whether the last two frames show no change."""
    quiet: bool
    """Whether the last ten show none."""
    timed_out: bool
    """Whether it counts as steady only because the wait for it to slow was over."""
    frozen: bool
    reference: Floats | None
    """The steady air before the last onset. The same object for as long as it serves."""
    exposed: bool
    """Whether the signal is clearly away from that air."""
    mixed: bool
    """Whether another smell has since joined or replaced the one that arrived in it."""
    recovered: bool
    """Whether it has stood in an exposure, and is back."""
    metric: Metric


@dataclass
class _Exposure:
    reference: Floats
    onset: int
    from_rest: bool
    peak: float = 0.0
    stood: int = 0
    """Steady frames away from the reference."""
    plateau: Floats | None = None
    """Where it stood before it moved again."""
    recovered: bool = False


class Detector:
    def __init__(self, first: Floats, metric: Metric, home: Floats | None) -> None:
        self.home = home
        """Clean air, if known. Without a polarity, it and the reference tell a purge from an arrival."""
        self.metric = self._noiseless = metric
        self._recent = np.tile(first, (params.NOISE_FRAMES, 1))
        self._speeds: deque[float] = deque(maxlen=LONG_LAG)
        self._motion, self._timed_out = Motion.STEADY, False
        self._count = self._steady_for = self._changing_for = self._restless_for = self._frozen_for = 0
        self._least = params.LEAST_CHANGE
        self._exposure: _Exposure | None = None

    def use(self, metric: Metric) -> None:
        self.metric = self._noiseless = metric
        if self._count > params.LEAD_IN:
            self._estimate_noise()

    def observe(self, frames: Floats, noise: Floats, gaps: Floats) -> Iterator[Observation]:
        """`gaps` holds the seconds before each frame. How the frames are split over calls makes no difference."""
        least = params.LEAST_CHANGE * np.sqrt(
            gaps.clip(params.DRIFT_SECONDS, params.LONGEST_DRIFT) / params.DRIFT_SECONDS
        )
        while len(frames):
            period = params.NOISE_UPDATE if self._count > params.LEAD_IN else params.LEAD_IN + 1
            room = period - self._count % period
            floor = 0 if self._count > params.LEAD_IN else params.FIRST_CHANGE
            yield from self._observe(frames[:room], noise[:room], np.maximum(least[:room], floor))
            if len(frames) >= room:
                self._least = least[room - 1]
                self._estimate_noise()
            frames, noise, least = frames[room:], noise[room:], least[room:]

    def _estimate_noise(self) -> None:
        recent = self._recent[-self._count :].take(self.metric.channels, axis=1)
        span = min(params.NOISE_SPAN, len(recent) - 1)
        path = sliding_window_view(np.abs(recent[1:] - recent[:-1]), span, axis=0).sum(axis=2)
        detours = np.abs(path - np.abs(recent[span:] - recent[:-span]))
        # Noise falls with the reading, which a strong smell can take down a hundredfold.
        if (positive := (recent > 0).all(axis=0)).any():
            detours[:, positive] *= np.minimum(1, 2 * recent[-span:, positive].max(axis=0) / recent[:-span, positive])
        noise = np.sort(detours, axis=0)[max(len(detours) - 1 - params.NOISE_OUTLIERS, len(detours) // 3)]
        scale = np.maximum(self._noiseless.scale, noise * (params.NOISE_FACTOR / self._least))
        self.metric = replace(self.metric, scale=scale)

    def _observe(self, frames: Floats, noise: Floats, least: Floats) -> Iterator[Observation]:
        count, metric = len(frames), self.metric
        self._recent = np.concatenate((self._recent[count:], frames))
        levels = metric.level(self._recent[-count - LONG_LAG :])
        now, before, earlier = levels[LONG_LAG:], levels[LONG_LAG - SHORT_LAG : -SHORT_LAG], levels[:count]
        velocity, drift, pace = now - before, now - earlier, (before - earlier) * (SHORT_LAG / (LONG_LAG - SHORT_LAG))
        expected = pace * (np.vecdot(velocity, pace) / (np.vecdot(pace, pace) + 1e-12)).clip(0, 1)[:, None]
        sizes = size(np.array((velocity, pace, velocity - expected, drift))).T.tolist()
        lengths = np.sqrt(np.vecdot(velocity, velocity)).tolist()
        noisy = np.count_nonzero(noise[:, metric.channels], axis=1).tolist()
        distances = self._distances(frames)
        for i, ((speed, usual, surprise, moved), step) in enumerate(zip(sizes, least.tolist(), strict=True)):
            self._count += 1
            self._speeds.append(lengths[i])
            self._frozen_for = 0 if lengths[i] or noisy[i] else self._frozen_for + 1
            previous, motion = self._motion, Motion.STEADY
            starts = surprise > max(step, params.ACCELERATION * usual)
            goes_on = 0 < self._changing_for < params.LONGEST_WAIT and speed > step / 2
            self._restless_for = 0 if moved < step else self._restless_for + 1
            swells = moved > params.SLOW_CHANGE * step and self._restless_for < min(LONG_LAG, self._steady_for)
            least_onset = params.ONSET_SHARE * distances[i][0]
            if swells and not starts and moved > least_onset and not self._way_home(now[i], drift[i]):
                motion = Motion.CHANGING
                self._note_onset(self._recent[i - count - LONG_LAG - 1].copy())
                distances = self._distances(frames)
            elif (starts or goes_on) and lengths[i] > params.SLOWED * max(self._speeds):
                if self._way_home(now[i], velocity[i]):
                    motion = Motion.DIPPING
                elif previous is Motion.CHANGING:
                    motion = previous
                elif speed > least_onset:
                    motion = Motion.CHANGING
                    self._note_onset(self._recent[i - count - SHORT_LAG - 1].copy())
                    distances = self._distances(frames)
            falls = moved > step and speed > step * SHORT_LAG / LONG_LAG
            if motion is not Motion.CHANGING and falls and (way := self._way_home(now[i], drift[i])):
                if previous is Motion.RECOVERING or moved > max(min(params.PURGE, params.PURGE_SHARE * way), 2 * step):
                    motion = Motion.RECOVERING
                elif previous is Motion.DIPPING and speed > step / 2:
                    motion = previous
            exposure = self._exposure if motion is not Motion.STEADY else None
            if exposure and exposure.plateau is None and exposure.stood >= params.LEAD_IN:
                exposure.plateau = self._recent[i - count - SHORT_LAG - 1].copy()
                distances = self._distances(frames)
            yield self._conclude(motion, speed < step, moved < step, *distances[i])

    def _conclude(self, motion: Motion, settled: bool, quiet: bool, distance: float, mixed: bool) -> Observation:
        self._motion = motion
        self._timed_out = self._changing_for >= params.LONGEST_WAIT or (self._timed_out and not settled)
        self._steady_for = self._steady_for + 1 if motion is Motion.STEADY else 0
        self._changing_for = self._changing_for + 1 if motion is Motion.CHANGING else 0
        reference, exposed, recovered = None, False, False
        if exposure := self._exposure:
            if self._count - exposure.onset > params.REFERENCE_LIFE:
                self._exposure = None
            elif exposure.from_rest:
                exposure.peak = max(exposure.peak, distance)
                reference = exposure.reference
                exposed = distance > max(params.NEAR_REFERENCE, params.RECOVERED * exposure.peak)
                exposure.stood += exposed and motion is Motion.STEADY
                recovered = exposure.recovered = not exposed and exposure.stood >= params.LEAD_IN
        frozen = self._frozen_for >= params.FROZEN_FRAMES
        movement = motion, self._steady_for, settled, quiet, self._timed_out, frozen
        return Observation(*movement, reference, exposed, mixed, recovered, self.metric)

    def _distances(self, frames: Floats) -> list[tuple[float, bool]]:
        """Of each frame from the reference, and whether it is far from the plateau too."""
        exposure, metric = self._exposure, self.metric
        if exposure is None:
            return [(0.0, False)] * len(frames)
        mixed = np.zeros(len(frames), bool)
        if exposure.plateau is not None:
            response = metric.distance(exposure.plateau, exposure.reference)
            mixed = size(metric.level(frames) - metric.level(exposure.plateau)) > params.MIXED * response
        return list(zip(metric.distance(frames, exposure.reference).tolist(), mixed.tolist(), strict=True))

    def _note_onset(self, before: Floats) -> None:
        """A smell that arrives during a purge keeps the last one's reference, since the air between was not clean."""
        last, from_rest = self._exposure, self._steady_for >= params.LEAD_IN
        if last is None:
            self._exposure = _Exposure(before, self._count, from_rest)
            return
        over = last.recovered or not last.from_rest or self._count - last.onset > params.REFERENCE_HOLD
        if (from_rest and over) or self.metric.distance(before, last.reference) < params.NEAR_REFERENCE:
            self._exposure = _Exposure(before, self._count, from_rest or last.from_rest)
        elif last.recovered:
            self._exposure = _Exposure(last.reference.copy(), last.onset, last.from_rest)

    def _way_home(self, level: Floats, change: Floats) -> float:
        """How far from clean air a change began, if it leads there, and otherwise 0."""
        metric, needed = self.metric, params.HOMEWARD * float(np.abs(change).sum())
        if metric.polarity and -metric.polarity * change.sum() < needed:
            return 0.0
        for home in (self._exposure.reference if self._exposure else None, self.home):
            if home is not None:
                way = metric.level(home) - level + change
                if change.dot((way / params.NEAR_REFERENCE).clip(-1, 1)) > needed and size(way) > params.NEAR_REFERENCE:
                    return float(size(way))
        return np.inf if metric.polarity else 0.0

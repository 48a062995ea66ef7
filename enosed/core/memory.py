"""The signal's past at several time scales, from seconds to hours, as moving averages. It never holds a clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from enose_drivers.reading import Floats
from enose_models import features
from enosed.core import params
from enosed.core.detector import Motion, size
from enosed.core.segmenter import Block

_TREND_RATES = 1 / np.array(params.TREND_FRAMES)
_LONG_TREND_RATES = 1 / np.array(params.LONG_TREND_SECONDS)


def moving_averages(start: Floats, values: Floats, rates: Floats) -> Floats:
    """Each step of `average += rate * (value - average)`, for rates up to a half and up to a thousand steps.

    `start` is average by channel, `rates` is step by average, and `values` and the result are step by both.
    """
    kept = np.cumprod(1 - rates, axis=0)[:, :, None]
    averages: Floats = kept * (start + np.cumsum(values * (rates[:, :, None] / kept), axis=0))
    return averages


@dataclass(frozen=True)
class Ageing:
    """The long trends, as they outlive a break or a restart."""

    channels: dict[str, list[float]]
    """Each one's last value, its value when the smell had arrived, and the long averages."""


class Memory:
    """Gives each frame its summary (see `enose_models.features`). Averages start at the first frame's level."""

    def __init__(self, channels: Sequence[int], scale: Floats, first: Floats) -> None:
        self._channels, self._scale = np.array(channels, dtype=np.intp), scale
        level = self._level(first)
        self._averages = np.array([*[level] * len(_TREND_RATES), level, np.zeros_like(level)])
        """Those of the trends, then the mean level and the roughness."""
        self._lagging = level[None]
        """The mean level's own average. It trails the mean by as much as a slope makes that trail the level."""
        self._lags = (0.0, 0.0)
        """By how many readings those two trail."""
        self._count = 0
        self._reference: Floats | None = None
        self._arrival: list[Floats] = []
        self._arriving = False
        self._arrived = self._rested = level
        """The level when the present smell had arrived, and before the present movement."""
        self._moving = False
        self._long_averages = np.zeros((len(_LONG_TREND_RATES), len(level)))
        self._held: tuple[Floats, Floats] | None = None
        """The shortest long average, and the long trends, as they were when it last moved."""

    def rescale(self, scale: Floats) -> None:
        """Keep the memory for a model that has the same channels on another scale."""

        def convert(level: Floats) -> Floats:
            return np.arcsinh(np.sinh(level) * (self._scale / scale))

        self._averages[:-1] = convert(self._averages[:-1])
        self._arrival = [convert(level) for level in self._arrival]
        self._lagging, self._arrived, self._rested = map(convert, (self._lagging, self._arrived, self._rested))
        self._scale = scale

    def ageing(self, names: Sequence[str]) -> Ageing:
        rows = np.vstack((self._scale * np.sinh([self._averages[-2], self._arrived]), self._long_averages))
        return Ageing(dict(zip(names, rows.T.tolist(), strict=True)))

    def resume(self, ageing: Ageing, names: Sequence[str]) -> None:
        """If the stream starts again in the smell that it was in."""
        if ageing.channels.keys() >= set(names):
            rows = np.array([ageing.channels[name] for name in names]).T
            last, arrived = np.arcsinh(rows[:2] / self._scale)
            if size(self._arrived - last) < params.NEW_SMELL:
                self._arrived, self._long_averages = arrived, rows[2:]

    def summarise(self, block: Block) -> Floats:
        """Frame by summary row by channel."""
        values, noise = (each.take(self._channels, axis=1) for each in block.frames[:2])
        levels = np.arcsinh(values / self._scale)
        summaries = np.full((len(levels), features.SUMMARY_ROWS, levels.shape[1]), np.nan)
        summaries[:, features.INSTANT] = levels
        self._add_averages(summaries, block, noise / np.hypot(values, self._scale))
        if (reference := block.observations[0].reference) is not None:
            self._add_response(summaries, block, reference)
        self._add_long_trends(summaries, block)
        return summaries

    def _level(self, values: Floats) -> Floats:
        return np.arcsinh(values.take(self._channels) / self._scale)

    def _add_averages(self, summaries: Floats, block: Block, noise: Floats) -> None:
        levels, (lag, second_lag), paces = summaries[:, features.INSTANT], self._lags, []
        for stamp, seen in zip(block.stamps, block.observations, strict=True):
            rate = min(max(1 / (seen.steady_for + 2), stamp.size / params.LEVEL_READINGS), 0.5)
            lag = (1 - rate) * (lag + stamp.size)
            second_lag = (1 - rate) * (second_lag + stamp.size) + rate * lag
            # A slope is the change over 30 readings. It fades out just after a movement, where it is mostly noise.
            paces.append((rate, 30 * min((seen.steady_for + 2) * stamp.size / 16, 1) ** 2 / (second_lag - lag)))
        pace = np.array(paces)
        rates = np.column_stack((np.broadcast_to(_TREND_RATES, (len(pace), len(_TREND_RATES))), pace[:, 0], pace[:, 0]))
        inputs = levels[:, None].repeat(len(self._averages), axis=1)
        inputs[:, -1] = noise
        averages = moving_averages(self._averages, inputs, rates)
        lagging = moving_averages(self._lagging, averages[:, -2:-1], pace[:, :1])
        self._averages, self._lagging, self._lags = averages[-1].copy(), lagging[-1].copy(), (lag, second_lag)
        # An average that has only just started trails a slope by less than it will. Up to a point that is made good.
        grown = 1 - (1 - _TREND_RATES) ** np.arange(self._count, self._count + len(levels))[:, None]
        trends = levels[:, None] - averages[:, :-2]
        summaries[:, features.TRENDS] = trends / np.maximum(grown, params.COLD_TREND)[:, :, None]
        self._count += len(levels)
        summaries[:, features.LEVEL], summaries[:, features.ROUGHNESS] = averages[:, -2], averages[:, -1]
        summaries[:, features.SLOPE] = (averages[:, -2] - lagging[:, 0]) * pace[:, 1:]

    def _add_response(self, summaries: Floats, block: Block, reference: Floats) -> None:
        if reference is not self._reference:
            self._reference, self._arrival, self._arriving = reference, [], True
        origin = self._level(reference)
        for index, seen in enumerate(block.observations):
            if self._arriving:
                self._arrival.append(summaries[index, features.INSTANT].copy())
                self._arriving = seen.motion is Motion.CHANGING and len(self._arrival) < params.LONGEST_WAIT
            elif index:
                break
            summaries[index:, features.RISE] = np.mean(self._arrival, axis=0) - origin
        summaries[:, features.RESPONSE] = summaries[:, features.LEVEL] - origin
        no_response = [seen.mixed or not seen.exposed for seen in block.observations]
        summaries[no_response, features.RESPONSE : features.RISE + 1] = np.nan

    def _add_long_trends(self, summaries: Floats, block: Block) -> None:
        levels = summaries[:, features.INSTANT]
        restarts: list[int] = []
        displaced: list[int] = []
        for index, seen in enumerate(block.observations):
            moving = seen.motion is not Motion.STEADY or (self._moving and not seen.quiet)
            if moving and not self._moving:
                self._rested = levels[index] - summaries[index, features.TRENDS.start]
            if (moving or self._moving) and size(levels[index] - self._rested) > params.NEW_SMELL:
                (displaced if moving else restarts).append(index)
            self._moving = moving
        gaps = np.array([stamp.gap for stamp in block.stamps])
        for start, end in pairwise(sorted({0, *restarts, len(levels)})):
            if start in restarts:
                self._arrived, self._long_averages = levels[start].copy(), np.zeros_like(self._long_averages)
                self._held = None
            change = summaries[start:end, features.LEVEL, None] - self._arrived
            rates = np.minimum(gaps[start:end, None] * _LONG_TREND_RATES, 0.5)
            averages = moving_averages(self._long_averages, change, rates)
            self._long_averages = averages[-1].copy()
            trends = np.concatenate((change - averages, change), axis=1)
            aged = size(change[:, 0]) >= params.AGED
            for index in np.flatnonzero(aged).tolist():
                if self._held is None or size(averages[index, 0] - self._held[0]) > params.AGEING_STEP:
                    self._held = averages[index, 0].copy(), trends[index].copy()
                trends[index] = self._held[1]
            trends[~aged] = np.nan
            summaries[start:end, features.LONG_TRENDS] = trends
        summaries[displaced, features.LONG_TRENDS] = np.nan  # by an open door, or by another smell on its way in

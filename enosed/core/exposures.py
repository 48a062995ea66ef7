"""Finds where a recording held a smell, in hindsight and by the signal alone, since a model's words may be wrong."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from enose_drivers.reading import Floats, Layout, Recording
from enosed.core import params
from enosed.core.baseline import Baseline
from enosed.core.detector import Metric, Observation, rms, size
from enosed.core.segmenter import Block, Break, Segmenter


class Frame(NamedTuple):
    time: float
    values: Floats
    seen: Observation


class Exposure(NamedTuple):
    start: float
    end: float
    from_air: bool
    """Whether it was seen to arrive in cleaner air."""
    gone: bool


def frames_of(items: Iterator[Block | Break]) -> Iterator[Frame]:
    for block in (item for item in items if isinstance(item, Block)):
        times = (stamp.reading.time for stamp in block.stamps)
        yield from map(Frame, times, block.frames.values, block.observations)


def segmenter_for(layout: Layout, baseline: Mapping[str, float] | None) -> tuple[Segmenter, Floats | None]:
    """With the baseline, in the order of the layout."""
    segmenter, home = Segmenter(layout), Baseline(layout.gas, baseline).values
    segmenter.set_home(home)
    return segmenter, home


def apart(metric: Metric, first: Floats, second: Floats) -> float:
    return float(size(metric.level(first) - metric.level(second)))


def find_exposures(recording: Recording, baseline: Mapping[str, float] | None) -> list[Exposure]:
    """Each is a peak of the distance from clean air. Only its height counts, so the baseline may have drifted."""
    segmenter, home = segmenter_for(recording.layout, baseline)
    if len(frames := list(frames_of(segmenter.run(recording)))) < params.FIRST_FRAMES:
        return []
    metric, least = frames[-1].seen.metric, _least_response(recording)
    levels = metric.level(np.array([frame.values for frame in frames]))
    away = levels - (np.median(levels[: params.LEAD_IN], axis=0) if home is None else metric.level(home))
    height = metric.polarity * away.mean(axis=1) if metric.polarity else rms(away)
    found = []
    for trough, peak, fall in _peaks(height.tolist(), least):
        floor = height[trough] if trough is not None else height[peak:fall].min() if fall else height[peak]
        rise = height[peak] - floor
        end = peak + int(np.flatnonzero(height[peak:fall] >= height[peak] - max(0.15 * rise, least / 2))[-1])
        if fall is None and frames[-1].seen.steady_for >= params.LEAD_IN:
            end = len(frames) - 1
        unlike = np.flatnonzero(
            size(levels[:end] - levels[end])
            > max(float(size(levels[end] - levels[end if trough is None else trough])) / 2, 2 * least)
        )
        start = int(unlike[-1]) if len(unlike) else 0
        if trough is not None:
            start = max(start, trough + int(np.flatnonzero(height[trough:peak] < floor + rise / 2)[-1]))
            while start > trough and height[start] - height[start - 1] > 0.01 * rise:
                start -= 1
            start = max(start - 1, 0)  # the median filter is a frame late
        from_air = trough is not None and height[start] < floor + max(rise / 4, least / 2)
        if trough is not None or fall or home is None or height[end] >= least:
            found.append(Exposure(frames[start].time, frames[end].time, bool(from_air), fall is not None))
    return found


def _least_response(recording: Recording) -> float:
    if "humidity" not in recording.layout.columns:
        return params.LEAST_RESPONSE
    humidity = recording.values[:, recording.layout.columns.index("humidity")]
    swing = np.fmax.reduce(humidity) - np.fmin.reduce(humidity)
    return params.LEAST_DAMP_RESPONSE if swing > params.DAMP_SWING else params.LEAST_RESPONSE


def _peaks(height: list[float], least: float) -> Iterator[tuple[int | None, int, int | None]]:
    """The trough before each, its top, and where half of it has gone. The first may have begun before the recording."""
    trough: int | None = None
    low, peak, inside = 0, 0, True
    for at, now in enumerate(height):
        low = at if now <= height[low] else low
        if (trough is None or not inside) and now > height[low] + least:
            trough, peak, inside = low, at, True
        elif inside and now >= height[peak]:
            peak = at
        elif inside and now < height[peak] - max(least, 0 if trough is None else (height[peak] - height[trough]) / 2):
            yield trough, peak, at
            low, inside = at, False
    if inside:
        yield trough, peak, None

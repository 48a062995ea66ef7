"""Runs recordings through the core, and finds the frames in each that show its smell and those that show clean air."""

from typing import NamedTuple

import numpy as np

from enose_drivers.reading import Recording
from enose_models.features import INSTANT, LONG_TRENDS, Batch, Flags, Floats, Ints
from enose_models.input_spec import InputSpec
from enose_models.taxonomy import AIR
from enosed.core import params
from enosed.core.classifier import FeatureExtractor
from enosed.core.detector import Motion, size
from enosed.core.params import LEAST_RESPONSE
from enosed.core.segmenter import Break, Segmenter
from enosed.training.examples import Example

CLEAN_SHARE, ARRIVED_SHARE, PRESENT_SHARE = 0.1, 0.3, 0.5
"""Of the response: up to where the air is clean, where the smell has arrived, and down to where it is still there."""
LEAST_DURATION = 0.05
"""An exposure that stands for less of the recording than this is a disturbance, such as a door."""
USUAL = 0.6
"""What this share of the recordings shows is taken for the way in which the dataset was recorded."""
LAG_POINTS, LAG_PEAK, LAG_FACTOR = 60, 1.4, 1.5
"""The root of the speed after the start of a stretch is averaged at so many delays. If it peaks clearly, the lag is
half as long again as the way to the peak, by when nearly every stretch has responded."""


class Trace(NamedTuple):
    """A recording as the core saw it, one entry a frame."""

    times: Floats
    batch: Batch
    motion: np.typing.NDArray[np.object_]
    settled: Flags
    interval: float

    @property
    def levels(self) -> Floats:
        return self.batch.summaries[:, INSTANT]


class Segmented(NamedTuple):
    """Indices of a trace's frames."""

    smell: Ints
    air: Ints | None = None
    """Before the onset and after the purge, if the sample was presented in clean air."""


def trace(recording: Recording, spec: InputSpec) -> Trace | None:
    """None if no frame has all the channels."""
    extractor, segmenter = FeatureExtractor(spec, recording.layout), Segmenter(recording.layout)
    segmenter.watch(extractor.channels, spec)
    times, batches, seen, usable, interval = [], [], [], [], 0.0
    for block in segmenter.run(recording):
        if isinstance(block, Break):
            extractor.restart()
            continue
        times += [stamp.reading.time for stamp in block.stamps]
        batches.append(extractor.samples(block))
        seen += list(block.observations)
        usable.append(~block.frames.missing[:, extractor.channels].any(axis=1))
        interval = block.stamps[-1].interval
    if not batches or not len(kept := np.flatnonzero(np.concatenate(usable))):
        return None
    batch = Batch(*map(np.concatenate, zip(*batches, strict=True)))
    kept_times = np.array(times)[kept]
    if np.ptp(kept_times) < params.LONG_TREND_SECONDS[-1]:
        batch.summaries[:, LONG_TRENDS] = np.nan  # or they would pass for a response, which live they are not
    motion, settled = np.array([each.motion for each in seen]), np.array([each.settled for each in seen])
    return Trace(kept_times, batch.take(kept), motion[kept], settled[kept], interval)


def find_lag(traces: dict[Example, Trace]) -> float:
    """The seconds from the start of a stretch until the sensors have responded, over all that follow other air."""
    stretches = [
        (each.entry.stretch, trace)
        for each, trace in traces.items()
        if each.entry.stretch and trace.times[0] < each.entry.stretch[0] and len(trace.times) > 2
    ]
    if not stretches:
        return 0.0
    half = np.median([min(end, trace.times[-1]) - start for (start, end), trace in stretches]) / 2
    step = np.median([np.median(np.diff(trace.times)) for _, trace in stretches])
    delays = np.linspace(0, min(half, LAG_POINTS * step), LAG_POINTS)
    speeds = {id(trace): size(np.diff(trace.levels, axis=0)) for _, trace in stretches}
    profile = np.mean(
        [np.sqrt(np.interp(start + delays, trace.times[1:], speeds[id(trace)])) for (start, _), trace in stretches], 0
    )
    return LAG_FACTOR * float(delays[profile.argmax()]) if profile.max() > LAG_PEAK * np.quantile(profile, 0.2) else 0.0


def segment(traces: dict[Example, Trace], lag: float) -> dict[Example, Segmented]:
    """One recording cannot tell an onset from a fridge door.

    So the air before it is learnt only where most of the dataset has one. Where only a whole label has one,
    that air is left out.
    """
    open_to_it = [each for each in traces if not (each.entry.stretch or each.entry.says("in_place"))]
    exposures = {each: _exposure(traces[each]) for each in open_to_it if each.entry.label != AIR}
    changes = {each: _change_of_air(traces[each]) for each in open_to_it}
    presented, changing = (sum(map(bool, each.values())) >= USUAL * len(each) for each in (exposures, changes))
    mixed = {each.entry.label for each, exposure in exposures.items() if not exposure}
    found = {}
    for each, trace in traces.items():
        frames = np.arange(len(trace.times))
        if each.entry.stretch:
            start, end = each.entry.stretch
            smell = frames[(trace.times >= _response_time(trace, start, lag)) & (trace.times < end)]
            found[each] = _with_air(trace, smell, start) if each.entry.says("air_before") else Segmented(smell)
        elif (exposure := exposures.get(each)) and (presented or each.entry.label not in mixed):
            found[each] = exposure if presented else Segmented(exposure.smell)
        else:
            first = changes.get(each, 0) if changing else 0
            found[each] = Segmented(frames[first or min(params.FIRST_FRAMES, len(frames)) - 1 :])
    return found


def _with_air(trace: Trace, smell: Ints, start: float) -> Segmented:
    """The air is all that is like the frames just before the stretch, also after the purge."""
    before = trace.levels[trace.times <= start][-params.LEAD_IN :]
    if not len(before) or not len(smell):
        return Segmented(smell)
    distance, frames = size(trace.levels - np.median(before, axis=0)), np.arange(len(trace.times))
    clean = distance < CLEAN_SHARE * distance[smell].max()
    outside = (trace.times <= start) | ((frames > smell[-1]) & trace.settled)
    arrived = distance[smell] > ARRIVED_SHARE * distance[smell].max()
    return Segmented(smell[arrived], frames[clean & outside & (trace.motion == Motion.STEADY)])


def _change_of_air(trace: Trace) -> int:
    """The frame at which other air gave way to the recording's own, in its first half, or 0."""
    if len(trace.times) < 4 * params.LEAD_IN:
        return 0
    early = trace.times[2 + params.LEAD_IN]
    found = _departure(trace, early, (trace.times[-1] - early) / 2)
    if not found or found < 2 * params.LEAD_IN:
        return 0
    before = trace.levels[found - params.LEAD_IN]
    step, creep = size(np.array([np.median(trace.levels[found:], axis=0), trace.levels[0]]) - before)
    return found if step > max(LEAST_RESPONSE, creep) else 0


def _response_time(trace: Trace, start: float, lag: float) -> float:
    """When the signal left the course that it was on at a stretch's start, and at the latest after the lag.

    A recording that begins with its stretch and shows no such turn began inside the smell.
    """
    if start <= trace.times[0]:
        found, otherwise = _departure(trace, trace.times[: params.FIRST_FRAMES][-1], lag), start
    else:
        found, otherwise = _departure(trace, start, lag), start + lag
    return float(trace.times[found]) if found else otherwise


def _departure(trace: Trace, start: float, seconds: float) -> int | None:
    """The frame after the one that makes half of the largest change of velocity within these seconds."""
    first, last = np.searchsorted(trace.times, (start, start + seconds), "right")
    if first < 3 or last - first < 2:
        return None
    velocity = np.diff(trace.levels[first - 3 : last], axis=0)
    departure = size(velocity[2:] - velocity[:2].mean(axis=0))
    clear = np.flatnonzero(departure > max(departure.max() / 2, params.LEAST_CHANGE))
    return int(min(first + clear[0] + 1, len(trace.times) - 1)) if len(clear) else None


def _exposure(trace: Trace) -> Segmented | None:
    """If a flat plateau leads by an onset into a clear and lasting response."""
    distance = size(trace.levels - np.median(trace.levels[: params.LEAD_IN], axis=0))
    peak, frames, steady = distance.max(), np.arange(len(distance)), trace.motion == Motion.STEADY
    arrived = int(np.argmax(distance > ARRIVED_SHARE * peak))
    clean = steady & (distance < CLEAN_SHARE * peak)
    moved = np.flatnonzero((trace.motion == Motion.CHANGING)[: arrived + 1])
    if peak < LEAST_RESPONSE or not len(moved) or arrived - moved[-1] > params.LONGEST_WAIT:
        return None
    onset = 1 + int(frames[: moved[-1]][steady[: moved[-1]]].max(initial=-1))
    purged = np.maximum.accumulate((frames > arrived) & (trace.motion == Motion.RECOVERING))
    present = distance > np.where(purged, 1 - CLEAN_SHARE, PRESENT_SHARE) * np.maximum.accumulate(distance)
    smell = frames[steady & present & (frames >= onset)]
    if onset < params.LEAD_IN or clean[:onset].mean() < 0.5 or len(smell) < max(LEAST_DURATION * len(frames), 1):
        return None
    before = frames < onset - params.SHORT_LAG  # a smell arrives some time before it is noticed
    return Segmented(smell, frames[clean & (before | (purged & trace.settled))])

"""The steps of a recording, and what the user should do in each. The signal says when a step is over."""

from bisect import bisect_left
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import numpy as np

from enose_drivers.reading import Floats, Reading, Recording
from enosed import labels
from enosed.core import params
from enosed.core.detector import Metric
from enosed.core.exposures import Frame, apart, frames_of, segmenter_for

STEADY = 0.03
"""Clean air changes by less within `params.LONG_LAG` frames."""
SETTLED, LEAST_SETTLED = 0.05, 0.04
"""A smell has settled when its last third has changed by this share of its response, or else by this much. That takes
four time constants."""
TAKEN_AWAY = 0.5
"""The share of its peak below which the sample has gone."""


class Length(NamedTuple):
    """Both must have passed, so that a sensor with a slow cycle gets longer steps."""

    seconds: float
    frames: int


class Step(NamedTuple):
    instruction: str
    weight: float
    """Its share of the progress."""
    shortest: Length
    longest: Length


CLEAN = Step("Keep the sensor in clean air", 1, Length(30, 6), Length(1800, 20))
PRESENT = Step("Put the {} by the sensor", 0.5, Length(0, 0), Length(300, 20))
HOLD = Step("Leave the {} there while the smell settles", 7, Length(60, 20), Length(1800, 20))
IN_PLACE = Step("Recording {}", 7, Length(120, 20), Length(1800, 20))
PURGE = Step("Take the {} away and let in clean air", 1.5, Length(0, 6), Length(120, 30))


class SamplingProtocol:
    def __init__(self, label: str, seconds: float | None, guided: bool) -> None:
        self._label, self._timed = label, Length(seconds, 0) if seconds else None
        self.guided = guided and label != labels.AIR
        self._steps = [CLEAN, PRESENT, HOLD, PURGE] if self.guided else [IN_PLACE]
        if label == labels.AIR and not seconds:
            self._steps.insert(0, CLEAN)
        self._at = self._count = 0
        self._seconds = self._share = self._peak = 0.0
        self._frames: list[Frame] = []
        self.first = inf
        """The time of the first reading that is to be kept."""
        self.sample: tuple[float, float] | None = None
        """Those of the sample's first and last reading so far."""
        self.remark = ""

    def begin(self, before: Recording, baseline: Mapping[str, float] | None) -> None:
        """`before` has the latest readings, which tell the noise and what the air was like."""
        self._segmenter, home = segmenter_for(before.layout, baseline)
        self._frames = (
            list(frames_of(self._segmenter.run(before))) if self._steps != [IN_PLACE] or not self._timed else []
        )
        self._air: Floats | None = None
        if len(self._frames) > params.LONG_LAG and self._drift() < STEADY:
            at_home = home is not None and self._metric.distance(self._level(), home) < params.FAR
            # Only then can an early sample be told from one that is being taken away.
            self._air = self._level() if at_home or self._metric.polarity else None

    @property
    def finished(self) -> bool:
        return self._at == len(self._steps)

    @property
    def instruction(self) -> str:
        return "Saving" if self.finished else self._steps[self._at].instruction.format(self._label)

    @property
    def done(self) -> float:
        weights = [step.weight for step in self._steps]
        return (sum(weights[: self._at]) + self._share * sum(weights[self._at : self._at + 1])) / sum(weights)

    def advance(self, reading: Reading, seconds: float) -> None:
        """Count one reading, which came `seconds` after the one before."""
        step, time = self._steps[self._at], reading.time
        self._seconds += seconds
        if step is IN_PLACE:
            self.sample = (self.sample[0] if self.sample else time), time
            self.first = min(self.first, time)
        if step is IN_PLACE and self._timed:
            self._progress(self._passed(self._timed))
        elif frames := list(frames_of(self._segmenter.run([reading]))):
            self._frames += frames
            self._count += 1
            judge = {CLEAN: self._clean, PRESENT: self._present, HOLD: self._hold, PURGE: self._purge}
            share = judge.get(step, self._in_place)()
            shortest, longest = (self._timed, self._timed) if self._timed and step is HOLD else step[2:]
            if share < 1 <= self._passed(longest) and not (self._timed and step is HOLD):
                self._give_up(step)
            self._progress(self._overall(share, shortest, longest))

    def _passed(self, length: Length) -> float:
        return min(
            now / needed if needed else 1.0 for now, needed in zip((self._seconds, self._count), length, strict=True)
        )

    def _is_over(self, step: Step, share: float) -> bool:
        return self._overall(share, step.shortest, step.longest) >= 1

    def _overall(self, share: float, shortest: Length, longest: Length) -> float:
        return inf if share == inf else max(min(share, self._passed(shortest)), self._passed(longest))

    def _progress(self, share: float) -> None:
        self._share = max(self._share, share)
        if self._share >= 1:
            self._at, self._count, self._seconds, self._share = min(self._at + 1, len(self._steps)), 0, 0.0, 0.0

    def _give_up(self, step: Step) -> None:
        if step is PRESENT:
            self._at, self.remark = (
                len(self._steps),
                f"No smell arrived. Put the {self._label} closer, or in a jar with the sensor.",
            )
        elif step is not PURGE and step is not CLEAN:
            self.remark = "The smell had not settled."

    # Each of these says how far along its step is, from 0 to 1. Infinity ends it at once.

    def _clean(self) -> float:
        if self.guided and self._air is not None and self._response() > params.LEAST_RESPONSE:
            return inf
        if len(self._frames) <= params.LONG_LAG:
            return 0.0
        share = min(STEADY / max(self._drift(), 1e-9), 1.0)
        if self._is_over(CLEAN, share):
            self._air = self._level()
        return share

    def _present(self) -> float:
        if self._response() <= params.LEAST_RESPONSE:
            return 0.0
        still = [at for at, frame in enumerate(self._frames) if self._response(frame.values) < STEADY] or [0]
        came = self._frames[max(still[-1] - 1, 0)].time
        lead_in = self._frames[max(still[-1] - 2 * params.LONG_LAG, 0)].time
        self.first, self.sample = lead_in, (came, self._frames[-1].time)
        return inf

    def _hold(self) -> float:
        assert self.sample
        self._peak = max(self._peak, response := self._response())
        if response < TAKEN_AWAY * self._peak:
            stood = (frame for frame in reversed(self._frames) if self._response(frame.values) > 0.9 * self._peak)
            self.sample = self.sample[0], next(stood, self._frames[-1]).time
            self.remark = "The smell went before it had settled."
            return inf
        self.sample = self.sample[0], self._frames[-1].time
        return self._settling(self._peak)

    def _in_place(self) -> float:
        """A sample that has only just been put there takes a while to arrive, and that is not its smell."""
        assert self.sample
        frames = self._frames[bisect_left(self._frames, self.sample[0], key=lambda frame: frame.time) :]
        response = apart(self._metric, self._level(), frames[0].values)
        share = self._settling(response)
        if self._is_over(IN_PLACE, share) and response > params.FAR:
            early = frames[: len(frames) // 2]
            arriving = [each for each in early if apart(self._metric, each.values, self._level()) > response / 2]
            self.first = arriving[-1].time if arriving else self.first
        return share

    def _purge(self) -> float:
        return float(self._response() < params.RECOVERED * self._peak)

    def _settling(self, response: float) -> float:
        third = self._level(len(self._frames) - self._count // 3)
        return min(max(SETTLED * response, LEAST_SETTLED) / max(apart(self._metric, self._level(), third), 1e-9), 1.0)

    @property
    def _metric(self) -> Metric:
        return self._frames[-1].seen.metric

    def _level(self, end: int | None = None) -> Floats:
        """The median of the three frames up to `end`, or of the last."""
        end = len(self._frames) if end is None else end
        level: Floats = np.median([frame.values for frame in self._frames[max(end - 3, 0) : end]], axis=0)
        return level

    def _drift(self) -> float:
        return apart(self._metric, self._level(), self._level(len(self._frames) - params.LONG_LAG))

    def _response(self, values: Floats | None = None) -> float:
        assert self._air is not None
        return float(self._metric.distance(self._level() if values is None else values, self._air))

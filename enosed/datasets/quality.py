"""How long and how strong a recording's smell is, and whether training can use it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import inf
from typing import NamedTuple

import numpy as np

from enose_drivers.files import read_recording
from enose_drivers.reading import Recording
from enosed import labels
from enosed.core import params
from enosed.core.detector import rms, size
from enosed.core.exposures import frames_of, segmenter_for
from enosed.datasets.dataset import SKIP, Entry, is_skipped
from enosed.errors import INPUT_ERRORS
from enosed.status import RecordingStatus

LIKE_AIR = "it smells like clean air, so put the sample closer"
TOO_SHORT = "it is too short, so record for longer"


class Quality(NamedTuple):
    seconds: float
    strength: float | None
    """As an odour's, from the air before it or else from the baseline. None if neither is known."""
    problem: str | None


class Assessor:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        segmenter, self._home = segmenter_for(recording.layout, recording.baseline)
        self._frames = list(frames_of(segmenter.run(recording)))

    def assess(self, label: str, stretch: tuple[float, float] | None) -> Quality:
        start, end = stretch or (-inf, inf)
        times = self._recording.times
        seconds = round(float(max(min(end, times[-1]) - max(start, times[0]), 0)), 1)
        inside = [frame for frame in self._frames if start <= frame.time < end]
        if len(inside) < params.FIRST_FRAMES:
            return Quality(seconds, None, TOO_SHORT)
        metric = inside[0].seen.metric
        levels = metric.level(np.array([frame.values for frame in inside]))
        before = [frame.values for frame in self._frames if frame.time <= start][-params.LEAD_IN :]
        airs = [air for air in (np.median(before, axis=0) if before else None, self._home) if air is not None]
        changes = [levels - metric.level(air) for air in airs]
        weak = [bool(np.quantile(size(change), 0.9) < params.LEAST_RESPONSE) for change in changes]
        strengths = [np.quantile(rms(change), 0.9) for change in changes]
        if all(weak) and self._home is None:  # it may have been there all along
            return Quality(seconds, None, None)
        strength = strengths[0 if all(weak) else weak.index(False)]
        return Quality(seconds, round(float(strength), 2), LIKE_AIR if all(weak) and label != labels.AIR else None)


def describe_all(entries: Iterable[Entry]) -> Iterator[RecordingStatus]:
    for path, same_file in groupby(entries, lambda entry: entry.path):
        try:
            assessor: Assessor | str = Assessor(read_recording(path))
        except INPUT_ERRORS as error:
            assessor = str(error)
        for entry in same_file:
            seconds, strength, problem = (
                (0.0, None, assessor) if isinstance(assessor, str) else assessor.assess(entry.label, entry.stretch)
            )
            # The owner may have restored one that seemed too weak.
            problem = entry.extra[SKIP] if is_skipped(entry.extra) else None if problem == LIKE_AIR else problem
            yield RecordingStatus(
                id=entry.id,
                label=entry.label,
                category=entry.category,
                freshness=entry.freshness,
                group=entry.group,
                day=entry.extra.get("period", "")[:10] or entry.group,
                seconds=seconds,
                strength=strength,
                usable=problem is None,
                problem=problem,
                path=str(entry.path),
            )

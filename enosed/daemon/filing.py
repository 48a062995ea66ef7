"""The one way from the history into a sensor's dataset, for `record`, `label` and `correct`."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from enose_drivers.clock import timestamp
from enose_drivers.reading import Recording
from enosed.datasets import Addition, Entry, add_recordings, editing
from enosed.datasets.dataset import SKIP
from enosed.datasets.quality import LIKE_AIR, Assessor, Quality
from enosed.history.periods import duration, in_words
from enosed.history.pieces import Excerpt
from enosed.status import NoticeKind

MAX_VALUES = 1_000_000
"""Of one recording, so that a Pi can read it back: two days of a BME688, or 17 hours of a ChemPro."""


class Labelling(BaseModel):
    label: str
    category: str | None = None
    freshness: str | None = None
    group: str | None = None
    """By default the day on which it began."""
    in_place: bool = False
    """The smell was there from the first reading, so training must not take the start for clean air."""
    stretch: tuple[float, float] | None = None
    """The times of its first and last reading, unless it is the whole recording."""
    air_before: bool = False

    def addition(self, recording: Recording, **extra: str) -> Addition:
        extra |= {flag: "yes" for flag in ("in_place", "air_before") if getattr(self, flag)}
        if self.stretch:
            extra |= {"start": repr(self.stretch[0]), "end": repr(round(self.stretch[1] + 0.001, 6))}
        group = self.group or extra.get("period", "")[:10]
        return Addition(recording, self.label, self.category, self.freshness, group, extra)


class Filed(NamedTuple):
    entry: Entry
    quality: Quality
    period: tuple[float, float]
    replaced: list[Entry]

    @property
    def kind(self) -> NoticeKind:
        return "unusable" if self.quality.problem else "recorded"

    def describe(self, verb: str, now: float, instead_of: str | None = None) -> str:
        seconds, strength, problem = self.quality
        text = f"{verb} {self.entry.label}: {duration(seconds)} from {in_words(self.period[0], now)}"
        text += f", strength {strength}" if strength else ""
        if earlier := ", ".join(f"{each.label} ({each.id})" for each in self.replaced) or instead_of:
            text += f", in place of {earlier}"
        return f"{text}. It is of no use: {problem}." if problem else f"{text}."


def file_excerpt(dataset: Path, labelling: Labelling, excerpt: Excerpt, baseline: Mapping[str, float] | None) -> Filed:
    """It takes the place of any other label for the same time. Doing it twice adds it once."""
    recording = replace(excerpt.recording, baseline=baseline)
    quality = Assessor(recording).assess(labelling.label, labelling.stretch)
    arrived = (excerpt.take(*labelling.stretch) if labelling.stretch else excerpt).arrived
    period = float(arrived[0]), float(arrived[-1])
    extra = {"period": "/".join(timestamp(each, "microseconds") for each in period)}
    extra |= {SKIP: LIKE_AIR} if quality.problem == LIKE_AIR else {}
    entry = add_recordings(dataset, [labelling.addition(recording, **extra)])[0].entry
    others = [] if quality.problem else [each for each in editing.listed(dataset) if each.id != entry.id]
    if replaced := [each for each in others if _overlaps(each, period)]:
        editing.remove(dataset, [each.id for each in replaced])
    return Filed(entry, quality, period, replaced)


def _overlaps(entry: Entry, period: tuple[float, float]) -> bool:
    """For over half of the shorter, since neighbours may touch."""
    with suppress(ValueError):
        start, end = (datetime.fromisoformat(each).timestamp() for each in entry.extra.get("period", "").split("/"))
        return 2 * (min(end, period[1]) - max(start, period[0])) > min(end - start, period[1] - period[0])
    return False

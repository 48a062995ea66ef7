"""One recording's readings, over its phases and what the nose said.

A report has hundreds, each with tooltips, so the template draws them as sparklines from these shares of its size.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from enose_models.fitting.data import spread
from enose_models.taxonomy import AIR
from enosed.core.events import NOT_RECOGNISED, UNCLEAR, Verdict
from enosed.study.loading import LoadedDataset
from enosed.study.outcomes import FoldOutcome
from enosed.training.scoring import format_target, names_a_smell

MOST_POINTS, MOST_CHANNELS = 100, 14


class Bar(NamedTuple):
    start: float
    end: float
    style: str
    words: str = ""
    tooltip: str = ""


class Sparkline(NamedTuple):
    name: str
    truth: str | None
    result: str
    style: str
    seconds: float
    span: str
    lines: str
    """An SVG path in a square of 100: each channel's change of level since the first reading, all on one scale."""
    phases: list[Bar]
    verdicts: list[Bar]


def worst_first(outcomes: Sequence[FoldOutcome]) -> list[FoldOutcome]:
    """Wrong answers, the most confident first; then wrong guesses, withheld answers and passing errors."""

    def badness(each: FoldOutcome) -> tuple[float, ...]:
        missed, sure = each.guess != each.truth, each.confidence or 0.0
        return each.wrong, missed, each.answer is None, each.ever_wrong, sure if missed else -sure

    return sorted(outcomes, key=badness, reverse=True)


def worst_strangers(outcomes: Sequence[FoldOutcome]) -> list[FoldOutcome]:
    """A stranger is tested in every fold, and shown once, at its worst."""
    shown: dict[str, FoldOutcome] = {}
    for each in sorted(outcomes, key=lambda each: (names_a_smell(each.answer), each.confidence or 0), reverse=True):
        shown.setdefault(each.item.name, each)
    return list(shown.values())


def sparkline(data: LoadedDataset, outcome: FoldOutcome, stranger: bool = False) -> Sparkline:
    replayed, item = outcome.replayed, outcome.item
    seconds = max(replayed.end - replayed.start, 1e-9)

    def place(time: float) -> float:
        return round(100 * min(max((time - replayed.start) / seconds, 0), 1), 1)

    rows = np.arange(len(item.recording))[item.exposure if outcome.example.entry.stretch else slice(None)]
    rows = rows[spread(len(rows), MOST_POINTS)]
    levels = data.levels(item.values[rows])[:, spread(data.gas, MOST_CHANNELS)]
    span = float(np.ptp(levels := levels - levels[0]))
    xs, heights = [*map(place, item.recording.times[rows].tolist())], 95 - 90 * (levels - levels.min()) / (span or 1)
    lines = ("M" + " ".join(f"{x:g} {y:.1f}" for x, y in zip(xs, line, strict=True)) for line in heights.T.tolist())
    ends = [*(later.time for later in replayed.phases[1:]), replayed.end]
    phases = [Bar(place(each.time), place(end), each.phase) for each, end in zip(replayed.phases, ends, strict=False)]
    verdicts = []
    for (style, words), alike in groupby(replayed.durations(), key=lambda each: _said(outcome, each[0])):
        (first, *_), durations = zip(*alike, strict=True)
        tooltip = f"{first.time:.0f} s: {first.describe()}"
        verdicts.append(Bar(place(first.time), place(first.time + sum(durations)), style, words, tooltip))
    size = f"{100 * np.expm1(span):.2g} %" if span < 0.65 else f"{np.exp(span):,.1f}-fold"
    truth, result = format_target(outcome.truth), _result(outcome, stranger)
    return Sparkline(item.name, truth, *result, seconds, size, "".join(lines), phases, verdicts)


def _result(outcome: FoldOutcome, stranger: bool) -> tuple[str, str]:
    if outcome.answer is None:
        return f"withheld; best guess {format_target(outcome.guess)}" if outcome.guess else "no verdict", ""
    wrong = names_a_smell(outcome.answer) if stranger else outcome.wrong
    return f"said {format_target(outcome.answer)}", "bad" if wrong else "good"


def _said(outcome: FoldOutcome, verdict: Verdict) -> tuple[str, str]:
    said = outcome.target(verdict.answer)
    if said is None:
        return "withheld", NOT_RECOGNISED if verdict.unknown else UNCLEAR
    return "right" if said == outcome.truth else AIR if said[0] == AIR else "wrong", format_target(said) or ""

"""One recording's readings, over its phases and what the nose said."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element

import numpy as np

from enose_models.fitting.data import spread
from enose_models.taxonomy import AIR
from enosed.core.events import Phase, Verdict
from enosed.study.corpus import Corpus
from enosed.study.outcomes import Outcome
from enosed.study.report.markup import shortened, svg, tag
from enosed.training.scoring import format_target, names_a_smell

_WIDTH, _PLOT, _STRIP, _LETTER = 320, 84, 15, 6.8
MOST_POINTS, MOST_CHANNELS = 100, 14
_SAID = {"right": "right answer", "wrong": "wrong answer", "withheld": "withheld", "air": "air"}

Place = Callable[[float], float]


def worst_first(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Wrong answers, the most confident first; then wrong guesses, withheld answers and passing errors."""

    def badness(each: Outcome) -> tuple[float, ...]:
        missed, sure = each.guess != each.truth, each.confidence or 0.0
        return each.wrong, missed, each.answer is None, each.ever_wrong, sure if missed else -sure

    return sorted(outcomes, key=badness, reverse=True)


def worst_strangers(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A stranger is tested in every fold, and shown once, at its worst."""
    shown: dict[str, Outcome] = {}
    for each in sorted(outcomes, key=lambda each: (names_a_smell(each.answer), each.confidence or 0), reverse=True):
        shown.setdefault(each.item.name, each)
    return list(shown.values())


def key() -> Element:
    phases = (tag("span", tag("i", class_=phase.value), phase.value) for phase in Phase)
    said = (tag("span", tag("i", class_=kind), words) for kind, words in _SAID.items())
    return tag("div", tag("p", "Behind the lines: ", phases), tag("p", "Below them: ", said), class_="key")


def trace(outcome: Outcome, corpus: Corpus, stranger: bool) -> Element:
    replayed = outcome.replayed
    length = max(replayed.end - replayed.start, 1e-9)

    def place(time: float) -> float:
        return _WIDTH * min(max((time - replayed.start) / length, 0), 1)

    lines, span = _lines(outcome, corpus, place)
    foot = _PLOT + _STRIP + 14
    picture = svg(
        _WIDTH,
        foot + 3,
        f"Readings of {outcome.item.name}",
        _phases(outcome, place),
        lines,
        _verdicts(outcome, place),
        tag("text", f"span: {span}", y=foot),
        tag("text", f"{length:,.0f} s", x=_WIDTH, y=foot, text_anchor="end"),
    )
    heading = tag("b", format_target(outcome.truth)), ": ", _result(outcome, stranger)
    return tag("figure", tag("figcaption", heading, tag("small", outcome.item.name, title=outcome.item.name)), picture)


def _result(outcome: Outcome, stranger: bool) -> Element:
    if outcome.guess is None:
        return tag("span", "no verdict")
    if outcome.answer is None:
        return tag("span", f"withheld; best guess {format_target(outcome.guess)}")
    wrong = names_a_smell(outcome.answer) if stranger else outcome.wrong
    return tag("span", f"said {format_target(outcome.answer)}", class_="bad" if wrong else "good")


def _phases(outcome: Outcome, place: Place) -> Iterator[Element]:
    phases = outcome.replayed.phases
    for change, end in zip(phases, [*(later.time for later in phases[1:]), outcome.replayed.end], strict=False):
        x, name = place(change.time), change.phase.value
        yield tag("rect", tag("title", name), x=x, width=place(end) - x, height=_PLOT, class_=name)
    yield tag("rect", width=_WIDTH, height=_PLOT, class_="frame")


def _lines(outcome: Outcome, corpus: Corpus, place: Place) -> tuple[Element, str]:
    """Each channel's change of level since the first reading, all on one scale."""
    times = outcome.item.recording.times
    shown = outcome.item.exposure if outcome.example.entry.stretch else slice(None)
    rows = np.arange(len(times))[shown]
    rows = rows[spread(len(rows), MOST_POINTS)]
    levels = corpus.levels(outcome.item.values[rows])[:, spread(corpus.gas, MOST_CHANNELS)]
    levels -= levels[0]
    span = float(np.ptp(levels))
    heights = _PLOT - 4 - (_PLOT - 8) * (levels - levels.min()) / (span or 1)
    xs = [round(place(time)) for time in times[rows].tolist()]
    paths = ("M" + " ".join(f"{x} {y:.1f}" for x, y in zip(xs, line, strict=True)) for line in heights.T.tolist())
    words = f"{100 * np.expm1(span):.2g} %" if span < 0.65 else f"{np.exp(span):,.1f}-fold"
    return tag("path", d="".join(paths), class_="line"), words


def _verdicts(outcome: Outcome, place: Place) -> Iterator[Element]:
    """Successive verdicts that say the same make one bar."""
    for (kind, words), alike in groupby(outcome.replayed.durations(), key=lambda each: _said(outcome, each[0])):
        durations = list(alike)
        first = durations[0][0]
        x = place(first.time)
        width = place(first.time + sum(seconds for _, seconds in durations)) - x
        guess = f"best guess {format_target(outcome.target(first.guess))}, {100 * first.confidence:.0f} %"
        hint = tag("title", "; ".join(filter(None, (f"{first.time:.0f} s: {words}", first.reason, guess))))
        yield tag("rect", hint, x=x, y=_PLOT + 2, width=width, height=_STRIP, class_=kind)
        if (letters := int((width - 4) / _LETTER)) >= min(len(words), 7):
            yield tag("text", shortened(words, letters), x=x + 3, y=_PLOT + _STRIP - 2, class_="said")


def _said(outcome: Outcome, verdict: Verdict) -> tuple[str, str]:
    said = outcome.target(verdict.answer)
    if said is None:
        return "withheld", "unknown" if verdict.unknown else "unsure"
    return "right" if said == outcome.truth else AIR if said[0] == AIR else "wrong", format_target(said) or ""

"""Figures for unbroken streams. They count moments, and a verdict stands until the next verdict or phase."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import mean, median
from typing import NamedTuple

import numpy as np

from enose_models.features import Flags, Floats
from enose_models.taxonomy import AIR
from enosed.core.events import Phase, PhaseChange, Verdict
from enosed.training.scoring import Outcome, Target


class _Shown(NamedTuple):
    """What a subscriber would show from some time on."""

    time: float
    phase: Phase | None
    answer: Target | None

    @property
    def says_air(self) -> bool:
        return self.answer == (AIR, None) or self.phase is Phase.BASELINE


def figures(outcomes: Sequence[Outcome]) -> dict[str, float | None] | None:
    """None if no recording has stretches. See docs/research.md for each figure."""
    streams: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.example.entry.stretch:
            streams[f"{outcome.example.digest} {id(outcome.stream)}"].append(outcome)
    flags: dict[str | Target, list[bool]] = defaultdict(list)
    seconds, changes, true_changes = [], 0, 0
    for stream in streams.values():
        times, lag, shown, episodes = (
            stream[0].example.recording.times,
            stream[0].lag,
            _shown(stream[0]),
            _episodes(stream),
        )
        changes += sum(a != b for a, b in pairwise(each.answer for each in shown if each.answer))
        true_changes += sum(a[0] != b[0] for a, b in pairwise(episodes))
        for truth, start, end in episodes:
            moments: Floats = times[(times >= start) & (times < end)]
            said = [shown[index - 1] for index in np.searchsorted([each.time for each in shown], moments, "right")]
            scored = said[np.count_nonzero(moments < start + lag) :]
            flags["wrong"] += [each.answer not in (None, (AIR, None), truth) for each in scored]
            if truth[0] == AIR:
                flags["clean"] += [each.says_air or each.phase is Phase.RECOVERING for each in scored]
                continue
            flags[truth] += [each.answer == truth for each in scored]
            flags["false_clean"] += [each.says_air for each in scored]
            hits: Flags = np.array([each.answer == truth for each in said], dtype=bool)
            flags["found"].append(bool(hits.any()))
            seconds += (moments[hits][:1] - max(start, times[0])).tolist()
    right = [mean(hits) for key, hits in flags.items() if isinstance(key, tuple) and hits]
    found = {
        "right": mean(right) if right else None,
        **{key: mean(flags[key]) if flags[key] else None for key in ("wrong", "false_clean", "clean", "found")},
        "seconds": median(seconds) if seconds else None,
        "flicker": changes / max(true_changes, 1),
    }
    return {**found, "lag": outcomes[0].lag} if streams else None


def _shown(outcome: Outcome) -> list[_Shown]:
    shown = [_Shown(-np.inf, None, None)]
    for event in outcome.stream.events:
        if isinstance(event, PhaseChange):
            shown.append(_Shown(event.time, event.phase, None))
        elif isinstance(event, Verdict):
            shown.append(_Shown(event.time, shown[-1].phase, outcome.target(event.answer)))
    return shown


def _episodes(stream: Sequence[Outcome]) -> list[tuple[Target, float, float]]:
    """One recording's stretches in order, with neighbours of one smell joined."""
    joined: list[tuple[Target, float, float]] = []
    for (start, end), truth in sorted((each.example.entry.stretch or (0, 0), each.truth) for each in stream):
        if joined and joined[-1][0] == truth and start - joined[-1][2] <= stream[0].lag:
            start = joined.pop()[1]
        joined.append((truth, start, end))
    return joined

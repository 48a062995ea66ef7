"""The one way to score: replay recordings through the live pipeline, and see which answer stood longest.

`train`, `evaluate`, `compare` and the promotion of a new model all use it.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from enose_drivers.reading import Recording
from enose_models.errors import ModelError
from enose_models.model import Model
from enose_models.taxonomy import AIR, format_label
from enosed.core.events import Event, LabelPath, PhaseChange, Verdict
from enosed.core.pipeline import Pipeline
from enosed.training.examples import Example
from enosed.training.intervals import Case, Proportion, proportion

Key = TypeVar("Key", bound=Hashable)
Target = tuple[str, str | None]
"""A label, with its freshness if it has one."""


@dataclass(frozen=True)
class Replayed:
    """What the live pipeline said between two times. A verdict stands until the next one, whatever the phase."""

    start: float
    end: float
    events: tuple[Event, ...] = ()

    @cached_property
    def phases(self) -> list[PhaseChange]:
        return [event for event in self.events if isinstance(event, PhaseChange)]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [event for event in self.events if isinstance(event, Verdict)]

    def within(self, start: float, end: float) -> "Replayed":
        """The phase and the verdict that were in force at `start` count as given then."""
        start, end = max(start, self.start), min(end, self.end)
        phase = [event for event in self.phases if event.time < start][-1:]
        verdict = [event for event in self.verdicts if phase and phase[0].time <= event.time < start][-1:]
        carried: list[Event] = [replace(phase[0], time=start)] if phase else []
        carried += [replace(event, time=start) for event in verdict]
        return Replayed(start, end, (*carried, *(event for event in self.events if start <= event.time <= end)))

    def durations(self) -> Iterator[tuple[Verdict, float]]:
        """Each verdict, and the seconds for which it stood."""
        ends = [*(later.time for later in self.verdicts[1:]), self.end]
        return ((verdict, end - verdict.time) for verdict, end in zip(self.verdicts, ends, strict=False))

    def longest(self, key: Callable[[Verdict], Key | None], count_wait: bool = False) -> Key | None:
        """The key that stood longest; of equals the later. The wait for the first verdict can count as `None`."""
        wait = (self.verdicts[0].time if self.verdicts else self.end) - self.start
        stood: dict[Key | None, float] = defaultdict(float, {None: wait if count_wait else 0.0})
        for verdict, seconds in self.durations():
            stood[key(verdict)] += seconds
        return max(reversed(stood), key=stood.__getitem__)


def replay(model: Model, recordings: Sequence[Recording]) -> list[Replayed]:
    """Each whole, and only once however often it is listed. Of one that it does not suit, the model says nothing."""
    found = {}
    for recording in dict.fromkeys(recordings):
        events: tuple[Event, ...] = ()
        with suppress(ModelError):
            events = tuple(Pipeline("", recording.layout, model, recording.baseline).run(recording))
        found[recording] = Replayed(float(recording.times[0]), float(recording.times[-1]), events)
    return [found[recording] for recording in recordings]


def graded_labels(examples: Iterable[Example]) -> frozenset[str | None]:
    """Those that are not named until their freshness is."""
    return frozenset(example.entry.label for example in examples if example.entry.freshness)


def target_of(example: Example) -> Target:
    return example.entry.label, example.entry.freshness


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one row of a manifest fared."""

    example: Example
    stream: Replayed
    """The whole recording."""
    graded: frozenset[str | None]
    lag: float = 0.0
    """Seconds at the start of a stretch that are not scored."""

    @cached_property
    def replayed(self) -> Replayed:
        stretch = self.example.entry.stretch
        return self.stream.within(stretch[0] + self.lag, stretch[1]) if stretch else self.stream

    @property
    def truth(self) -> Target:
        return target_of(self.example)

    def target(self, names: LabelPath) -> Target | None:
        if names.label is None:
            return None
        if names.label not in self.graded or (names.label, None) == self.truth:
            return names.label, None
        return (names.label, names.freshness) if names.freshness else None

    @cached_property
    def guess(self) -> Target | None:
        return self.replayed.longest(lambda verdict: self.target(verdict.guess))

    @cached_property
    def answer(self) -> Target | None:
        return self.replayed.longest(lambda verdict: self.target(verdict.answer), count_wait=True)

    @cached_property
    def _for_guess(self) -> list[tuple[Verdict, float]]:
        return [each for each in self.replayed.durations() if self.guess and self.target(each[0].guess) == self.guess]

    @property
    def guessed_names(self) -> LabelPath:
        return self._for_guess[0][0].guess if self._for_guess else LabelPath()

    @property
    def confidence(self) -> float | None:
        """The mean over the time for which the guess stood."""
        spans = [(verdict.confidence, max(seconds, 1e-9)) for verdict, seconds in self._for_guess]
        return sum(value * time for value, time in spans) / sum(time for _, time in spans) if spans else None

    @property
    def wrong(self) -> bool:
        return self.answer not in (None, self.truth)

    @property
    def ever_wrong(self) -> bool:
        return any(self.is_wrong(verdict) for verdict in self.replayed.verdicts)

    @property
    def seconds(self) -> float | None:
        """From the start to the first right answer."""
        times = (verdict.time for verdict in self.replayed.verdicts if self.target(verdict.answer) == self.truth)
        return next((time - self.replayed.start for time in times), None)

    def is_wrong(self, verdict: Verdict) -> bool:
        """`air` never is: a recording may hold clean air before and after its smell."""
        said = self.target(verdict.answer)
        return names_a_smell(said) and said != self.truth

    def case(self, hit: bool) -> Case:
        return Case(hit, self.truth, self.example.entry.group)


def accuracy(outcomes: Sequence[Outcome]) -> Proportion:
    """Balanced, of the forced guess."""
    score = proportion((each.case(each.guess == each.truth) for each in outcomes), balanced=True)
    assert score
    return score


def format_target(target: Target | None) -> str | None:
    return target and format_label((None, *target))


def names_a_smell(target: Target | None) -> bool:
    return target is not None and target[0] != AIR

"""Trains on some recordings, replays others through the live pipeline, and judges what it said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from enose_drivers.recording import Recording
from enose_models.errors import ModelError
from enose_models.model import Model
from enose_models.recipes import Recipe
from enose_models.taxonomy import AIR
from enosed.core.events import LabelPath, Verdict
from enosed.study.corpus import Item
from enosed.study.shares import Case
from enosed.training.examples import Example
from enosed.training.standing import Replayed, replay
from enosed.training.train import train

Target = tuple[str, str | None]
"""A label, with its freshness if it has one."""


class Run(NamedTuple):
    """One job for a worker, which need not share a file system with us."""

    recipe: Recipe
    freshness_levels: tuple[str, ...]
    train: list[Example]
    test: list[Recording]

    def fit(self) -> Model:
        return train(self.train, self.recipe, self.freshness_levels, lambda *_: None)

    def replay(self, model: Model) -> list[Replayed]:
        with threadpool_limits(1):
            return [_replay(model, recording) for recording in self.test]


def train_and_replay(run: Run) -> list[Replayed]:
    return run.replay(run.fit())


def _replay(model: Model, recording: Recording) -> Replayed:
    try:
        return replay(model, recording)
    except ModelError:  # it lacks a channel, so the nose has nothing to say
        return Replayed(float(recording.times[0]), float(recording.times[-1]))


def graded_labels(items: Sequence[Item]) -> frozenset[str | None]:
    return frozenset(item.smell.label for item in items if item.smell.freshness)


def target_of(item: Item) -> Target:
    return item.example.entry.label, item.smell.freshness


@dataclass(frozen=True, eq=False)
class Outcome:
    item: Item
    fold: str
    replayed: Replayed
    graded: frozenset[str | None]
    """The labels that are not named until their freshness is."""

    @property
    def truth(self) -> Target:
        return target_of(self.item)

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
        return [spell for spell in self.replayed.spells() if self.guess and self.target(spell[0].guess) == self.guess]

    @property
    def guessed_names(self) -> LabelPath:
        return self._for_guess[0][0].guess if self._for_guess else LabelPath()

    @property
    def confidence(self) -> float | None:
        """The mean over the time for which the guess stood."""
        spells = [(verdict.confidence, max(seconds, 1e-9)) for verdict, seconds in self._for_guess]
        return sum(value * time for value, time in spells) / sum(time for _, time in spells) if spells else None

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
        return Case(hit, self.truth, self.item.group)


def names_a_smell(target: Target | None) -> bool:
    return target is not None and target[0] != AIR


def spell(target: Target | None) -> str | None:
    return target and (f"{target[0]} ({target[1]})" if target[1] else target[0])

"""The second paper's tables: every method at every choice of the cascade, then many steps against one.

Each method is fitted for each choice and guesses all the held-out readings. Any cascade is then only a look-up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from enose_models.features import Floats, Ints
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.picking import pick_voter
from enose_models.fitting.preprocess import Shrinkage
from enose_models.recipes import CANDIDATES, FRESHNESS_NETWORK, MULTI_STEP
from enosed.study.papers.attempts import Attempt, Contender, Docket, Failed, Results, attempt, gathered, maker
from enosed.study.papers.live import Live
from enosed.study.papers.networks import TorchNetwork, grid_of
from enosed.study.papers.readings import Readings

TITLES = {
    "forest": "Random forest",
    "mlp": "MLP",
    "svm": "SVM",
    "adaboost": "AdaBoost",
    "logistic": "Logistic regression",
}
NETWORK = "2 x 16 network"
_PICK = "pick"


@dataclass(frozen=True, eq=False)
class Choice:
    """One node of the cascade."""

    stage: str
    within: str | None
    parent: int
    """Its class at the stage above."""
    truth: Ints
    """Every reading's class at this stage."""
    rows: Ints
    """The readings that it is about."""

    @property
    def is_open(self) -> bool:
        return bool(np.ptp(self.truth[self.rows]))


Guesser = Callable[[Choice], Attempt | Failed]


class SecondStudy:
    def __init__(self, readings: Readings, seed: int) -> None:
        self.readings = readings
        smells = [item.smell for item in readings.corpus.items]
        names = [smell.label for smell in smells]
        kinds = [smell.category or (smell.label,) for smell in smells]
        staged = 1 < len(set(kinds)) < len(set(names))
        root, labels = np.zeros_like(readings.owner), readings.numbered(names)
        categories = readings.numbered(kinds) if staged else root
        nowhere: list[str | None] = [None] * len(smells)
        self.categories = self._choices("category", root, categories, nowhere)
        self.labels = self._choices("label", categories, labels, [s.category for s in smells] if staged else nowhere)
        self.direct = self._choices("label", root, labels, nowhere) if staged else self.labels
        self.levels = self._choices("freshness", labels, readings.truth, names)
        self.contenders = list(_contenders(readings, seed))
        freshness = MULTI_STEP.at("freshness")
        self.network = Contender(NETWORK, maker(FRESHNESS_NETWORK, seed), freshness.steps, freshness.views[0])

    def _choices(self, stage: str, parents: Ints, truth: Ints, titles: Sequence[str | None]) -> list[Choice]:
        members = {int(parent): np.flatnonzero(parents == parent) for parent in np.unique(parents)}
        return [Choice(stage, titles[self.readings.owner[rows[0]]], n, truth, rows) for n, rows in members.items()]

    def _entered(self, choice: Choice) -> list[Contender]:
        return [self.network, *self.contenders] if choice.stage == "freshness" else self.contenders

    def plan(self, docket: Docket) -> None:
        readings = self.readings
        views = {each.view: readings.view(each.view) for each in (self.network, *self.contenders)}
        groups = readings.numbered([item.group for item in readings.corpus.items])
        for choice in dict.fromkeys((*self.categories, *self.labels, *self.direct, *self.levels)):
            if not choice.is_open:
                continue
            folds = [(np.intersect1d(fold.train, choice.rows), fold.test) for fold in readings.folds]
            step = f"second paper: {choice.stage}"
            for each in self._entered(choice):
                jobs = [partial(attempt, each, views[each.view], choice.truth, *fold) for fold in folds]
                docket.add((choice, each.name), step, jobs)
            if choice in (*self.categories, *self.labels):
                rows = views[MULTI_STEP.views[0]]
                docket.add((choice, _PICK), step, [partial(_pick, rows, choice.truth, groups, f[0]) for f in folds])

    def tables(self, results: Results, recipes: Sequence[Live]) -> list[dict[str, Any]]:
        readings = self.readings
        found = [
            self._stage_table(results, [choice], choice.truth, choice.stage, choice.within)
            for choice in (*self.categories, *self.labels)
        ]
        by_level = readings.numbered([item.smell.freshness for item in readings.corpus.items])
        found.append(self._stage_table(results, self.levels, by_level, "freshness", None))
        overall = [self._row(name, each, readings.truth, readings.tested) for name, each in self._ablation(results)]
        for live in recipes:
            row = self._row(live.name, live.attempt, readings.truth, readings.tested)
            overall.append(row | {"per_recording": live.per_recording} if live.per_recording else row)
        return [*filter(None, found), {"stage": "overall", "within": None, "rows": overall}]

    def _stage_table(
        self, results: Results, choices: Sequence[Choice], classes: Ints, stage: str, within: str | None
    ) -> dict[str, Any] | None:
        """Given the right answer at the stage above. `classes` are what is scored: levels are pooled over labels."""
        choices = [choice for choice in choices if choice.is_open]
        parents = self.readings.blank()
        for choice in choices:
            parents[choice.rows] = choice.parent
        rows = np.intersect1d(np.flatnonzero(parents >= 0), self.readings.tested)
        if not len(rows):
            return None
        scored = np.full(choices[0].truth.max() + 2, -1)  # the last place is for no guess
        scored[choices[0].truth] = classes
        table = []
        for name, *_ in self._entered(choices[0]):
            guessed = self._descend(Attempt(parents), choices, partial(self._by_method, results, name))
            result = guessed if isinstance(guessed, Failed) else Attempt(scored[guessed.guesses])
            table.append(self._row(name, result, classes, rows))
        return {"stage": stage, "within": within, "rows": table}

    def _ablation(self, results: Results) -> Iterator[tuple[str, Attempt | Failed]]:
        def through(*stages: tuple[Sequence[Choice], Guesser]) -> Attempt | Failed:
            above: Attempt | Failed = Attempt(np.zeros_like(self.readings.owner))
            for choices, guesser in stages:
                above = self._descend(above, choices, guesser)
            return above

        last = self.levels, partial(self._by_method, results, NETWORK)
        picked, best = partial(self._as_picked, results), partial(self._in_hindsight, results)
        yield "Multi-step, picked on training data", through((self.categories, picked), (self.labels, picked), last)
        yield "Multi-step, best in hindsight", through((self.categories, best), (self.labels, best), last)
        for name, *_ in self.contenders if self.direct[0].is_open else ():
            yield f"One step: {name}", through((self.direct, partial(self._by_method, results, name)), last)

    def _descend(self, above: Attempt | Failed, choices: Sequence[Choice], guesser: Guesser) -> Attempt | Failed:
        """Hand each reading to the choice that the stage above has sent it to."""
        if isinstance(above, Failed):
            return above
        guesses = self.readings.blank()
        for choice in choices:
            sent = above.guesses == choice.parent
            result = guesser(choice) if choice.is_open else Attempt(np.full_like(guesses, choice.truth[choice.rows[0]]))
            if isinstance(result, Failed):
                return result
            guesses[sent] = result.guesses[sent]
        return Attempt(guesses)

    def _by_method(self, results: Results, name: str, choice: Choice) -> Attempt | Failed:
        return gathered(self.readings, results[choice, name])

    def _as_picked(self, results: Results, choice: Choice) -> Attempt | Failed:
        picks = enumerate(results[choice, _PICK])
        return gathered(self.readings, [p if isinstance(p, Failed) else results[choice, p][fold] for fold, p in picks])

    def _in_hindsight(self, results: Results, choice: Choice) -> Attempt | Failed:
        """As the paper picks: by the very readings that it is then scored on."""

        def hits(result: Attempt | Failed) -> int:
            return -1 if isinstance(result, Failed) else int((result.guesses == choice.truth)[choice.rows].sum())

        return max((self._by_method(results, name, choice) for name, *_ in self.contenders), key=hits)

    def _row(self, name: str, result: Attempt | Failed, truth: Ints, rows: Ints) -> dict[str, Any]:
        if isinstance(result, Failed):
            return {"method": name, "failed": result.reason}
        return {"method": name, **self.readings.agreement(truth, result.guesses, rows)}


def _contenders(readings: Readings, seed: int) -> Iterator[Contender]:
    needs, steps, view = readings.corpus.input_spec, MULTI_STEP.steps, MULTI_STEP.views[0]
    cnn = partial(TorchNetwork, seed, grid_of(needs.channels, needs.weather))
    yield Contender("Dropout MLP, no preprocessing", partial(TorchNetwork, seed), (), "predictors")
    yield Contender("CNN, no preprocessing", cnn, (), "predictors")
    yield Contender("Dropout MLP", partial(TorchNetwork, seed), steps, view)
    yield from (Contender(TITLES[method.name], maker(method, seed), steps, view) for method in CANDIDATES)


def _pick(rows: Floats, truth: Ints, groups: Ints, train: Ints) -> str:
    data = TrainingSet(rows[train], truth[train], np.ones(len(train)))
    return TITLES[pick_voter(MULTI_STEP, data, groups[train], Shrinkage()).name]

"""The second paper's tables: every method at every node of the cascade, then many steps against one.

Each method is fitted for each node and guesses all the held-out readings. Any cascade is then only a look-up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from enose_models.features import Floats, Ints
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.ensemble import pick_voter
from enose_models.fitting.preprocess import Shrinkage
from enose_models.recipes import CANDIDATES, FRESHNESS_NETWORK, MULTI_STEP
from enosed.study.papers.jobs import Candidate, Failed, FoldResult, JobQueue, Results, gathered, maker, run_fold
from enosed.study.papers.networks import TorchNetwork, grid_of
from enosed.study.papers.readings import Readings
from enosed.study.papers.recipes import RecipeResult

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
class CascadeNode:
    """One choice in the cascade."""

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


Guesser = Callable[[CascadeNode], FoldResult | Failed]


class MultiStepStudy:
    def __init__(self, readings: Readings, seed: int) -> None:
        self.readings = readings
        smells = [item.smell for item in readings.data.items]
        names = [smell.label for smell in smells]
        kinds = [smell.category or (smell.label,) for smell in smells]
        staged = 1 < len(set(kinds)) < len(set(names))
        root, labels = np.zeros_like(readings.owner), readings.numbered(names)
        categories = readings.numbered(kinds) if staged else root
        nowhere: list[str | None] = [None] * len(smells)
        self.categories = self._nodes("category", root, categories, nowhere)
        self.labels = self._nodes("label", categories, labels, [s.category for s in smells] if staged else nowhere)
        self.direct = self._nodes("label", root, labels, nowhere) if staged else self.labels
        self.levels = self._nodes("freshness", labels, readings.truth, names)
        self.candidates = list(_candidates(readings, seed))
        freshness = MULTI_STEP.at("freshness")
        self.network = Candidate(NETWORK, maker(FRESHNESS_NETWORK, seed), freshness.steps, freshness.views[0])

    def _nodes(self, stage: str, parents: Ints, truth: Ints, titles: Sequence[str | None]) -> list[CascadeNode]:
        members = {int(parent): np.flatnonzero(parents == parent) for parent in np.unique(parents)}
        return [CascadeNode(stage, titles[self.readings.owner[rows[0]]], n, truth, rows) for n, rows in members.items()]

    def _entered(self, node: CascadeNode) -> list[Candidate]:
        return [self.network, *self.candidates] if node.stage == "freshness" else self.candidates

    def queue_jobs(self, queue: JobQueue) -> None:
        readings = self.readings
        views = {each.view: readings.view(each.view) for each in (self.network, *self.candidates)}
        groups = readings.numbered([item.group for item in readings.data.items])
        for node in dict.fromkeys((*self.categories, *self.labels, *self.direct, *self.levels)):
            if not node.is_open:
                continue
            folds = [(np.intersect1d(fold.train, node.rows), fold.test) for fold in readings.folds]
            step = f"second paper: {node.stage}"
            for each in self._entered(node):
                jobs = [partial(run_fold, each, views[each.view], node.truth, *fold) for fold in folds]
                queue.add((node, each.name), step, jobs)
            if node in (*self.categories, *self.labels):
                rows = views[MULTI_STEP.views[0]]
                queue.add((node, _PICK), step, [partial(_pick, rows, node.truth, groups, f[0]) for f in folds])

    def tables(self, results: Results, recipes: Sequence[RecipeResult]) -> list[dict[str, Any]]:
        readings = self.readings
        found = [
            self._stage_table(results, [node], node.truth, node.stage, node.within)
            for node in (*self.categories, *self.labels)
        ]
        by_level = readings.numbered([item.smell.freshness for item in readings.data.items])
        found.append(self._stage_table(results, self.levels, by_level, "freshness", None))
        overall = [self._row(name, each, readings.truth, readings.tested) for name, each in self._ablation(results)]
        for recipe in recipes:
            row = self._row(recipe.name, recipe.result, readings.truth, readings.tested)
            overall.append(row | {"per_recording": recipe.per_recording} if recipe.per_recording else row)
        return [*filter(None, found), {"stage": "overall", "within": None, "rows": overall}]

    def _stage_table(
        self, results: Results, nodes: Sequence[CascadeNode], classes: Ints, stage: str, within: str | None
    ) -> dict[str, Any] | None:
        """Given the right answer at the stage above. `classes` are what is scored: levels are pooled over labels."""
        nodes = [node for node in nodes if node.is_open]
        parents = self.readings.blank()
        for node in nodes:
            parents[node.rows] = node.parent
        rows = np.intersect1d(np.flatnonzero(parents >= 0), self.readings.tested)
        if not len(rows):
            return None
        scored = np.full(nodes[0].truth.max() + 2, -1)  # the last place is for no guess
        scored[nodes[0].truth] = classes
        table = []
        for name, *_ in self._entered(nodes[0]):
            guessed = self._descend(FoldResult(parents), nodes, partial(self._by_method, results, name))
            result = guessed if isinstance(guessed, Failed) else FoldResult(scored[guessed.guesses])
            table.append(self._row(name, result, classes, rows))
        return {"stage": stage, "within": within, "rows": table}

    def _ablation(self, results: Results) -> Iterator[tuple[str, FoldResult | Failed]]:
        def through(*stages: tuple[Sequence[CascadeNode], Guesser]) -> FoldResult | Failed:
            above: FoldResult | Failed = FoldResult(np.zeros_like(self.readings.owner))
            for nodes, guesser in stages:
                above = self._descend(above, nodes, guesser)
            return above

        last = self.levels, partial(self._by_method, results, NETWORK)
        picked, best = partial(self._as_picked, results), partial(self._in_hindsight, results)
        yield "Multi-step, picked on training data", through((self.categories, picked), (self.labels, picked), last)
        yield "Multi-step, best in hindsight", through((self.categories, best), (self.labels, best), last)
        for name, *_ in self.candidates if self.direct[0].is_open else ():
            yield f"One step: {name}", through((self.direct, partial(self._by_method, results, name)), last)

    def _descend(
        self, above: FoldResult | Failed, nodes: Sequence[CascadeNode], guesser: Guesser
    ) -> FoldResult | Failed:
        """Hand each reading to the node that the stage above has sent it to."""
        if isinstance(above, Failed):
            return above
        guesses = self.readings.blank()
        for node in nodes:
            sent = above.guesses == node.parent
            result = guesser(node) if node.is_open else FoldResult(np.full_like(guesses, node.truth[node.rows[0]]))
            if isinstance(result, Failed):
                return result
            guesses[sent] = result.guesses[sent]
        return FoldResult(guesses)

    def _by_method(self, results: Results, name: str, node: CascadeNode) -> FoldResult | Failed:
        return gathered(self.readings, results[node, name])

    def _as_picked(self, results: Results, node: CascadeNode) -> FoldResult | Failed:
        picks = enumerate(results[node, _PICK])
        return gathered(self.readings, [p if isinstance(p, Failed) else results[node, p][fold] for fold, p in picks])

    def _in_hindsight(self, results: Results, node: CascadeNode) -> FoldResult | Failed:
        """As the paper picks: by the very readings that it is then scored on."""

        def hits(result: FoldResult | Failed) -> int:
            return -1 if isinstance(result, Failed) else int((result.guesses == node.truth)[node.rows].sum())

        return max((self._by_method(results, name, node) for name, *_ in self.candidates), key=hits)

    def _row(self, name: str, result: FoldResult | Failed, truth: Ints, rows: Ints) -> dict[str, Any]:
        if isinstance(result, Failed):
            return {"method": name, "failed": result.reason}
        return {"method": name, **self.readings.agreement(truth, result.guesses, rows)}


def _candidates(readings: Readings, seed: int) -> Iterator[Candidate]:
    needs, steps, view = readings.data.input_spec, MULTI_STEP.steps, MULTI_STEP.views[0]
    cnn = partial(TorchNetwork, seed, grid_of(needs.channels, needs.weather))
    yield Candidate("Dropout MLP, no preprocessing", partial(TorchNetwork, seed), (), "predictors")
    yield Candidate("CNN, no preprocessing", cnn, (), "predictors")
    yield Candidate("Dropout MLP", partial(TorchNetwork, seed), steps, view)
    yield from (Candidate(TITLES[method.name], maker(method, seed), steps, view) for method in CANDIDATES)


def _pick(rows: Floats, truth: Ints, groups: Ints, train: Ints) -> str:
    table = TrainingSet(rows[train], truth[train], np.ones(len(train)))
    return TITLES[pick_voter(MULTI_STEP, table, groups[train], Shrinkage()).name]

"""Evaluating one recipe or estimator, and comparing many."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from enose_models.card import counted
from enose_models.fitting.external import as_voter
from enose_models.fitting.folds import Progress
from enose_models.recipes import DEFAULT, Recipe
from enosed.api.arguments import as_dataset, as_levels, as_recipe, split_progress, whole_number
from enosed.api.arrays import VIEW
from enosed.api.models import AnyPath, as_path, make_room
from enosed.datasets import Dataset
from enosed.disk import replacing
from enosed.errors import BadInput
from enosed.study import evaluation, summary
from enosed.study.loading import load_study
from enosed.study.papers import comparison, tables
from enosed.study.splits import make_split
from enosed.training.examples import read_examples

READING = 0.1
"""The rough share of the work that reading takes."""


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """`print` shows what `enosed evaluate` does."""

    _evaluation: evaluation.Evaluation
    _title: str

    @property
    def accuracy(self) -> float:
        """Of the best guess: balanced, per recording, from 0 to 1."""
        return float(self.as_dict()["scores"]["accuracy"]["value"])

    def as_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return self._evaluation.figures

    def save(self, path: AnyPath) -> None:
        """As one web page."""
        from enosed.study.report import render  # it loads matplotlib

        with replacing(report_path(path)) as file:
            file.write(render(self._evaluation, self._title))

    def __str__(self) -> str:
        return summary.as_text(self.as_dict())

    def __repr__(self) -> str:
        figures = self.as_dict()
        warned = f", with {counted(len(figures['warnings']), 'warning')}" if figures["warnings"] else ""
        return f"<Report of {figures['recipe']['name']} on {self._title}: {self.accuracy:.1%} right{warned}>"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`print` shows the tables of `enosed compare`."""

    _figures: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return self._figures

    def __repr__(self) -> str:
        return tables.as_text(self._figures)


def evaluate(
    data: Dataset | AnyPath,
    recipe: Recipe | AnyPath | None = None,
    *,
    estimator: Any = None,
    folds: int | str = 5,
    quick: bool = False,
    freshness_order: str | Sequence[str] = (),
    lag: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Score a recipe through the live pipeline on held-out groups, beside controls.

    A scikit-learn `estimator` gets the default view of `features`. With a `recipe` too, it takes the voters' place.
    """
    if lag is not None and not lag >= 0:
        raise BadInput(f"lag must be 0 or more seconds, not {lag!r}.")
    chosen = DEFAULT if recipe is None else as_recipe(recipe)
    if estimator is not None:
        chosen = _with_estimator(estimator, None if recipe is None else chosen)
    dataset, (reading, working) = as_dataset(data), split_progress(progress, READING)
    seed, jobs = _seed_and_jobs(seed, jobs)
    loaded = load_study(dataset, read_examples(dataset.entries, reading), as_levels(freshness_order), lag)
    split = make_split(loaded.items, str(folds))
    found = evaluation.evaluate(loaded, split, chosen, seed=seed, quick=quick, jobs=jobs, progress=working)
    return Report(found, dataset.folder.resolve().name)


def compare(
    data: Dataset | AnyPath,
    recipes: Sequence[Recipe | AnyPath] = (),
    *,
    estimators: Sequence[Any] = (),
    paper: Literal["first", "second"] | None = None,
    full: bool = False,
    weather: bool = False,
    by: str | None = None,
    readings: int | None = None,
    folds: int | str = 5,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """The methods of both papers and the default recipe on the same folds, with a row for each of yours."""
    if not isinstance(recipes, list | tuple) or not isinstance(estimators, list | tuple):
        raise TypeError("recipes and estimators must be lists, even of one.")
    if paper not in (None, *comparison.Settings.papers):
        raise BadInput(f"paper must be 'first' or 'second', not {paper!r}.")
    if full and paper == "second":
        raise BadInput("The full sweep is the first paper's. Leave out either it or the choice of the second paper.")
    rows = [DEFAULT]
    for row in (*map(as_recipe, recipes), *(_with_estimator(each, None) for each in estimators)):
        if row not in rows:
            rows.append(row)
    seed, jobs = _seed_and_jobs(seed, jobs)
    settings = comparison.Settings(
        folds=str(folds),
        by=by,
        papers=(paper,) if paper else comparison.Settings.papers,
        full=full,
        weather=weather,
        recipes=rows,
        readings=None if readings is None else whole_number(readings, "readings", 1, 10**6),
        seed=seed,
        jobs=jobs,
    )
    return Comparison(comparison.compare(as_dataset(data), settings, *split_progress(progress, READING)))


def report_path(given: AnyPath) -> Path:
    path = as_path(given, "path")
    if path.suffix.casefold() not in (".html", ".htm"):
        raise BadInput(f"{path}: the report is a web page, and could replace your data. Let its name end in .html.")
    return make_room(path)


def _with_estimator(estimator: Any, recipe: Recipe | None) -> Recipe:
    voter = as_voter(estimator)
    name = f"{recipe.name} with {voter.name}" if recipe else voter.name
    recipe = recipe or replace(DEFAULT, views=(VIEW,))
    stages = {stage: replace(own, voters=None) for stage, own in recipe.stages.items()}
    return replace(recipe, name=name, voters=(voter,), stages=stages)


def _seed_and_jobs(seed: int, jobs: int | None) -> tuple[int, int]:
    return whole_number(seed, "seed", 0, 2**32 - 1), -1 if jobs in (None, -1) else whole_number(jobs, "jobs", 1, 1024)

"""Both studies and whole recipes, on the same folds and in one queue of work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from enose_models.fitting.folds import Progress
from enose_models.recipes import DEFAULT, READINGS, Recipe
from enosed.datasets import Dataset
from enosed.errors import BadInput
from enosed.study.loading import LoadedDataset, load_study, versions
from enosed.study.papers import candidates, ims_paper
from enosed.study.papers.jobs import JobQueue
from enosed.study.papers.multistep_paper import MultiStepStudy
from enosed.study.papers.readings import Readings
from enosed.study.papers.recipes import queue_recipes, recipe_results
from enosed.study.splits import Split, column_values, make_split
from enosed.training.examples import read_examples

FORMAT = 1
MOST_READINGS = 20_000
"""In all, unless the user asks for more: the time of neighbours and SVMs grows with its square."""


@dataclass(frozen=True)
class Settings:
    folds: str = "5"
    by: str | None = None
    """A manifest column, each of whose values is studied apart."""
    papers: Sequence[str] = ("first", "second")
    full: bool = False
    weather: bool = False
    """Whether the first paper's methods see the weather too. In the paper they do not."""
    recipes: Sequence[Recipe] = (DEFAULT,)
    readings: int | None = None
    """Of each recording."""
    seed: int = 0
    jobs: int = -1


def compare(
    dataset: Dataset, settings: Settings, reading: Progress = lambda *_: None, working: Progress = lambda *_: None
) -> dict[str, Any]:
    """All that `--json` prints. It runs on whichever joblib back end is in force."""
    values: Sequence[str | None] = [None] * len(dataset.entries)
    if settings.by:
        values = column_values(dataset.entries, settings.by)
    read = read_examples(dataset.entries, reading)
    parts = {}
    for value in dict.fromkeys(values or [None]):
        try:
            data = load_study(dataset, [each for each, own in zip(read, values, strict=True) if own == value])
            parts[value] = data, make_split(data.items, settings.folds)
        except BadInput as error:
            raise BadInput(f"Where {settings.by} is {value!r}: {error}" if value else str(error)) from None
    studies = []
    for number, (value, (data, split)) in enumerate(parts.items()):

        def progress(done: float, step: str, before: int = number) -> None:
            working((before + done) / len(parts), step)

        studies.append({"value": value, **_study(data, split, settings, progress)})
    facts = {name: getattr(settings, name) for name in ("by", "weather", "seed")}
    return {"format": FORMAT, "parts": studies, **facts, "versions": versions()}


def _study(data: LoadedDataset, split: Split, settings: Settings, progress: Progress) -> dict[str, Any]:
    each = settings.readings or max(min(READINGS, MOST_READINGS // len(data.items)), 1)
    readings, queue = Readings.sample(data, split, each), JobQueue()
    if len(readings.targets) < 2:
        raise BadInput(f"Every recording is of {readings.targets[0][0]!r}, so no method can err. Add another smell.")
    entered = [*candidates.printed(settings.seed), *(candidates.sweep(settings.seed) if settings.full else ())]
    second = MultiStepStudy(readings, settings.seed)
    queue_recipes(queue, readings, split, settings.recipes)
    if "first" in settings.papers:
        ims_paper.queue_jobs(queue, readings, entered, settings.weather)
    if "second" in settings.papers:
        second.queue_jobs(queue)
    results = queue.run(settings.jobs, progress)
    recipes = recipe_results(results, readings, split, settings.recipes)
    return {
        "data": data.facts(),
        "split": split.facts(data.items),
        "notes": [*split.notes(data.items), *data.notes],
        "readings": each,
        "predictors": readings.values.shape[1],
        "first_paper": ims_paper.table(results, readings, entered, recipes) if "first" in settings.papers else None,
        "second_paper": second.tables(results, recipes) if "second" in settings.papers else None,
    }

"""Training a model on a dataset."""

from collections.abc import Sequence

from enose_models.recipes import Recipe
from enosed.api.arguments import AnyPath, Progress, as_dataset, as_levels, as_recipe, split_progress
from enosed.api.models import Model
from enosed.datasets import Dataset
from enosed.training import promotion
from enosed.training import train as training
from enosed.training.examples import read_examples

READING = 0.2
"""The rough share of the work that reading takes."""


def train(
    data: Dataset | AnyPath,
    recipe: Recipe | AnyPath = "default",
    *,
    freshness_order: str | Sequence[str] = (),
    progress: Progress | None = None,
) -> Model:
    """Fit a model, and score it on held-out groups. `recipe` is a built-in one's name, or a TOML file."""
    dataset, chosen, order = as_dataset(data), as_recipe(recipe), as_levels(freshness_order)
    reading, working = split_progress(progress, READING)
    return Model.of(training.train(read_examples(dataset.entries, reading), chosen, order, working))


def objection(new: Model, old: Model, data: Dataset | AnyPath) -> str | None:
    """Why the new model should not take over from the old, if there is a reason."""
    return promotion.objection(new, old, read_examples(as_dataset(data).entries, lambda done, step: None))

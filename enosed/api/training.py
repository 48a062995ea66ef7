"""Training a model on a dataset."""

from collections.abc import Sequence

from enose_models.fitting.folds import Progress
from enose_models.recipes import Recipe
from enosed.api.arguments import as_dataset, as_levels, as_recipe, split_progress
from enosed.api.models import AnyPath, Model
from enosed.datasets import Dataset
from enosed.training import train as training
from enosed.training.examples import Example, read_examples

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
    return read_and_train(data, recipe, freshness_order, progress)[0]


def read_and_train(
    data: Dataset | AnyPath, recipe: Recipe | AnyPath, freshness_order: str | Sequence[str], progress: Progress | None
) -> tuple[Model, list[Example]]:
    """Also gives the recordings, so that the model can be set against another without reading them again."""
    dataset, chosen, order = as_dataset(data), as_recipe(recipe), as_levels(freshness_order)
    reading, working = split_progress(progress, READING)
    examples = read_examples(dataset.entries, reading)
    return Model.of(training.train(examples, chosen, order, working)), examples

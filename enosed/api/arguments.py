"""From what a caller may pass to what training and the studies take."""

from collections.abc import Sequence
from numbers import Integral

from enose_models.fitting.folds import Progress
from enose_models.recipes import Recipe
from enosed.api.models import AnyPath, as_path
from enosed.datasets import Dataset, load_dataset
from enosed.errors import BadInput


def as_dataset(data: Dataset | AnyPath) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(as_path(data, "data", "what load_dataset returns"))


def as_recipe(recipe: Recipe | AnyPath) -> Recipe:
    from enosed.training.recipe_file import load_recipe  # it loads scikit-learn

    if isinstance(recipe, Recipe):
        return recipe
    return load_recipe(str(as_path(recipe, "recipe", "a built-in recipe's name")))


def as_levels(order: str | Sequence[str]) -> list[str]:
    return [level for level in (order.split(",") if isinstance(order, str) else order) if level.strip()]


def whole_number(given: object, name: str, least: int, most: int) -> int:
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        raise BadInput(f"{name} must be a whole number from {least} to {most:,}, not {given!r}.")
    return int(given)


def split_progress(progress: Progress | None, reading: float) -> tuple[Progress, Progress]:
    """One for reading the recordings, which is about this share of the work, and one for the rest."""
    if progress is not None and not callable(progress):
        raise TypeError("progress must be a function of the share that is done and the step, such as print.")
    show = progress or (lambda done, step: None)
    return lambda done, step: show(reading * done, step), lambda done, step: show(reading + (1 - reading) * done, step)

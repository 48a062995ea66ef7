"""Reads a recipe from TOML, and tries its voters out, so that a mistake shows before any training."""

import inspect
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from enose_models.errors import ModelError
from enose_models.features import context_of, view_fault
from enose_models.fitting.classics import CLASSICS
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.preprocess import STEPS, Shrinkage
from enose_models.fitting.voters import FITTERS, fit_voter
from enose_models.recipes import RECIPES, Method, Recipe, Stage
from enosed.errors import BadInput
from enosed.validation import explain, read_toml, suggest

FORMAT = 1
MOST_ITEMS, LARGEST_COUNT, LARGEST_NUMBER = 16, 1000, 1e6

_Name = Annotated[str, Field(min_length=1, max_length=60, pattern=r"^\P{Cc}*$")]
_Words = Annotated[tuple[str, ...], Field(max_length=MOST_ITEMS)]


class _Voter(BaseModel):
    model_config = ConfigDict(extra="allow")
    kind: str
    name: _Name | None = None


_Voters = Annotated[tuple[_Voter, ...], Field(min_length=1, max_length=MOST_ITEMS)]


class _Stage(BaseModel):
    model_config = ConfigDict(extra="forbid")
    view: str | None = None
    steps: _Words | None = None
    voters: _Voters | None = None


class _File(BaseModel):
    """What is left out is as in the base."""

    model_config = ConfigDict(extra="forbid")
    format: int = FORMAT
    name: _Name | None = None
    base: str = "default"
    channels: tuple[str, ...] | None = None
    views: _Words | None = None
    steps: _Words | None = None
    voters: _Voters | None = None
    structure: Literal["auto", "cascade", "flat"] | None = None
    hard: bool | None = None
    strict: bool | None = None
    pick: bool | None = None
    windows: Annotated[int, Field(ge=1, le=48)] | None = None
    stages: dict[Literal["category", "label", "freshness"], _Stage] | None = None


def load_recipe(name: str) -> Recipe:
    """A built-in recipe, or else the one in a TOML file."""
    if recipe := RECIPES.get(name.casefold()):
        return recipe
    path = Path(name)
    if path.suffix.casefold() != ".toml" and not path.is_file():
        plain = ", ".join(each for each in RECIPES if "-pca" not in each)
        raise ModelError(
            f"There is no recipe {name!r}. Name a TOML file, or one of {plain}. "
            "Those from qda to nn-vicis-symmetric also come with the ending -pca95 or -pca99."
        )
    try:
        return _recipe(read_toml(path, "Name a built-in recipe or a TOML file."), path.stem)
    except BadInput as error:
        raise ModelError(str(error)) from None
    except ValidationError as error:
        table = _Stage if error.errors()[0]["loc"][0] == "stages" else _File
        raise ModelError("\n".join(f"{path}: {fault}" for fault in explain(error, table))) from None
    except ValueError as error:
        raise ModelError(f"{path}: {error}") from None


def _known(place: str, what: str, word: str, known: Collection[str]) -> str:
    if word not in known:
        raise ValueError(f"{place}: there is no {what} {word!r}. {suggest(word, known)}")
    return word


def _recipe(document: dict[str, Any], stem: str) -> Recipe:
    if not document:
        raise ValueError("it is empty. See docs/recipes.md for examples")
    if str(document.get("format", FORMAT)) != str(FORMAT):
        raise ValueError(f"it has recipe format {document['format']!r}, and this is {FORMAT}. Upgrade enosed")
    file = _File.model_validate(document)
    given = {key: value for key, value in file if value is not None and key not in ("format", "base")}
    if file.voters:
        given["voters"] = _methods(file.voters, "voters")
    if file.stages:
        given.setdefault("structure", "cascade")
        given["stages"] = {
            name: Stage(each.view, each.steps, _methods(each.voters or (), f"stages.{name}.voters") or None)
            for name, each in file.stages.items()
        }
    recipe = replace(RECIPES[_known("base", "recipe", file.base, RECIPES)], **{"name": stem, **given})
    _check(recipe, "")
    for name in recipe.stages:
        _check(recipe.at(name), f"stages.{name}.")
        if recipe.structure != "cascade":
            raise ValueError('structure: a recipe with stages is a cascade. Write "cascade", or leave the stages out')
        if not recipe.pick and len(recipe.at(name).voters) != len(recipe.voters):
            raise ValueError(f"stages.{name}.voters: give every stage {len(recipe.voters)} voters, or set pick = true")
    return recipe


def _check(recipe: Recipe, place: str) -> None:
    for step in recipe.steps:
        _known(f"{place}steps", "step", step, STEPS)
    for view in recipe.views:
        if fault := view_fault(view):
            raise ValueError(f"{place}views: {fault}")
    if all(map(context_of, recipe.views)):
        raise ValueError(f"{place}views: a stream can start inside a smell. Give a view that needs no onset, as level")


def _methods(voters: tuple[_Voter, ...], place: str) -> tuple[Method, ...]:
    methods = tuple(_method(voter, f"{place}.{number}") for number, voter in enumerate(voters, start=1))
    if len({method.name for method in methods}) < len(methods):
        raise ValueError(f"{place}: two voters have the same name. Give each its own `name`")
    return methods


def _method(voter: _Voter, place: str) -> Method:
    kind = _known(f"{place}.kind", "kind", voter.kind, FITTERS)
    parameters = inspect.signature(CLASSICS[kind].make if kind in CLASSICS else FITTERS[kind]).parameters
    types = {name: each.annotation for name, each in parameters.items() if each.default is not each.empty}
    types.pop("_", None)
    settings = {
        _known(place, "setting", key, types): _setting(value, types[key], f"{place}.{key}")
        for key, value in (voter.model_extra or {}).items()
    }
    method = Method(voter.name or kind, kind, settings)
    rows = np.arange(12.0).reshape(6, 2) ** 0.5
    try:
        fit_voter(method, TrainingSet(rows, np.arange(6) // 3, np.ones(6)), Shrinkage())
    except ValueError as error:
        raise ValueError(f"{place}: {str(error).rstrip('.')}") from None
    return method


def _setting(value: Any, kind: Any, place: str) -> Any:
    try:
        value = TypeAdapter(kind).validate_python([value] if kind == tuple[int, ...] and type(value) is int else value)
    except ValidationError as error:
        raise ValueError(f"{place}: {error.errors()[0]['msg']}") from None
    items = value if isinstance(value, tuple) else (value,)
    if len(items) > MOST_ITEMS:
        raise ValueError(f"{place}: give at most {MOST_ITEMS} numbers")
    for item in items:
        largest = LARGEST_COUNT if isinstance(item, int) else LARGEST_NUMBER
        if not isinstance(item, str) and not 0 <= item <= largest:
            raise ValueError(f"{place}: give a number from 0 to {largest:,.0f}")
    return value

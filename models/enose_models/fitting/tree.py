"""Fits the tree of votes, and the yardsticks, to a plan."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from enose_models.ensemble import Ensemble, Node, NoveltyDetector, ViewEnsemble
from enose_models.features import Ints, extract, has_onset, needs_onset
from enose_models.fitting.data import Samples, TrainingSet
from enose_models.fitting.picking import pick_voter
from enose_models.fitting.preprocess import Shrinkage, fit_projection
from enose_models.fitting.voters import fit_voter, shrunk_qda
from enose_models.recipes import Recipe
from enose_models.taxonomy import FRESHNESS, STAGE_NAMES, STAGES

FLAT = (FRESHNESS,)
"""Straight to the leaves."""
CASCADE = tuple(STAGES)


class Choice(NamedTuple):
    view: str
    weight: float
    shrinkage: Shrinkage


Plan = Mapping[int, tuple[Choice, ...]]
"""The stages that the tree has, in order, and the views that each one takes."""


def lesson_for(samples: Samples, rows: Ints, stage: int, view: str) -> TrainingSet | None:
    """These windows in a view, by their class at a stage; `None` if the view cannot see one of the classes."""
    everything = samples.taxonomy.classes[stage][samples.leaf[rows]]
    if needs_onset(view):
        rows = rows[has_onset(samples.batch)[rows]]
    present, classes = np.unique(samples.taxonomy.classes[stage][samples.leaf[rows]], return_inverse=True)
    if len(present) < len(np.unique(everything)):
        return None
    return TrainingSet(
        extract(view, (samples.diluted or samples.batch).take(rows)), classes, samples.weights(rows, classes)
    )


def fit_panel(recipe: Recipe, choice: Choice, data: TrainingSet) -> ViewEnsemble:
    projection = fit_projection(recipe.steps, data, choice.shrinkage)
    projected = data._replace(rows=projection(data.rows))
    voters = tuple(fit_voter(method, projected, choice.shrinkage) for method in recipe.voters)
    return ViewEnsemble(choice.view, choice.weight, projection if recipe.steps else None, voters)


def fit_tree(samples: Samples, rows: Ints, recipe: Recipe, plan: Plan) -> Node | int:
    if not plan:
        return int(samples.leaf[rows[0]])
    (stage, choices), *later = plan.items()
    classes = samples.taxonomy.classes[stage][samples.leaf[rows]]
    branches = tuple(fit_tree(samples, rows[classes == each], recipe, dict(later)) for each in np.unique(classes))
    if len(branches) == 1:
        return branches[0]  # a stage with one answer costs nothing
    recipe = _for_node(samples, rows, recipe, stage, choices)
    lessons = [(choice, lesson_for(samples, rows, stage, choice.view)) for choice in choices]
    return Node(branches, tuple(fit_panel(recipe, choice, data) for choice, data in lessons if data), recipe.hard)


def _for_node(samples: Samples, rows: Ints, recipe: Recipe, stage: int, choices: tuple[Choice, ...]) -> Recipe:
    """With the stage's own steps and voters, and of candidates only the best."""
    recipe = recipe.at(STAGE_NAMES[stage])
    if not recipe.pick or len(recipe.voters) == 1:
        return recipe
    choice = next(choice for choice in choices if not needs_onset(choice.view))
    data = lesson_for(samples, rows, stage, choice.view)
    assert data
    return replace(recipe, voters=(pick_voter(recipe, data, samples.group[rows], choice.shrinkage),))


def fit_brain(samples: Samples, rows: Ints, recipe: Recipe, plan: Plan, measures: tuple[Choice, ...] = ()) -> Ensemble:
    root = fit_tree(samples, rows, recipe, plan)
    lessons = [(choice, lesson_for(samples, rows, FRESHNESS, choice.view)) for choice in measures]
    places = np.argsort(root.leaves if isinstance(root, Node) else [root])
    yardsticks = tuple(_yardstick(choice, data, places) for choice, data in lessons if data)
    voters = ("best",) if recipe.pick else tuple(method.name for method in recipe.voters)
    return Ensemble(voters, len(samples.taxonomy.smells), root, yardsticks)


def _yardstick(choice: Choice, data: TrainingSet, places: Ints) -> NoveltyDetector:
    """`places` gives each class's place among the tree's leaves."""
    return NoveltyDetector(choice.view, shrunk_qda(data._replace(classes=places[data.classes]), choice.shrinkage))

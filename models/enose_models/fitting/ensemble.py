"""Fits the tree of votes and the novelty detectors, on views that have been chosen."""

from dataclasses import replace

import numpy as np

from enose_models.ensemble import Ensemble, Node, NoveltyDetector, ViewEnsemble
from enose_models.features import Floats, Ints, context_of, has_trend
from enose_models.fitting.data import Samples, TrainingSet, spread
from enose_models.fitting.folds import Fold, make_folds, run_folds
from enose_models.fitting.preprocess import Shrinkage, fit_projection
from enose_models.fitting.selection import Views
from enose_models.fitting.voters import fit_voter, shrunk_qda
from enose_models.recipes import Method, Recipe
from enose_models.taxonomy import FRESHNESS, STAGE_NAMES, STAGES

NOVELTY_FLOOR = 0.3
"""Novelty is judged in the plainest of the views that vote, as if each smell spread by this share of the differences
between smells. Measured: in a tighter metric, or with the trends, another chip is as far away as a stranger."""
PICKING_FOLDS = 3
PICKING_ROWS = 1200
"""Candidates are tried on an even spread of this many readings. The winner is then fitted on all."""


def fit_ensemble(samples: Samples, rows: Ints, recipe: Recipe, views: Views, shrinkage: Shrinkage) -> Ensemble:
    def tree(rows: Ints, stages: range) -> Node | int:
        if not stages:
            return int(samples.leaf[rows[0]])
        classes = samples.taxonomy.classes[stages[0]][samples.leaf[rows]]
        branches = tuple(tree(rows[classes == each], stages[1:]) for each in np.unique(classes))
        if len(branches) == 1:
            return branches[0]  # a stage with one answer costs nothing
        return Node(branches, _fit_views(samples, rows, recipe, views, stages[0], shrinkage), recipe.hard)

    root = tree(rows, STAGES if recipe.structure == "cascade" else STAGES[FRESHNESS:])
    places = np.argsort(root.leaves if isinstance(root, Node) else [root])
    detectors = []
    if recipe.strict:
        view = min(views, key=lambda view: (context_of(view) is None, recipe.views.index(view)))
        data = samples.training_set(rows, view)
        in_tree_order = data._replace(classes=places[data.classes], air=places[data.air] if data.air >= 0 else -1)
        loose = shrinkage._replace(relative_floor=NOVELTY_FLOOR)
        detectors.append(NoveltyDetector(view, 1.0, shrunk_qda(in_tree_order, loose)))
    voters = ("best",) if recipe.pick else tuple(method.name for method in recipe.voters)
    return Ensemble(voters, len(samples.taxonomy.smells), root, tuple(detectors))


def stage_views(recipe: Recipe, views: Views, stage: int) -> Views:
    """A stage for which the recipe names a view takes that one alone."""
    own = recipe.stages.get(STAGE_NAMES[stage])
    return {own.view: next(iter(views.values()))._replace(weight=1.0)} if own and own.view else views


def _fit_views(
    samples: Samples, rows: Ints, recipe: Recipe, views: Views, stage: int, shrinkage: Shrinkage
) -> tuple[ViewEnsemble, ...]:
    views, recipe = stage_views(recipe, views, stage), recipe.at(STAGE_NAMES[stage])
    fitted = []
    for view, (weight, pooling) in views.items():
        data, shrinkage = (
            samples.training_set(rows, view, stage),
            shrinkage._replace(pooling=pooling, linear="long_trend" in view or all(map(has_trend, views))),
        )
        if recipe.pick and len(recipe.voters) > 1:
            recipe = replace(recipe, voters=(pick_voter(recipe, data, samples.group[rows], shrinkage),))
        projection = fit_projection(recipe.steps, data, shrinkage)
        voters = tuple(fit_voter(each, data._replace(rows=projection(data.rows)), shrinkage) for each in recipe.voters)
        fitted.append(ViewEnsemble(view, weight, projection if recipe.steps else None, voters))
    return tuple(fitted)


def pick_voter(recipe: Recipe, data: TrainingSet, groups: Ints, shrinkage: Shrinkage) -> Method:
    """The most accurate of the recipe's voters. The earlier one wins a tie, or where nothing can be held out."""
    rows = spread(len(groups), PICKING_ROWS)

    def hits(fold: Fold) -> Floats:
        train, test = rows[fold.train], rows[fold.test]
        present, classes = np.unique(data.classes[train], return_inverse=True)
        if len(present) < 2:
            return np.zeros(len(recipe.voters))
        part = TrainingSet(data.rows[train], classes, data.weights[train])
        projection = fit_projection(recipe.steps, part, shrinkage)
        part, asked = part._replace(rows=projection(part.rows)), projection(data.rows[test])
        guesses = np.array([present[fit_voter(method, part, shrinkage).predict(asked)] for method in recipe.voters])
        right: Floats = (guesses == data.classes[test]) @ data.weights[test]
        return right

    folds = make_folds(groups[rows].tolist(), data.classes[rows].tolist(), PICKING_FOLDS)
    return recipe.voters[int(np.argmax(sum(run_folds(hits, folds), np.zeros(len(recipe.voters)))))]

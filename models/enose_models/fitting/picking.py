"""Picks the best of several classifiers for one choice in the tree, on held-out groups of its own training data."""

import numpy as np

from enose_models.features import Floats, Ints
from enose_models.fitting.data import TrainingSet, spread
from enose_models.fitting.folds import Fold, make_folds, run_folds
from enose_models.fitting.preprocess import Shrinkage, fit_projection
from enose_models.fitting.voters import fit_voter
from enose_models.recipes import Method, Recipe

FOLDS = 3
MOST_ROWS = 1200
"""Candidates are tried on an even spread of this many readings. The winner is then fitted on all."""


def pick_voter(recipe: Recipe, data: TrainingSet, groups: Ints, shrinkage: Shrinkage) -> Method:
    """The most accurate of the recipe's voters. The earlier one wins a tie, or where nothing can be held out."""
    rows = spread(len(groups), MOST_ROWS)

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

    folds = make_folds(groups[rows].tolist(), data.classes[rows].tolist(), FOLDS)
    return recipe.voters[int(np.argmax(sum(run_folds(hits, folds), np.zeros(len(recipe.voters)))))]

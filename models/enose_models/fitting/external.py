"""Any scikit-learn classifier as a voter. It can be evaluated but not saved, since a model file holds no code."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from enose_models.estimators import Classifier
from enose_models.features import Floats
from enose_models.fitting.data import TrainingSet
from enose_models.recipes import Method

EXTERNAL = "estimator"
"""The kind of such a voter."""


@dataclass(frozen=True, eq=False)
class External(Classifier):
    fitted: Any

    def scores(self, rows: Floats) -> Floats:
        """One without probabilities gives its whole vote to one class."""
        if hasattr(self.fitted, "predict_proba"):
            return np.asarray(self.fitted.predict_proba(rows), dtype=float)
        votes: Floats = np.eye(len(self.fitted.classes_))[self.fitted.predict(rows)]
        return votes

    def probabilities(self, rows: Floats) -> Floats:
        return self.scores(rows)


def as_voter(estimator: Any) -> Method:
    if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise TypeError(f"An estimator must be a scikit-learn classifier, such as SVC(), not {estimator!r}.")
    return Method(" ".join(repr(estimator).split()), EXTERNAL, {"estimator": estimator})


def fit_external(data: TrainingSet, _: object, estimator: Any) -> External:
    """With no weights, which not every estimator takes. Training has already thinned the commoner smells."""
    return External(clone(estimator).fit(data.rows, data.classes))

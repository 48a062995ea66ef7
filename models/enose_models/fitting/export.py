"""From fitted scikit-learn estimators to the arrays that predict without it."""

from typing import Any

import numpy as np

from enose_models.estimators import MLP, QDA, Affine, LinearSVC


def qda(qda: Any, tails: float = 0.0) -> QDA:
    whitenings = [rotation / np.sqrt(scaling) for rotation, scaling in zip(qda.rotations_, qda.scalings_, strict=True)]
    offsets = [-mean @ whitening for mean, whitening in zip(qda.means_, whitenings, strict=True)]
    constant = np.log(qda.priors_) - 0.5 * np.array([np.log(scaling).sum() for scaling in qda.scalings_])
    return QDA(Affine(np.hstack(whitenings), np.concatenate(offsets)), constant, tails)


def linear_svc(svc: Any) -> LinearSVC:
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns a lone duel round
    return LinearSVC(len(svc.classes_), Affine(np.ascontiguousarray(sign * svc.coef_.T), sign * svc.intercept_))


def mlp(mlp: Any) -> MLP:
    *hidden, last = map(Affine, mlp.coefs_, mlp.intercepts_)
    return MLP((*hidden, per_class(last)))


def per_class(layer: Affine) -> Affine:
    """scikit-learn gives two classes one logistic output. That is a softmax with the first score held at zero."""
    if layer.matrix.shape[1] > 1:
        return layer
    return Affine(np.pad(layer.matrix, ((0, 0), (1, 0))), np.pad(layer.offset, (1, 0)))

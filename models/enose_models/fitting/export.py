"""From fitted scikit-learn estimators to the arrays that predict without it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from enose_models.estimators import MLP, QDA, Affine, LinearSVC, RbfSVC, Trees
from enose_models.features import Floats


def qda(qda: Any, tails: float = 0.0) -> QDA:
    whitenings = [rotation / np.sqrt(scaling) for rotation, scaling in zip(qda.rotations_, qda.scalings_, strict=True)]
    offsets = [-mean @ whitening for mean, whitening in zip(qda.means_, whitenings, strict=True)]
    constant = np.log(qda.priors_) - 0.5 * np.array([np.log(scaling).sum() for scaling in qda.scalings_])
    return QDA(Affine(np.hstack(whitenings), np.concatenate(offsets)), constant, tails)


def linear_svc(svc: Any) -> LinearSVC:
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns the one pair of two classes round
    return LinearSVC(len(svc.classes_), Affine(np.ascontiguousarray(sign * svc.coef_.T), sign * svc.intercept_))


def mlp(mlp: Any) -> MLP:
    *hidden, last = map(Affine, mlp.coefs_, mlp.intercepts_)
    return MLP((*hidden, per_class(last)))


def per_class(layer: Affine) -> Affine:
    """scikit-learn gives two classes one logistic output. That is a softmax with the first score held at zero."""
    if layer.matrix.shape[1] > 1:
        return layer
    return Affine(np.pad(layer.matrix, ((0, 0), (1, 0))), np.pad(layer.offset, (1, 0)))


def rbf_svc(svc: Any) -> RbfSVC:
    sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn turns the one pair of two classes round
    vectors, counts = svc.support_vectors_, svc.n_support_.astype(np.intp)
    return RbfSVC(len(counts), vectors, counts, sign * svc.dual_coef_.T, sign * svc.intercept_, svc.gamma)


def logistic(fitted: Any) -> MLP:
    return MLP((per_class(Affine(fitted.coef_.T, fitted.intercept_)),))


def forest(fitted: Any) -> Trees:
    return _trees([each.tree_ for each in fitted.estimators_], [each.tree_.value[:, 0] for each in fitted.estimators_])


def adaboost(fitted: Any) -> Trees:
    trees, whole = [each.tree_ for each in fitted.estimators_], np.eye(len(fitted.classes_))
    weighted = zip(trees, fitted.estimator_weights_, strict=False)
    return _trees(trees, [weight * whole[tree.value[:, 0].argmax(axis=1)] for tree, weight in weighted])


def _trees(trees: Sequence[Any], votes: Sequence[Floats]) -> Trees:
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.column_stack((tree.children_left, tree.children_right)) for tree in trees])
    is_leaf = children[:, 0] < 0
    children = np.where(is_leaf[:, None], np.arange(len(children))[:, None], children + roots.repeat(sizes)[:, None])
    # Most leaves are pure, so a table of the different votes is far smaller than one vote a leaf.
    numbered: dict[bytes, int] = {}
    value_of = np.zeros(len(children), dtype=np.intp)
    value_of[is_leaf] = [numbered.setdefault(row.tobytes(), len(numbered)) for row in np.concatenate(votes)[is_leaf]]
    return Trees(
        roots=roots,
        features=np.concatenate([tree.feature for tree in trees]).clip(0),
        thresholds=np.concatenate([tree.threshold for tree in trees]),
        children=children,
        value_of=value_of,
        leaf_values=np.array([np.frombuffer(vote) for vote in numbered]),
        depth=int(max(tree.max_depth for tree in trees)),
    )

"""The papers' classifiers and steps give in numpy what they give in scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from enose_models import serialization
from enose_models.distances import ANY_SIGN, DISTANCES, NOT_NEGATIVE
from enose_models.errors import ModelError
from enose_models.fitting.classics import CLASSIC_FITTERS, CLASSICS
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.ensemble import pick_voter
from enose_models.fitting.preprocess import STEPS, Shrinkage, fit_projection
from enose_models.fitting.voters import fit_voter
from enose_models.recipes import DEFAULT, Method

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SMALL = {"forest": {"trees": 8}, "adaboost": {"trees": 8}, "mlp": {"hidden": (7, 5), "iterations": 25}}
ASKED = np.random.default_rng(0).normal(0, 6, (300, 5))


def lesson_of(rows, classes):
    return TrainingSet(np.asarray(rows, dtype=float), np.asarray(classes), np.ones(len(classes)))


def blobs(classes):
    return lesson_of(*make_blobs(40 * classes, 5, centers=classes, cluster_std=6, random_state=1))


def fit(kind, lesson, **settings):
    return fit_voter(Method(kind, kind, SMALL.get(kind, {}) | settings), lesson, Shrinkage())


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kind", CLASSICS)
def test_a_saved_classifier_predicts_as_scikit_learn_does(kind, classes, tmp_path):
    lesson = blobs(classes)
    theirs = CLASSICS[kind].make(**SMALL.get(kind, {})).fit(lesson.rows, lesson.classes)
    (tmp_path / "part").write_bytes(serialization.to_bytes(fit(kind, lesson)))
    ours = serialization.read(tmp_path / "part", {})
    assert len(set(theirs.predict(ASKED))) > 1
    assert ours.predict(ASKED).tolist() == theirs.predict(ASKED).tolist()
    if kind in ("qda", "mlp", "forest", "logistic"):
        assert ours.probabilities(ASKED) == pytest.approx(theirs.predict_proba(ASKED), abs=1e-6)


def test_the_ridge_leaves_qda_as_it_is_on_sound_data():
    lesson = blobs(3)
    plain = QuadraticDiscriminantAnalysis().fit(lesson.rows, lesson.classes)
    assert fit("qda", lesson).probabilities(ASKED) == pytest.approx(plain.predict_proba(ASKED), abs=0.02)


@pytest.mark.parametrize(("k", "classes"), [(1, 4), (5, 4), (3, 100)])
@pytest.mark.parametrize("distance", ["euclidean", "canberra"])
def test_neighbours_vote_as_in_scikit_learn(distance, k, classes):
    lesson = blobs(classes)
    theirs = KNeighborsClassifier(k, metric=distance).fit(lesson.rows, lesson.classes)
    ours = fit("neighbours", lesson, distance=distance, k=k)
    assert ours.probabilities(ASKED) == pytest.approx(theirs.predict_proba(ASKED), abs=1e-6)


@pytest.mark.parametrize(
    "name", ["euclidean", "canberra", "city-block", "chebyshev", "bray-curtis", "cosine", "correlation", "hamming"]
)
def test_distances_equal_scipys(name):
    p, q = ASKED[:7].round(), ASKED[7:20].round()
    assert DISTANCES[name](p.T[:, :, None], q.T[:, None, :]) == pytest.approx(cdist(p, q, name.replace("-", "")))


def test_the_printed_distances_follow_the_papers_table():
    p, q = np.array([1.0, -2.0, 0.0]), np.array([3.0, 4.0, 0.0])
    assert DISTANCES["clark"](p, q) == pytest.approx(np.sqrt((0.25 + 1) / 3))
    assert DISTANCES["divergence"](p, q) == pytest.approx(2 * (4 / 16 + 36 / 4))
    assert DISTANCES["vicis-symmetric"](p, q) == pytest.approx(4 / 1 + 36 / 4)


@given(arrays(float, (2, 4), elements=st.integers(0, 50)).filter(lambda pair: pair.any(axis=1).all()))
def test_no_histogram_is_nearer_to_one_than_itself(pair):
    p, q = pair / pair.sum(axis=1, keepdims=True)
    for name in DISTANCES.keys() - {"inner-product", "correlation"}:
        with np.errstate(divide="ignore"):
            assert DISTANCES[name](p, p) <= DISTANCES[name](p, q) + 1e-9, name


def test_a_distance_for_histograms_refuses_negative_values():
    assert not ANY_SIGN.keys() & NOT_NEGATIVE.keys()
    with pytest.raises(ModelError, match="hellinger distance is not defined for negative values"):
        fit("neighbours", blobs(2), distance="hellinger")


@pytest.mark.parametrize(
    ("step", "theirs"),
    [
        ("standardise", StandardScaler()),
        ("pca95", PCA(0.95)),
        ("pca99", PCA(0.99)),
        ("pca", PCA()),
        ("lda", LinearDiscriminantAnalysis()),
    ],
)
def test_steps_equal_scikit_learns(step, theirs):
    lesson = blobs(3)
    lesson = lesson._replace(rows=lesson.rows * [1, 0.5, 0.3, 0.15, 0.01])
    expected = theirs.fit(lesson.rows, lesson.classes).transform(ASKED)
    assert fit_projection((step,), lesson, Shrinkage())(ASKED) == pytest.approx(expected)


DEGENERATE = {
    "all alike": lesson_of(np.full((6, 3), 5), [0, 0, 1, 1, 2, 2]),
    "one row a class": lesson_of([[1, 2, 3], [2, 2, 5]], [0, 1]),
    "classes alike": lesson_of([[1, 2, 3], [2, 2, 5]] * 2, [0, 0, 1, 1]),
    "flat within classes": lesson_of([[1e8, 2, 0]] * 3 + [[3e7, 2, 0]] * 3, [0, 0, 0, 1, 1, 1]),
    "one channel": lesson_of([[1], [2], [7], [8]], [0, 0, 1, 1]),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("lesson", DEGENERATE.values(), ids=DEGENERATE)
def test_every_step_and_classifier_survives_degenerate_data(lesson):
    for step in STEPS:
        projected = fit_projection((step,), lesson, Shrinkage())(lesson.rows)
        assert projected.size and np.isfinite(projected).all(), step
    lesson = lesson._replace(rows=fit_projection(("standardise", "pca", "lda"), lesson, Shrinkage())(lesson.rows))
    for kind in CLASSIC_FITTERS:
        voter = fit(kind, lesson)
        shares = voter.probabilities(np.vstack((lesson.rows, np.full_like(lesson.rows, 1e17))))
        assert shares.sum(axis=1) == pytest.approx(1) and shares.shape[1] == lesson.classes.max() + 1, kind
        assert serialization.to_bytes(voter)


@pytest.mark.parametrize(
    ("kind", "field", "damage"),
    [
        ("forest", "depth", lambda _: 10**9),
        ("forest", "children", lambda children: children + len(children)),
        ("forest", "roots", lambda roots: np.zeros(10**5, int)),
        ("forest", "leaf_values", lambda leaf_values: -leaf_values),
        ("neighbours", "classes", lambda classes: classes + 10**9),
        ("neighbours", "distance", lambda _: "eval"),
        ("neighbours", "k", lambda _: 0),
        ("rbf_svc", "classes", lambda _: 10**6),
        ("rbf_svc", "counts", lambda counts: counts + 1),
    ],
)
def test_a_damaged_part_is_refused(kind, field, damage):
    part = fit(kind, blobs(3))
    with pytest.raises(ValueError, match="do not fit together"):
        replace(part, **{field: damage(getattr(part, field))})


def test_a_walk_through_trees_that_lead_in_circles_ends():
    forest = fit("forest", blobs(3))
    assert len(replace(forest, children=np.zeros_like(forest.children)).predict(ASKED)) == len(ASKED)


def test_picking_finds_the_classifier_that_suits_the_data():
    rows = np.random.default_rng(0).normal(size=(240, 2))
    chequered = lesson_of(rows, (rows[:, 0] * rows[:, 1] > 0).astype(int))
    recipe = replace(DEFAULT, steps=(), voters=(Method("line", "logistic"), Method("curve", "rbf_svc")))
    assert pick_voter(recipe, chequered, np.arange(240) % 6, Shrinkage()).name == "curve"
    assert pick_voter(recipe, chequered, np.zeros(240, int), Shrinkage()).name == "line"

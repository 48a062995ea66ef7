"""The default voters' arithmetic equals scikit-learn's."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from enose_models.fitting import export, voters
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.preprocess import Shrinkage
from enose_models.recipes import DEFAULT

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ASKED = np.random.default_rng(1).normal(0, 2, (200, 5))


def lesson(classes, each=40, apart=1.0):
    random = np.random.default_rng(classes)
    labels = np.arange(classes).repeat(each)
    return TrainingSet(
        apart * random.normal(size=(classes, 5))[labels] + random.normal(size=(len(labels), 5)),
        labels,
        np.ones(len(labels)),
    )


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_qda(classes):
    qda = QuadraticDiscriminantAnalysis().fit(*lesson(classes)[:2])
    assert export.qda(qda).probabilities(ASKED) == pytest.approx(qda.predict_proba(ASKED))


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_svc(classes):
    svc = SVC(kernel="linear").fit(*lesson(classes)[:2])
    duels = export.linear_svc(svc)
    assert duels.predict(ASKED).tolist() == svc.predict(ASKED).tolist()
    assert np.mean(duels.probabilities(ASKED).argmax(axis=1) == svc.predict(ASKED)) > 0.9


@pytest.mark.parametrize("classes", [2, 3, 7])
def test_mlp(classes):
    mlp = MLPClassifier((9, 6), max_iter=30, random_state=0).fit(*lesson(classes)[:2])
    assert export.mlp(mlp).probabilities(ASKED) == pytest.approx(mlp.predict_proba(ASKED))


def test_the_landmarks_kernel(monkeypatch):
    monkeypatch.setattr(voters, "COMPONENTS", voters.LANDMARKS)
    landmarks = voters.soft_svc(lesson(3, each=10), Shrinkage()).landmarks
    theirs = Nystroem("laplacian", gamma=1, n_components=120).fit(landmarks.points * landmarks.scale)
    ours, expected = landmarks(ASKED), theirs.transform(ASKED * landmarks.scale)
    assert ours @ ours.T == pytest.approx(expected @ expected.T, abs=1e-3)


@pytest.mark.parametrize("method", DEFAULT.voters, ids=lambda method: method.name)
def test_constant_and_twin_channels_and_a_class_of_one_row_are_survived(method):
    rows, classes, *_ = lesson(3, apart=8.0)
    rows, classes = np.column_stack([rows, np.ones(120), rows[:, 0]])[:81], classes[:81]
    weights = 27 / np.bincount(classes)[classes]
    assert (
        voters.fit_voter(method, TrainingSet(rows, classes, weights), Shrinkage()).predict(rows).tolist()
        == classes.tolist()
    )


def test_a_network_in_a_bad_minimum_is_started_afresh(monkeypatch):
    class DeadAtFirst(MLPClassifier):
        def fit(self, *data):
            super().fit(*data)
            self.coefs_[0] *= self.random_state > 0
            return self

    monkeypatch.setattr(voters, "MLPClassifier", DeadAtFirst)
    taught = lesson(4, apart=6.0)
    assert np.mean(voters.small_mlp(taught, Shrinkage()).predict(taught.rows) == taught.classes) > 0.95

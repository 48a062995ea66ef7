"""What a user would otherwise write: scikit-learn's own vote, called for each reading."""

import pickle
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from enose_drivers.files import read_recording
from enose_drivers.reading import Floats
from enose_models.fitting import export
from enose_models.fitting.data import spread
from enosed.datasets import load_dataset

PROGRAM = """
import pickle, sys
vote = pickle.load(open(sys.argv[1], "rb"))
vote.predict([[0.0] * vote.n_features_in_])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmRSS")), flush=True)
"""
"""Imports scikit-learn, loads the vote that this run pickled, classifies once and prints its memory in KiB."""


def gas(path: Path) -> Floats:
    recording = read_recording(path)
    return recording.values[:, [recording.layout.columns.index(name) for name in recording.layout.gas]]


@dataclass(frozen=True)
class Baseline:
    vote: Any
    rows: Floats
    """Readings of the stream, scaled beforehand, which flatters the baseline."""

    def seconds_per_vote(self) -> float:
        return _each(self.vote.predict, self.rows)

    def seconds_per_numpy_vote(self) -> float:
        """The very same three classifiers, in enosed's arithmetic."""
        qda, svc, mlp = self.vote.estimators_
        voters = export.qda(qda), export.linear_svc(svc), export.mlp(mlp)

        def vote(row: Floats) -> int:
            return int(np.bincount([voter.predict(row)[0] for voter in voters]).argmax())

        assert [vote(row[None]) for row in self.rows] == self.vote.predict(self.rows).tolist()
        return _each(vote, np.tile(self.rows, (10, 1)))


def _each(classify: Any, rows: Floats) -> float:
    start = time.process_time()
    for row in rows[:, None]:
        classify(row)
    return (time.process_time() - start) / len(rows)


def fit_baseline(folder: Path) -> Baseline:
    """On 20 readings from the middle of each recording. It is also left in `baseline.pickle`."""
    entries = load_dataset(folder / "dataset").entries
    middles = [rows[len(rows) // 3 : 3 * len(rows) // 4] for entry in entries for rows in [gas(entry.path)]]
    rows = np.concatenate([middle[spread(len(middle), 20)] for middle in middles])
    classes = np.unique([f"{entry.label}/{entry.freshness}" for entry in entries], return_inverse=True)[1].repeat(20)
    scaler = StandardScaler().fit(rows)
    voters = [
        ("qda", QuadraticDiscriminantAnalysis(reg_param=0.001)),
        ("svc", SVC(kernel="linear", C=0.025)),
        ("mlp", MLPClassifier((63,), solver="lbfgs", max_iter=50, random_state=0)),
    ]
    with warnings.catch_warnings(action="ignore"):
        vote = VotingClassifier(voters).fit(scaler.transform(rows), classes)
    (folder / "baseline.pickle").write_bytes(pickle.dumps(vote))
    stream = gas(folder / "stream.csv")
    return Baseline(vote, scaler.transform(stream[spread(len(stream), 400)]))

"""One method on one fold: the unit of work that joblib hands out. A failure is a result like any other."""

import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import thread_time
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from enose_models.errors import ModelError
from enose_models.features import Floats, Ints
from enose_models.fitting.classics import CLASSICS, fit_estimator, neighbours
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.folds import Progress, run_folds
from enose_models.fitting.preprocess import Shrinkage, fit_projection
from enose_models.recipes import Method
from enosed.errors import BadInput
from enosed.study.papers.readings import NO_GUESS, Readings

Job = Callable[[], Any]


class Candidate(NamedTuple):
    name: str
    make: Callable[[], Any]
    """Gives something with scikit-learn's `fit` and `predict`."""
    steps: tuple[str, ...] = ("standardise",)
    view: str = "reading"


class FoldResult(NamedTuple):
    guesses: Ints
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0


class Failed(NamedTuple):
    reason: str


@dataclass
class Nearest:
    """The model's own nearest neighbour, with any of its distances, in the dress of an estimator."""

    distance: str

    def fit(self, rows: Floats, classes: Ints) -> "Nearest":
        self.predict = neighbours(TrainingSet(rows, classes, np.ones(len(rows))), distance=self.distance).predict
        return self


def maker(method: Method, seed: int) -> Callable[[], Any]:
    """The estimator behind a recipe's voter."""
    seeded = {"seed": seed} if method.kind in ("mlp", "forest", "adaboost") else {}
    return partial(CLASSICS[method.kind].make, **method.settings, **seeded)


def run_fold(candidate: Candidate, rows: Floats, truth: Ints, train: Ints, test: Ints) -> FoldResult:
    """Times are this thread's processor time, so that other work on the machine hardly shows in them."""
    estimator = candidate.make()
    present, classes = np.unique(truth[train], return_inverse=True)
    if len(present) < 2:
        return FoldResult(np.full(len(test), present[0] if len(present) else NO_GUESS))
    project = fit_projection(candidate.steps, TrainingSet(rows[train], classes, np.ones(len(train))), Shrinkage())
    known, asked = project(rows[train]), project(rows[test])
    started = thread_time()
    fit_estimator(estimator, known, classes)
    fitted = thread_time()
    guesses = estimator.predict(asked)
    return FoldResult(present[guesses], fitted - started, thread_time() - fitted)


def _guarded(job: Job) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the papers' settings are kept, whether or not they converge
        try:
            return job()
        except (ModelError, BadInput) as error:
            return Failed(str(error).split(". ")[0].rstrip("."))
        except Exception as error:
            return Failed(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")


def _run_batch(jobs: Sequence[Job]) -> list[Any]:
    with threadpool_limits(1):  # this takes milliseconds, so short jobs share it
        return [_guarded(job) for job in jobs]


@dataclass
class JobQueue:
    """Jobs by key, one for each fold."""

    batches: list[tuple[Hashable, str, Sequence[Job]]] = field(default_factory=list)

    def add(self, key: Hashable, step: str, jobs: Sequence[Job], together: int = 5) -> None:
        self.batches += [(key, step, jobs[start : start + together]) for start in range(0, len(jobs), together)]

    def run(self, jobs: int, progress: Progress) -> dict[Hashable, list[Any]]:
        results: dict[Hashable, list[Any]] = {}
        finished = run_folds(_run_batch, (batch for _, _, batch in self.batches), jobs)
        for done, (key, step, _) in enumerate(self.batches):
            progress(done / len(self.batches), step)
            results.setdefault(key, []).extend(next(finished))
        next(finished, None)  # joblib tidies up at the end of its generator
        return results


Results = Mapping[Hashable, Sequence[Any]]


def gathered(readings: Readings, folds: Sequence[FoldResult | Failed]) -> FoldResult | Failed:
    """The folds' results as one: a guess for every tested reading, and the mean times."""
    guesses, seconds = readings.blank(), np.zeros(2)
    for fold, each in zip(readings.folds, folds, strict=True):
        if isinstance(each, Failed):
            return each
        guesses[fold.test] = each.guesses
        seconds += (each.fit_seconds, each.predict_seconds)
    return FoldResult(guesses, *(seconds / len(folds)).tolist())

"""One job of an evaluation: train on some recordings, and replay others through the live pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from enose_drivers.reading import Recording
from enose_models.model import Model
from enose_models.recipes import Recipe
from enosed.study.loading import LoadedDataset, LoadedRecording
from enosed.training import scoring
from enosed.training.examples import Example
from enosed.training.scoring import Replayed
from enosed.training.train import fit_model


class Run(NamedTuple):
    """For a worker, which need not share a file system with us."""

    recipe: Recipe
    freshness_levels: tuple[str, ...]
    train: list[Example]
    test: list[Recording]

    def fit(self) -> Model:
        return fit_model(self.train, self.recipe, self.freshness_levels, lambda *_: None).model

    def replay(self, model: Model) -> list[Replayed]:
        with threadpool_limits(1):
            return scoring.replay(model, self.test)


def train_and_replay(run: Run) -> list[Replayed]:
    return run.replay(run.fit())


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldOutcome(scoring.Outcome):
    item: LoadedRecording
    fold: str


def outcomes(
    data: LoadedDataset, fold: str, items: Sequence[LoadedRecording], replays: Sequence[Replayed]
) -> list[FoldOutcome]:
    graded = scoring.graded_labels(item.example for item in data.items)
    return [
        FoldOutcome(item.example, replayed, graded, data.lag, item=item, fold=fold)
        for item, replayed in zip(items, replays, strict=True)
    ]

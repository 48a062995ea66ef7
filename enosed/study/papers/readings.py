"""A dataset as the papers see one: a table of single readings, and guesses about them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import cohen_kappa_score, f1_score

from enose_models.features import Batch, Floats, Ints, extract
from enose_models.fitting.folds import Fold
from enosed.study.loading import LoadedDataset
from enosed.study.splits import Split
from enosed.training.intervals import Case, Proportion, proportion
from enosed.training.scoring import Target

NO_GUESS = -1


@dataclass(frozen=True, eq=False)
class Readings:
    data: LoadedDataset
    values: Floats
    times: Floats
    owner: Ints
    """The item that each reading is from."""
    folds: list[Fold]
    """Of readings. None is tested twice."""

    @classmethod
    def sample(cls, data: LoadedDataset, split: Split, most: int) -> "Readings":
        """An even spread of each recording's exposure."""
        picked = []
        for item in data.items:
            rows = np.arange(len(item.recording))[item.exposure]
            picked.append((item, rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(int)]))
        owner = np.repeat(np.arange(len(picked)), [len(rows) for _, rows in picked])
        return cls(
            data,
            np.concatenate([item.values[rows] for item, rows in picked]),
            np.concatenate([item.recording.times[rows] for item, rows in picked]),
            owner,
            [Fold(*(np.flatnonzero(np.isin(owner, side)) for side in fold)) for fold in split.folds],
        )

    @cached_property
    def targets(self) -> list[Target]:
        return sorted({item.target for item in self.data.items}, key=lambda target: (target[0], target[1] or ""))

    @cached_property
    def truth(self) -> Ints:
        """Each reading's place in `targets`."""
        return np.array([self.targets.index(item.target) for item in self.data.items])[self.owner]

    @cached_property
    def tested(self) -> Ints:
        return np.sort(np.concatenate([fold.test for fold in self.folds]))

    def view(self, name: str) -> Floats:
        return extract(name, Batch(np.empty((len(self.values), 0, self.data.gas)), self.values))

    def numbered(self, keys: Sequence[Hashable]) -> Ints:
        """From one key an item to one number a reading."""
        numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
        return np.array([numbers[key] for key in keys], dtype=np.intp)[self.owner]

    def blank(self) -> Ints:
        return np.full(len(self.owner), NO_GUESS, dtype=np.intp)

    def per_recording(self, truth: Ints, guesses: Ints, rows: Ints) -> Proportion:
        """Balanced accuracy, where a recording's guess is that of most of its readings."""
        cases = []
        for own in np.split(rows, np.flatnonzero(np.diff(self.owner[rows])) + 1):
            guess, right = np.bincount(guesses[own] - NO_GUESS).argmax() + NO_GUESS, int(truth[own[0]])
            cases.append(Case(bool(guess == right), right, self.data.items[self.owner[own[0]]].group))
        score = proportion(cases, balanced=True)
        assert score
        return score

    def agreement(self, truth: Ints, guesses: Ints, rows: Ints) -> dict[str, Any]:
        """The second paper's three measures, over readings. F1 is the mean over classes."""
        true, guessed = truth[rows], guesses[rows]
        return {
            "accuracy": float(np.mean(true == guessed)),
            "f1": float(f1_score(true, guessed, labels=np.unique(true), average="macro", zero_division=0)),
            "kappa": float(cohen_kappa_score(true, guessed)) if len(np.union1d(true, guessed)) > 1 else None,
            "per_recording": self.per_recording(truth, guesses, rows),
        }

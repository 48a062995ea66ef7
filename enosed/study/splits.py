"""Which recordings are held out together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enose_models.fitting.folds import Fold, make_folds
from enosed.datasets import Entry
from enosed.errors import BadInput
from enosed.labels import Spellings, key, tidy
from enosed.study.loading import LoadedRecording

EACH_RECORDING = "recording"
TRAIN, STRANGER = "train", "stranger"
"""In a column of folds: never tested, and never trained on."""


@dataclass(frozen=True, eq=False)
class Split:
    how: str
    names: list[str]
    folds: list[Fold]
    """They index the items, and leave out the strangers."""
    strangers: list[int]

    def facts(self, items: Sequence[LoadedRecording]) -> dict[str, Any]:
        folds = zip(self.names, self.folds, strict=True)
        return {
            "how": self.how,
            "tested": {name: [items[index].name for index in fold.test] for name, fold in folds},
            "strangers": [items[index].name for index in self.strangers],
        }

    def notes(self, items: Sequence[LoadedRecording]) -> list[str]:
        """What a reader must know of this split."""
        notes = []
        if groups := self._on_both_sides(items, lambda item: item.group):
            notes.append(
                f"These folds split {len(groups)} of the groups, such as {min(groups)!r}, between training and "
                "testing. That flatters every score."
            )
        if twins := self._on_both_sides(items, _content):
            names = [item.name for item in items if _content(item) == min(twins)]
            notes.append(f"{names[0]} and {names[1]} hold the same readings, on both sides of a fold. Remove one.")
        untaught = {
            label
            for fold in self.folds
            for label in {items[i].example.entry.label for i in fold.test}
            - {items[i].example.entry.label for i in fold.train}
        }
        if untaught:
            notes.append(
                f"Tested by a model that had never met them, and so counted as errors: {', '.join(sorted(untaught))}. "
                "Record them in a second group."
            )
        return notes

    def _on_both_sides(self, items: Sequence[LoadedRecording], what: Callable[[LoadedRecording], str]) -> set[str]:
        sides = [[{what(items[index]) for index in side} for side in fold] for fold in self.folds]
        return {value for train, test in sides for value in train & test}


def _content(item: LoadedRecording) -> str:
    return item.example.digest + item.example.entry.span


def column_values(entries: Sequence[Entry], column: str) -> list[str]:
    """Each entry's cell in a column of the manifest, with spellings unified."""
    own = ("label", "category", "freshness", "group")
    name, unify = key(column), Spellings()
    cells = [getattr(entry, name) if name in own else entry.extra.get(name) for entry in entries]
    if entries and not any(cells):
        known = dict.fromkeys((*own, *(each for entry in entries for each in entry.extra)))
        choices = ", ".join(each for each in known if each != name)
        raise BadInput(f"The manifest has no column {column!r}, or it is empty. Choose from {choices}.")
    for entry, cell in zip(entries, cells, strict=True):
        if not tidy(cell or ""):
            raise BadInput(f"{entry.path}: its {column!r} is empty in the manifest. Fill it in.")
    return [unify(tidy(cell or "")) for cell in cells]


def make_split(items: Sequence[LoadedRecording], how: str) -> Split:
    """`how` is a largest number of folds, `recording`, or a column of the manifest."""
    if how.isdecimal():
        return _by_groups(items, int(how[:9]))
    if key(how) == EACH_RECORDING:
        return _by_values([f"./{item.name}" for item in items], "leaving one recording out")
    values = column_values([item.example.entry for item in items], how)
    return _by_values(values, f"by the manifest's column {key(how)}")


def _by_groups(items: Sequence[LoadedRecording], most: int) -> Split:
    if most < 2:
        raise BadInput("It takes at least 2 folds to hold anything out. Give --folds a larger number.")
    groups = [item.group for item in items]
    folds = make_folds(groups, [item.smell for item in items], most)
    if not folds:
        raise BadInput(
            f"Every recording is in the group {groups[0]!r}, so none can be held out. Record on another day, or take "
            f"the flattering score of --folds {EACH_RECORDING}."
        )
    how = "leaving one group out" if len(folds) == len(set(groups)) else "whole groups held out"
    return Split(how, [str(number + 1) for number in range(len(folds))], folds, [])


def _by_values(values: list[str], how: str) -> Split:
    cells = np.array(values)
    strange = np.array([key(value) == STRANGER for value in values])
    names = sorted({value for value in values if key(value) not in (TRAIN, STRANGER)})
    folds = [Fold(np.flatnonzero((cells != name) & ~strange), np.flatnonzero(cells == name)) for name in names]
    if not folds or not all(len(fold.train) for fold in folds):
        raise BadInput(f"Folds {how} leave nothing to train on, or nothing to test. It takes two different values.")
    return Split(how, names, folds, np.flatnonzero(strange).tolist())

"""A dataset held in memory, with where each recording's exposure lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from enose_drivers.files import read_recording
from enose_drivers.recording import Recording
from enose_models.features import Floats
from enose_models.fitting.folds import Progress
from enose_models.input_spec import InputSpec
from enose_models.recipes import MULTI_STEP
from enosed.core.events import LabelPath
from enosed.core.levels import LARGEST_READING
from enosed.datasets import Dataset
from enosed.training.examples import Example, make_example
from enosed.training.smells import categories
from enosed.training.train import data_hash, prepare

Read = tuple[Example, Recording]


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    """The path as the manifest has it."""
    example: Example
    recording: Recording
    smell: LabelPath
    columns: list[int]
    """Where the corpus's channels, then its weather columns, stand in the recording."""
    presented: bool
    """Whether training takes it for clean air followed by the smell, rather than the smell throughout."""

    @property
    def group(self) -> str:
        return self.example.entry.group

    @cached_property
    def values(self) -> Floats:
        """The corpus's columns, with each missing value replaced by its column's median."""
        values = self.recording.values[:, self.columns]
        usable = np.abs(values) < LARGEST_READING
        return values if usable.all() else np.where(usable, values, np.nanmedian(np.where(usable, values, np.nan), 0))

    @cached_property
    def exposure(self) -> slice:
        """The readings that show the smell."""
        times, smell = self.recording.times, self.example.sniffed.smell
        if self.presented and len(inside := np.flatnonzero((times >= smell[0].time) & (times <= smell[-1].time))):
            return slice(inside[0], inside[-1] + 1)
        return slice(min(np.count_nonzero(times < times[0] + self.recording.warmup), len(times) - 1), len(times))

    @cached_property
    def lead_in(self) -> slice | None:
        """The first half of the readings before the onset, since a smell arrives some time before it is noticed."""
        if not self.presented:
            return None
        sniffed, times = self.example.sniffed, self.recording.times
        onset = max((window.time for window in sniffed.air if window.time < sniffed.smell[0].time), default=times[0])
        return slice(0, max(np.count_nonzero(times < onset) // 2, 1))


@dataclass(frozen=True, eq=False)
class Corpus:
    items: list[Item]
    needs: InputSpec
    freshness_levels: tuple[str, ...]
    notes: list[str]

    @property
    def gas(self) -> int:
        """How many of an item's columns are gas channels."""
        return len(self.needs.channels)

    def facts(self) -> dict[str, Any]:
        return {
            "hash": data_hash([item.example for item in self.items]),
            "recordings": len(self.items),
            "groups": len({item.group for item in self.items}),
            "labels": sorted({item.example.entry.label for item in self.items}),
            "channels": list(self.needs.channels),
        }


def read_dataset(dataset: Dataset, progress: Progress) -> list[Read]:
    read: list[Read] = []
    for entry in dataset.entries:
        progress(len(read) / len(dataset.entries), "reading recordings")
        recording = read_recording(entry.path)
        read.append((make_example(entry, recording), recording))
    return read


def make_corpus(dataset: Dataset, read: Sequence[Read], order: Sequence[str] = ()) -> Corpus:
    """The recordings that training would keep, in an order that does not depend on the manifest's."""
    recordings = dict(read)
    prepared = prepare(list(recordings), MULTI_STEP, order)  # a recipe that needs every column
    presented = {take.name for take in prepared.samples.takes if take.implied}
    category, needs = categories([example.entry for example in prepared.examples]), prepared.needs
    items = []
    for example in prepared.examples:
        entry, recording = example.entry, recordings[example]
        name = entry.path.relative_to(dataset.folder) if entry.path.is_relative_to(dataset.folder) else entry.path
        smell = LabelPath(category[entry.label], entry.label, entry.freshness)
        columns = needs.locate(recording.layout.columns, needs.conditions)
        items.append(Item(str(name), example, recording, smell, columns, example.digest in presented))
    return Corpus(items, needs, prepared.freshness_levels, prepared.notes)


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in ("enosed", "numpy", "scipy", "scikit-learn")}

"""A dataset held in memory, with where each recording's exposure lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from enose_drivers.reading import Recording
from enose_models.features import Floats
from enose_models.input_spec import InputSpec
from enose_models.recipes import MULTI_STEP
from enosed.core.events import LabelPath
from enosed.core.preprocess import is_usable
from enosed.datasets import Dataset
from enosed.training.examples import Example
from enosed.training.prepare import Prepared, prepare
from enosed.training.scoring import Target, target_of
from enosed.training.taxonomy import categories
from enosed.training.train import data_hash


@dataclass(frozen=True, eq=False)
class LoadedRecording:
    name: str
    """The path as the manifest has it, and the stretch if there is one."""
    example: Example
    smell: LabelPath
    values: Floats
    """The whole recording in the dataset's channels and weather columns, with a column's median for what is missing."""
    exposure: slice
    """The readings that show the smell."""
    lead_in: slice | None
    """Those that show clean air before it, if training takes the recording so."""

    @property
    def recording(self) -> Recording:
        return self.example.recording

    @property
    def group(self) -> str:
        return self.example.entry.group

    @property
    def target(self) -> Target:
        return target_of(self.example)


@dataclass(frozen=True, eq=False)
class LoadedDataset:
    items: list[LoadedRecording]
    input_spec: InputSpec
    freshness_levels: tuple[str, ...]
    notes: list[str]
    lag: float
    """Seconds at the start of each stretch that are not scored."""

    @property
    def gas(self) -> int:
        """How many of an item's columns are gas channels."""
        return len(self.input_spec.channels)

    def levels(self, values: Floats) -> Floats:
        """Of rows of an item's values, as the model sees them."""
        return np.arcsinh(values[..., : self.gas] / self.input_spec.scale)

    def facts(self) -> dict[str, Any]:
        return {
            "hash": data_hash([item.example for item in self.items]),
            "recordings": len(self.items),
            "groups": len({item.group for item in self.items}),
            "labels": sorted({item.example.entry.label for item in self.items}),
            "channels": list(self.input_spec.channels),
        }


def load_study(
    dataset: Dataset, examples: Sequence[Example], order: Sequence[str] = (), lag: float | None = None
) -> LoadedDataset:
    """The recordings that training would keep, in an order that does not depend on the manifest's."""
    prepared = prepare(examples, MULTI_STEP, order)  # a recipe that needs every column
    category, spec = categories([example.entry for example in prepared.segments]), prepared.input_spec
    values = {each: _filled(each, spec) for each in {example.recording for example in prepared.segments}}
    items = []
    for example in prepared.segments:
        entry = example.entry
        path = entry.path.relative_to(dataset.folder) if entry.path.is_relative_to(dataset.folder) else entry.path
        smell = LabelPath(category[entry.label], entry.label, entry.freshness)
        items.append(
            LoadedRecording(
                f"{path}{entry.span}", example, smell, values[example.recording], *_spans(example, prepared)
            )
        )
    return LoadedDataset(items, spec, prepared.freshness_levels, prepared.notes, prepared.lag if lag is None else lag)


def _filled(recording: Recording, spec: InputSpec) -> Floats:
    values = recording.values[:, spec.locate(recording.layout.columns, spec.conditions)]
    usable = is_usable(values)
    return values if usable.all() else np.where(usable, values, np.nanmedian(np.where(usable, values, np.nan), 0))


def _spans(example: Example, prepared: Prepared) -> tuple[slice, slice | None]:
    times, frames, (smell, air) = example.recording.times, prepared.traces[example].times, prepared.segments[example]
    inside = np.flatnonzero((times >= frames[smell[0]]) & (times <= frames[smell[-1]]))
    if not len(inside) or (air is None and not example.entry.stretch):
        inside = np.flatnonzero(times >= min(frames[0], times.max()))
    lead_in = None
    if air is not None:  # the first half, to be sure: a smell arrives some time before it is noticed
        lead_in = slice(0, max(np.count_nonzero(times <= frames[air[air < smell[0]].max(initial=0)]) // 2, 1))
    return slice(inside[0], inside[-1] + 1), lead_in


def versions() -> dict[str, str]:
    return {"python": python_version()} | {name: version(name) for name in ("enosed", "numpy", "scipy", "scikit-learn")}

"""Reads a dataset's recordings and keeps what training needs of each."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from enose_drivers.files import read_recording
from enose_drivers.reading import Layout
from enose_drivers.recording import Recording
from enose_models.fitting.folds import Progress
from enose_models.taxonomy import ClassPath
from enosed.core.levels import LARGEST_READING
from enosed.datasets import Entry
from enosed.training.exposures import Sniffed, sniff


@dataclass(frozen=True, eq=False)
class Example:
    entry: Entry
    layout: Layout
    """Without the gas channels that hold no values."""
    digest: str
    sniffed: Sniffed

    @property
    def smell(self) -> ClassPath:
        return (self.entry.category, self.entry.label, self.entry.freshness)

    @property
    def in_place(self) -> bool:
        """Whether the manifest says that the smell was there from the first reading to the last."""
        return self.entry.extra.get("in_place", "").casefold() in ("yes", "true", "1")


def make_example(entry: Entry, recording: Recording) -> Example:
    digest = hashlib.sha256(recording.times.tobytes() + recording.values.tobytes()).hexdigest()[:16]
    usable = (np.abs(recording.values) < LARGEST_READING).sum(axis=0) * 2 > len(recording)
    if not usable.all():
        columns = tuple(name for name, keep in zip(recording.layout.columns, usable, strict=True) if keep)
        recording = replace(
            recording, layout=replace(recording.layout, columns=columns), values=recording.values[:, usable]
        )
    has_gas = bool(recording.layout.gas)
    return Example(entry, recording.layout, digest, sniff(recording) if has_gas else Sniffed())


def read_examples(entries: Sequence[Entry], progress: Progress) -> list[Example]:
    examples: list[Example] = []
    for entry in entries:
        progress(len(examples) / len(entries), "reading recordings")
        examples.append(make_example(entry, read_recording(entry.path)))
    return examples

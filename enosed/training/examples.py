"""A dataset's rows, each with its recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from enose_drivers.files import read_recording
from enose_drivers.reading import Recording
from enose_models.fitting.folds import Progress
from enose_models.taxonomy import ClassPath
from enosed.core.preprocess import is_usable
from enosed.datasets import Entry
from enosed.datasets.dataset import digest_of
from enosed.errors import BadInput


@dataclass(frozen=True, eq=False)
class Example:
    entry: Entry
    recording: Recording
    """Without the columns that hold no values. The stretches of one file share it."""
    digest: str
    """Of the whole recording."""

    @property
    def smell(self) -> ClassPath:
        return (self.entry.category, self.entry.label, self.entry.freshness)


def make_example(entry: Entry, recording: Recording) -> Example:
    digest = digest_of(recording)
    usable = is_usable(recording.values).sum(axis=0) * 2 > len(recording)
    if not usable.all():
        columns = tuple(name for name, keep in zip(recording.layout.columns, usable, strict=True) if keep)
        recording = replace(
            recording, layout=replace(recording.layout, columns=columns), values=recording.values[:, usable]
        )
    return Example(entry, recording, digest)


def read_examples(entries: Sequence[Entry], progress: Progress) -> list[Example]:
    examples: list[Example] = []
    files: dict[Path, Example] = {}
    for entry in entries:
        progress(len(examples) / len(entries), "reading recordings")
        if entry.path not in files:
            files[entry.path] = make_example(entry, read_recording(entry.path))
        examples.append(replace(files[entry.path], entry=entry))
        times = examples[-1].recording.times
        if entry.stretch and not ((times >= entry.stretch[0]) & (times < entry.stretch[1])).any():
            raise BadInput(
                f"{entry.path} has no reading from {entry.stretch[0]:g} to {entry.stretch[1]:g} s: its clock runs from "
                f"{times[0]:.10g} to {times[-1]:.10g}. Correct that row's start and end in the manifest."
            )
    return examples

"""Adding recordings to a dataset: all of them or none.

They are written to a hidden folder first. The new manifest then takes the old one's place in one step, and a recording
that the manifest does not list is no part of the dataset.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from enose_drivers.files import read_recording, write_recording
from enose_drivers.reading import Recording
from enosed import labels
from enosed.datasets.dataset import SKIP, Dataset, Entry, EntryMaker
from enosed.datasets.manifest import NAME, Manifest
from enosed.disk import locked, replacing, sync_folder
from enosed.errors import BadInput

_STAGING = ".incoming"


@dataclass(frozen=True)
class Addition:
    recording: Recording
    label: str
    category: str | None = None
    freshness: str | None = None
    group: str | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    """Further manifest columns. The layout's kind, heater profile and duty cycle are added to them."""
    name: str = ""
    """A hint for the file's name."""


class Added(NamedTuple):
    entry: Entry
    new: bool
    """False if the dataset already held these readings under this label."""
    duplicate: Entry | None = None
    """The same readings under other words, which would teach a model two things."""


def add_recordings(folder: Path, additions: Iterable[Addition]) -> list[Added]:
    """Add to the dataset in `folder`, which is made if need be. Blocks while another process adds to it.

    `additions` may be lazy, so that only one recording is in memory at a time.
    """
    with ExitStack() as undo, editing(folder, undo) as staging:
        manifest = Manifest.read(folder / NAME) if (folder / NAME).exists() else Manifest(folder / NAME)
        make = EntryMaker(folder)
        listed = [make(record, place) for place, record in manifest.records()]
        by_path = {(entry.path, entry.stretch): entry for entry in listed}
        by_content = {_identity(entry): entry for entry in listed}
        by_digest = {_identity(entry)[0]: entry for entry in listed if SKIP not in entry.extra}
        results: list[Added] = []
        staged: dict[Path, Path] = {}
        for addition in additions:
            record = _record(addition)
            entry = make(record, addition.name or str(folder))
            known = by_path.get((entry.path, entry.stretch)) or by_content.get(_identity(entry))
            if known is None:
                manifest.append(record | {"label": entry.label})
                by_path[entry.path, entry.stretch] = by_content[_identity(entry)] = entry
            entry = known or entry
            new = known is None or not (entry.path in staged or entry.path.exists())
            if new and entry.path not in staged:
                staged[entry.path] = _write(staging / str(len(staged)), addition.recording)
            duplicate = by_digest.get(_identity(entry)[0]) if known is None and SKIP not in entry.extra else None
            results.append(Added(entry, new, duplicate))
        if staged:
            _move_in(staged, undo)
            commit(manifest, staging, undo)
        return results


def copy_dataset(source: Dataset, folder: Path, origin: str) -> list[Added]:
    """Add another sensor's recordings. Their groups are named after it, so that they stay apart from this one's."""

    def addition(entry: Entry) -> Addition:
        stretch = dict(zip(("start", "end"), map(repr, entry.stretch), strict=True)) if entry.stretch else {}
        words = entry.label, entry.category, entry.freshness, f"{origin} {entry.group}"
        return Addition(read_recording(entry.path), *words, {**entry.extra, **stretch})

    return add_recordings(folder, map(addition, source.entries))


@contextmanager
def editing(folder: Path, undo: ExitStack) -> Iterator[Path]:
    """Hold the folder's lock, and yield an empty staging folder."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file. A dataset is a folder: give another path.")
    _make_folder(folder, undo)
    staging = folder / _STAGING
    with locked(folder), undo:
        shutil.rmtree(staging, ignore_errors=True)  # left by a process that was killed
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    def remove_if_empty() -> None:
        with suppress(OSError):
            folder.rmdir()

    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        undo.callback(remove_if_empty)


def _record(addition: Addition) -> dict[str, str]:
    layout = addition.recording.layout
    label = labels.clean(addition.label)
    words = (addition.name, addition.freshness)
    name = "-".join([*(labels.slug(word) for word in words if word), _digest(addition)])
    cells = {
        "path": f"{labels.slug(label)}/{name}.csv",
        "label": label,
        "category": addition.category,
        "freshness": addition.freshness,
        "group": addition.group,
        "kind": layout.kind,
        "heater_profile": layout.heater_profile,
        "duty_cycle": layout.duty_cycle,
        **addition.extra,
    }
    return {column: labels.tidy(cell or "") for column, cell in cells.items()}


def _digest(addition: Addition) -> str:
    """Names the readings. In single precision, so that a kit's text file and its binary twin come out the same."""
    recording, layout = addition.recording, addition.recording.layout
    origin = repr((layout.gas, recording.start, addition.extra.get("sensor", "")))
    with np.errstate(over="ignore"):
        gas = recording.values[:, [layout.columns.index(name) for name in layout.gas]].astype("<f4")
    return hashlib.sha256(origin.encode() + gas.tobytes()).hexdigest()[:12]


def _identity(entry: Entry) -> tuple[object, ...]:
    return entry.path.stem.rpartition("-")[2], entry.label, entry.freshness, entry.stretch


def _write(path: Path, recording: Recording) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_recording(file, recording)
        file.flush()
        os.fsync(file.fileno())
    return path


def _move_in(staged: Mapping[Path, Path], undo: ExitStack) -> None:
    for path, draft in staged.items():
        _make_folder(path.parent, undo)
        if not path.exists():
            undo.callback(path.unlink, missing_ok=True)
        draft.replace(path)
    for folder in {path.parent for path in staged}:
        sync_folder(folder)


def commit(manifest: Manifest, staging: Path, undo: ExitStack) -> None:
    draft = staging / NAME
    with replacing(draft) as file:
        file.write(manifest.encoded())
    if manifest.path.exists():
        shutil.copymode(manifest.path, draft)
    draft.replace(manifest.path)
    undo.pop_all()
    sync_folder(manifest.path.parent)

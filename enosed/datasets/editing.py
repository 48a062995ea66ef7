"""Removing, restoring and renaming. A removed row moves to `removed.csv`, and no recording's file is ever touched."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

from enosed import labels
from enosed.datasets.adding import commit, editing
from enosed.datasets.dataset import SKIP, Entry, EntryMaker
from enosed.datasets.manifest import NAME, Manifest

REMOVED = "removed.csv"


def listed(folder: Path, name: str = NAME) -> list[Entry]:
    """Every row, skipped or not."""
    make = EntryMaker(folder)
    return [make(record, place) for place, record in _read(folder / name).records()]


def remove(folder: Path, ids: Collection[str]) -> None:
    _move(folder, ids, NAME, REMOVED)


def restore(folder: Path, ids: Collection[str]) -> None:
    """Into training, also if it was skipped."""
    _move(folder, ids, REMOVED, NAME)
    with ExitStack() as undo, editing(folder, undo) as staging:
        (manifest := _read(folder / NAME)).change(SKIP, "", lambda record: _id(folder, record) in ids)
        commit(manifest, staging, undo)


def rename(folder: Path, old: str, new: str) -> None:
    with ExitStack() as undo, editing(folder, undo) as staging:
        for manifest in (_read(folder / name) for name in (REMOVED, NAME) if (folder / name).exists()):
            manifest.change("label", new, lambda record: labels.key(record["label"]) == labels.key(old))
            commit(manifest, staging, undo)


def _move(folder: Path, ids: Collection[str], source: str, target: str) -> None:
    """The target is written first, so a crash leaves the row in both rather than in neither."""
    with ExitStack() as undo, editing(folder, undo) as staging:
        giving, taking = _read(folder / source), _read(folder / target)
        moved = {key: record for _, record in giving.records() if (key := _id(folder, record)) in ids}
        for manifest in (giving, taking):
            manifest.remove(lambda record: _id(folder, record) in moved)
        for record in moved.values():
            taking.append(record)
        for manifest in (taking, giving) if moved else ():
            commit(manifest, staging, undo)


def _read(path: Path) -> Manifest:
    return Manifest.read(path) if path.exists() else Manifest(path)


def _id(folder: Path, record: Mapping[str, str]) -> str:
    return EntryMaker(folder)(record, str(folder)).id

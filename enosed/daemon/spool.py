"""A recording under way: a file in `unfinished/` says which stretch of the history it is, and under which words.

Finishing a recording and recovering one after a power cut are the same step.
"""

import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from enose_drivers.errors import BadFile
from enose_drivers.files import read_recording
from enosed import stored
from enosed.daemon.filing import Filed, Labelling, file_excerpt
from enosed.daemon.state import SensorFolder
from enosed.datasets import add_recordings
from enosed.history.pieces import excerpt
from enosed.history.store import Store


class Unfinished(Labelling):
    run: int = 0
    span: tuple[float, float] = (0, 0)
    """The times of its first and last reading, with the air around the sample."""
    baseline: dict[str, float] | None = None


class Spool:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def new(cls, folder: SensorFolder) -> Self:
        return cls(folder.spool / f"{secrets.token_hex(6)}.json")

    @classmethod
    def left_in(cls, folder: SensorFolder) -> Iterator[Self]:
        return map(cls, sorted({path.with_suffix(".json") for path in folder.spool.glob("[!.]*")}))

    def save(self, unfinished: Unfinished) -> None:
        self.path.parent.mkdir(exist_ok=True)
        stored.save(self.path, unfinished)

    def deliver(self, dataset: Path, history: Store) -> Filed | None:
        """Move it into the dataset. None if it holds nothing of the sample. If this fails, it stays."""
        filed = None
        if self.path.exists():
            unfinished = stored.load(self.path, Unfinished)
            if (rows := self.path.with_suffix(".csv")).exists():
                _deliver_rows(rows, unfinished, dataset)
            elif (found := excerpt(history.of_run(unfinished.run, *unfinished.span))) and len(
                found.take(*unfinished.stretch or unfinished.span).arrived
            ):
                filed = file_excerpt(dataset, unfinished, found, unfinished.baseline)
        self.discard()
        return filed

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.with_suffix(".csv").unlink(missing_ok=True)


def _deliver_rows(rows: Path, labelling: Labelling, dataset: Path) -> None:
    """Release 0.1.0 kept them beside the words. A power cut left part of a row, or zeros in the last block."""
    with rows.open("rb+") as file:
        sound = file.read().partition(b"\0")[0]
        if b"\n" not in sound:
            raise BadFile(f"{rows} is damaged from its first line. Delete it.")
        file.truncate(sound.rindex(b"\n") + 1)
    add_recordings(dataset, [labelling.addition(read_recording(rows))])

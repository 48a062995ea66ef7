"""A recording on its way into the dataset.

Rows are appended to `NAME.csv`, and `NAME.json` beside it holds the labels. Finishing a recording and recovering one
after a power cut are the same step, and doing that step twice adds the recording once.
"""

import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from enose_drivers.errors import BadFile
from enose_drivers.files import read_recording
from enose_drivers.reading import Recording
from enosed import stored
from enosed.daemon.state import SensorFolder
from enosed.datasets import Addition, Entry, add_recordings


class Labelling(BaseModel):
    label: str
    category: str | None = None
    freshness: str | None = None
    group: str
    in_place: bool = False
    """The smell was there from the first reading, so training must not take the start for clean air."""

    def add_to(self, dataset: Path, recording: Recording) -> Entry:
        extra = {"in_place": "yes"} if self.in_place else {}
        addition = Addition(recording, self.label, self.category, self.freshness, self.group, extra)
        return add_recordings(dataset, [addition])[0].entry


class Spool:
    def __init__(self, rows: Path) -> None:
        self.rows = rows
        self._labels = rows.with_suffix(".json")

    @classmethod
    def new(cls, folder: SensorFolder) -> Self:
        return cls(folder.spool / f"{secrets.token_hex(6)}.csv")

    @classmethod
    def left_in(cls, folder: SensorFolder) -> Iterator[Self]:
        for path in sorted({path.with_suffix(".csv") for path in folder.spool.glob("[!.]*")}):
            yield cls(path)

    def append(self, text: str, labelling: Labelling | None) -> None:
        """`labelling` is None until the sample has been presented: clean air alone must not get the sample's name."""
        self.rows.parent.mkdir(exist_ok=True)
        with self.rows.open("ab") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if labelling and not self._labels.exists():
            stored.save(self._labels, labelling)

    def deliver(self, dataset: Path) -> tuple[Entry, Recording] | None:
        """Move it into the dataset. None if it holds nothing of the sample. If this fails, the files stay."""
        delivered = None
        if self._labels.exists() and self.rows.exists():
            labelling = stored.load(self._labels, Labelling)
            self._drop_cut_row()
            recording = read_recording(self.rows)
            delivered = labelling.add_to(dataset, recording), recording
        self._labels.unlink(missing_ok=True)
        self.rows.unlink(missing_ok=True)
        return delivered

    def _drop_cut_row(self) -> None:
        """A power cut leaves part of a row, or a run of zeros where the last block should be."""
        with self.rows.open("rb+") as file:
            sound = file.read().partition(b"\0")[0]
            if b"\n" not in sound:
                raise BadFile(f"{self.rows} is damaged from its first line. Delete it.")
            file.truncate(sound.rindex(b"\n") + 1)

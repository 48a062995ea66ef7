"""The history's file: an SQLite database of batches. It blocks, and holds the file open only while it works.

A run is a sensor's readings while their columns stay the same and their clock goes forward. Batches are stamped by the
steady clock of the process that wrote them, and only a run's `epoch` says what time of day that was. So setting the
wall clock corrects all that the process has written, in one step.
"""

import json
import shutil
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import structlog
from pydantic import TypeAdapter

from enose_drivers.reading import Layout
from enosed.errors import Failure
from enosed.history.pieces import STAMPS, Piece

FORMAT = 1
RESERVE = 64 << 20
"""With fewer bytes free on the disk, the file stops growing, so that models and recordings still fit."""
CLOCK_STEP = 1.0
"""Seconds by which the wall clock must have been set."""
_PAGE = 64
"""Batches that are read at once. A reader holds up the writer for that long."""
_LAYOUT = TypeAdapter(Layout)
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, sensor TEXT, process INTEGER, epoch REAL, layout TEXT);
CREATE TABLE IF NOT EXISTS batches (
    id INTEGER PRIMARY KEY, run INTEGER, first REAL, last REAL, until REAL, readings BLOB, events TEXT
);
CREATE INDEX IF NOT EXISTS by_sensor ON runs (sensor);
CREATE INDEX IF NOT EXISTS by_run ON batches (run, last, first, until);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Run(NamedTuple):
    id: int
    sensor: str
    layout: Layout


class Batch(NamedTuple):
    run: Run
    readings: bytes
    """Rows of doubles, as in a `Piece`, but stamped by the steady clock."""
    events: Sequence[tuple[float, dict[str, Any]]]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, batches: Iterable[Batch], process: int, epoch: float, cap: int) -> None:
        """All or none. Then the oldest go, until the file has at most `cap` bytes."""
        with self._open(write=True) as db:
            if shutil.disk_usage(self.path.parent).free < RESERVE:
                cap = min(cap, max(_size(db), 1 << 20))
            db.execute("BEGIN IMMEDIATE")
            (known,) = db.execute("SELECT max(epoch) FROM runs WHERE process = ?", (process,)).fetchone()
            if known is not None and abs(known - epoch) < CLOCK_STEP:
                epoch = known
            elif known is not None:
                db.execute("UPDATE runs SET epoch = ? WHERE process = ?", (epoch, process))
            for run, readings, events in batches:
                rows = np.frombuffer(readings).reshape(-1, STAMPS + len(run.layout.columns))
                arrived = [*rows[:1, 0], *rows[-1:, 0], *(stamp for stamp, _ in events)]
                described = run.id, run.sensor, process, epoch, json.dumps(asdict(run.layout))
                db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)", described)
                span = min(arrived), max(arrived), rows[-1, 1] if len(rows) else None
                content = zlib.compress(readings, 1), json.dumps(events)
                db.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, ?)", (run.id, *span, *content))
            if _size(db) > cap:
                while _size(db) > cap and db.execute(_DROP_OLDEST).rowcount:
                    pass
                db.execute("DELETE FROM runs WHERE NOT EXISTS (SELECT 1 FROM batches WHERE run = runs.id)")
            db.commit()

    def between(
        self, sensor: str, start: float, end: float, after: int = 0, newest_first: bool = False
    ) -> Iterator[Piece]:
        """By Unix times, in the order of arrival, from the batch that follows `after` on."""
        where = "sensor = ? AND last >= ? - epoch AND first <= ? - epoch AND batches.id > ?"
        for piece in self._pieces(where, (sensor, start, end, after), newest_first):
            yield piece.within(start, end)

    def of_run(self, run: int, start: float, end: float = inf) -> Iterator[Piece]:
        """By the readings' own times."""
        for piece in self._pieces("runs.id = ? AND until >= ?", (run, start), False):
            if piece.times[0] > end:
                return
            yield piece._replace(rows=piece.rows[(piece.times >= start) & (piece.times <= end)])

    def _pieces(self, where: str, arguments: Sequence[object], newest_first: bool) -> Iterator[Piece]:
        if not self.path.exists():
            return
        with self._open() as db:
            found = db.execute(
                f"SELECT batches.id FROM runs CROSS JOIN batches ON run = runs.id WHERE {where}", arguments
            )
            numbers = sorted((number for (number,) in found), reverse=newest_first)
            layouts: dict[int, Layout] = {}
            for at in range(0, len(numbers), _PAGE):
                rows = db.execute(_READ, (json.dumps(numbers[at : at + _PAGE]),)).fetchall()
                for number, run, epoch, text, readings, events in sorted(rows, reverse=newest_first):
                    layout = layouts[run] = layouts.get(run) or _LAYOUT.validate_json(text)
                    table = np.frombuffer(zlib.decompress(readings)).reshape(-1, STAMPS + len(layout.columns)).copy()
                    table[:, 0] += epoch
                    yield Piece(number, run, layout, table, [(epoch + at, each) for at, each in json.loads(events)])

    @contextmanager
    def _open(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=10, isolation_level=None, check_same_thread=False)) as db:
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise Failure(f"{self.path} is in format {version}; this is format {FORMAT}. Update enosed.")
                if not version:
                    db.executescript(_SCHEMA)
                yield db
        except (sqlite3.Error, zlib.error) as error:
            if write and getattr(error, "sqlite_errorcode", 0) & 0xFF in (
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_NOTADB,
            ):
                aside = self.path.replace(self.path.with_suffix(".damaged"))
                structlog.get_logger().error("the history starts afresh", reason=str(error), kept=str(aside))
            raise Failure(f"{self.path}: {error}. Check its disk.") from None


_DROP_OLDEST = "DELETE FROM batches WHERE id IN (SELECT id FROM batches ORDER BY id LIMIT 4)"
_READ = """
SELECT batches.id, run, epoch, layout, readings, events FROM batches JOIN runs ON run = runs.id
WHERE batches.id IN (SELECT value FROM json_each(?))
"""


def _size(db: sqlite3.Connection) -> int:
    pages, free, size = (
        db.execute(f"PRAGMA {key}").fetchone()[0] for key in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)

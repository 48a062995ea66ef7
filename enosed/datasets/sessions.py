"""Which imported readings belong together, so that no fold parts them.

A session's readings, of all its sensors, up to a long pause, have as their group the day on which they began.
Without a clock, the whole session is one group.
"""

import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from enose_drivers.files import Stream
from enose_drivers.files.bosch.tags import seed_of
from enose_drivers.files.results import Codes
from enose_drivers.reading import Floats, Recording
from enosed import labels

LONG_PAUSE = 3 * 3600.0


def moment(recording: Recording, row: int) -> datetime | None:
    """When a reading was taken, if the recording tells."""
    try:
        elapsed = timedelta(seconds=round(recording.times[row] - recording.times[0]))
        return datetime.fromisoformat(recording.start or "") + elapsed
    except (ValueError, OverflowError):
        return None


def days(session: Sequence[Stream]) -> tuple[list[str], list[Codes]] | None:
    """The days of one session, and for each of its streams each reading's place among them."""
    starts = [moment(stream.recording, 0) for stream in session]
    first = next(filter(None, starts), None)
    if first is None or not all(moment(stream.recording, -1) for stream in session if stream.recording.start):
        return None
    clocks: list[Floats] = [
        stream.recording.times - stream.recording.times[0] + ((start or first) - first).total_seconds()
        for stream, start in zip(session, starts, strict=True)
    ]
    merged = np.sort(np.concatenate(clocks))
    beginnings = merged[np.diff(merged, prepend=-np.inf) > LONG_PAUSE]
    try:
        began = [(first + timedelta(seconds=seconds)).date().isoformat() for seconds in beginnings.tolist()]
    except OverflowError:
        return None
    names, of_part = np.unique(began, return_inverse=True)
    return names.tolist(), [of_part[np.searchsorted(beginnings, clock, side="right") - 1] for clock in clocks]


def session_name(path: Path, first: Stream) -> str:
    """The same for a kit's split files, for its text file and binary twin, and for its copy in a project."""
    if seed := seed_of(path):
        return f"session-{seed}"
    recording = first.recording
    gas = [recording.layout.columns.index(name) for name in sorted(recording.layout.gas)]
    with np.errstate(over="ignore"):
        opening = recording.values[: 1 if recording.layout.kind else 50, gas].astype("<f4")
    stem = labels.slug(first.session) if first.session and not recording.layout.kind else "session"
    return f"{stem}-{hashlib.sha256(opening.tobytes()).hexdigest()[:8]}"

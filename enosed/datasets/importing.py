"""Turning other programs' files into labelled recordings of a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from enose_drivers.errors import BadFile
from enose_drivers.files import NothingToRead, Options, ParseResult, Stream, Tag, read_file
from enose_drivers.files.results import Codes
from enose_drivers.reading import Layout, Recording
from enosed import labels
from enosed.datasets import sessions
from enosed.datasets.adding import Added, Addition, add_recordings
from enosed.datasets.dataset import SKIP
from enosed.datasets.labelling import Labeller, LabelOptions
from enosed.datasets.manifest import NAME
from enosed.datasets.path_labels import PathLabels, day_in_name
from enosed.errors import BadInput, Failure

__all__ = ["FileReport", "Import", "LabelOptions"]

SUFFIXES = (
    *(".bmerawdata", ".udf", ".bmespecimen", ".db", ".xlsx", ".xlsm", ".xls"),
    *(".csv", ".tsv", ".txt", ".log", ".dat", ".json", ".jsonl", ".ndjson"),
)
"""The files that are looked for in a folder."""


@dataclass
class FileReport:
    path: Path
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    skipped: str | None = None
    """Why nothing was taken from it."""
    sizes: list[tuple[int, Layout]] = field(default_factory=list)
    """The number of readings in each of its recordings, and their layout."""
    added: list[Added] = field(default_factory=list)


class Import:
    """One run of `enosed import`."""

    def __init__(self, paths: Sequence[Path], options: Options, given: LabelOptions) -> None:
        self.reports = [FileReport(path) for path in dict.fromkeys(_files(paths))]
        self._options, self._given = replace(options, foreign=True), given
        self._named = set(paths)
        self._paths = {report.path for report in self.reports}
        self._path_labels = PathLabels(self._paths, given.label_from)
        self._ahead: dict[Path, ParseResult | None] = {}

    def read_now(self) -> None:
        """Hold all the files in memory. Otherwise each is read when the one before has been written."""
        self._ahead = {report.path: self._read(report) for report in self.reports}

    def into(self, folder: Path) -> list[Added]:
        """Add everything or, on any error, nothing."""
        try:
            added = add_recordings(folder, self._additions())
        except OSError as error:
            raise Failure(f"{error.filename or folder}: {error.strerror}, so nothing was added.") from None
        remaining = iter(added)
        for report in self.reports:
            report.added = [next(remaining) for _ in report.sizes]
        return added

    def _additions(self) -> Iterator[Addition]:
        for report in self.reports:
            yield from self._of_file(report)
        if not any(report.sizes for report in self.reports):
            reasons = [report.skipped or "" for report in self.reports]
            raise BadInput(
                "\n".join(reasons[:20]) or f"There is no file to import: none ends in {', '.join(SUFFIXES)}."
            )

    def _read(self, report: FileReport) -> ParseResult | None:
        path, twin = report.path, report.path.with_suffix(".bmerawdata")
        if path.suffix.lower() == ".udf" and twin in self._paths and twin.is_file() and twin.stat().st_size:
            report.skipped = f"{path} is the same recording as {twin.name}."
            return None
        try:
            return read_file(path, self._options)
        except BadFile as error:
            # A folder may hold any JSON at all, such as the index of an Edge Impulse export.
            if not isinstance(error, NothingToRead) and (path.suffix.lower() != ".json" or path in self._named):
                raise
            report.skipped = str(error)
            return None

    def _of_file(self, report: FileReport) -> Iterator[Addition]:
        path = report.path
        contents = self._ahead.pop(path) if path in self._ahead else self._read(report)
        if contents is None:
            return
        report.notes, report.warnings = contents.notes, contents.warnings
        labeller = Labeller(path, contents, self._given, self._path_labels)
        for _, streams in groupby(contents.streams, key=lambda stream: stream.session):
            for addition in _session(list(streams), path, contents, labeller):
                report.sizes.append((len(addition.recording), addition.recording.layout))
                yield addition
        labeller.report()


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        if (path / NAME).exists():
            raise BadInput(f"{path} is a dataset already, as it has a {NAME}. Use it as it is, or name files in it.")
        datasets = {manifest.parent for manifest in path.rglob(NAME)}
        for file in sorted(path.rglob("*")):
            hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(path).parts)
            if file.suffix.lower() in SUFFIXES and file.is_file() and not hidden and datasets.isdisjoint(file.parents):
                yield file


def _session(streams: list[Stream], path: Path, contents: ParseResult, labeller: Labeller) -> Iterator[Addition]:
    days, day_codes = sessions.days(streams) or ([contents.day or day_in_name(path) or ""], None)
    session = sessions.session_name(path, streams[0])
    for at, stream in enumerate(streams):
        day_of = day_codes[at] if day_codes else np.zeros(len(stream.recording), np.int64)
        for tag, day, rows in _stretches(stream, labeller.complete(stream.tags), days, day_of):
            extra = {"sensor": stream.sensor, "chip": stream.chip, "day": day, "source": path.name}
            yield Addition(
                _part(stream.recording, rows),
                tag.label or "",
                tag.category,
                tag.freshness,
                tag.group or day or session,
                extra | {"session": stream.session, SKIP: "no label was set" * tag.unset},
                " ".join(filter(None, (stream.session or path.stem[:24], stream.sensor and f"s{stream.sensor}"))),
            )


def _stretches(stream: Stream, tags: list[Tag], days: list[str], day_of: Codes) -> Iterator[tuple[Tag, str, Codes]]:
    """The rows of each label on each day, in the order in which they begin."""
    spelling = labels.Spellings()
    unified = [
        tag._replace(label=spelling(tag.label or ""), freshness=tag.freshness and spelling(tag.freshness))
        for tag in tags
    ]
    first_of: dict[Tag, int] = {}
    same = np.array([first_of.setdefault(tag, at) for at, tag in enumerate(unified)])
    keys = same[0 if stream.codes is None else stream.codes] * len(days) + day_of
    order = np.argsort(keys, kind="stable")
    for rows in sorted(np.split(order, np.flatnonzero(np.diff(keys[order])) + 1), key=lambda rows: rows[0]):
        tag, day = divmod(int(keys[rows[0]]), len(days))
        yield unified[tag], days[day], rows


def _part(recording: Recording, rows: Codes) -> Recording:
    if len(rows) == len(recording):
        return recording
    # A slice shares the file's memory, where a list of rows would copy it.
    which = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else rows
    start = sessions.moment(recording, int(rows[0]))
    warmup = max(0.0, recording.warmup - float(recording.times[rows[0]] - recording.times[0]))
    return Recording(
        recording.layout,
        recording.times[which],
        recording.values[which],
        start.isoformat() if start else None,
        warmup,
        recording.baseline,
    )

"""What a manifest says, checked and with its words unified."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path

from enose_drivers.cells import decimal_mark, number
from enose_drivers.reading import Recording
from enosed import labels
from enosed.datasets.manifest import NAME, Manifest
from enosed.errors import BadInput

SKIP = "skip"
"""The column in which a reason, or just `yes`, keeps a recording out of training."""
MAX_STRETCHES = 2000
"""Of one file."""
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}")


@dataclass(frozen=True)
class Entry:
    path: Path
    """The recording, with the dataset's folder in front."""
    label: str
    category: str | None
    freshness: str | None
    group: str
    extra: Mapping[str, str] = field(default_factory=dict)
    """The further columns that are filled in, by their names in lower case."""
    stretch: tuple[float, float] | None = None
    """The seconds, on the recording's clock, at which the sample came and went. None for the whole recording."""

    @property
    def id(self) -> str:
        """It outlasts a change of its words."""
        return hashlib.sha256(ascii((self.path.parts[-2:], self.stretch)).encode()).hexdigest()[:6]

    def says(self, column: str) -> bool:
        """Whether a column such as `in_place` or `air_before` holds a yes."""
        return self.extra.get(column, "").casefold() in ("yes", "true", "1")

    @property
    def name(self) -> str:
        return self.path.name + self.span

    @property
    def span(self) -> str:
        return f" ({self.stretch[0]:.10g} to {self.stretch[1]:.10g} s)" if self.stretch else ""


@dataclass(frozen=True)
class Dataset:
    folder: Path
    entries: tuple[Entry, ...]

    def __repr__(self) -> str:
        names, groups = {entry.label for entry in self.entries}, {entry.group for entry in self.entries}
        return f"<Dataset {self.folder}: {len(self.entries)} rows, {len(names)} labels, {len(groups)} groups>"


def digest_of(recording: Recording) -> str:
    """By which a model lists what it was trained on."""
    return hashlib.sha256(recording.times.tobytes() + recording.values.tobytes()).hexdigest()[:16]


def load_dataset(folder: Path | str) -> Dataset:
    """Read a dataset's manifest, given its folder or the manifest itself. The recordings are not opened."""
    path = Path(folder) if Path(folder).is_file() else Path(folder, NAME)
    if not path.is_file():
        raise BadInput(f"{folder} is not a dataset: there is no {path}. Make one with `enosed import` or `record`.")
    make = EntryMaker(path.parent)
    entries: list[Entry] = []
    by_file: defaultdict[Path, list[Entry]] = defaultdict(list)
    for place, record in Manifest.read(path).records():
        if is_skipped(record):
            continue
        entry = make(record, place)
        if not _is_file(entry.path):
            raise BadInput(f"{place}: there is no file {str(entry.path)!r}. Correct the path or delete the row.")
        listed = by_file[entry.path]
        if len(listed) >= MAX_STRETCHES:
            raise BadInput(f"{place}: one file may have {MAX_STRETCHES:,} stretches. Split {record['path']!r}.")
        other = next((other for other in listed if _overlap(entry, other)), None)
        if other is None:
            listed.append(entry)
            entries.append(entry)
        elif other != entry:
            raise BadInput(
                f"{place}: {record['path']!r} is already listed{other.span}, with other words. Delete one of the rows, "
                "or give them a start and an end that do not overlap."
            )
    return Dataset(path.parent, tuple(entries))


def _overlap(first: Entry, second: Entry) -> bool:
    if first.stretch is None or second.stretch is None:
        return True
    return first.stretch[0] < second.stretch[1] and second.stretch[0] < first.stretch[1]


def _stretch(cells: dict[str, str]) -> tuple[float, float] | None:
    """Takes `start` and `end` out of the cells. Dates there are the user's own notes, and stay."""
    given = [name for name in ("start", "end") if name in cells]
    if all(_DATE.search(cells[name]) for name in given):
        return None
    seconds = {"start": -inf, "end": inf}
    for name in given:
        seconds[name] = read_number(cells.pop(name), name, "s", " Give seconds on the recording's clock.")
    if not seconds["start"] < seconds["end"]:
        raise BadInput("the stretch ends before it starts. Correct its start or its end.")
    return seconds["start"], seconds["end"]


def read_number(cell: str, column: str, unit: str = "", advice: str = "") -> float:
    """With either decimal mark."""
    mark = decimal_mark([cell := cell.removesuffix(unit).strip()])
    if (value := number(cell, mark or ".")) is None:
        raise BadInput(f"the {column} {cell!r} is no number.{advice}")
    if "," in cell and not mark:
        raise BadInput(f"the {column} {cell!r} can be read in two ways. Write it without a comma.")
    return value


def is_skipped(record: Mapping[str, str]) -> bool:
    return labels.key(record.get(SKIP, "")) not in ("", "0", "no", "false")


def relative_path(record: Mapping[str, str]) -> str:
    return record.get("path", "").replace("\\", "/")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


class EntryMaker:
    """Turns the rows of one manifest into entries."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._spellings: defaultdict[str, labels.Spellings] = defaultdict(labels.Spellings)

    def __call__(self, record: Mapping[str, str], place: str) -> Entry:
        extra = {name: cell for name, cell in record.items() if cell}
        path = relative_path(record)
        extra.pop("path", None)
        if not path:
            raise BadInput(f"{place}: the path is empty. Fill it in or delete the row.")
        try:
            label = self._word("label", extra.pop("label", ""))
            category = self._word("category", extra.pop("category")) if "category" in extra else None
            freshness = self._word("freshness", extra.pop("freshness")) if "freshness" in extra else None
            stretch = _stretch(extra)
        except BadInput as error:
            raise BadInput(f"{place}: {error}") from None
        group = self._spellings["group"](labels.tidy(extra.pop("group", ""))) or path
        return Entry(self._folder / path, label, category, freshness, group, extra, stretch)

    def _word(self, what: str, text: str) -> str:
        return self._spellings[what](labels.clean(text, what))

"""What a file's path says of its recording: a label, a day, or whatever the user's pattern picks out."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from enose_drivers.files.timestamps import iso
from enose_drivers.schema.names import WORDS
from enosed import labels
from enosed.errors import BadInput

_KIT_OR_SECTION = re.compile(r"Board_\w+_PowerOnOff_\w+|^[\W_]*(?:gas_\d+_)?\d+(?:\.\d+)+", re.IGNORECASE)
_NOISE = re.compile(
    r"(?:data(?:set|log(?:ger)?)?|datalogger|logs?|putty|capture|serial|out(?:put)?|export|raw|tests?|train(?:ing)?"
    r"|rec(?:ord(?:ing)?)?s?|readings?|measurements?|runs?|samples?|trials?|takes?|reps?|sessions?|day|files?|sensor"
    r"|label|e?nose|bme|copy|downloads|desktop|documents|tmp|csv|mat|txt|[a-z]|)\d*"
    r"|\d+(?:[mu]?[lg]|mins?|[shcp]|secs?|ppm|pct|t\d+z?)?|(?=.*\d)[0-9a-f]{8,}",
    re.IGNORECASE,
)


def _meaningful(name: str) -> str | None:
    """A name without its dates, counters, hashes and words like `data`."""
    words = [word for word in re.split(r"[\s._()-]", _KIT_OR_SECTION.sub("", name)) if not _NOISE.fullmatch(word)]
    if not words:
        return None
    whole = re.search("[ _-]".join(map(re.escape, words)), name)
    # tea2 is tea, but CO2 stays.
    return re.sub(r"(?<=[^\W\d_]{3})(?:\d+(?:ml|mins?)?)++$", "", whole[0] if whole else " ".join(words))


def _stem(path: Path) -> str:
    """Edge Impulse names a sample LABEL.ID.json."""
    return path.name.partition(".")[0] if path.suffix.lower() == ".json" else path.stem


def _folder(path: Path) -> str:
    return path.absolute().resolve().parent.name if path.parent.name in ("", "..") else path.parent.name


class PathLabels:
    """Labels for files that hold none, from their names or their folders. `source` is `name`, `folder` or None."""

    def __init__(self, paths: Iterable[Path], source: str | None) -> None:
        self._source = source
        folders_of: defaultdict[str, set[Path]] = defaultdict(set)
        for path in paths:
            if name := _meaningful(_stem(path)):
                folders_of[labels.key(name)].add(path.parent)
        # kitchen/coffee.csv beside office/coffee.csv looks just like coffee/kitchen.csv beside tea/kitchen.csv.
        self._doubtful = {name for name, folders in folders_of.items() if len(folders) > 1}

    def __call__(self, path: Path) -> tuple[str, str]:
        """The label, and where it came from."""
        folder, name = _folder(path), _meaningful(_stem(path))
        if self._source == "folder":
            return folder, "folder"
        if self._source == "name":
            return name or path.stem, "file name"
        if not name or re.match(rf"{re.escape(labels.slug(folder))}(?![^\W\d])", labels.slug(path.stem)):
            if not _meaningful(folder):
                raise BadInput(f"{path} holds no label, and its name and folder suggest none. Give one with --label.")
            return folder, "folder"
        if labels.key(name) in self._doubtful and _meaningful(folder):
            raise BadInput(
                f"{path} holds no label. Is it {name!r} or {folder!r}? Say --label-from name or --label-from folder."
            )
        return name, "file name"


def day_in_name(path: Path) -> str | None:
    """From a date or a Unix time in the file's name."""
    if found := re.search(r"(?<![0-9a-f])(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?![0-9a-f])", path.stem):
        try:
            return date(int(found[1]), int(found[3]), int(found[4])).isoformat()
        except ValueError:
            return None
    found = re.search(r"(?<![0-9a-z])(1[4-9]\d{8})(\d{3})?(?![0-9a-z])", path.stem)
    return (iso(int(found[1])) or "")[:10] if found else None


def matched_words(pattern: str | None, path: Path) -> dict[str, str]:
    """What the named groups of the user's regular expression pick out of a path."""
    if pattern is None:
        return {}
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise BadInput(f"--pattern is no regular expression: {error}.") from None
    if not compiled.groupindex or not set(compiled.groupindex) <= set(WORDS):
        raise BadInput(f"--pattern needs named groups, as in (?P<label>[a-z]+). The names are {', '.join(WORDS)}.")
    if not (found := compiled.search(path.as_posix())):
        raise BadInput(f"--pattern does not match {path}. Correct it, or leave the file out.")
    return {name: text for name, text in found.groupdict().items() if text}

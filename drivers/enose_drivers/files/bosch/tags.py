"""Bosch's label tags, and the files that name them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from enose_drivers.files.bosch import lenient_json
from enose_drivers.files.results import ParseResult, Tag
from enose_drivers.text import MIB, decode, read_bytes

SUFFIXES = (".labelinfo", ".bmelabelinfo")
INITIAL = "Initial"
"""What Bosch's tools call the stretch before any label was set."""

_VAGUE = re.compile(r"initial|button [\d+]+|specimen \d+|", re.IGNORECASE)


def seed_of(path: Path) -> str | None:
    """What the names of all files from one power-on of a BME688 kit have in common."""
    found = re.search(r"PowerOnOff_\d+_([a-z0-9]{16})", path.name, re.IGNORECASE)
    return found[1] if found else None


def read_names(path: Path, contents: ParseResult) -> dict[int, str]:
    """The tags' names, from the label files beside a recording. The last word on a tag counts."""
    seed = seed_of(path)
    beside = sorted(other for other in path.parent.iterdir() if other.suffix.lower() in SUFFIXES)
    own = [other for other in beside if other.stem == path.stem]
    found: dict[int, str] = {}
    for file in [other for other in beside if seed and seed_of(other) == seed and other not in own] + own:
        contents.note(f"labels from {file.name}")
        for entry in lenient_json.objects(decode(read_bytes(file, 4 * MIB))):
            if isinstance(tag := entry.get("labelTag"), int):
                found[tag] = best_name(entry.get("labelName"), entry.get("labelDescription"))
    return found


def best_name(name: object, description: object) -> str:
    """The name, unless its owner left that as it was and described the specimen instead."""
    name, description = str(name or "").strip(), str(description or "").strip()
    described = 0 < len(description) <= 60 and not description.startswith("Standard label")
    return description if described and _VAGUE.fullmatch(name) else name


def named(name: str) -> Tag:
    return Tag(name or None, vague=_VAGUE.fullmatch(name) is not None)


def name_tags(numbers: Sequence[float], names: Mapping[int, str]) -> list[Tag]:
    """What the tags that occur in one recording stand for."""
    marked = {number for number in numbers if number}

    def name(number: float) -> Tag:
        given = names.get(int(number), "") if abs(number) < 2**32 else ""
        if not number and _VAGUE.fullmatch(given):
            return Tag(INITIAL, unset=True) if marked else Tag()
        if given:
            return named(given)
        return Tag(f"tag {number:.0f}", vague=True) if len(marked) > 1 else Tag()

    return [name(number) for number in numbers]


def name_table_tags(found: list[Tag]) -> list[Tag]:
    """The same for a table's column of tags."""
    labels = [tag.label or "0" for tag in found]
    if not all(re.fullmatch("[0-9]{1,9}", label) for label in labels):
        return found
    return [
        new._replace(category=old.category, freshness=old.freshness, group=old.group)
        for old, new in zip(found, name_tags([int(label) for label in labels], {}), strict=True)
    ]

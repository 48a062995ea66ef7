"""Puts a dataset's labels, categories and freshness levels in order."""

import re
from collections.abc import Sequence

from enose_models.taxonomy import AIR, ClassPath, Taxonomy
from enosed.datasets import Entry
from enosed.errors import BadInput
from enosed.labels import key

_USUAL_ORDER = (
    *("unripe", "very fresh", "excellent", "fresh", "good", "mostly fresh", "ripe", "acceptable", "ok", "overripe"),
    *("stale", "old", "partially rotten", "sour", "off", "bad", "spoiled", "spoilt", "mouldy", "moldy", "rotten"),
)


def freshness_order(entries: Sequence[Entry], given: Sequence[str] = ()) -> tuple[str, ...]:
    """As given; else by the usual words, or by the numbers in them; else as the manifest first names them."""
    levels = list(dict.fromkeys(entry.freshness for entry in entries if entry.freshness))
    order = [key(level) for level in given]
    if given and (unplaced := [level for level in levels if key(level) not in order]):
        raise BadInput(f"The freshness order lacks {', '.join(map(repr, unplaced))}. Name every level of the dataset.")
    if given or all(key(level) in _USUAL_ORDER for level in levels):
        return tuple(sorted(levels, key=lambda level: (order or _USUAL_ORDER).index(key(level))))
    numbers = {level: float(found[0]) for level in levels if (found := re.search(r"\d+(\.\d+)?", level))}
    return tuple(sorted(levels, key=numbers.__getitem__) if len(numbers) == len(levels) else levels)


def categories(entries: Sequence[Entry]) -> dict[str, str | None]:
    """Each label's category. Naming it for one recording is enough."""
    found: dict[str, str | None] = {entry.label: None for entry in entries}
    for entry in entries:
        if entry.category and (earlier := found[entry.label]) not in (None, entry.category):
            raise BadInput(
                f"{entry.path}: {entry.label!r} is in the category {entry.category!r} here, but in {earlier!r} for an "
                "earlier recording. Give each label one category in the manifest."
            )
        found[entry.label] = entry.category or found[entry.label]
    return found


def make_taxonomy(entries: Sequence[Entry], levels: tuple[str, ...], with_air: bool) -> Taxonomy:
    category = categories(entries)
    smells: set[ClassPath] = {(category[entry.label], entry.label, entry.freshness) for entry in entries}
    if with_air:
        smells.add((category.get(AIR), AIR, None))
    rank = {level: index for index, level in enumerate((None, *levels))}
    return Taxonomy(tuple(sorted(smells, key=lambda smell: (smell[0] or "", smell[1], rank[smell[2]]))))

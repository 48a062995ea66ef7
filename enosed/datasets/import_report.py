"""An import's account of itself, in plain lines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from enose_models.card import counted
from enosed import labels
from enosed.datasets.dataset import SKIP, Entry
from enosed.datasets.importing import FileReport

_CLEAN_AIR = re.compile(r"(?!^air$)(?<![a-z])(?:air|ambient|baseline|background)(?![a-z])", re.IGNORECASE)


def describe(reports: Sequence[FileReport], folder: Path) -> Iterator[str]:
    said: list[str] = []
    for report in reports:
        if report.skipped:
            yield f"Skipped: {report.skipped}"
            continue
        yield str(report.path)
        # Of 200 files with the same columns, only the first lists them.
        yield from (f"  {note}" for note in report.notes if note not in said)
        yield from (f"  ! {loss}" for loss in report.warnings)
        yield from (f"  -> {line}" for line in _recordings(report))
        said = report.notes
    added = [added for report in reports for added in report.added]
    new = sum(one.new for one in added)
    yield f"Added {counted(new, 'recording')} to {folder}" + (
        f"; {len(added) - new} already there." if new < len(added) else "."
    )
    yield from _advice(reports)


def _recordings(report: FileReport) -> Iterator[str]:
    parts: defaultdict[tuple[str, str], list[tuple[Entry, int]]] = defaultdict(list)
    for (entry, new, _), (size, _) in zip(report.added, report.sizes, strict=True):
        state = ", kept out of training" if SKIP in entry.extra else ""
        words = " / ".join(filter(None, (entry.category, entry.label, entry.freshness)))
        parts[words, state + ("" if new else " (already there)")].append((entry, size))
    for (words, state), entries in parts.items():
        groups = list(dict.fromkeys(entry.group for entry, _ in entries))
        sizes = f"{counted(sum(size for _, size in entries), 'reading')} in {counted(len(entries), 'recording')}"
        yield f"{words}: {sizes}, {f'group {groups[0]}' if len(groups) == 1 else f'{len(groups)} groups'}{state}"


def _advice(reports: Sequence[FileReport]) -> Iterator[str]:
    entries = [added.entry for report in reports for added in report.added]
    if parked := next((entry.label for entry in entries if SKIP in entry.extra), None):
        yield f"To train on {parked!r}, give it a label in manifest.csv and empty its {SKIP!r} cells."
    if duplicate := next((added.duplicate for report in reports for added in report.added if added.duplicate), None):
        yield f"The dataset also holds these readings as {duplicate.label!r}. Delete the wrong rows from manifest.csv."
    if airy := next((entry.label for entry in entries if _CLEAN_AIR.search(entry.label)), None):
        yield f"Only the label {labels.AIR!r} means clean air. If {airy!r} is that, relabel it in manifest.csv."
    layouts = [layout for report in reports for _, layout in report.sizes]
    profiles = dict.fromkeys(layout.heater_profile for layout in layouts if layout.heater_profile)
    if len(profiles) > 1:
        yield f"These recordings have several heater profiles ({', '.join(profiles)}). A model learns only one."
    if len({frozenset(map(str.casefold, layout.gas)) for layout in layouts}) > 1:
        yield "These files differ in their gas channels. A model needs the same ones in all: see --channels."

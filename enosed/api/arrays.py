"""A dataset as arrays, for scikit-learn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enose_models.features import Floats, context_of, extract, view_fault
from enose_models.fitting.data import spread
from enose_models.fitting.folds import Progress
from enose_models.recipes import DEFAULT, READINGS
from enose_models.taxonomy import format_label
from enosed.api.arguments import as_dataset, split_progress, whole_number
from enosed.api.models import AnyPath
from enosed.datasets import Dataset, Entry
from enosed.datasets.dataset import read_number
from enosed.errors import BadInput
from enosed.training.examples import read_examples
from enosed.training.prepare import prepare

VIEW = "level"
"""The one view that every stream has, however it starts."""
READING = 0.5
"""The rough share of the work that reading takes."""


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """One row a window. It unpacks to `X, y, groups`."""

    X: Floats
    y: NDArray[np.str_]
    """The label, with its freshness in brackets if it has one."""
    groups: NDArray[np.str_]
    columns: dict[str, NDArray[Any]]
    """The manifest's, row by row: as numbers, with NaN for an empty cell, where a further column holds only numbers."""
    channels: tuple[str, ...]
    """In the order in which each feature of `X` has them."""

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.X, self.y, self.groups))

    def __repr__(self) -> str:
        rows, width = self.X.shape
        return f"<Features: {rows} rows of {width}, from {len(set(self.groups))} groups; {', '.join(self.columns)}>"


def features(
    data: Dataset | AnyPath, view: str = VIEW, *, windows: int = READINGS, progress: Progress | None = None
) -> Features:
    """Up to `windows` rows of each recording or stretch, spread over its smell, as the live nose would see them.

    `view` is one or more features joined by `+`. Where it needs an onset or hours, rows without them are left out.
    """
    if fault := view_fault(str(view)):
        raise BadInput(f"view: {fault}")
    most, (reading, working) = whole_number(windows, "windows", 1, 10**6), split_progress(progress, READING)
    examples = read_examples(as_dataset(data).entries, reading)
    working(0, "finding the smells")
    prepared = prepare(examples, replace(DEFAULT, views=(view,)))
    parts = []
    for example, found in prepared.segments.items():
        batch = prepared.traces[example].batch
        frames = found.smell[batch.has(context_of(view))[found.smell]]
        parts.append(extract(view, batch.take(frames[spread(len(frames), most)])))
    owner = np.repeat(np.arange(len(parts)), [*map(len, parts)])
    if not len(owner):
        raise BadInput(f"No recording shows the {context_of(view)} that {view!r} needs. Try {VIEW!r}.")
    columns = {name: cells[owner] for name, cells in _columns([each.entry for each in prepared.segments]).items()}
    y = np.array([format_label(example.smell) for example in prepared.segments])[owner]
    return Features(np.concatenate(parts), y, columns["group"], columns, prepared.input_spec.channels)


def _columns(entries: Sequence[Entry]) -> dict[str, NDArray[Any]]:
    own = ("path", "label", "category", "freshness", "group")
    columns = {name: np.array([str(getattr(entry, name) or "") for entry in entries]) for name in own}
    for name in sorted({name for entry in entries for name in entry.extra}):
        cells = [entry.extra.get(name, "") for entry in entries]
        try:
            columns[name] = np.array([read_number(cell or "nan", name) for cell in cells])
        except BadInput:
            columns[name] = np.array(cells)
    return columns

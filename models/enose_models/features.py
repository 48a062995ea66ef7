"""What a window of readings is reduced to, and the views of it that classifiers see."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]


class Window(NamedTuple):
    """A steady stretch of levels (asinh of the readings), one row a reading and one column a gas channel."""

    smooth: Floats
    """With spikes removed."""
    rough: Floats
    reading: Floats
    """The newest reading as it came, with its weather columns."""
    onset: tuple[Floats, Floats] | None
    """The level just before the smell arrived and the mean level while it did, if the stream saw that."""


LEVEL, SLOPE, ROUGHNESS, RESPONSE, RISE = range(5)
"""The rows of a summary. The last two are NaN without an onset."""


@cache
def _line(count: int) -> Floats:
    """Weights that give a window's mean, and its least-squares change over 30 readings.

    The change fades out for the shortest windows, where it is mostly noise and the end of the arrival.
    """
    steps = np.arange(count) - (count - 1) / 2
    return np.array([np.full(count, 1 / count), 30 * min(count / 16, 1) ** 2 * steps / max(steps.dot(steps), 1)])


def summarise(window: Window) -> Floats:
    """Reduce a window to five numbers a channel."""
    count, channels = window.smooth.shape
    summary = np.empty((5, channels))
    summary[:ROUGHNESS] = _line(count).dot(window.smooth)
    summary[ROUGHNESS] = _line(count)[0].dot(np.abs(window.rough - window.smooth))
    if window.onset is None:
        summary[RESPONSE:] = np.nan
    else:
        origin, arrival = window.onset
        summary[RESPONSE] = summary[LEVEL] - origin
        summary[RISE] = arrival - origin
    return summary


class Batch(NamedTuple):
    """Windows to classify, with their channels in the model's order."""

    summaries: Floats
    """Window by summary row by gas channel."""
    readings: Floats
    """Window by column: the gas channels, then any weather columns that the model reads."""

    def take(self, rows: Ints | slice) -> "Batch":
        return Batch(self.summaries[rows], self.readings[rows])


def _length(rows: Floats) -> Floats:
    """Never quite zero, so that no response at all has no direction."""
    length: Floats = np.sqrt(np.add.reduce(rows * rows, axis=1, keepdims=True)) + 0.05
    return length


def _centred(rows: Floats) -> Floats:
    centred: Floats = rows - np.add.reduce(rows, axis=1, keepdims=True) / rows.shape[1]
    return centred


def _unit(rows: Floats) -> Floats:
    return rows / _length(rows)


def _row_normalised(rows: Floats) -> Floats:
    normalised: Floats = _centred(rows) / np.maximum(np.ptp(rows, axis=1, keepdims=True), 1e-300)
    return normalised


FEATURES: dict[str, Callable[[Batch], Floats]] = {
    "level": lambda batch: batch.summaries[:, LEVEL],
    # A chip that reads three times higher on every channel has the same shape.
    "shape": lambda batch: _centred(batch.summaries[:, LEVEL]),
    "pattern": lambda batch: _unit(_centred(batch.summaries[:, LEVEL])),
    "slope": lambda batch: np.arcsinh(batch.summaries[:, SLOPE] * 50),
    "roughness": lambda batch: np.log(batch.summaries[:, ROUGHNESS] + 0.002),
    # Against the air just before, which cancels the day and the chip. Direction cancels the concentration too.
    "response": lambda batch: batch.summaries[:, RESPONSE],
    "rise": lambda batch: batch.summaries[:, RISE],
    "direction": lambda batch: _unit(batch.summaries[:, RESPONSE]),
    "rise_direction": lambda batch: _unit(batch.summaries[:, RISE]),
    # Single readings, as the papers use them.
    "reading": lambda batch: batch.readings[:, : batch.summaries.shape[2]],
    "predictors": lambda batch: batch.readings,
    "normalised_predictors": lambda batch: _row_normalised(batch.readings),
}
"""A view is one or more of these, joined by `+`."""

NEED_ONSET = frozenset({"response", "rise", "direction", "rise_direction"})
DYNAMIC = frozenset({"slope", "roughness"})
"""These follow the moment as much as the smell, so only held-out groups can vouch for them."""
NEED_WEATHER = frozenset({"predictors", "normalised_predictors"})


@cache
def needs_onset(view: str) -> bool:
    return not NEED_ONSET.isdisjoint(view.split("+"))


def has_onset(batch: Batch) -> NDArray[np.bool_]:
    return ~np.isnan(batch.summaries[:, RESPONSE, 0])


def extract(view: str, batch: Batch) -> Floats:
    """The batch's features in one view, one row a window."""
    if "+" not in view:
        return FEATURES[view](batch)
    return np.concatenate([FEATURES[name](batch) for name in view.split("+")], axis=1)

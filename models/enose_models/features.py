"""What the recent past of a signal is reduced to, and the views of it that classifiers see."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

SUMMARY_ROWS = 12
INSTANT, LEVEL, SLOPE, ROUGHNESS = range(4)
"""The rows of a summary. All are in terms of levels, which are the inverse hyperbolic sines of the readings."""
TRENDS = slice(4, 7)
"""The newest level less its moving averages, from the shortest to the longest."""
RESPONSE, RISE = 7, 8
"""The level, and the mean level while the smell arrived, less the air just before. NaN if no onset was seen."""
LONG_TRENDS = slice(9, 12)
"""The change over hours, and since the smell arrived. NaN until there has been one."""

CONTEXTS = {"hours": LONG_TRENDS.start, "onset": RESPONSE}
"""What a stream may or may not have seen, in the order of preference, and a row that is NaN if it has not."""


class Batch(NamedTuple):
    """Samples to classify, with their channels in the model's order."""

    summaries: Floats
    """Sample by summary row by gas channel."""
    readings: Floats
    """Sample by column: the newest reading's gas channels, then any weather columns that the model reads."""

    def take(self, rows: Ints | slice) -> "Batch":
        return Batch(self.summaries[rows], self.readings[rows])

    def has(self, context: str | None) -> Flags:
        return ~np.isnan(self.summaries[:, CONTEXTS[context] if context else LEVEL, 0])


def _length(rows: Floats) -> Floats:
    """Never quite zero, so that no response at all has no direction."""
    length: Floats = np.sqrt(np.vecdot(rows, rows)) + 0.05
    return length


def _centred(rows: Floats) -> Floats:
    centred: Floats = rows - np.add.reduce(rows, axis=1, keepdims=True) / rows.shape[1]
    return centred


def _unit(rows: Floats) -> Floats:
    return rows / _length(rows)[:, None]


def _compressed(change: Floats) -> Floats:
    """Linear up to the 2 % that noise and drift can make, and logarithmic beyond."""
    return np.arcsinh(change * 50)


def _row_normalised(rows: Floats) -> Floats:
    normalised: Floats = _centred(rows) / np.maximum(np.ptp(rows, axis=1, keepdims=True), 1e-300)
    return normalised


class Feature(NamedTuple):
    extract: Callable[[Batch], Floats]
    context: str | None = None
    dynamic: bool = False
    """Whether it follows the moment as much as the smell, so that only held-out groups can vouch for it."""
    weather: bool = False


FEATURES = {
    "instant": Feature(lambda batch: batch.summaries[:, INSTANT]),
    "level": Feature(lambda batch: batch.summaries[:, LEVEL]),
    # A chip that reads three times higher on every channel has the same shape.
    "shape": Feature(lambda batch: _centred(batch.summaries[:, LEVEL])),
    "pattern": Feature(lambda batch: _unit(_centred(batch.summaries[:, LEVEL]))),
    "slope": Feature(lambda batch: _compressed(batch.summaries[:, SLOPE]), dynamic=True),
    # The same on two floors: that of a usual sensor, and that of still air, which tells it from a gusty smell.
    "roughness": Feature(lambda batch: np.log(batch.summaries[:, ROUGHNESS] + 0.002), dynamic=True),
    "noise": Feature(lambda batch: np.log(batch.summaries[:, ROUGHNESS] + 0.0003), dynamic=True),
    # A sensor follows a step exponentially, so a level plus a multiple of its trend is where it will end. The factor
    # brings trends to the size of levels.
    "short_trend": Feature(lambda batch: 20 * batch.summaries[:, TRENDS.start], dynamic=True),
    "log_short_trend": Feature(lambda batch: _compressed(batch.summaries[:, TRENDS.start]), dynamic=True),
    "trend": Feature(lambda batch: 20 * batch.summaries[:, TRENDS.start + 1], dynamic=True),
    "slow_trend": Feature(lambda batch: _compressed(batch.summaries[:, TRENDS.start + 2]), dynamic=True),
    "trend_direction": Feature(lambda batch: _unit(batch.summaries[:, TRENDS.start + 2]), dynamic=True),
    # Sizes alone: which channels move as a food ages differs from piece to piece.
    "long_trend": Feature(lambda batch: np.log(_length(batch.summaries[:, LONG_TRENDS])), "hours", dynamic=True),
    # Against the air just before, which cancels the day. A logarithm turns a chip's sensitivity and the concentration
    # into offsets, and a direction cancels the concentration.
    "response": Feature(lambda batch: batch.summaries[:, RESPONSE], "onset"),
    "log_response": Feature(lambda batch: _compressed(batch.summaries[:, RESPONSE]), "onset"),
    "rise": Feature(lambda batch: batch.summaries[:, RISE], "onset"),
    "log_rise": Feature(lambda batch: _compressed(batch.summaries[:, RISE]), "onset"),
    "direction": Feature(lambda batch: _unit(batch.summaries[:, RESPONSE]), "onset"),
    "rise_direction": Feature(lambda batch: _unit(batch.summaries[:, RISE]), "onset"),
    # Single readings, as the papers use them.
    "reading": Feature(lambda batch: batch.readings[:, : batch.summaries.shape[2]]),
    "predictors": Feature(lambda batch: batch.readings, weather=True),
    "normalised_predictors": Feature(lambda batch: _row_normalised(batch.readings), weather=True),
}
"""A view is one or more of these, joined by `+`. Stored models rely on their meanings and on the numbers in them."""


@cache
def features_of(view: str) -> tuple[Feature, ...]:
    return tuple(FEATURES[name] for name in view.split("+"))


def view_fault(view: str) -> str | None:
    """Why a user's view cannot be extracted, if so."""
    if unknown := [name for name in view.split("+") if name not in FEATURES]:
        return f"there is no feature {unknown[0]!r}. Choose from {', '.join(FEATURES)}."
    if len({feature.context for feature in features_of(view)} - {None}) > 1:
        return f"{view!r} needs both an onset and hours. Give each a view of its own."
    return None


def context_of(view: str) -> str | None:
    return next((feature.context for feature in features_of(view) if feature.context), None)


def is_dynamic(view: str) -> bool:
    return any(feature.dynamic for feature in features_of(view))


def has_trend(view: str) -> bool:
    """Whether it shows where the signal is heading, in a way that a linear classifier can follow."""
    return not {"trend", "long_trend"}.isdisjoint(view.split("+"))


def extract(view: str, batch: Batch) -> Floats:
    """The batch's features in one view, one row a sample."""
    return np.concatenate([feature.extract(batch) for feature in features_of(view)], axis=1)

"""What the nose takes for clean air, and whether the air has left its own recent past. Neither needs a model."""

from collections.abc import Mapping, Sequence

import numpy as np

from enose_drivers.reading import Floats
from enosed.core import params
from enosed.core.detector import Metric, Observation, size


class Baseline:
    """It comes from the user or a model. Until then, it is the air that an exposure left and returned to."""

    def __init__(self, channels: Sequence[str], stored: Mapping[str, float] | None) -> None:
        self._channels = channels
        values = np.array([(stored or {}).get(name, np.nan) for name in channels])
        self.values: Floats | None = values if np.isfinite(values).all() else None

    def as_dict(self) -> dict[str, float] | None:
        return None if self.values is None else dict(zip(self._channels, self.values.tolist(), strict=True))

    def is_clean(self, values: Floats, seen: Observation, was_clean: bool, has_model: bool) -> bool:
        """Near the baseline, or back from an exposure. With no model to judge it, even a weak one is a smell."""
        if self.values is None:
            return seen.recovered
        from_clean_air = seen.reference is not None and seen.metric.distance(seen.reference, self.values) < params.FAR
        if from_clean_air and (seen.recovered or (seen.exposed and not has_model)):
            return seen.recovered
        return bool(seen.metric.distance(values, self.values) < (params.FAR if was_clean else params.NEAR))

    def track(self, values: Floats, seen: Observation, seconds: float) -> None:
        """Follow clean air slowly, and at once where it is known to be cleaner than the baseline."""
        if self.values is None:
            self.values = seen.reference
        elif seen.metric.polarity and seen.metric.distance(self.values, values) > params.FAR:
            self.values = values.copy()
        else:
            self.values = self.values + (values - self.values) * min(seconds / params.BASELINE_MEMORY, 1)


class ChangeDetector:
    """The "air changed" signal."""

    def __init__(self, values: Floats) -> None:
        self.changed = False
        self._usual, self._swing = values.copy(), np.zeros_like(values)
        self._watched = 0.0

    def update(self, values: Floats, metric: Metric, seconds: float, moving: bool) -> None:
        away, swing = np.abs(metric.level(values) - metric.level(self._usual)), self._swing[metric.channels]
        limit = params.CHANGE_OVER if self.changed else params.SUDDEN_CHANGE if moving else params.GRADUAL_CHANGE
        self.changed = (self.changed and moving) or bool(size(np.maximum(away - params.SWINGS * swing, 0)) > limit)
        self._watched = min(self._watched + seconds, params.USUAL_AIR_MEMORY)
        disturbed = self.changed or moving
        rate = min(seconds / (params.USUAL_AIR_MEMORY if disturbed else self._watched), 0.5) if seconds else 0.0
        self._usual += rate * (values - self._usual)
        if not disturbed:
            self._swing[metric.channels] += rate / 2 * (away - swing)

    def settle(self, values: Floats) -> None:
        """The air is clean again, so nothing is left to report."""
        self.changed, self._usual = False, values.copy()

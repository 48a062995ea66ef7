"""The steps of a recording, and what the user should do in each. Time comes from the readings."""

from typing import NamedTuple

from enosed.core.events import Phase

DEFAULT_SECONDS = 120.0
DEFAULT_GUIDED_SECONDS = 60.0
CLEAN_AIR_SECONDS = 30.0
LONGEST_PURGE = 120.0


class _Step(NamedTuple):
    name: str
    instruction: str
    seconds: float
    readings: int
    """The fewest, so that a sensor with a slow cycle gets longer steps."""


class SamplingProtocol:
    def __init__(self, label: str, seconds: float | None, guided: bool) -> None:
        usual = DEFAULT_GUIDED_SECONDS if guided else DEFAULT_SECONDS
        instruction = f"Hold the {label} at the sensor" if guided else f"Recording {label}"
        sample = _Step("sample", instruction, seconds, 2) if seconds else _Step("sample", instruction, usual, 12)
        clean = _Step("clean", f"Keep the sensor in clean air, and have the {label} ready", CLEAN_AIR_SECONDS, 6)
        purge = _Step("purge", f"Take the {label} away and let in clean air", LONGEST_PURGE, 6)
        self._steps = (clean, sample, purge) if guided else (sample,)
        self.guided = guided
        self._at = 0
        self._seconds = 0.0
        self._readings = 0
        self.sampled = False
        """Whether any reading so far was of the sample."""
        self.smelt = False
        """Whether the nose left its baseline while the sample was there."""

    @property
    def finished(self) -> bool:
        return self._at == len(self._steps)

    @property
    def instruction(self) -> str:
        return "Saving" if self.finished else self._steps[self._at].instruction

    @property
    def done(self) -> float:
        past = sum(step.seconds for step in self._steps[: self._at])
        present = 0.0 if self.finished else self._share() * self._steps[self._at].seconds
        return (past + present) / sum(step.seconds for step in self._steps)

    def advance(self, seconds: float, phase: Phase | None) -> None:
        """Count one reading, which came `seconds` after the one before."""
        step = self._steps[self._at]
        self._seconds += seconds
        self._readings += 1
        if step.name == "sample":
            self.sampled = True
            self.smelt |= phase is not Phase.BASELINE
        purged = step.name == "purge" and phase is Phase.BASELINE and self._readings >= step.readings
        if purged or self._share() >= 1:
            self._at, self._seconds, self._readings = self._at + 1, 0.0, 0

    def _share(self) -> float:
        step = self._steps[self._at]
        by_count = 1.0 if self._readings >= step.readings else self._readings / step.readings
        return min(self._seconds / step.seconds, by_count)

"""What the core tells the world. `enosed replay --json` and MQTT both carry `as_dict()`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

NOT_RECOGNISED, UNCLEAR = "not recognised", "unclear"
"""What stands in for an answer that is unknown, or ambiguous."""


class Phase(StrEnum):
    WARMING = "warming"
    BASELINE = "baseline"
    TRANSIENT = "transient"
    STABLE = "stable"
    RECOVERING = "recovering"


class LabelPath(NamedTuple):
    """One name per stage of the cascade."""

    category: str | None = None
    label: str | None = None
    freshness: str | None = None


@dataclass(frozen=True, slots=True)
class PhaseChange:
    """A phase began, and any verdict lapsed."""

    source: str
    time: float
    phase: Phase
    remaining: float | None = None
    """Seconds of warm-up left, where the device can tell."""

    def as_dict(self) -> dict[str, Any]:
        fields = {"event": "phase", "source": self.source, "time": self.time, "phase": self.phase.value}
        return fields | {"remaining": self.remaining} if self.phase is Phase.WARMING else fields


@dataclass(frozen=True, slots=True)
class AirChange:
    """The air left its own recent past, or stopped doing so. It needs no model."""

    source: str
    time: float
    changed: bool

    def as_dict(self) -> dict[str, Any]:
        return {"event": "air", "source": self.source, "time": self.time, "changed": self.changed}


@dataclass(frozen=True, slots=True)
class Odour:
    """It needs no model."""

    source: str
    time: float
    strength: float
    """How far the air is from the usual air: about 0.7 when the channels have doubled or halved."""
    rising: bool
    """Whether an odour has built up over hours, and not gone."""

    def as_dict(self) -> dict[str, Any]:
        return {"event": "odour", **asdict(self)}


@dataclass(frozen=True, slots=True)
class Verdict:
    source: str
    time: float
    answer: LabelPath
    """What the nose stands behind."""
    ambiguous: bool
    unknown: bool
    confidence: float
    """The chance that the whole of `guess` is right."""
    guess: LabelPath
    votes: Mapping[str, str]
    model: str
    runner_up: str | None
    settled: bool
    """False if the signal was still moving: the bounded wait was over, or the model could judge it all the same."""
    verified: bool
    """False if no held-out group could check the guessed label."""
    reason: str | None
    """Why an answer is withheld, in plain words."""
    probabilities: Mapping[str, float] = field(default_factory=dict)
    """The chances of the likeliest labels. What they lack of one is the chance of something else."""

    def describe(self) -> str:
        """In plain words, as every screen shows it."""
        names, guess = (" / ".join(dict.fromkeys(filter(None, path))) for path in (self.answer, self.guess))
        if self.unknown or self.ambiguous:
            doubt = NOT_RECOGNISED if self.unknown else f"{names}, the rest {UNCLEAR}" if names else UNCLEAR
            return f"{doubt}: {self.reason} (best guess: {guess})"
        remarks = f"{self.confidence:.0%}", "unverified" * (not self.verified), "not settled" * (not self.settled)
        return f"{names} ({', '.join(filter(None, remarks))})"

    def as_dict(self) -> dict[str, Any]:
        return {
            "event": "verdict",
            "source": self.source,
            "time": self.time,
            **self.answer._asdict(),
            "ambiguous": self.ambiguous,
            "unknown": self.unknown,
            "confidence": self.confidence,
            "probabilities": dict(self.probabilities),
            "guess": self.guess._asdict(),
            "votes": dict(self.votes),
            "model": self.model,
            "runner_up": self.runner_up,
            "settled": self.settled,
            "verified": self.verified,
            "reason": self.reason,
        }


Event = PhaseChange | AirChange | Odour | Verdict

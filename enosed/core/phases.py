"""The one owner of the phase. The pipeline reduces each frame to a cue, and this table does the rest."""

from enum import Enum, auto

from enosed.core.events import Phase


class Cue(Enum):
    NOT_READY = auto()
    """The device is warming up."""
    BREAK = auto()
    """The stream starts, or starts again."""
    CHANGING = auto()
    """The signal moves, and no smell is named in it."""
    FADING = auto()
    """It heads for clean air, or the model calls it air while it moves."""
    UNDECIDED = auto()
    """It is too early to say."""
    SMELL = auto()
    CLEAN = auto()


_ALWAYS = {
    Cue.NOT_READY: Phase.WARMING,
    Cue.CHANGING: Phase.TRANSIENT,
    Cue.SMELL: Phase.STABLE,
    Cue.CLEAN: Phase.BASELINE,
}
TRANSITIONS: dict[Phase | None, dict[Cue, Phase]] = {
    None: {**_ALWAYS, Cue.FADING: Phase.RECOVERING},
    Phase.WARMING: {**_ALWAYS, Cue.FADING: Phase.RECOVERING},
    Phase.BASELINE: {**_ALWAYS, Cue.BREAK: Phase.TRANSIENT},
    Phase.TRANSIENT: {**_ALWAYS, Cue.FADING: Phase.RECOVERING},
    Phase.STABLE: {**_ALWAYS, Cue.FADING: Phase.RECOVERING, Cue.BREAK: Phase.TRANSIENT},
    Phase.RECOVERING: {**_ALWAYS, Cue.BREAK: Phase.TRANSIENT},
}
"""From a phase, by a cue, to the next. A cue that is not listed leaves the phase as it is."""


class PhaseMachine:
    def __init__(self) -> None:
        self.phase: Phase | None = None

    def advance(self, cue: Cue) -> bool:
        """True if a new phase has begun."""
        before, self.phase = self.phase, TRANSITIONS[self.phase].get(cue, self.phase)
        return self.phase is not before

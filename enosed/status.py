"""What the daemon can tell about a sensor at one instant. The socket carries these models as they are."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from enose_drivers.reading import Layout
from enosed.core.events import LabelPath, Phase, Verdict

WARMING = "Waiting for the sensor to warm up"
"""The first step of a recording on a cold sensor."""

JobKind = Literal["recording", "training"]
NoticeKind = Literal[
    "recorded", "unusable", "forgotten", "edited", "trained", "activated", "kept", "baseline_reset", "stopped", "failed"
]
"""`kept`: a model was trained but scored worse, so the old one stays. `unusable`: a recording is of no use."""


def _with_answer(given: Any) -> Any:
    return given | {"answer": [given[stage] for stage in LabelPath._fields]} if isinstance(given, dict) else given


JsonVerdict = Annotated[Verdict, BeforeValidator(_with_answer), PlainSerializer(Verdict.as_dict)]


class Message(BaseModel):
    """In JSON, a number that is not finite is null."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Notice(Message):
    """How a command or a job ended, for people who cannot see a reply."""

    event: Literal["notice"] = "notice"
    source: str
    kind: NoticeKind
    message: str


class JobProgress(Message):
    event: Literal["progress"] = "progress"
    step: str
    """What is going on or what the user should do now, in plain words."""
    done: float = 0.0
    """From 0 to 1."""


class ModelStatus(Message):
    id: str
    summary: str
    """One line: the held-out score, or that there is none."""
    categories: tuple[str, ...]
    labels: tuple[str, ...]
    freshness_levels: tuple[str, ...]


class BrokerStatus(Message):
    connected: bool
    problem: str | None


class SensorStatus(Message):
    event: Literal["status"] = "status"
    source: str
    driver: str
    online: bool = False
    problem: str | None = None
    """Why it is offline. None before the first attempt has ended."""
    ended: bool = False
    """It will not return, as at the end of a replayed file."""
    layout: Layout | None = None
    """The last one seen, also while offline and across restarts."""
    time: float | None = None
    """Of the latest reading. This and the next eight are empty while offline."""
    values: dict[str, float | None] = {}
    warming: bool = False
    warmup: float | None = None
    """Seconds of warm-up left, if it is warming and can tell."""
    phase: Phase | None = None
    verdict: JsonVerdict | None = None
    air_changed: bool = False
    odour: float | None = None
    odour_rising: bool = False
    readings: int = 0
    """How many since the start."""
    model: ModelStatus | None = None
    """The one that is serving."""
    model_problem: str | None = None
    """Why the registry's active model is not serving."""
    models: tuple[str, ...] = ()
    """Ids in the registry, oldest first."""
    taught: dict[str, int] = {}
    """Recordings in the sensor's dataset, by label."""
    counters: dict[str, int] = {}
    """Faults survived, by kind."""
    warnings: dict[str, str] = {}
    """Troubles that hold now and do not stop the readings, by kind: `stuck`, `clipped`, `disk`, ..."""
    notes: dict[str, str] = {}
    """What is worth knowing and no trouble, by kind: which `columns` were taken for what, ..."""
    heated_hours: float | None = None
    recording: JobProgress | None = None
    training: JobProgress | None = None
    notice: Notice | None = None
    """The latest."""

    @property
    def state(self) -> str:
        """In a few words."""
        if not self.online:
            return "offline" if self.problem else "starting"
        wait = f", {int(self.warmup) // 60}:{int(self.warmup) % 60:02} left" if self.warmup else ""
        flags = ", air changed" * self.air_changed + ", odour rising" * self.odour_rising
        return f"{self.phase or 'starting'}{wait}{flags}"


class Reply(Message):
    event: Literal["reply"] = "reply"
    message: str
    job: JobKind | None = None
    """The one that the command has started or is stopping."""
    kind: NoticeKind | None = None
    """How that job ended, for a client that waited."""


class StatusReply(Reply):
    broker: BrokerStatus | None
    sensors: dict[str, SensorStatus]


class RecordingStatus(Message):
    id: str
    label: str
    category: str | None
    freshness: str | None
    group: str
    day: str
    """Or the group, for a recording that was not made here."""
    seconds: float
    """Of the labelled stretch."""
    strength: float | None
    usable: bool
    problem: str | None
    path: str


class RecordingsReply(Reply):
    recordings: list[RecordingStatus]


class Batch(Message):
    run: int
    """The readings' own times can be compared only within one."""
    layout: Layout
    readings: list[list[float | None]]
    """Each one's Unix time, its own time, its warm-up, and its values."""
    events: list[tuple[float, dict[str, Any]]]


class HistoryReply(Reply):
    start: float
    end: float
    layout: Layout | None
    """That of the period's newest reading."""
    batches: list[Batch]
    after: int | None
    """If there is more, ask again with this and the two Unix times."""

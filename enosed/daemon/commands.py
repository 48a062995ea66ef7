"""The one table of commands, served over the socket and over MQTT.

A command is a class: its fields are the arguments, and `run` does it. None takes a path, so none can name a file
outside the state folder.
"""

import asyncio
import itertools
from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, ClassVar, Protocol

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from enosed import labels
from enosed.bus import DaemonAPI, DaemonEvent
from enosed.daemon.recorder import Recorder
from enosed.daemon.sampling import SamplingProtocol
from enosed.daemon.sensor import Sensor
from enosed.daemon.spool import Labelling
from enosed.daemon.trainer import Trainer
from enosed.datasets import withdraw_recording
from enosed.errors import BadInput, Failure
from enosed.status import BrokerStatus, JobKind, JobProgress, NoticeKind, Reply, StatusReply
from enosed.tasks import on_disk
from enosed.validation import explain, suggest

MAX_SECONDS = 86400.0


class Host(DaemonAPI, Protocol):
    """The daemon, as its commands see it."""

    training_lock: asyncio.Lock

    def sensor(self, name: str) -> Sensor: ...

    def broker_status(self) -> BrokerStatus | None: ...

    async def check_broker(self) -> list[str]: ...


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    async def run(self, daemon: Host) -> Reply:
        raise NotImplementedError


class Status(Command):
    sensor: str | None = None

    async def run(self, daemon: Host) -> Reply:
        sensors = [daemon.sensor(name) for name in ([self.sensor] if self.sensor else daemon.sensors)]
        for sensor in sensors:
            await sensor.recount()
        return StatusReply(
            message=f"{sum(sensor.reading is not None for sensor in sensors)} of {len(sensors)} sensors online.",
            broker=daemon.broker_status(),
            sensors={sensor.name: sensor.status() for sensor in sensors},
        )


class CheckBroker(Command):
    """For `doctor`, since only the service may have the password."""

    async def run(self, daemon: Host) -> Reply:
        if problems := await daemon.check_broker():
            raise Failure(" ".join(problems))
        return Reply(message="The daemon is connected to it, and may use all the topics that it needs.")


class SensorCommand(Command):
    sensor: str

    async def run(self, daemon: Host) -> Reply:
        return await self.act(daemon, daemon.sensor(self.sensor))

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        raise NotImplementedError


class Labelled(SensorCommand):
    label: str
    category: str | None = None
    freshness: str | None = None
    group: str | None = None

    def labelling(self) -> Labelling:
        given = {"category": self.category, "freshness": self.freshness}
        words = {what: labels.clean(word, what) for what, word in given.items() if word and word.strip()}
        group = labels.tidy(self.group or "")[: labels.MAX_LENGTH] or date.today().isoformat()
        return Labelling(label=labels.clean(self.label), group=group, **words)


class Record(Labelled):
    seconds: float | None = Field(None, gt=0, le=MAX_SECONDS)
    guided: bool | None = None
    """False says that the sample is already in place. None leaves that open, and only records."""

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        labelling = self.labelling()
        if sensor.problem:
            raise Failure(f"{sensor.name} is offline. {sensor.problem}")
        labelling.in_place = sensor.in_a_smell if self.guided is None else not self.guided
        protocol = SamplingProtocol(labelling.label, self.seconds, bool(self.guided) and labelling.label != labels.AIR)
        sensor.start_job(Recorder(sensor, labelling, protocol))
        sensor.start()
        return Reply(message=f"Recording {labelling.label}.", job="recording")


class Stop(SensorCommand):
    job: JobKind | None = None

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        job = sensor.jobs.get(self.job or "recording") or sensor.jobs.get(self.job or "training")
        if job is None:
            raise Failure(f"{sensor.name} has no {self.job or 'recording or training'} under way.")
        job.stopping.set()
        return Reply(message=f"Stopping the {job.kind}.", job=job.kind)


class Forget(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        if not (entries := await on_disk(sensor.folder.entries)):
            raise BadInput(f"{sensor.name} has no recording to forget.")
        await on_disk(withdraw_recording, sensor.folder.dataset, entry := entries[-1])
        await sensor.recount()
        message = f"The last recording, of {entry.label}, is out of the dataset. Its file stays at {entry.path}."
        return _done(sensor, "forgotten", message)


class Train(SensorCommand):
    gated: ClassVar[bool] = False
    freshness_order: list[str] = Field([], max_length=64)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        order = [labels.clean(level, "freshness") for level in self.freshness_order]
        sensor.start_job(Trainer(sensor, daemon.training_lock, gated=self.gated, freshness_order=order))
        return Reply(message="Training.", job="training")


class Refresh(Train):
    gated = True


class Correct(Labelled):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        labelling = self.labelling()
        sensor.check_free("training")
        if not (recording := sensor.behind_verdict()):
            raise Failure(f"{sensor.name} has given no verdict since it came online. Record the smell instead.")
        await on_disk(labelling.add_to, sensor.folder.dataset, recording)
        sensor.start_job(Trainer(sensor, daemon.training_lock, gated=True))
        return Reply(message=f"Added {len(recording)} readings as {labelling.label}. Training.", job="training")


class Activate(SensorCommand):
    model: str = Field(max_length=64)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        model = await sensor.activate(self.model)
        return _done(sensor, "activated", f"Model {model.id} is active: {model.summary()}.")


class Rollback(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        model = await sensor.activate(None)
        return _done(sensor, "activated", f"Rolled back to model {model.id}: {model.summary()}.")


class ResetBaseline(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        message = "The stored baseline is forgotten. The sensor finds a new one when it is next online."
        if await sensor.reset_baseline():
            message = "The present air now counts as clean."
        return _done(sensor, "baseline_reset", message)


COMMANDS: Mapping[str, type[Command]] = {
    "status": Status,
    "check_broker": CheckBroker,
    "record": Record,
    "stop": Stop,
    "forget": Forget,
    "train": Train,
    "refresh": Refresh,
    "correct": Correct,
    "activate": Activate,
    "rollback": Rollback,
    "reset_baseline": ResetBaseline,
}


def parse(name: str, arguments: Mapping[str, Any]) -> Command:
    if name not in COMMANDS:
        raise BadInput(f"There is no command {name[:40]!r}. {suggest(name[:40], COMMANDS)}")
    try:
        return COMMANDS[name].model_validate(arguments)
    except ValidationError as error:
        raise BadInput(" ".join(itertools.islice(explain(error, COMMANDS[name], f"{name}."), 3))[:500]) from None


async def run_to_end(
    daemon: Host,
    command: str,
    arguments: Mapping[str, Any],
    show: Callable[[JobProgress], None],
    client_gone: asyncio.Task[Any] | None = None,
) -> Reply:
    """For the command line, over the socket or not. If a job starts, show its progress and reply with its outcome."""
    reply = await daemon.execute(command, arguments)
    if reply.job is None:
        return reply
    job = daemon.sensor(arguments["sensor"]).jobs[reply.job]
    show(shown := job.progress)

    def follow(event: DaemonEvent) -> None:
        nonlocal shown
        if job.progress is not shown:
            show(shown := job.progress)

    if client_gone:
        client_gone.add_done_callback(lambda _: job.on_client_gone())
    with daemon.bus.subscribed(follow, arguments["sensor"]):
        ending = await asyncio.shield(job.task)
    if isinstance(ending, Exception):
        raise ending
    return Reply(kind=ending[0], message=ending[1])


def _done(sensor: Sensor, kind: NoticeKind, message: str) -> Reply:
    sensor.announce(kind, message)
    return Reply(message=message)

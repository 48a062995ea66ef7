"""The one table of commands, served over the socket and over MQTT.

A command is a class: its fields are the arguments, and `run` does it. None takes a path, so none can name a file
outside the state folder.
"""

import itertools
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from enosed import labels
from enosed.config import explain, suggest
from enosed.daemon import swap
from enosed.daemon.disk import on_disk
from enosed.daemon.plan import Plan
from enosed.daemon.recorder import Recorder, recount
from enosed.daemon.sensor import Sensor
from enosed.daemon.spool import Labelling
from enosed.daemon.status import Notice, NoticeKind
from enosed.daemon.trainer import Trainer
from enosed.datasets import load_dataset, withdraw_recording
from enosed.errors import BadInput, Failure

if TYPE_CHECKING:
    from enosed.daemon.service import Daemon

MAX_SECONDS = 86400.0

Reply = dict[str, Any]
"""Has a `message`, and `job` (`recording` or `training`) if one was started."""


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    async def run(self, daemon: "Daemon") -> Reply:
        raise NotImplementedError


class Status(Command):
    sensor: str | None = None

    async def run(self, daemon: "Daemon") -> Reply:
        sensors = [daemon.sensor(name) for name in ([self.sensor] if self.sensor else daemon.sensors)]
        for sensor in sensors:
            await recount(sensor)
        return {
            "message": f"{sum(sensor.reading is not None for sensor in sensors)} of {len(sensors)} sensors online.",
            "broker": daemon.broker_status(),
            "sensors": {sensor.name: sensor.status().as_dict() for sensor in sensors},
        }


class SensorCommand(Command):
    sensor: str

    async def run(self, daemon: "Daemon") -> Reply:
        return await self.act(daemon, daemon.sensor(self.sensor))

    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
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

    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        labelling = self.labelling()
        if sensor.problem:
            raise Failure(f"{sensor.name} is offline. {sensor.problem}")
        labelling.in_place = sensor.in_a_smell if self.guided is None else not self.guided
        plan = Plan(labelling.label, self.seconds, bool(self.guided) and labelling.label != labels.AIR)
        Recorder(sensor, labelling, plan, daemon.clock)
        daemon.sense(sensor.name)
        return {"message": f"Recording {labelling.label}.", "job": Recorder.kind}


class Stop(SensorCommand):
    job: Literal["recording", "training"] | None = None

    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        job = sensor.jobs.get(self.job or Recorder.kind) or sensor.jobs.get(self.job or Trainer.kind)
        if job is None:
            raise Failure(f"{sensor.name} has no {self.job or 'recording or training'} under way.")
        job.stopping.set()
        return {"message": f"Stopping the {job.kind}.", "job": job.kind}


class Forget(SensorCommand):
    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        await recount(sensor)
        if not sensor.taught:
            raise BadInput(f"{sensor.name} has no recording to forget.")
        entry = (await on_disk(load_dataset, sensor.folder.dataset)).entries[-1]
        await on_disk(withdraw_recording, sensor.folder.dataset, entry)
        await recount(sensor)
        message = f"The last recording, of {entry.label}, is out of the dataset. Its file stays at {entry.path}."
        return _done(sensor, "forgotten", message)


class Train(SensorCommand):
    careful: ClassVar[bool] = False
    freshness_order: list[str] = Field([], max_length=64)

    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        order = [labels.clean(level, "freshness") for level in self.freshness_order]
        Trainer(sensor, daemon.training_turn, careful=self.careful, freshness_order=order)
        return {"message": "Training.", "job": Trainer.kind}


class Refresh(Train):
    careful = True


class Correct(Labelled):
    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        labelling = self.labelling()
        Trainer.check_free(sensor)
        recording = sensor.ring_buffer.behind_verdict() if sensor.ring_buffer else None
        if not recording:
            raise Failure(f"{sensor.name} has given no verdict since it came online. Record the smell instead.")
        await on_disk(labelling.add_to, sensor.folder.dataset, recording)
        Trainer(sensor, daemon.training_turn, careful=True)
        return {"message": f"Added {len(recording)} readings as {labelling.label}. Training.", "job": Trainer.kind}


class Activate(SensorCommand):
    model: str = Field(max_length=64)

    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        model = await swap.activate(sensor, self.model)
        return _done(sensor, "activated", f"Model {model.id} is active: {model.summary()}.")


class Rollback(SensorCommand):
    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        model = await swap.roll_back(sensor)
        return _done(sensor, "activated", f"Rolled back to model {model.id}: {model.summary()}.")


class ResetBaseline(SensorCommand):
    async def act(self, daemon: "Daemon", sensor: Sensor) -> Reply:
        if sensor.pipeline and sensor.reading:
            if not sensor.pipeline.reset_baseline():
                raise Failure(
                    f"{sensor.name} is still warming up, so the baseline is unchanged. Try again once it is warm."
                )
            sensor.remember()
            message = "The present air now counts as clean."
        else:
            sensor.pipeline, sensor.keeper.memory.baseline = None, None
            message = "The stored baseline is forgotten. The sensor finds a new one when it is next online."
        await sensor.keeper.save()
        if sensor.keeper.problem:
            raise Failure(sensor.keeper.problem)
        return _done(sensor, "baseline_reset", message)


COMMANDS: Mapping[str, type[Command]] = {
    "status": Status,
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


def _done(sensor: Sensor, kind: NoticeKind, message: str) -> Reply:
    sensor.announce(Notice(sensor.name, kind, message))
    return {"message": message}

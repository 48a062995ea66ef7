"""The commands that label a stretch of the history, and those that train."""

from typing import ClassVar

from pydantic import Field

from enosed import labels
from enosed.daemon import stretches
from enosed.daemon.commands.base import Host, Period, SensorCommand, done
from enosed.daemon.commands.recordings import after_edit, retrain, unlearn
from enosed.daemon.filing import Labelling, file_excerpt
from enosed.daemon.recorder import Recorder
from enosed.daemon.sampling import SamplingProtocol
from enosed.daemon.sensor import Sensor
from enosed.daemon.trainer import Trainer
from enosed.errors import Failure
from enosed.history.periods import period
from enosed.status import Reply
from enosed.tasks import on_disk

MAX_SECONDS = 86400.0


class Labelled(SensorCommand):
    label: str
    category: str | None = None
    freshness: str | None = None
    group: str | None = None

    def labelling(self) -> Labelling:
        given = {"category": self.category, "freshness": self.freshness}
        words = {what: labels.clean(word, what) for what, word in given.items() if word and word.strip()}
        group = labels.tidy(self.group or "")[: labels.MAX_LENGTH] or None
        return Labelling(label=labels.clean(self.label), group=group, **words)


class Record(Labelled):
    seconds: float | None = Field(None, gt=0, le=MAX_SECONDS)
    guided: bool | None = None
    """False says that the sample is already in place. None leaves that open, and only records."""

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        labelling = self.labelling()
        if sensor.problem:
            raise Failure(f"{sensor.name} is offline. {sensor.problem}")
        labelling.in_place = self.guided is False
        protocol = SamplingProtocol(labelling.label, self.seconds, bool(self.guided))
        sensor.start_job(Recorder(sensor, labelling, protocol, heats=daemon.one_shot is not None))
        sensor.start()
        return Reply(message=f"Recording {labelling.label}.", job="recording")


class Label(Labelled, Period):
    start: str | float = Field(alias="from")

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        labelling, history, now = self.labelling(), sensor.history, sensor.history.now()
        when = period(self.start, self.end or "now", now)
        await history.flush()
        found = await on_disk(stretches.in_period, history.store, sensor.name, when, labelling, sensor.clean_air)
        filed = await on_disk(file_excerpt, sensor.folder.dataset, found.labelling, found.excerpt, sensor.baseline)
        return await after_edit(daemon, sensor, filed.replaced, filed.kind, filed.describe("Filed", now))


class Correct(Labelled):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        labelling, history = self.labelling(), sensor.history
        now = history.now()
        await history.flush()
        found = await on_disk(stretches.last_smell, history.store, sensor.name, now, labelling, sensor.clean_air)
        filed = await on_disk(file_excerpt, sensor.folder.dataset, found.labelling, found.excerpt, None)
        said = filed.describe("Filed", now, found.verdict)
        await sensor.recount()
        if filed.quality.problem:
            return done(sensor, filed.kind, said)
        stopped = await sensor.end_job("training")
        gated = await unlearn(sensor, filed.replaced) != "learnt" and (
            not isinstance(stopped, Trainer) or stopped.gated
        )
        return retrain(daemon, sensor, filed.kind, said, gated)


class Train(SensorCommand):
    gated: ClassVar[bool] = False
    freshness_order: list[str] = Field([], max_length=64)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        order = [labels.clean(level, "freshness") for level in self.freshness_order]
        sensor.start_job(Trainer(sensor, daemon.training_lock, gated=self.gated, freshness_order=order))
        return Reply(message="Training.", job="training")


class Refresh(Train):
    gated = True

"""The commands that ask how the daemon is, or steer its sensing."""

from pydantic import Field

from enosed.daemon.commands.base import Command, Host, Period, SensorCommand, done
from enosed.daemon.sensor import Sensor
from enosed.errors import Failure
from enosed.history.periods import period
from enosed.history.store import Store
from enosed.status import Batch, HistoryReply, JobKind, Reply, StatusReply
from enosed.tasks import on_disk

PAGE_VALUES = 100_000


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


class History(Period):
    after: int = Field(0, ge=0, lt=1 << 62)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        start, end = period(self.start, self.end, now := sensor.history.now())
        if not self.after:
            await sensor.history.try_flush()
        return await on_disk(self._page, sensor.history.store, start, now if self.end is None and start < now else end)

    def _page(self, store: Store, start: float, end: float) -> Reply:
        newest = (each.layout for each in store.between(self.sensor, start, end, newest_first=True) if len(each.rows))
        layout, batches, values, after = None if self.after else next(newest, None), [], 0, None
        for number, run, own, rows, events in store.between(self.sensor, start, end, self.after):
            batches.append(Batch.model_construct(run=run, layout=own, readings=rows.tolist(), events=events))
            if (values := values + rows.size + 20 * len(events)) > PAGE_VALUES:
                after = number
                break
        message = f"{sum(len(batch.readings) for batch in batches)} readings."
        return HistoryReply(message=message, start=start, end=end, layout=layout, batches=batches, after=after)


class Stop(SensorCommand):
    job: JobKind | None = None

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        job = sensor.jobs.get(self.job or "recording") or sensor.jobs.get(self.job or "training")
        if job is None:
            raise Failure(f"{sensor.name} has no {self.job or 'recording or training'} under way.")
        job.stopping.set()
        return Reply(message=f"Stopping the {job.kind}.", job=job.kind)


class Activate(SensorCommand):
    model: str = Field(max_length=64)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        model = await sensor.activate(self.model)
        return done(sensor, "activated", f"Model {model.id} is active: {model.summary()}.")


class Rollback(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        model = await sensor.activate(None)
        return done(sensor, "activated", f"Rolled back to model {model.id}: {model.summary()}.")


class ResetBaseline(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        message = "The stored baseline is forgotten. The sensor finds a new one when it is next online."
        if await sensor.reset_baseline():
            message = "The present air now counts as clean."
        return done(sensor, "baseline_reset", message)


class ResetOdour(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        await sensor.reset_odour()
        return done(sensor, "baseline_reset", "The air of the next minutes will count as the usual air.")

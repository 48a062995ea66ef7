"""The commands that list and mend a sensor's dataset. The active model follows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from pydantic import Field

from enose_drivers.files import read_recording
from enose_models.model import Model
from enosed import labels
from enosed.daemon.commands.base import Host, SensorCommand, done
from enosed.daemon.recorder import Recorder
from enosed.daemon.sensor import Sensor
from enosed.daemon.trainer import Trainer
from enosed.datasets import Entry, editing
from enosed.datasets.dataset import digest_of
from enosed.datasets.manifest import NAME
from enosed.datasets.quality import describe_all
from enosed.errors import EXPECTED, BadInput
from enosed.status import NoticeKind, RecordingsReply, Reply
from enosed.tasks import on_disk
from enosed.validation import suggest


class Recordings(SensorCommand):
    removed: bool = False

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        entries = await _listed(sensor, self.removed)
        found = await on_disk(lambda: list(describe_all(entries)))
        return RecordingsReply(message=f"Recordings: {len(found)}.", recordings=found)


class Remove(SensorCommand):
    id: str = Field(max_length=64)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        return await _remove(daemon, sensor, _find(self.id, await _listed(sensor)))


class Forget(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        if isinstance(recorder := sensor.jobs.get("recording"), Recorder):
            before = await _listed(sensor)
            recorder.discard()
            await sensor.end_job("recording")
            if await _listed(sensor) == before:  # or else it had just ended
                return done(sensor, "forgotten", f"The recording of {recorder.unfinished.label} under way is dropped.")
        if not (entries := await _listed(sensor)):
            raise BadInput(f"{sensor.name} has no recording to forget.")
        return await _remove(daemon, sensor, entries[-1])


class Restore(SensorCommand):
    id: str = Field(max_length=64)

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        entry = _find(self.id, await _listed(sensor, removed=True) + await _listed(sensor))
        await on_disk(editing.restore, sensor.folder.dataset, [entry.id])
        await sensor.recount()
        return done(sensor, "edited", f"The recording of {entry.label} is back. The next training learns it.")


class Rename(SensorCommand):
    old: str
    new: str

    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        new, entries = labels.clean(self.new), await _listed(sensor)
        if not (named := [each for each in entries if labels.key(each.label) == labels.key(self.old)]):
            known = {each.label for each in entries}
            raise BadInput(f"{sensor.name} has no recording of {self.old[:100]!r}. {suggest(self.old[:100], known)}")
        await on_disk(editing.rename, sensor.folder.dataset, self.old, new)
        said = f"Renamed {named[0].label} to {new}, in {len(named)} of the recordings."
        return await after_edit(daemon, sensor, named, "edited", said, roll_back=False)


class Clear(SensorCommand):
    async def act(self, daemon: Host, sensor: Sensor) -> Reply:
        for kind in ("training", "recording"):
            await sensor.end_job(kind)
        if entries := await _listed(sensor):
            await on_disk(editing.remove, sensor.folder.dataset, {each.id for each in entries})
        await sensor.deactivate()
        await sensor.forget_air()
        await sensor.recount()
        said = f"{sensor.name} starts afresh. Its recordings can be restored, and its models activated again."
        return done(sensor, "edited", said)


async def after_edit(
    daemon: Host, sensor: Sensor, changed: Sequence[Entry], kind: NoticeKind, said: str, roll_back: bool = True
) -> Reply:
    """No model may go on serving what it learnt from these, and no training may go on learning it."""
    await sensor.recount()
    if changed and await sensor.end_job("training"):
        said += " The training under way was stopped."
    outcome = await unlearn(sensor, changed, roll_back)
    if outcome == "learnt":
        if await on_disk(sensor.folder.entries):
            return retrain(daemon, sensor, kind, said, gated=False)
        await sensor.deactivate()
        said += " No model is active now."
    elif outcome and sensor.model:
        said += f" Model {sensor.model.id}, from before it, is active again."
    return done(sensor, kind, said)


def retrain(daemon: Host, sensor: Sensor, kind: NoticeKind, said: str, gated: bool) -> Reply:
    """What was done is told at once, and again with the training's ending."""
    sensor.announce(kind, said)
    sensor.start_job(Trainer(sensor, daemon.training_lock, gated=gated, preface=said))
    return Reply(message=f"{said} Training.", job="training")


async def unlearn(
    sensor: Sensor, entries: Sequence[Entry], roll_back: bool = True
) -> Literal["rolled back", "learnt"] | None:
    """None if the active model never learnt them. It rolls back if the model before lacks nothing else."""
    if not sensor.model or not (gone := await on_disk(_digests, entries) & _learnt(sensor.model)):
        return None
    if not roll_back:
        return "learnt"
    with suppress(*EXPECTED):
        before = _learnt(await on_disk(lambda: sensor.registry.load(sensor.registry.previous())))
        if sensor.model and before == _learnt(sensor.model) - gone:
            await sensor.activate(None)
            return "rolled back"
    return "learnt"


def _learnt(model: Model) -> set[str]:
    return set(model.metadata["trained_on"]["digests"])


def _digests(entries: Sequence[Entry]) -> set[str]:
    found = set()
    for path in {entry.path for entry in entries}:
        with suppress(*EXPECTED):
            found.add(digest_of(read_recording(path)))
    return found


async def _remove(daemon: Host, sensor: Sensor, entry: Entry) -> Reply:
    await on_disk(editing.remove, sensor.folder.dataset, [entry.id])
    said = f"The recording of {entry.label} is out of the dataset. It can be restored as {entry.id}."
    return await after_edit(daemon, sensor, [entry], "forgotten", said)


async def _listed(sensor: Sensor, removed: bool = False) -> list[Entry]:
    return await on_disk(editing.listed, sensor.folder.dataset, editing.REMOVED if removed else NAME)


def _find(wanted: str, entries: Sequence[Entry]) -> Entry:
    if entry := next((each for each in entries if each.id == wanted.strip().lower()), None):
        return entry
    raise BadInput(f"There is no recording {wanted!r}. `enosed recordings list` shows their ids.")

"""Training in a process of its own, so that sensing goes on and the daemon never loads scikit-learn."""

import asyncio
import json
import os
import secrets
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from enose_models.errors import ModelError
from enose_models.model import Model
from enosed import labels
from enosed.daemon import swap
from enosed.daemon.disk import on_disk
from enosed.daemon.jobs import Job, Outcome
from enosed.daemon.recorder import recover
from enosed.daemon.sensor import Sensor
from enosed.datasets import load_dataset
from enosed.errors import BadInput, Failure
from enosed.registry import SUFFIX, Registry

ENOSED = (sys.executable, "-P", "-c", "from enosed.cli import main; main()")
NICENESS = 19
ERROR_BYTES = 4000


class Trainer(Job):
    """Train on the sensor's dataset, and activate the result: always, or if `careful`, only when it is no worse."""

    kind = "training"

    def __init__(
        self, sensor: Sensor, turn: asyncio.Lock, *, careful: bool, freshness_order: Sequence[str] = ()
    ) -> None:
        super().__init__(sensor)
        self._turn = turn
        self._careful = careful
        self._freshness_order = freshness_order
        self._registry = Registry(sensor.folder.models)
        self._out = sensor.folder.scratch / f"{secrets.token_hex(6)}{SUFFIX}"

    async def work(self) -> Outcome:
        fitting, stopped = asyncio.create_task(self._fit_in_turn()), asyncio.create_task(self.stopping.wait())
        try:
            await asyncio.wait([fitting, stopped], return_when=asyncio.FIRST_COMPLETED)
            if not fitting.done():
                return "stopped", "The training was stopped. The model is unchanged."
            rival, result = fitting.result()
            return await self._adopt(await on_disk(self._registry.store, self._out), rival, result)
        finally:
            fitting.cancel()
            stopped.cancel()
            await asyncio.gather(fitting, stopped, return_exceptions=True)
            await on_disk(self._out.unlink, True)

    async def _fit_in_turn(self) -> tuple[Model | None, dict[str, Any]]:
        sensor = self.sensor
        if recording := sensor.jobs.get("recording"):
            self.report("Waiting for the recording to end", 0.0)
            await asyncio.shield(recording.task)
        self.report("Waiting for another sensor's training" if self._turn.locked() else "Starting", 0.0)
        async with self._turn:
            await recover(sensor)
            if not (sensor.folder.dataset / "manifest.csv").exists():
                raise BadInput(f"{sensor.name} has no recordings yet. Record each smell first, then train.")
            await on_disk(sensor.folder.scratch.mkdir, 0o777, True, True)
            rival = sensor.model if self._careful and not sensor.model_problem else None
            options = [f"--against={self._registry.path(rival.id)}"] if rival else []
            if order := self._freshness_order or await on_disk(self._inherited_order):
                options.append(f"--freshness-order={','.join(order)}")
            return rival, await self._fit(options)

    def _inherited_order(self) -> Sequence[str]:
        """An order that was given once holds for as long as the levels stay the same."""
        order = self.sensor.model.freshness_levels if self.sensor.model else ()
        levels = {entry.freshness for entry in load_dataset(self.sensor.folder.dataset).entries} - {None}
        return order if levels == set(order) and not any("," in level for level in order) else ()

    async def _fit(self, options: Sequence[str]) -> dict[str, Any]:
        words = ["train", str(self.sensor.folder.dataset), f"--out={self._out}", "--json", *options]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *ENOSED, *words, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0, limit=1 << 20
        )
        assert process.stdout and process.stderr
        try:
            _make_humble(process.pid)
            result, complaint = await asyncio.gather(self._follow(process.stdout), _tail(process.stderr))
            status = await process.wait()
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if status == 0 and result:
            return dict(result)
        if status < 0:
            raise Failure(f"The training was killed by signal {-status}. The machine may be short of memory.")
        self.sensor.log.debug("the training failed", output=complaint)
        _, told, message = f"\n{complaint}".rpartition("\nError: ")
        message = message if told else f"The training failed: {complaint.rpartition(chr(10))[2]}"
        raise (BadInput if status == 2 else Failure)(message)

    async def _follow(self, output: asyncio.StreamReader) -> dict[str, Any] | None:
        result = None
        async for line in output:
            event = json.loads(line)
            if event["event"] == "progress":
                self.report(event["step"], event["done"])
            elif event["event"] == "trained":
                result = event
        return result

    async def _adopt(self, model: Model, rival: Model | None, result: dict[str, Any]) -> Outcome:
        account = " ".join(
            f"{text[:1].upper()}{text[1:].rstrip('.')}." for text in [result["summary"], *result["advice"]]
        )
        objection = rival and self._objection(model, rival, result["objection"])
        if objection:
            await swap.shelve(self.sensor)
            return "kept", f"The model is unchanged, as the new one, {model.id}, {objection}. {account}"
        lost = _lost_labels(model, self.sensor.model) if self.sensor.model else ""
        try:
            await swap.activate(self.sensor, model.id)
        except ModelError as error:
            await swap.shelve(self.sensor)
            raise ModelError(f"The recordings do not suit the sensor as it is now set up. {error}") from None
        warning = f" Unlike the last one, it does not know {lost}; roll back to undo." if lost else ""
        return "trained", f"Model {model.id} is trained and active.{warning} {account}"

    def _objection(self, model: Model, rival: Model, worse: str | None) -> str | None:
        if self.sensor.model is not rival:
            return "was compared with a model that is no longer active"
        if lost := _lost_labels(model, rival):
            return f"does not know {lost}: copy in its recordings with `enosed refresh --from`"
        return worse


def _lost_labels(model: Model, old: Model) -> str:
    known = {labels.key(label) for label in model.labels} | {labels.AIR}
    return ", ".join(label for label in old.labels if labels.key(label) not in known)


def _make_humble(pid: int) -> None:
    """Last for the CPU, and first to be killed when memory runs out."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, NICENESS)
    with suppress(OSError):
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


async def _tail(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(ERROR_BYTES):
        tail = (tail + chunk)[-ERROR_BYTES:]
    return tail.decode(errors="replace").strip()

"""The running daemon, with a model and a real broker."""

import asyncio
import json
import shutil
import subprocess
import sys
import time
from collections.abc import AsyncGenerator
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

import aiomqtt
import numpy as np

from benchmarks.baseline import PROGRAM
from benchmarks.processes import daemon
from benchmarks.shapes import save
from enose_drivers.driver import Context, Driver
from enose_drivers.files import read_recording
from enose_drivers.reading import Reading, Recording
from enosed.config import load_config
from enosed.daemon.service import Daemon
from enosed.daemon.state import StateFolder
from enosed.registry import Registry

NOSES, WATCHED = 200, 40
"""The crowd, and the seconds for which it is watched."""
PACE, PACED = 0.002, 10_000
"""Seconds between readings while latency is measured, and how many."""


class Footprint(NamedTuple):
    ready: float
    mebibytes: float


def configure(folder: Path, port: int, noses: int, speed: float = 1) -> Path:
    """Each nose replays the start of the stream, with the folder's model active."""
    stream = read_recording(folder / "stream.csv")
    save(folder / "short.csv", replace(stream, times=stream.times[50:1050], values=stream.values[50:1050]))
    shutil.rmtree(folder / "state", ignore_errors=True)
    state = StateFolder(folder / "state")
    state.create()
    lines = ['state_dir = "state"', "[mqtt]", 'host = "127.0.0.1"', f"port = {port}"]
    for number in range(noses):
        lines += [f"[sensors.nose{number}]", 'driver = "replay"', 'path = "short.csv"', f"speed = {speed}"]
        registry = Registry(state.sensor(f"nose{number}").models)
        registry.activate(registry.store(folder / "model").id)
    (folder / "config.toml").write_text("\n".join(lines) + "\n")
    return folder / "config.toml"


def footprint(folder: Path, port: int) -> Footprint:
    """The median of five launches, and the memory after 1,000 readings."""
    config, launches = configure(folder, port, 1, speed=10_000), []
    for _ in range(5):
        with daemon(config) as running:
            while running.client.status().sensors["nose0"].readings < 1000:
                time.sleep(0.05)
            launches.append((running.ready, running.mebibytes()))
    return Footprint(*map(median, zip(*launches, strict=True)))


def baseline_footprint(folder: Path) -> Footprint:
    launches = []
    for _ in range(5):
        start = time.monotonic()
        with subprocess.Popen(
            [sys.executable, "-c", PROGRAM, folder / "baseline.pickle"], stdout=subprocess.PIPE
        ) as run:
            assert run.stdout
            memory = int(run.stdout.readline()) / 1024
            launches.append((time.monotonic() - start, memory))
    return Footprint(*map(median, zip(*launches, strict=True)))


def crowd(folder: Path, port: int) -> str:
    with daemon(configure(folder, port, NOSES)) as running:

        def progress() -> tuple[float, list[int], float]:
            sensors = running.client.status().sensors.values()
            return time.monotonic(), [sensor.readings for sensor in sensors], running.cpu()

        time.sleep(2)
        start, before, cpu_before = progress()
        time.sleep(WATCHED)
        end, after, cpu_after = progress()
        taken = np.subtract(after, before)
        return (
            f"each took {taken.min()} to {taken.max()} readings in {end - start:.1f} s; "
            f"{(cpu_after - cpu_before) / (end - start):.1%} of one core, {running.mebibytes():.0f} MiB"
        )


class _Stamper(Driver):
    """Notes when it handed over each reading."""

    def __init__(self, context: Context, recording: Recording, stamps: dict[float, float]) -> None:
        super().__init__(context)
        self._recording, self._stamps = recording, stamps

    async def readings(self) -> AsyncGenerator[Reading, None]:
        await asyncio.sleep(1)
        due = time.perf_counter()
        for reading, _ in zip(self._recording, range(PACED), strict=False):
            due += PACE
            await asyncio.sleep(due - time.perf_counter())
            self._stamps[reading.time] = due  # not the present: a stalled loop must count against the daemon
            yield reading


async def latencies(folder: Path, port: int, training: Path | None) -> list[float]:
    """Seconds from a reading being due until a subscriber has its phase or verdict, perhaps while a dataset trains."""
    config = load_config(configure(folder, port, 1))
    if training:
        shutil.copytree(training, StateFolder(config.state_dir).sensor("nose0").dataset)
    recording = read_recording(folder / "stream.csv")
    stamps: dict[float, float] = {}
    found: list[float] = []

    async def listen(client: aiomqtt.Client) -> None:
        async for message in client.messages:
            if not message.retain and message.payload and (stamp := stamps.get(json.loads(message.payload)["time"])):
                found.append(time.perf_counter() - stamp)

    async with aiomqtt.Client("127.0.0.1", port) as client:
        await client.subscribe([("enosed/+/nose0/phase", 0), ("enosed/+/nose0/verdict", 0)])
        listener = asyncio.create_task(listen(client))
        async with Daemon(config, drivers={"nose0": lambda context: _Stamper(context, recording, stamps)}) as running:
            if training:
                await running.execute("train", {"sensor": "nose0"})
            while len(stamps) < PACED and not (training and stamps and running.status("nose0").training is None):
                await asyncio.sleep(0.1)
            listener.cancel()
    return found

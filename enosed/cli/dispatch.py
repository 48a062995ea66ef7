"""Running a row of the table of commands from the command line, whether or not a daemon runs."""

import asyncio
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from enose_drivers.text import printable
from enosed.cli.output import echo, progress_bar
from enosed.config import Config
from enosed.daemon.client import DaemonClient, NotRunning
from enosed.daemon.privileges import become_owner
from enosed.disk import InUse
from enosed.errors import Failure
from enosed.status import WARMING, JobProgress, Reply

LOCK_TIMEOUT = 10.0
_JOBS = {"record": "recording"} | dict.fromkeys(
    ("train", "refresh", "correct", "label", "forget", "remove", "rename"), "training"
)
_WHY_WAIT = (
    "A cold sensor drifts, so the recording starts once it is warm. A running daemon keeps it warm between recordings. "
    "For a heated sensor, `warmup_seconds` in its table of the configuration sets the wait."
)

Show = Callable[[JobProgress], None]


def run_command(config: Config, command: str, sensor: str, **arguments: Any) -> None:
    """Print the reply."""
    reply = ask(config, command, sensor, **arguments)
    if reply.kind == "stopped":
        raise Failure(reply.message)
    echo(reply.message)


def ask(config: Config, command: str, sensor: str, **arguments: Any) -> Reply:
    """Run it to its end, showing progress. A signal stops a job, and keeps a recording."""
    config.sensor(sensor)
    config = config.model_copy(update={"mqtt": config.mqtt and config.mqtt.unlocked()})  # while it may still be root
    become_owner(config.state_dir)
    arguments = {"sensor": sensor} | {key: value for key, value in arguments.items() if value is not None}
    with _progress(bell=bool(arguments.get("guided"))) if command in _JOBS else nullcontext(lambda _: None) as show:
        return _run_anywhere(config, command, arguments, show)


@contextmanager
def _progress(bell: bool) -> Iterator[Show]:
    step = ""

    def show(progress: JobProgress) -> None:
        nonlocal step
        if bell and progress.step != step and os.isatty(2):
            os.write(2, b"\a")
        if progress.step.startswith(WARMING) and not step.startswith(WARMING):
            echo(_WHY_WAIT, err=True)
        bar(progress.done, printable(step := progress.step))

    with progress_bar() as bar:
        yield show


def _run_anywhere(config: Config, command: str, arguments: dict[str, Any], show: Show) -> Reply:
    deadline = time.monotonic() + LOCK_TIMEOUT
    while True:
        with suppress(NotRunning):
            return _run_in_daemon(DaemonClient(config.state_dir), command, arguments, show)
        try:
            return asyncio.run(_run_here(config, command, arguments, show))
        except InUse:  # a daemon that is just starting or stopping, or another command line
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _run_in_daemon(client: DaemonClient, command: str, arguments: dict[str, Any], show: Show) -> Reply:
    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.default_int_handler)
        with suppress(Failure):  # it has just ended by itself
            client.call("stop", sensor=arguments["sensor"], job=_JOBS[command])

    usual = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM) if command in _JOBS}
    try:
        for message in client.messages(command, **arguments):
            if isinstance(message, JobProgress):
                show(message)
        return Reply.model_validate(message)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


async def _run_here(config: Config, command: str, arguments: dict[str, Any], show: Show) -> Reply:
    from enosed import log
    from enosed.daemon.commands import run_to_end
    from enosed.daemon.service import Daemon

    if config.state_dir.exists() and os.geteuid() not in (0, config.state_dir.stat().st_uid):
        raise Failure(f"{config.state_dir} belongs to another user. Run the command with sudo.")
    log.configure("debug" if config.log_level == "debug" else "error")
    async with Daemon(config, one_shot=arguments["sensor"]) as daemon:
        sensor = daemon.sensor(arguments["sensor"])
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, sensor.stop_jobs)
        if recovered := sensor.status().notice:
            echo(recovered.message, err=True)
        return await run_to_end(daemon, command, arguments, show)

"""The one table of commands, served over the socket and over MQTT.

A command is a class: its fields are the arguments, and `run` does it. None takes a path, so none can name a file
outside the state folder.
"""

import asyncio
import itertools
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from enosed.bus import DaemonEvent
from enosed.daemon.commands import recordings, running, teaching
from enosed.daemon.commands.base import Command, Host
from enosed.errors import BadInput
from enosed.status import JobProgress, Reply
from enosed.validation import explain, suggest

COMMANDS: Mapping[str, type[Command]] = {
    "status": running.Status,
    "check_broker": running.CheckBroker,
    "history": running.History,
    "record": teaching.Record,
    "label": teaching.Label,
    "stop": running.Stop,
    "forget": recordings.Forget,
    "recordings": recordings.Recordings,
    "remove": recordings.Remove,
    "restore": recordings.Restore,
    "rename": recordings.Rename,
    "clear": recordings.Clear,
    "train": teaching.Train,
    "refresh": teaching.Refresh,
    "correct": teaching.Correct,
    "activate": running.Activate,
    "rollback": running.Rollback,
    "reset_baseline": running.ResetBaseline,
    "reset_odour": running.ResetOdour,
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
    job.attended = True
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

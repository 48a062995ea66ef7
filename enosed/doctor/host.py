"""The daemon, the disk and the broker."""

import asyncio
import os
import shutil
from collections.abc import Iterator

from enosed.config import Config
from enosed.daemon.client import DaemonClient
from enosed.daemon.state import StateFolder
from enosed.doctor.finding import Finding
from enosed.errors import EXPECTED
from enosed.mqtt import check
from enosed.status import StatusReply

FULL_MIB, TIGHT_MIB = 50, 500


def check_daemon(config: Config) -> tuple[StatusReply | None, list[Finding]]:
    """The running daemon's status, if there is one to be had."""
    client, status = DaemonClient(config.state_dir), None
    try:
        status = client.status() if client.running() else None
    except EXPECTED as error:
        findings = [Finding("problem", "daemon", str(error))]
    else:
        absent = "It is not running. Start it with `enosed run`, or `sudo systemctl start enosed`."
        findings = [Finding("ok", "daemon", "It is running.") if status else Finding("note", "daemon", absent)]
    if status and set(status.sensors) != set(config.sensors):
        cure = "Reload it: `sudo systemctl reload enosed`, or send it SIGHUP."
        findings.append(Finding("problem", "daemon", f"Its sensors are not those of the configuration. {cure}"))
    if lines := (StateFolder(config.state_dir).last_error() or "").strip().splitlines():
        summary = " ... ".join(dict.fromkeys([lines[0], lines[-1]]))
        findings.append(Finding("note", "daemon", f"Its last failure, from last-error.txt: {summary[:500]}"))
    return status, findings


def check_disk(config: Config) -> Iterator[Finding]:
    folder = config.state_dir.absolute()
    # Unlike Path.exists, this takes a folder that may not be entered for an absent one.
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    if not nearest.is_dir():
        yield Finding("problem", "disk", f"{nearest} is a file. Point state_dir at a folder.")
        return
    if os.statvfs(nearest).f_flag & os.ST_RDONLY:
        yield Finding("problem", "disk", f"{nearest} is on a read-only file system. Check the card, or move state_dir.")
    elif not os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("problem", "disk", f"You may not write to {nearest}. Use sudo, or move state_dir.")
    free = shutil.disk_usage(nearest).free >> 20
    text = f"{free:,} MiB are free for {folder}."
    if free < TIGHT_MIB:
        yield Finding("problem" if free < FULL_MIB else "note", "disk", f"{text} Make room, or move state_dir.")
    else:
        yield Finding("ok", "disk", text)


async def check_broker(config: Config, status: StatusReply | None) -> list[Finding]:
    if config.mqtt is None:
        return [Finding("note", "broker", "There is none, so Home Assistant sees nothing. Add an [mqtt] table.")]
    daemon = status.broker if status else None
    if daemon and daemon.connected:
        try:
            reply = await asyncio.to_thread(DaemonClient(config.state_dir).call, "check_broker")
        except EXPECTED as error:
            return [Finding("problem", "broker", str(error))]
        return [Finding("ok", "broker", reply.message)]
    if problems := await check.check_broker(config.mqtt, config.mqtt.node or "doctor", config.source_topics):
        return [Finding("problem", "broker", " ".join(problems))]
    if status:
        problem = daemon.problem if daemon else "It was started with no [mqtt] table, so reload it."
        return [Finding("problem", "broker", f"It works, but not for the daemon. {problem}")]
    return [Finding("ok", "broker", f"{config.mqtt.address} takes our messages and passes them on.")]

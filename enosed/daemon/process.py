"""The daemon as a process: signals, systemd, and its last words."""

import asyncio
import ctypes
import os
import signal
import socket
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import structlog

from enosed import log as logs
from enosed.config import Config, load_config
from enosed.daemon.privileges import become_owner
from enosed.daemon.service import Daemon
from enosed.daemon.state import StateFolder
from enosed.disk import InUse
from enosed.errors import EXPECTED

_M_ARENA_MAX = -8

log = structlog.get_logger()


def run(path: Path) -> None:
    """Serve until SIGTERM or SIGINT. SIGHUP reloads the configuration."""
    state_dir = os.environ.get("STATE_DIRECTORY")  # systemd's word, for when the configuration cannot be read
    _share_one_heap()
    try:
        config = load_config(path)
        state_dir = str(config.state_dir)
        logs.configure(config.log_level)
        become_owner(config.state_dir)
        asyncio.run(_serve(path.absolute(), config))
    except InUse:
        raise
    except Exception as error:
        if state_dir:
            reason = str(error) if isinstance(error, EXPECTED) else traceback.format_exc()
            StateFolder(Path(state_dir)).keep_error(reason)
        raise


def _share_one_heap() -> None:
    """glibc reserves 64 MiB of addresses for each thread, so a few sensors would exhaust a limit on memory."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


async def _serve(path: Path, config: Config) -> None:
    signals: asyncio.Queue[signal.Signals] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    systemd = Systemd()
    async with Daemon(config) as daemon:
        watchdog = asyncio.create_task(systemd.feed_watchdog(lambda: daemon.healthy))
        log.info("ready", sensors=len(daemon.sensors), state=str(daemon.state_dir))
        if not daemon.sensors:
            log.warning("there is no sensor; add a [sensors.NAME] table", config=str(path))
        systemd.notify("READY=1", "STATUS=Running")
        while await signals.get() is signal.SIGHUP:
            systemd.notify("RELOADING=1")
            systemd.notify("READY=1", f"STATUS={await _reload(daemon, path)}")
        systemd.notify("STOPPING=1")
        watchdog.cancel()
    log.info("stopped")


async def _reload(daemon: Daemon, path: Path) -> str:
    try:
        config = load_config(path)
        await daemon.reload(config)
    except EXPECTED as error:
        log.error("the new configuration was refused", reason=str(error))
        return "Running; the new configuration was refused, and the log says why"
    logs.configure(config.log_level)
    log.info("reloaded", sensors=len(daemon.sensors))
    return "Running"


class Systemd:
    """Speaks the protocol of sd_notify(3). Without systemd it does nothing."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child can speak for the daemon.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._watchdog = int(os.environ.pop("WATCHDOG_USEC", "0")) / 1e6

    def notify(self, *lines: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    async def feed_watchdog(self, healthy: Callable[[], bool]) -> None:
        """This runs on the loop that carries the readings, so whatever stalls them stalls this too."""
        fed = True
        while self._watchdog:
            was_fed, fed = fed, healthy()
            if fed:
                self.notify("WATCHDOG=1")
            elif was_fed:
                log.error("a part of the daemon is stuck; leaving it to the watchdog")
            await asyncio.sleep(self._watchdog / 3)

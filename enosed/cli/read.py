"""`enosed read`."""

import asyncio
import signal
import sys
import time
from contextlib import aclosing, suppress

import click

from enose_drivers.clock import Clock, timestamp
from enose_drivers.driver import Driver
from enose_drivers.errors import DeviceError, DeviceLost
from enose_drivers.files import RecordingWriter
from enose_drivers.reading import Reading
from enosed import log
from enosed.cli.options import sensor_options
from enosed.cli.output import echo
from enosed.config import Config, build_driver
from enosed.daemon.client import DaemonClient
from enosed.daemon.state import StateFolder
from enosed.daemon.supervisor import supervised
from enosed.errors import Failure

FALSE_START, LONGEST_OUTAGE = 2.0, 40.0
"""Seconds of failures after which a device is given up: before it has shown itself, and after."""


@click.command()
@sensor_options
@click.option("-n", "--count", type=click.IntRange(1), help="How many readings.  [default: until Ctrl-C]")
@click.option("--dump", is_flag=True, help="Show every byte sent and received, on standard error.")
def read(config: Config, sensor: str, count: int | None, dump: bool) -> None:
    """Print a sensor's readings as a recording, without waiting for it to warm up.

    If the daemon holds the sensor, the readings come from the daemon.
    """
    settings, client = config.sensor(sensor), DaemonClient(config.state_dir)
    printer = Printer(count, Clock())
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        if not client.running() or sensor not in client.status().sensors:
            log.configure("error")
            folder = StateFolder(config.state_dir).sensor(sensor)
            context = folder.driver_context(settings.driver, _dump if dump else None)
            asyncio.run(read_device(sensor, build_driver(settings, context, config.mqtt), printer))
        elif dump:
            raise Failure(f"The daemon holds {sensor}, so its bytes cannot be shown. Stop the daemon first.")
        else:
            echo(f"The daemon holds {sensor}, so these are its readings.", err=True)
            _show_notes(client.status(sensor).sensors[sensor].notes)
            while not any(map(printer.take, client.readings(sensor))):
                time.sleep(0.2)
        return
    if count:
        raise Failure(f"Stopped after {printer.printed} of {count} readings.")


class Printer:
    """Goes on through a reset or a replug. Unlike the daemon, it gives up in the end."""

    def __init__(self, count: int | None, clock: Clock) -> None:
        self.printed, self._count, self.clock = 0, count, clock
        self._start: tuple[Reading, RecordingWriter] | None = None
        self._failing_since: float | None = None
        self._timeout, self._told = FALSE_START, ""

    def take(self, item: Reading | BaseException) -> bool:
        """True once there are enough."""
        if isinstance(item, Reading | DeviceLost):
            self._timeout = LONGEST_OUTAGE
        if isinstance(item, Reading):
            self._failing_since = None
            self._print(item)
            return self.printed == self._count
        self._failing_since = self.clock.now() if self._failing_since is None else self._failing_since
        if not isinstance(item, DeviceError) or self.clock.now() - self._failing_since > self._timeout:
            raise item
        if str(item) != self._told:
            self._told = str(item)
            echo(f"Trying again: {item}", err=True)
        return False

    def _print(self, reading: Reading) -> None:
        if self._start is None:
            if reading.warmup:
                echo("The sensor is still warming up, so these readings will drift.", err=True)
            self._start = reading, RecordingWriter(sys.stdout, reading.layout, start=timestamp(), warmup=reading.warmup)
        first, writer = self._start
        if reading.layout != first.layout:
            raise Failure(f"The sensor's channels changed after {self.printed} readings. Run the command again.")
        writer.write(reading._replace(time=round(reading.time - first.time, 6)))
        sys.stdout.flush()
        self.printed += 1


async def read_device(name: str, driver: Driver, printer: Printer) -> None:
    if task := asyncio.current_task():  # a heater would stay on after a plain kill
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    try:
        async with aclosing(supervised(name, driver, printer.clock)) as items:
            async for item in items:
                if isinstance(item, Reading) and not printer.printed:
                    _show_notes(driver.notes)
                if printer.take(item):
                    break
    finally:
        for warning in driver.warnings.values():
            echo(f"Note: {warning}", err=True)
        if faults := ", ".join(f"{kind.replace('_', ' ')}: {count}" for kind, count in driver.counters.items()):
            echo(f"Counted: {faults}", err=True)


def _show_notes(notes: dict[str, str]) -> None:
    for kind, note in notes.items():
        echo(f"{kind.capitalize()}: {note}", err=True)


def _dump(direction: str, message: bytes) -> None:
    """The time is the host's steady clock."""
    click.echo(f"{time.monotonic() % 10_000:9.3f} {direction:<8} {message.hex(' ').upper()}", err=True)

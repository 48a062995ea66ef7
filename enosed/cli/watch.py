"""`enosed watch`, and its screen."""

import math
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

import click
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.text import Text

from enose_drivers.reading import is_weather
from enose_drivers.text import printable
from enosed.cli.health import facts
from enosed.cli.options import config_option
from enosed.config import Config
from enosed.daemon.client import DaemonClient
from enosed.daemon.protocol import SensorRemoved, StreamedReading
from enosed.errors import Failure
from enosed.status import Message, SensorStatus

BARS = "▁▂▃▄▅▆▇█"
ASCII_BARS = "_.-~=+*#"
HISTORY = 240
NARROWEST_CELL = 36
COLOURS = {"baseline": "green", "stable": "cyan", "transient": "yellow", "recovering": "yellow", "warming": "magenta"}

Value = float | None


@click.command()
@click.argument("sensor", required=False)
@config_option
def watch(config: Config, sensor: str | None) -> None:
    """Watch the running daemon's channels, phases and votes.

    Ctrl-C ends it. If the output is not a terminal, it gets the daemon's events instead, one JSON object a line.
    """
    client = DaemonClient(config.state_dir)
    with suppress(KeyboardInterrupt):
        if sys.stdout.isatty():
            _draw(client, sensor)
        for message in client.messages("stream", sensor=sensor):
            if not isinstance(message, StreamedReading | SensorStatus):
                click.echo(message.model_dump_json())


def _draw(client: DaemonClient, sensor: str | None) -> None:
    """Draw until interrupted. Once it has begun, it waits out restarts of the daemon."""
    client.status(sensor)
    board = Board()
    with Live(board, screen=True, refresh_per_second=4):
        while True:
            try:
                for message in client.messages("stream", sensor=sensor):
                    board.take(message)
            except Failure:
                board.clear()
                time.sleep(1)


def sparkline(values: Sequence[Value], bars: str = BARS) -> str:
    """One bar a value, from the lowest to the highest of them. A gap is a missing value."""
    known = [value / 2 for value in values if value is not None]  # halved, so that no span overflows
    low = min(known, default=0.0)
    span = max(known, default=0.0) - low or 1.0
    return "".join(
        " " if value is None else bars[round((value / 2 - low) / span * (len(bars) - 1))] for value in values
    )


class Board:
    """Fed by the socket, and drawn by rich from a thread of its own."""

    def __init__(self) -> None:
        self._statuses: dict[str, SensorStatus] = {}
        self._rows: dict[str, deque[list[Value]]] = {}
        self._lock = threading.Lock()

    def take(self, message: Message) -> None:
        with self._lock:
            match message:
                case SensorStatus(source=name):
                    if name not in self._statuses or self._statuses[name].layout != message.layout:
                        self._rows[name] = deque([[*message.values.values()]] if message.values else [], HISTORY)
                    self._statuses[name] = message
                case StreamedReading(source=name):
                    self._rows[name].append(message.values)
                    self._statuses[name] = self._statuses[name].model_copy(update={"warmup": message.warmup})
                case SensorRemoved(source=name):
                    self._statuses.pop(name, None)

    def clear(self) -> None:
        with self._lock:
            self._statuses.clear()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        with self._lock:
            sensors = [(status, list(self._rows[name])) for name, status in self._statuses.items()]
        if not sensors:
            yield Text("Waiting for the daemon and its sensors. Ctrl-C ends.", "dim")
        heads = [[*_head(status, rows, console, options.max_width)] for status, rows in sensors]
        room = console.height - sum(len(head) + 1 for head in heads) + 1
        waiting = sum(bool(rows) for _, rows in sensors)
        for (status, rows), head in zip(sensors, heads, strict=True):
            grid = [*_grid(status, rows, room // max(waiting, 1), options)]
            room, waiting = room - len(grid), waiting - bool(rows)
            for line in (*head, *grid, Text()):
                line.truncate(options.max_width, overflow="ellipsis")
                yield line


def _head(status: SensorStatus, rows: list[list[Value]], console: Console, width: int) -> Iterator[Text]:
    latest = dict(zip(status.layout.columns, rows[-1], strict=True)) if rows and status.layout and status.online else {}
    air = [
        f"{value:.1f} {unit}"
        for name, unit in (("temperature", "°C"), ("humidity", "%RH"))
        if (value := latest.get(name, latest.get(f"{name}_0"))) is not None
    ]
    colour = COLOURS.get(status.phase or "", "red")
    title = Text.assemble((status.source, "bold"), "  ", (status.state, f"bold {colour}"))
    yield title.append(f"  {'  '.join([status.driver, *air])}", "dim")
    for heading, fact in facts(status):
        style = {"verdict": "bold", "problem": "red", "warning": "yellow"}.get(heading, "")
        for number, line in enumerate(Text(printable(fact), style).wrap(console, max(width - 12, 10))[:2]):
            yield Text.assemble((f"  {'' if number else heading:<10}", "dim"), line)


def _grid(status: SensorStatus, rows: list[list[Value]], height: int, options: ConsoleOptions) -> Iterator[Text]:
    """The gas channels, in as few columns as will fit the height."""
    columns = status.layout.columns if rows and status.layout else ()
    channels = [(at, printable(name)) for at, name in enumerate(columns) if not is_weather(name)]
    if not channels or height < 1:
        return
    across = min(math.ceil(len(channels) / height), max(options.max_width // NARROWEST_CELL, 1))
    down = math.ceil(len(channels) / across)
    shown = down if down <= height else height - 1
    name_width = min(max(len(name) for _, name in channels), 12)
    length = max(options.max_width // across - name_width - 14, 1)
    for row in range(shown):
        line = Text()
        for at, name in channels[: shown * across][row::shown]:
            values = [reading[at] for reading in rows[-length:]]
            label = Text(name, "dim")
            label.truncate(name_width, overflow="crop", pad=True)
            bars = sparkline(values, ASCII_BARS if options.ascii_only else BARS)
            number = "" if values[-1] is None else f"{values[-1]:.4g}"
            line.append("  ").append(label).append(f" {bars:>{length}}", "cyan").append(f" {number:>10}")
        yield line
    if shown < down:
        yield Text(f"  {len(channels) - shown * across} more channels: name one sensor, or enlarge the window", "dim")

"""The commands that look back."""

import json
import sys
from collections.abc import Iterator

import click
import numpy as np

from enose_drivers.clock import timestamp
from enose_drivers.files import RecordingWriter
from enose_drivers.reading import Layout, Reading
from enosed.cli.dispatch import ask, run_command
from enosed.cli.options import label_options, sensor_options
from enosed.cli.output import echo
from enosed.config import Config
from enosed.errors import BadInput
from enosed.history.pieces import STAMPS, Piece, on_one_clock
from enosed.status import HistoryReply

_TIME = "8:30, '2027-01-02 8:30', 'yesterday 20:00', or an age such as 90s or 2h."


@click.command()
@sensor_options
@click.option("--from", "start", metavar="T", help=f"{_TIME}  [default: the oldest]")
@click.option("--to", "end", metavar="T", help="Likewise.  [default: now]")
@click.option("--events", is_flag=True, help="Print the phases, verdicts and odours instead, as JSON lines.")
def history(config: Config, sensor: str, start: str | None, end: str | None, events: bool) -> None:
    """Print a sensor's past readings as a recording. It works whether or not the daemon runs."""
    first = HistoryReply.model_validate(ask(config, "history", sensor, **{"from": start, "to": end}))
    if first.layout is None:
        raise BadInput(f"The history has no reading of {sensor} in that time. The daemon keeps them while it runs.")
    pieces = _pieces(config, sensor, first)
    if not events:
        return _print(pieces, first.layout)
    for arrived, event in (each for piece in pieces for each in piece.events):
        click.echo(json.dumps(event | {"at": timestamp(arrived)}))
    return None


def _pieces(config: Config, sensor: str, page: HistoryReply) -> Iterator[Piece]:
    while True:
        for batch in page.batches:
            rows = np.array(batch.readings, float).reshape(-1, STAMPS + len(batch.layout.columns))
            yield Piece(0, batch.run, batch.layout, rows, batch.events)
        if page.after is None:
            return
        more = {"from": page.start, "to": page.end, "after": page.after}
        page = HistoryReply.model_validate(ask(config, "history", sensor, **more))


def _print(pieces: Iterator[Piece], layout: Layout) -> None:
    """A recording has one set of columns, and can state a warm-up only at its start."""
    writer, origin, warm, left_out = None, 0.0, False, 0
    for piece in on_one_clock(pieces):
        for row in piece.rows:
            arrived, time, warmup = row[:STAMPS].tolist()
            if piece.layout != layout or (warm and warmup != 0):
                left_out += 1
                continue
            if writer is None:
                writer = RecordingWriter(
                    sys.stdout, layout, start=timestamp(arrived), warmup=warmup if 0 < warmup < np.inf else 0
                )
                origin = time
            warm = warmup == 0
            writer.write(Reading(round(time - origin, 6), row[STAMPS:], layout))
    if left_out:
        echo(
            f"Left out {left_out} readings of a later warm-up, or with other channels. Ask for their time alone.",
            err=True,
        )


@click.command()
@sensor_options
@click.argument("label")
@click.option("--from", "start", metavar="T", required=True, help=f"When the sample came: {_TIME}")
@click.option("--to", "end", metavar="T", help="When it went.  [default: now]")
@label_options
def label(config: Config, sensor: str, start: str, end: str | None, **words: str | None) -> None:
    """Add a stretch of a sensor's history to its dataset, with the air before it.

    It takes the place of an earlier label for the same time. It works whether or not the daemon runs.
    """
    run_command(config, "label", sensor, **{"from": start, "to": end}, **words)

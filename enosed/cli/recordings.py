"""The commands on a sensor's dataset."""

import sys

import click

from enose_drivers.text import printable
from enosed.cli.dispatch import ask, run_command
from enosed.cli.options import sensor_options
from enosed.cli.output import echo
from enosed.config import Config
from enosed.history.periods import duration
from enosed.status import RecordingsReply


@click.group()
def recordings() -> None:
    """List, remove, restore and rename a sensor's recordings. No file is ever deleted."""


@recordings.command("list")
@sensor_options
@click.option("--removed", is_flag=True, help="Those that can be restored.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each.")
def list_(config: Config, sensor: str, removed: bool, as_json: bool) -> None:
    """Show each recording's label, day, length and strength, and whether it is usable."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    found = RecordingsReply.model_validate(ask(config, "recordings", sensor, removed=removed)).recordings
    table = Table("id", "label", "freshness", "day", "length", "strength", "usable", box=None)
    for each in found:
        if as_json:
            click.echo(each.model_dump_json())
        strength, usable = "" if each.strength is None else f"{each.strength:.2f}", f"no: {each.problem}"
        cells = each.id, each.label, each.freshness or "", each.day, duration(each.seconds), strength
        table.add_row(*(Text(printable(cell)) for cell in (*cells, "yes" if each.usable else usable)))
    if not found:
        echo(f"{sensor} has none.", err=True)
    elif not as_json:
        Console(width=None if sys.stdout.isatty() else 400).print(table)


@recordings.command()
@sensor_options
@click.argument("recording", metavar="ID")
def remove(config: Config, sensor: str, recording: str) -> None:
    """Take a recording out of the dataset, and out of the active model."""
    run_command(config, "remove", sensor, id=recording)


@recordings.command()
@sensor_options
@click.argument("recording", metavar="ID")
def restore(config: Config, sensor: str, recording: str) -> None:
    """Bring back one that was removed, or use one that was set aside as of no use."""
    run_command(config, "restore", sensor, id=recording)


@recordings.command()
@sensor_options
@click.argument("old")
@click.argument("new")
def rename(config: Config, sensor: str, old: str, new: str) -> None:
    """Change a label in every recording, and in the active model."""
    run_command(config, "rename", sensor, old=old, new=new)


@recordings.command()
@sensor_options
def clear(config: Config, sensor: str) -> None:
    """Start afresh: remove every recording, and go on with no model and no baseline."""
    run_command(config, "clear", sensor)

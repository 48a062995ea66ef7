"""The commands that teach a sensor, or change what it takes for clean air."""

import sys
from pathlib import Path
from typing import Any

import click

from enose_drivers.files import Options
from enosed import labels
from enosed.cli.dispatch import run_command
from enosed.cli.options import PATH, config_option, label_options, reading_options, sensor_options
from enosed.cli.output import echo
from enosed.config import Config
from enosed.daemon.client import DaemonClient
from enosed.daemon.privileges import become_owner
from enosed.daemon.state import StateFolder
from enosed.datasets import load_dataset
from enosed.datasets.adding import copy_dataset
from enosed.datasets.import_report import describe
from enosed.datasets.importing import Import, LabelOptions


@click.command()
@sensor_options
@click.argument("label")
@label_options
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    help="How long to record the sample. With this, nothing is asked.",
)
@click.option(
    "--guided/--in-place",
    default=None,
    help="Be led through clean air, sample and purge; or record what is already there, as in a fridge.",
)
def record(
    config: Config, sensor: str, label: str, seconds: float | None, guided: bool | None, **words: str | None
) -> None:
    """Add a labelled recording to a sensor's dataset.

    It goes on until the smell has settled, which takes a BME688 up to half an hour. Ctrl-C ends it early and keeps what
    has been recorded. The label `air` means clean air. With no daemon, it first waits for the sensor to warm up.
    """
    config.sensor(sensor)
    label = labels.clean(label)
    if guided is None and seconds is None and label != labels.AIR and sys.stdin.isatty():
        guided = not click.confirm(f"Is the {label} already in place, as in a fridge?", err=True)
        if guided:
            click.pause("Put the sensor in clean air and press a key. A bell marks each step.", True)
    run_command(config, "record", sensor, label=label, seconds=seconds, guided=guided, **words)


@click.command()
@sensor_options
@click.argument("label")
@label_options
def correct(config: Config, sensor: str, label: str, **words: str | None) -> None:
    """Say what the last smell was, even if it has gone.

    It joins the sensor's dataset under LABEL, in place of any earlier correction, and a model is trained. That is
    activated only if it scores no worse than the active one.
    """
    run_command(config, "correct", sensor, label=label, **words)


@click.command()
@sensor_options
def forget(config: Config, sensor: str) -> None:
    """Take the last recording out of a sensor's dataset.

    Or drop the one under way. If the active model has learnt it, that model goes too.
    """
    run_command(config, "forget", sensor)


@click.command()
@sensor_options
def stop(config: Config, sensor: str) -> None:
    """End the daemon's recording or training on a sensor.

    What has been recorded is kept. The daemon and the sensor go on.
    """
    config.sensor(sensor)
    echo(DaemonClient(config.state_dir).call("stop", sensor=sensor).message)


@click.command()
@click.argument("name", metavar="SENSOR")
@click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")
@config_option
@click.option(
    "--from", "origin", metavar="SENSOR|DATASET", help="First copy in the recordings of another chip of this kind."
)
@click.option("--label", help="The smell, if a file does not name it.")
@label_options
@reading_options
def refresh(
    config: Config, name: str, files: tuple[Path, ...], origin: str | None, options: Options, **words: Any
) -> None:
    """Bring a sensor's model up to date with fresh recordings.

    Any FILE is first imported into the sensor's dataset; what `enosed record` made is already there. The new model is
    activated only if it is no worse than the active one.
    """
    config.sensor(name)
    if any(words.values()) and not files:
        raise click.UsageError("Those options describe files. Name a FILE, or use `enosed record` first.")
    state = StateFolder(config.state_dir)
    dataset, job = state.sensor(name).dataset, Import(files, options, LabelOptions(**words)) if files else None
    if job:
        job.read_now()
    if origin and origin.casefold() == name.casefold():
        raise click.UsageError(f"{name} has its own recordings already. Leave --from out.")
    other = origin and load_dataset(state.sensor(origin).dataset if origin in config.sensors else origin)
    if job or other:
        become_owner(state.path)
        state.create()
    if origin and other:
        added = copy_dataset(other, dataset, Path(origin).name)
        echo(f"Copied {sum(each.new for each in added)} of the {len(added)} recordings of {origin}.", err=True)
    if job:
        job.into(dataset)
        echo("\n".join(describe(job.reports, dataset)), err=True)
    run_command(config, "refresh", name)


@click.group()
def baseline() -> None:
    """Change what a sensor takes for clean air."""


@baseline.command()
@sensor_options
def reset(config: Config, sensor: str) -> None:
    """Take the present air for clean, as after moving the sensor.

    If the sensor is offline or no daemon runs, the stored baseline is forgotten instead.
    """
    run_command(config, "reset_baseline", sensor)


@click.group()
def odour() -> None:
    """Change what a sensor takes for its usual air."""


@odour.command("reset")
@sensor_options
def reset_odour(config: Config, sensor: str) -> None:
    """Take the present air for the usual air, which ends an alarm."""
    run_command(config, "reset_odour", sensor)

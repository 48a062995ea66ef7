"""`enosed refresh`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from enosed.cli._asking import ask, say
from enosed.cli._files import PATH, reading_options
from enosed.cli._options import config_option, word_options

if TYPE_CHECKING:
    from enose_drivers.files import Options
    from enosed.config import Config


@click.command()
@click.argument("name", metavar="SENSOR")
@click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")
@config_option
@click.option(
    "--from", "origin", metavar="SENSOR|DATASET", help="First copy in the recordings of another chip of this kind."
)
@click.option("--label", help="The smell, if a file does not name it.")
@word_options
@reading_options
def command(
    config: "Config", name: str, files: tuple[Path, ...], origin: str | None, options: "Options", **words: Any
) -> None:
    """Bring a sensor's model up to date with fresh recordings.

    Any FILE is first imported into the sensor's dataset; what `enosed record` made is already there. The new model is
    activated only if it is no worse than the active one.
    """
    from enosed.daemon.owner import become_owner
    from enosed.daemon.state import StateFolder
    from enosed.datasets import load_dataset
    from enosed.datasets.adding import copy_dataset
    from enosed.datasets.import_report import describe
    from enosed.datasets.importing import Import, Wording

    config.sensor(name)
    if any(words.values()) and not files:
        raise click.UsageError("Those options describe files. Name a FILE, or use `enosed record` first.")
    state = StateFolder(config.state_dir)
    dataset, job = state.sensor(name).dataset, Import(files, options, Wording(**words)) if files else None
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
        say(f"Copied {sum(each.new for each in added)} of the {len(added)} recordings of {origin}.", err=True)
    if job:
        job.into(dataset)
        say("\n".join(describe(job.reports, dataset)), err=True)
    say(ask(config, "refresh", name)["message"])

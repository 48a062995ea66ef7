"""`enosed compare`."""

import json
from pathlib import Path
from typing import Any

import click

from enosed.cli._progress import progress_bar
from enosed.cli._study import study_options


@click.command()
@click.option("--paper", type=click.Choice(["first", "second"]), help="Only this paper's tables.")
@click.option("--full", is_flag=True, help="The first paper's whole sweep, of over 350 methods. It can take hours.")
@click.option("--weather", is_flag=True, help="Give the first paper's methods the weather channels too.")
@click.option("--recipe", "recipes", multiple=True, metavar="NAME", help="One more row, beside the default recipe's.")
@click.option("--by", metavar="COLUMN", help="A separate study for each value of this manifest column.")
@click.option("--readings", type=click.IntRange(1, 10**6), metavar="N", help="Of each recording.  [default: up to 40]")
@study_options
def command(dataset: Path, as_json: bool, **options: Any) -> None:
    """Compare the methods of both papers, and the default recipe, on a dataset."""
    from enosed import compare

    with progress_bar() as show:
        result = compare(dataset, progress=show, **options)
    click.echo(json.dumps(result.as_dict()) if as_json else result)

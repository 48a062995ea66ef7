"""`enosed compare`."""

import json
from pathlib import Path

import click

from enosed.cli._progress import progress_bar
from enosed.cli._study import reading_then_working, study_options


@click.command()
@click.option("--paper", type=click.Choice(["first", "second"]), help="Only this paper's tables.")
@click.option("--full", is_flag=True, help="The first paper's whole sweep, of over 350 methods. It can take hours.")
@click.option("--weather", is_flag=True, help="Give the first paper's methods the weather channels too.")
@click.option("--recipe", "recipes", multiple=True, metavar="NAME", help="One more row, beside the default recipe's.")
@click.option("--by", metavar="COLUMN", help="A separate study for each value of this manifest column.")
@click.option("--readings", type=click.IntRange(1, 10**6), metavar="N", help="Of each recording.  [default: up to 40]")
@study_options
def command(
    dataset: Path,
    paper: str | None,
    full: bool,
    weather: bool,
    recipes: tuple[str, ...],
    by: str | None,
    readings: int | None,
    folds: str,
    seed: int,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Compare the methods of both papers, and the default recipe, on a dataset."""
    from enose_models.recipes import load_recipe
    from enosed.datasets import load_dataset
    from enosed.study.papers.comparison import Settings, compare
    from enosed.study.papers.tables import as_text

    if full and paper == "second":
        raise click.UsageError("--full is the first paper's sweep. Leave out either it or --paper second.")
    settings = Settings(
        folds=folds,
        by=by,
        papers=(paper,) if paper else Settings.papers,
        full=full,
        weather=weather,
        recipes=[load_recipe(name) for name in dict.fromkeys(("default", *recipes))],
        readings=readings,
        seed=seed,
        jobs=jobs or -1,
    )
    loaded = load_dataset(dataset)
    with progress_bar() as show:
        figures = compare(loaded, settings, *reading_then_working(show))
    click.echo(json.dumps(figures) if as_json else as_text(figures))

"""`enosed evaluate`."""

import json
from pathlib import Path

import click

from enosed.cli._progress import progress_bar
from enosed.cli._study import reading_then_working, study_options
from enosed.errors import BadInput


@click.command()
@click.option("--recipe", default="default", metavar="NAME", help="A built-in recipe, or a TOML file.")
@click.option("--report", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE.html", help="Write a report.")
@click.option("--quick", is_flag=True, help="Skip the further trainings: shuffled labels, and labels left out.")
@click.option("--freshness-order", default="", metavar="A,B,C", help="The levels, from the freshest on.")
@click.option(
    "--lag",
    type=click.FloatRange(0, 1e9),
    metavar="SECONDS",
    help="The start of each stretch that is not scored.  [default: the lag that training finds]",
)
@study_options
def command(
    dataset: Path,
    recipe: str,
    report: Path | None,
    quick: bool,
    freshness_order: str,
    lag: float | None,
    folds: str,
    seed: int,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Score one recipe through the live pipeline on held-out groups, beside controls."""
    from enose_drivers.atomic import replacing
    from enose_models.recipes import load_recipe
    from enosed.datasets import load_dataset
    from enosed.study.corpus import make_corpus
    from enosed.study.evaluation import evaluate
    from enosed.study.report.page import render
    from enosed.study.splits import make_split
    from enosed.study.summary import as_text
    from enosed.training.examples import read_examples

    loaded, chosen = load_dataset(dataset), load_recipe(recipe)
    if report:
        _make_room(report)
    with progress_bar() as show:
        reading, working = reading_then_working(show)
        order = [level for level in freshness_order.split(",") if level.strip()]
        corpus = make_corpus(loaded, read_examples(loaded.entries, reading), order, lag)
        split = make_split(corpus.items, folds)
        result = evaluate(corpus, split, chosen, seed=seed, quick=quick, jobs=jobs or -1, progress=working)
    try:
        click.echo(json.dumps(result.figures) if as_json else as_text(result.figures))
    finally:  # a reader that has gone, such as `head`, must not cost the report
        if report:
            with replacing(report) as file:
                file.write(render(result, loaded.folder.resolve().name))
            click.echo(f"The report is in {report}", err=True)


def _make_room(report: Path) -> None:
    """Find out before the work, not after it, that the report cannot be written."""
    from tempfile import TemporaryFile

    if report.suffix.casefold() not in (".html", ".htm"):
        raise BadInput(f"{report}: the report is a web page, and could replace your data. Let its name end in .html.")
    try:
        report.parent.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=report.parent).close()
    except OSError as error:
        raise BadInput(f"{report}: {error.strerror}. Give --report a place that you may write to.") from None

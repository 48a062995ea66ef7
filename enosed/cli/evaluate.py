"""`enosed evaluate`."""

import json
from pathlib import Path
from typing import Any

import click

from enosed.cli._progress import progress_bar
from enosed.cli._study import study_options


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
def command(dataset: Path, report: Path | None, as_json: bool, **options: Any) -> None:
    """Score one recipe through the live pipeline on held-out groups, beside controls."""
    from enosed.api.studies import evaluate, report_path

    report = report and report_path(report)
    with progress_bar() as show:
        result = evaluate(dataset, progress=show, **options)
    try:
        click.echo(json.dumps(result.as_dict()) if as_json else result)
    finally:  # a reader that has gone, such as `head`, must not cost the report
        if report:
            result.save(report)
            click.echo(f"The report is in {report}", err=True)

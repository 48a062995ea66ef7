"""`enosed train`."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import click

from enosed.cli._progress import progress_bar
from enosed.errors import BadInput

READING = 0.2
"""The rough share of the work that reading takes."""


@click.command()
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path, dir_okay=False), help="The model file to write.")
@click.option("--recipe", default="default", metavar="NAME", help="A built-in recipe, or a TOML file.")
@click.option("--freshness-order", default="", metavar="A,B,C", help="The levels, from the freshest on.")
@click.option(
    "--against", type=click.Path(path_type=Path), metavar="MODEL", help="Say whether it is no worse than this."
)
@click.option("--json", "as_json", is_flag=True, help="Print progress and the result as JSON lines.")
def command(dataset: Path, out: Path, recipe: str, freshness_order: str, against: Path | None, as_json: bool) -> None:
    """Fit a model to a dataset, and print its score on held-out groups."""
    from enose_drivers.atomic import replacing
    from enose_models.model import load_model
    from enose_models.recipes import load_recipe
    from enosed.datasets import load_dataset
    from enosed.training.examples import read_examples
    from enosed.training.promotion import objection
    from enosed.training.train import train

    entries, chosen, old = load_dataset(dataset).entries, load_recipe(recipe), against and load_model(against)
    if out.suffix.casefold() == ".csv":
        raise BadInput(f"{out}: a model is no CSV file, and could replace a recording. Give --out another ending.")
    out.parent.mkdir(parents=True, exist_ok=True)
    order = [level for level in freshness_order.split(",") if level.strip()]
    with nullcontext(_json_progress()) if as_json else progress_bar() as show:
        examples = read_examples(entries, lambda done, step: show(READING * done, step))
        model = train(examples, chosen, order, lambda done, step: show(READING + (1 - READING) * done, step))
    with replacing(out) as file:
        file.write(model.to_bytes())
    reason = objection(model, old, examples) if old else None
    if as_json:
        result: dict[str, object] = {"model": model.id, "summary": model.summary(), "advice": model.metadata["advice"]}
        result |= {"no_worse": reason is None if old else None, "objection": reason}
        click.echo(json.dumps({"event": "trained", **result}))
        return
    click.echo(model.describe())
    if old:
        click.echo(f"It is worse than {old.id}: it {reason}." if reason else f"It is no worse than {old.id}.")


def _json_progress() -> Callable[[float, str], None]:
    last = [""]

    def show(done: float, step: str) -> None:
        line = json.dumps({"event": "progress", "done": round(done, 2), "step": step})
        if line != last[0]:
            click.echo(line)
        last[0] = line

    return show

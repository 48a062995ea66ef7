"""`enosed train`."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import click

from enosed.cli._progress import progress_bar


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
    from enosed import load_dataset, load_model
    from enosed.api.models import model_path
    from enosed.api.training import read_and_train
    from enosed.training.promotion import objection

    data, old, out = load_dataset(dataset), against and load_model(against), model_path(out)
    with nullcontext(_json_progress()) if as_json else progress_bar() as show:
        model, examples = read_and_train(data, recipe, freshness_order, show)
    model.save(out)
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

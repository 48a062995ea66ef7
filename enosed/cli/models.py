"""`enosed models`."""

import json
import re
from pathlib import Path

import click

from enose_models.model import load_model
from enosed.cli.dispatch import run_command
from enosed.cli.options import config_option, config_path_option, order_option, sensor_options
from enosed.cli.output import echo
from enosed.config import Config, load_config
from enosed.daemon.privileges import become_owner
from enosed.daemon.state import StateFolder
from enosed.errors import INPUT_ERRORS, BadInput
from enosed.registry import ID_PATTERN, Registry, read_model


@click.group()
def models() -> None:
    """Train, choose and inspect a sensor's models."""


@models.command()
@sensor_options
@click.argument("model")
def activate(config: Config, sensor: str, model: str) -> None:
    """Make MODEL, a file or an id from `list`, the active one.

    A running daemon takes it up between two readings. If it is refused, the old model stays.
    """
    registry = _registry(config, sensor)
    if _is_id(model):
        return run_command(config, "activate", sensor, model=model)
    model_id = read_model(Path(model)).id
    with Path(model).open("rb") as file:
        become_owner(config.state_dir)
        StateFolder(config.state_dir).create()
        known = registry.path(model_id).exists()
        registry.copy_in(model_id, file)
    try:
        return run_command(config, "activate", sensor, model=model_id)
    except INPUT_ERRORS as error:
        if not known:
            registry.path(model_id).unlink(missing_ok=True)
        raise BadInput(f"{model} was not activated. {error}") from None


@models.command()
@sensor_options
def rollback(config: Config, sensor: str) -> None:
    """Return to the model that was active before."""
    run_command(config, "rollback", sensor)


@models.command()
@sensor_options
@order_option
def train(config: Config, sensor: str, freshness_order: str) -> None:
    """Train on the sensor's own recordings, and activate the result."""
    order = freshness_order.split(",") if freshness_order else None
    run_command(config, "train", sensor, freshness_order=order)


@models.command("list")
@click.argument("sensor", required=False)
@config_option
@click.option("--json", "as_json", is_flag=True, help="One JSON object a model.")
def list_(config: Config, sensor: str | None, as_json: bool) -> None:
    """List the models of one sensor or of all, oldest first. A star marks the active one."""
    for name in [sensor] if sensor else config.sensors:
        registry = _registry(config, name)
        index = registry.index()
        if not index.models:
            echo(f"{name} has no model yet. Record some smells, then run `enosed models train {name}`.", err=True)
        for model_id in index.models:
            try:
                model = registry.load(model_id)
                labels, summary = model.labels, model.summary()
            except INPUT_ERRORS as error:
                labels, summary = (), str(error)
            active = model_id == index.active
            if as_json:
                row = {"sensor": name, "model": model_id, "active": active, "labels": labels, "summary": summary}
                click.echo(json.dumps(row))
            else:
                echo(f"{name} {'*' if active else ' '} {model_id}  {len(labels)} labels  {summary}")


@models.command()
@click.argument("names", nargs=-1, required=True, metavar="SENSOR [MODEL] | FILE")
@config_path_option
def show(path: Path | None, names: tuple[str, ...]) -> None:
    """Say what a model needs, what it was trained on and how it scored.

    By default, the sensor's active one.
    """
    if len(names) > 2:
        raise click.UsageError("Give a sensor and at most one model, or one model file.")
    if not _is_id(names[-1]):
        return echo(load_model(Path(names[-1])).describe())
    registry = _registry(load_config(path), names[0])
    model = registry.load(names[1]) if len(names) == 2 else registry.load_active()
    if model is None:
        raise BadInput(f"{names[0]} has no active model. See `enosed models list`.")
    return echo(model.describe())


def _registry(config: Config, sensor: str) -> Registry:
    config.sensor(sensor)
    return Registry(StateFolder(config.state_dir).sensor(sensor).models)


def _is_id(word: str) -> bool:
    return re.fullmatch(ID_PATTERN, word) is not None and not Path(word).is_file()

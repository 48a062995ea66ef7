"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
PATH = click.Path(readable=False, path_type=Path)


def together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _load_config(context: click.Context, option: click.Parameter, path: Path | None) -> object:
    from enosed.config import load_config

    return load_config(path)


_HELP = "The configuration.  [default: $ENOSED_CONFIG, ./config.toml, /etc/enosed/config.toml]"
config_option = click.option("-c", "--config", type=PATH, metavar="CONFIG", callback=_load_config, help=_HELP)
"""Hands the command a loaded `config`."""
config_path_option = click.option("-c", "--config", "path", type=PATH, metavar="CONFIG", help=_HELP)
"""Hands the command the `path` as given, or None."""
sensor_options = together(click.argument("sensor"), config_option)
order_option = click.option("--freshness-order", default="", metavar="A,B,C", help="The levels, from the freshest on.")
label_options = together(
    click.option("--category", help="The wider kind of thing, such as fruit."),
    click.option("--freshness", help="How fresh it is, in your own words."),
    click.option("--group", help="Recordings of one group are held out together.  [default: the day]"),
)
_ROLES = ("time", "label", "category", "freshness", "group", "sensor", "step")


def _names(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(","))


def _roles(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from enose_drivers.schema import check_roles

    try:
        return dict(check_roles({title: role for title, _, role in (pair.rpartition("=") for pair in pairs)}))
    except ValueError as error:
        raise click.BadParameter(f"{error}. Write NAME=ROLE.") from None


def _rate(context: click.Context, option: click.Parameter, rate: float | None) -> float | None:
    if rate is not None and not 1e-6 <= rate <= 1e5:
        raise click.BadParameter("give the readings a second, such as 1 or 0.1")
    return rate


_LIST: dict[str, Any] = {"metavar": "A,B,...", "multiple": True, "callback": _names}
_OPTIONS: dict[str, dict[str, Any]] = {
    "rate": {
        "type": float,
        "metavar": "HZ",
        "callback": _rate,
        "help": "Readings or cycles a second, if it has no time.",
    },
    "time_unit": {"type": click.Choice(["ns", "us", "ms", "s", "min", "h", "d"]), "help": "The time column's unit."},
    "date_order": {"type": click.Choice(["dmy", "mdy"]), "help": "How to read 01/02/2026."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "columns": {**_LIST, "help": "Names for all the columns, in order; - leaves one out."},
    "channels": {**_LIST, "help": "Take only these columns as gas channels."},
    "ignore": {**_LIST, "help": "Leave these columns out."},
    "sheet": {"metavar": "NAME", "help": "Read only this sheet of a workbook."},
    "heater_profile": {"metavar": "NAME", "help": "Such as HP-354, or a .bmeconfig file, if it states none."},
    "duty_cycle": {"metavar": "NAME", "help": "Such as RDC-5-10, if it states none."},
}


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command one `options`."""

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        from enose_drivers.files import Options

        roles = {column: role for role in _ROLES if (column := given.pop(f"{role}_column"))} | given.pop("role")
        options = Options(roles=roles, **{name: given.pop(name) for name in _OPTIONS})
        command(options=options, **given)

    for role in reversed(_ROLES):
        click.option(f"--{role}-column", metavar="NAME", help=f"The column that holds the {role}.")(gathered)
    words = "What a column is: gas, temperature, humidity, pressure, time, step, ignore, ... As in T2=temperature:F."
    click.option("--role", metavar="NAME=ROLE", multiple=True, callback=_roles, help=words)(gathered)
    for name, settings in reversed(_OPTIONS.items()):
        click.option(f"--{name.replace('_', '-')}", **settings)(gathered)
    return gathered

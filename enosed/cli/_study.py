"""What `evaluate` and `compare` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = (
    click.argument("dataset", type=click.Path(path_type=Path)),
    click.option(
        "--folds",
        default="5",
        show_default=True,
        metavar="N|COLUMN|recording",
        help="At most N folds of whole groups; one fold for each value of a manifest column; or one a recording.",
    ),
    click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="For all but the recipes."),
    click.option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="Processes.  [default: one a core]"),
    click.option("--json", "as_json", is_flag=True, help="Print all figures as one JSON object."),
)


def study_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command

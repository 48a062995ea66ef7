"""What commands print besides their results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from enose_drivers.text import printable


def echo(text: str, err: bool = False) -> None:
    """For any text that may hold a user's words, which must not steer the terminal."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A bar on a terminal; elsewhere one line for each step."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1)

        def show(done: float, step: str) -> None:
            if bar.disable and step != bar.tasks[0].description:
                click.echo(f"{done:4.0%} {step}", err=True)
            bar.update(task, completed=done, description=step)

        yield show

"""The `enosed` command. A module is imported only when one of its commands is asked for."""

import os
import pkgutil
import sys
from typing import Any

import click

from enosed.errors import EXPECTED, describe, exit_status

_COMMANDS = {
    "demo": ("process", "Show the whole job on simulated sensors."),
    "run": ("process", "Run the daemon."),
    "doctor": ("health", "Check the whole set-up, and give each cure."),
    "status": ("health", "Ask the daemon how its sensors are."),
    "watch": ("watch", "Watch channels, phases and votes."),
    "read": ("read", "Print a sensor's readings."),
    "history": ("history", "Print a sensor's past readings."),
    "record": ("teaching", "Add a labelled recording to a sensor's dataset."),
    "label": ("history", "Say what a sensor smelt at some past time."),
    "recordings": ("recordings", "List, remove, restore and rename recordings."),
    "stop": ("teaching", "End a recording or a training."),
    "forget": ("teaching", "Take the last recording out again."),
    "correct": ("teaching", "Say what the last smell was."),
    "refresh": ("teaching", "Bring a sensor's model up to date."),
    "baseline": ("teaching", "Change what a sensor takes for clean air."),
    "odour": ("teaching", "Change what a sensor takes for its usual air."),
    "models": ("models", "Train, choose and inspect a sensor's models."),
    "import": ("offline", "Add other programs' files to a dataset."),
    "train": ("offline", "Fit a model to a dataset."),
    "replay": ("offline", "Run files through the nose."),
    "evaluate": ("offline", "Score one recipe, beside controls."),
    "compare": ("offline", "Compare the methods of both papers."),
}
"""Each one's module, and its line in `--help`, which imports none of them."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (_, line) in _COMMANDS.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        # A nose's matrices are tiny: BLAS threads only cost memory and CPU, and make sums depend on the core count.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        function = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = pkgutil.resolve_name(f"{__name__}.{_COMMANDS[cmd_name][0]}:{function}")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except EXPECTED as error:
            click.echo(f"Error: {describe(error)}", err=True)
            sys.exit(exit_status(error))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="enosed")
def main() -> None:
    """An electronic nose that names a smell, or says that it does not know."""

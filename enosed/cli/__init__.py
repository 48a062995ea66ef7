"""The `enosed` command. A module is imported only when one of its commands is asked for."""

import os
import pkgutil
import sys
from typing import Any

import click

from enosed.errors import EXPECTED, exit_status

_MODULES = {
    "offline": "import replay train evaluate compare",
    "process": "run demo",
    "teaching": "record correct forget stop refresh baseline",
    "models": "models",
    "health": "status doctor",
    "read": "read",
    "watch": "watch",
}
_COMMANDS = {name: module for module, names in _MODULES.items() for name in names.split()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        # A nose's matrices are tiny: BLAS threads only cost memory and CPU, and make sums depend on the core count.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        function = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = pkgutil.resolve_name(f"{__name__}.{_COMMANDS[cmd_name]}:{function}")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except EXPECTED as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(exit_status(error))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="enosed")
def main() -> None:
    """An electronic nose that names a smell, or says that it does not know."""

"""The commands that run a daemon in this process."""

import asyncio
import sys
import tempfile
from pathlib import Path

import click

from enosed.cli.options import config_path_option


@click.command()
@config_path_option
def run(path: Path | None) -> None:
    """Run the daemon.

    It senses until SIGTERM or Ctrl-C. SIGHUP reloads the configuration.
    """
    # structlog loads rich wherever it is installed, for tracebacks that the daemon never uses.
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
    from enosed.config import find_config
    from enosed.daemon import process

    process.run(find_config(path))


@click.command()
def demo() -> None:
    """Show the whole job on simulated sensors, with a broker of its own.

    It needs no hardware, network or configuration, and leaves nothing behind.
    """
    from enosed.demo.scenario import run_demo
    from enosed.log import configure

    configure("error")
    with tempfile.TemporaryDirectory(prefix="enosed-demo-") as folder:
        asyncio.run(run_demo(Path(folder)))

"""`enosed status` and `enosed doctor`."""

import asyncio
import json
from collections.abc import Iterator
from pathlib import Path

import click

from enose_drivers.text import printable
from enose_models.card import counted
from enosed.cli.options import config_option, config_path_option
from enosed.cli.output import echo
from enosed.config import Config, load_config
from enosed.daemon.client import DaemonClient
from enosed.errors import Failure
from enosed.status import SensorStatus

_COLOURS = {"ok": "green", "note": "yellow", "problem": "red"}


@click.command()
@click.argument("sensor", required=False)
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print all of it as one JSON object.")
def status(config: Config, sensor: str | None, as_json: bool) -> None:
    """Ask the running daemon how its sensors are."""
    reply = DaemonClient(config.state_dir).status(sensor)
    if as_json:
        click.echo(reply.model_dump_json(include={"broker", "sensors"}))
        return
    if reply.broker:
        echo(f"broker: {reply.broker.problem or 'connected'}")
    for name, each in reply.sensors.items():
        echo(f"{name} ({each.driver}): {each.state}")
        for heading, line in (*facts(each), *each.notes.items()):
            echo(f"  {heading:<11}{line}")
        for heading, tally in (("recordings", each.taught), ("counted", {"readings": each.readings, **each.counters})):
            echo(f"  {heading:<11}{', '.join(f'{what}: {count}' for what, count in tally.items()) or 'none'}")


def facts(status: SensorStatus) -> Iterator[tuple[str, str]]:
    """Headings and their lines, leaving out those with nothing to say."""
    if status.problem:
        yield "problem", status.problem
    if verdict := status.verdict:
        yield "verdict", verdict.describe()
        votes = ", ".join(f"{voter}: {vote}" for voter, vote in verdict.votes.items())
        yield "votes", votes + (f"; runner-up: {verdict.runner_up}" if verdict.runner_up else "")
    if status.odour is not None:
        yield "odour", f"{status.odour:.2f}{', rising' * status.odour_rising}"
    model = status.model
    yield "model", f"{model.id}, {model.summary}" if model else status.model_problem or "none, so phases only"
    for job, progress in (("recording", status.recording), ("training", status.training)):
        if progress:
            yield job, f"{progress.step} ({progress.done:.0%})"
    yield from (("warning", warning) for warning in status.warnings.values())
    if status.notice:
        yield "last", status.notice.message


@click.command()
@config_path_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each finding.")
def doctor(path: Path | None, as_json: bool) -> None:
    """Check the configuration, sensors, broker, models and disk, and give the cure for each problem.

    It takes one reading from each sensor that the daemon does not hold, and changes no file. The status is 0 if
    nothing is broken, 2 if the configuration is, and 1 for any other problem.
    """
    from enosed.doctor import examine
    from enosed.log import configure

    configure("error")
    config = load_config(path)
    if not as_json:
        click.echo("Checking. A sensor can take half a minute to answer.", err=True)
    findings = asyncio.run(examine(config))
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        if as_json:
            click.echo(json.dumps(finding._asdict()))
        else:
            mark = click.style(f"{finding.level:<7}", _COLOURS[finding.level])
            click.echo(f"{mark}  {finding.subject:<{width}}  {printable(finding.text)}")
    if problems := sum(finding.level == "problem" for finding in findings):
        raise Failure(f"{counted(problems, 'problem')} found.")

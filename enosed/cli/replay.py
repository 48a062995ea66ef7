"""`enosed replay`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from enosed.cli._files import PATH, files_argument, reading_options

if TYPE_CHECKING:
    from enose_drivers.files import Contents, Options, Stream
    from enose_models.model import Model
    from enosed.core.events import Event


@click.command("replay")
@files_argument
@click.option("--model", "model_path", type=PATH, metavar="MODEL", help="Without one, only phases are shown.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each event.")
@click.option("--sensor", metavar="NAME", help="Of a file's several sensors, replay only this one.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="Lower for more answers, higher for fewer mistakes.  [default: 0.65]",
)
@reading_options
def command(
    files: tuple[str, ...],
    model_path: Path | None,
    as_json: bool,
    sensor: str | None,
    min_confidence: float | None,
    options: "Options",
) -> None:
    """Run files through the nose, as fast as it can.

    Reads whatever `enosed import` reads. Each file, and each sensor in it, starts afresh.
    """
    from enose_drivers.files import read_file
    from enose_drivers.files.text import printable
    from enosed import load_model
    from enosed.cli._replay_view import show

    model = load_model(model_path) if model_path else None
    for source in files:
        contents = read_file(Path(source), options)
        for loss in contents.losses:
            click.echo(printable(f"{source}: {loss}"), err=True)
        for stream, events in _replays(source, contents, model, sensor, min_confidence):
            name = stream.name if len(contents.streams) > 1 else None
            if as_json:
                extra = {"sensor": name} if name else {}
                sys.stdout.writelines(json.dumps(event.as_dict() | extra) + "\n" for event in events)
            else:
                show(f"{source}, sensor {name}" if name else source, stream.recording, events, model is not None)
    sys.stdout.flush()


def _replays(
    source: str, contents: "Contents", model: "Model | None", sensor: str | None, min_confidence: float | None
) -> "Iterator[tuple[Stream, Iterator[Event]]]":
    """One for each stream that the model suits: a kit can run several heater profiles at once."""
    from enose_drivers.files.text import printable
    from enose_models.errors import ModelError
    from enosed import replay

    streams = contents.select(sensor)
    unsuited: dict[str, list[str]] = {}
    for stream in streams:
        try:
            events = replay(stream.recording, model, min_confidence=min_confidence, source=source)
        except ModelError as error:
            unsuited.setdefault(str(error), []).append(stream.name)
        else:
            yield stream, events
    if sum(map(len, unsuited.values())) == len(streams):
        raise ModelError(printable(f"{source}: {next(iter(unsuited))}"))
    for reason, names in unsuited.items():
        click.echo(printable(f"{source}: sensor {', '.join(names)} skipped. {reason}"), err=True)

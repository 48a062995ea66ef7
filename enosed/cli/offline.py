"""The commands on files, which need no configuration. What is slow to import waits until it is needed."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import enosed
from enose_drivers.files import Options, ParseResult, Stream, read_file
from enose_drivers.reading import Recording
from enose_drivers.text import printable
from enose_models.errors import ModelError
from enose_models.model import Model
from enosed.api.models import model_path
from enosed.cli.options import PATH, label_options, order_option, reading_options, together
from enosed.cli.output import echo, progress_bar
from enosed.core.events import AirChange, Event, Odour, PhaseChange, Verdict

files_argument = click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False, path_type=str)
)
study_options = together(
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


def _pairs(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write OLD=NEW, as in --rename 'Button 1=coffee'")
    return dict(pair.rsplit("=", 1) for pair in pairs)


@click.command("import")
@files_argument
@click.option("--into", "folder", required=True, type=PATH, metavar="DATASET", help="It is made if need be.")
@click.option("--label", help="The smell, if the file does not name it.  [default: from the file's name or folder]")
@label_options
@click.option("--label-from", type=click.Choice(["name", "folder"]), help="Which part of the path is the label.")
@click.option("--pattern", metavar="REGEX", help="Picks (?P<label>...), group, category or freshness out of the path.")
@click.option("--rename", metavar="OLD=NEW", multiple=True, callback=_pairs, help="Change one of the file's words.")
@reading_options
def import_(files: tuple[str, ...], folder: Path, options: Options, **words: Any) -> None:
    """Add other programs' files to a dataset.

    Reads Bosch's .bmerawdata, .udf, .bmespecimen and project.db, serial logs, CSV, text and .xlsx, and folders of
    them. Makes one recording for each sensor and label. Importing a file twice adds nothing.
    """
    from enosed.daemon.privileges import become_owner
    from enosed.datasets.import_report import describe
    from enosed.datasets.importing import Import, LabelOptions

    job = Import([Path(file) for file in files], options, LabelOptions(**words))
    if os.geteuid() == 0:
        from enosed.daemon.privileges import become_owner

        job.read_now()
        become_owner(folder)
    job.into(folder)
    echo("\n".join(describe(job.reports, folder)))


@click.command("replay")
@files_argument
@click.option("--model", "model_file", type=PATH, metavar="MODEL", help="Without one, only phases are shown.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each event.")
@click.option("--sensor", metavar="NAME", help="Of a file's several sensors, replay only this one.")
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="P",
    help="Lower for more answers, higher for fewer mistakes.  [default: 0.65]",
)
@reading_options
def replay(
    files: tuple[str, ...],
    model_file: Path | None,
    as_json: bool,
    sensor: str | None,
    min_confidence: float | None,
    options: Options,
) -> None:
    """Run files through the nose, as fast as it can.

    Reads whatever `enosed import` reads. Each file, and each sensor in it, starts afresh.
    """
    model = enosed.load_model(model_file) if model_file else None
    options = replace(options, needed=model.input_spec.channels if model else ())
    for source in files:
        contents = read_file(Path(source), options)
        for loss in contents.warnings:
            echo(f"{source}: {loss}", err=True)
        for stream, events in _replays(source, contents, model, sensor, min_confidence):
            name = stream.name if len(contents.streams) > 1 else None
            if as_json:
                extra = {"sensor": name} if name else {}
                sys.stdout.writelines(json.dumps(event.as_dict() | extra) + "\n" for event in events)
            else:
                _show(f"{source}, sensor {name}" if name else source, stream.recording, events, model is not None)
    sys.stdout.flush()


def _replays(
    source: str, contents: ParseResult, model: Model | None, sensor: str | None, min_confidence: float | None
) -> Iterator[tuple[Stream, Iterator[Event]]]:
    """One for each stream that the model suits: a kit can run several heater profiles at once."""
    streams = contents.select(sensor)
    unsuited: dict[str, list[str]] = {}
    for stream in streams:
        try:
            events = enosed.replay(stream.recording, model, min_confidence=min_confidence, source=source)
        except ModelError as error:
            unsuited.setdefault(str(error), []).append(stream.name)
        else:
            yield stream, events
    if sum(map(len, unsuited.values())) == len(streams):
        raise ModelError(printable(f"{source}: {next(iter(unsuited))}"))
    for reason, names in unsuited.items():
        echo(f"{source}: sensor {', '.join(names)} skipped. {reason}", err=True)


def _show(title: str, recording: Recording, events: Iterable[Event], has_model: bool) -> None:
    seconds = recording.times[-1] - recording.times[0]
    click.secho(printable(f"{title}: {len(recording)} readings over {seconds:.0f} s"), bold=True)
    verdicts = 0
    for event in events:
        verdicts += isinstance(event, Verdict)
        click.echo(f"{event.time:10.1f} s  {_words(event)}")
    if has_model and not verdicts:
        click.echo("  No verdict: it ended before the signal had settled.")


def _words(event: Event) -> str:
    if isinstance(event, PhaseChange):
        return event.phase.value
    if isinstance(event, Odour):
        return f"odour {event.strength:.2f}{', rising' * event.rising}"
    if isinstance(event, AirChange):
        return click.style("the air has changed" if event.changed else "the air is steady again", dim=True)
    return f"  {click.style(printable(event.describe()), fg='yellow' if event.reason else 'green', bold=True)}"


@click.command()
@click.argument("dataset", type=PATH)
@click.option("--out", required=True, type=click.Path(path_type=Path, dir_okay=False), help="The model file to write.")
@click.option("--recipe", default="default", metavar="NAME", help="A built-in recipe, or a TOML file.")
@order_option
@click.option("--against", type=PATH, metavar="MODEL", help="Say whether it is no worse than this.")
@click.option("--json", "as_json", is_flag=True, help="Print progress and the result as JSON lines.")
def train(dataset: Path, out: Path, recipe: str, freshness_order: str, against: Path | None, as_json: bool) -> None:
    """Fit a model to a dataset, and print its score on held-out groups."""
    from enosed.api.training import read_and_train
    from enosed.training.promotion import objection

    data, old, out = enosed.load_dataset(dataset), against and enosed.load_model(against), model_path(out)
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


@click.command()
@click.option("--recipe", default="default", metavar="NAME", help="A built-in recipe, or a TOML file.")
@click.option("--report", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE.html", help="Write a report.")
@click.option("--quick", is_flag=True, help="Skip the further trainings: shuffled labels, and labels left out.")
@order_option
@click.option(
    "--lag",
    type=click.FloatRange(0, 1e9),
    metavar="SECONDS",
    help="The start of each stretch that is not scored.  [default: the lag that training finds]",
)
@study_options
def evaluate(dataset: Path, report: Path | None, as_json: bool, **options: Any) -> None:
    """Score one recipe through the live pipeline on held-out groups, beside controls."""
    from enosed.api.studies import report_path

    report = report and report_path(report)
    with progress_bar() as show:
        result = enosed.evaluate(dataset, progress=show, **options)
    try:
        click.echo(json.dumps(result.as_dict()) if as_json else result)
    finally:  # a reader that has gone, such as `head`, must not cost the report
        if report:
            result.save(report)
            click.echo(f"The report is in {report}", err=True)


@click.command()
@click.option("--paper", type=click.Choice(["first", "second"]), help="Only this paper's tables.")
@click.option("--full", is_flag=True, help="The first paper's whole sweep, of over 350 methods. It can take hours.")
@click.option("--weather", is_flag=True, help="Give the first paper's methods the weather channels too.")
@click.option("--recipe", "recipes", multiple=True, metavar="NAME", help="One more row, beside the default recipe's.")
@click.option("--by", metavar="COLUMN", help="A separate study for each value of this manifest column.")
@click.option("--readings", type=click.IntRange(1, 10**6), metavar="N", help="Of each recording.  [default: up to 40]")
@study_options
def compare(dataset: Path, as_json: bool, **options: Any) -> None:
    """Compare the methods of both papers, and the default recipe, on a dataset."""
    with progress_bar() as show:
        result = enosed.compare(dataset, progress=show, **options)
    click.echo(json.dumps(result.as_dict()) if as_json else result)

"""The phase detector on real recordings: `python -m benchmarks.detector WINE_DATASET JASMINE.csv ROOM_AIR.csv...`."""

from dataclasses import replace
from pathlib import Path

import click

from enose_drivers.files import read_recording
from enose_drivers.reading import Recording
from enosed.core.events import AirChange, Event, Phase, PhaseChange
from enosed.core.pipeline import Pipeline
from enosed.datasets import load_dataset

ONSET, PURGE = (9, 15), (88, 110)
"""Seconds between which the wine set's valve switches should be noticed."""


def events(recording: Recording) -> list[Event]:
    return list(Pipeline("", recording.layout).run(recording))


def phases(recording: Recording) -> list[PhaseChange]:
    return [event for event in events(recording) if isinstance(event, PhaseChange)]


def on_time(changes: list[PhaseChange]) -> bool:
    onset = next((change.time for change in changes if change.phase is Phase.TRANSIENT), 0)
    last = changes[-1]
    return ONSET[0] <= onset <= ONSET[1] and last.phase is Phase.RECOVERING and PURGE[0] <= last.time <= PURGE[1]


@click.command()
@click.argument("wine", type=click.Path(exists=True, path_type=Path))
@click.argument("jasmine", type=click.Path(exists=True, path_type=Path))
@click.argument("room", nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(wine: Path, jasmine: Path, room: tuple[Path, ...]) -> None:
    found = [on_time(phases(read_recording(entry.path))) for entry in load_dataset(wine).entries]
    click.echo(f"wine: onset and purge on time, with no stable phase after it, in {sum(found)} of {len(found)}")
    trace = read_recording(jasmine)
    clean = trace.values[:3].mean(axis=0)
    for name, recording in (
        ("jasmine", trace),
        ("a tenth", replace(trace, values=clean + (trace.values - clean) / 10)),
    ):
        click.echo(f"{name}: " + ", ".join(f"{change.phase} at {change.time:g} s" for change in phases(recording)))
    recordings = [read_recording(path) for path in room]
    told = [event for recording in recordings for event in events(recording)]
    onsets = sum(isinstance(event, PhaseChange) and event.phase is Phase.TRANSIENT for event in told)
    alarms = sum(isinstance(event, AirChange) and event.changed for event in told)
    hours = sum(recording.times[-1] - recording.times[0] for recording in recordings) / 3600
    click.echo(f"room air: {onsets} onsets and {alarms} changes of air in {hours:.1f} h")


if __name__ == "__main__":
    main()

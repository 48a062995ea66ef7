"""Following slow change, and recovering from drift: `python -m benchmarks.ageing BEEF_DATASET`.

Each group is one food ageing, cut into pieces whose file names are in the order of time. Each is held out in turn.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import mean

import click
import numpy as np

from enose_drivers.files import read_recording
from enose_drivers.recording import Recording
from enose_models.model import Model
from enose_models.recipes import DEFAULT
from enosed.datasets import load_dataset
from enosed.training.examples import Example, make_example
from enosed.training.rivals import no_worse
from enosed.training.standing import replay
from enosed.training.train import train


def fit(examples: list[Example]) -> Model:
    return train(examples, DEFAULT, (), lambda done, step: None)


def joined(pieces: list[Recording]) -> Recording:
    values = np.concatenate([piece.values for piece in pieces])
    return replace(pieces[0], times=np.arange(len(values)) * np.median(np.diff(pieces[0].times)), values=values)


def story(model: Model, stream: Recording) -> str:
    """The levels that were published, with the hour at which each took over."""
    named = [verdict for verdict in replay(model, stream).verdicts if verdict.answer.freshness]
    runs = groupby(named, key=lambda verdict: verdict.answer.freshness)
    return ", ".join(f"{level} {next(run).time / 3600:.0f} h" for level, run in runs) or "nothing named"


@click.command()
@click.argument("dataset", type=click.Path(exists=True, path_type=Path))
def main(dataset: Path) -> None:
    entries = sorted(load_dataset(dataset).entries, key=lambda entry: entry.path)
    recordings = {make_example(entry, each): each for entry in entries for each in [read_recording(entry.path)]}
    hits: dict[str, dict[str | None, list[bool]]] = defaultdict(lambda: defaultdict(list))
    accepted = []
    for group in sorted({entry.group for entry in entries}):
        own = [example for example in recordings if example.entry.group == group]
        others = [example for example in recordings if example.entry.group != group]
        levels = [list(run) for _, run in groupby(own, key=lambda example: example.entry.freshness)]
        fresh = [pieces[len(pieces) // 2] for pieces in levels]
        before, after = fit(others), fit(others + fresh)
        accepted.append(no_worse(after, before, others + fresh))
        click.echo(f"{group}: {story(before, joined([recordings[example] for example in own]))}")
        for name, model in (("before", before), ("after", after), ("in service", after if accepted[-1] else before)):
            for example in (example for example in own if example not in fresh):
                guess = replay(model, recordings[example]).longest(lambda verdict: verdict.guess.freshness)
                hits[name][example.entry.freshness].append(guess == example.entry.freshness)
    click.echo(f"With the middle piece of each level added, {sum(accepted)} of {len(accepted)} models were no worse.")
    for name, by_level in hits.items():
        click.echo(f"Balanced accuracy on the other pieces, {name}: {mean(map(mean, by_level.values())):.1%}")


if __name__ == "__main__":
    main()

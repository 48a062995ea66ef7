"""Following slow change, and recovering from drift: `python -m benchmarks.ageing STREAMS [PIECES]`.

STREAMS has one unbroken recording of each ageing food, with its levels as stretches. PIECES has the same cut into short
recordings, whose file names are in the order of time. Each food is held out in turn.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import mean

import click
import numpy as np

from enose_drivers.reading import Recording
from enose_models.model import Model
from enose_models.recipes import DEFAULT
from enosed.datasets import load_dataset
from enosed.training.examples import Example, read_examples
from enosed.training.promotion import objection
from enosed.training.scoring import replay
from enosed.training.train import train

HALF_HOUR, HOURS = 1800, 37


def fit(examples: list[Example]) -> Model:
    return train(examples, DEFAULT, (), lambda done, step: None)


def held_out(folder: Path) -> list[tuple[list[Example], list[Example]]]:
    examples = read_examples(sorted(load_dataset(folder).entries, key=lambda entry: entry.path), lambda *_: None)
    return [
        (
            [each for each in examples if each.entry.group == group],
            [each for each in examples if each.entry.group != group],
        )
        for group in sorted({each.entry.group for each in examples})
    ]


def variants(stream: Recording) -> dict[str, Recording]:
    """Streams in which the clock runs but the food does not age as it did, and one that is entered late."""
    step = np.median(np.diff(stream.times))
    first, count = stream.values[stream.times < stream.times[0] + HALF_HOUR], int(HOURS * 3600 / step)
    late = first[len(first) * 2 // 3 :]
    steady = np.resize(np.vstack([late[::-1], late]), (count, first.shape[1]))
    rows = {
        "as recorded": stream.values,
        "first half hour repeated": np.resize(first, (count, first.shape[1])),
        "steady after half an hour": np.vstack([first, steady]),
        "put in and then steady": np.vstack([2 * steady[:100], steady]),
        "entered at two thirds": stream.values[len(stream) * 2 // 3 :],
    }
    return {name: replace(stream, times=np.arange(len(each)) * step, values=each) for name, each in rows.items()}


def story(model: Model, stream: Recording) -> str:
    """The levels that were published, with the hour at which each took over."""
    named = [verdict for verdict in replay(model, [stream])[0].verdicts if verdict.answer.freshness]
    runs = groupby(named, key=lambda verdict: verdict.answer.freshness)
    return ", ".join(f"{level} {next(run).time / 3600:.0f} h" for level, run in runs) or "nothing named"


@click.command()
@click.argument("streams", type=click.Path(exists=True, path_type=Path))
@click.argument("pieces", type=click.Path(exists=True, path_type=Path), required=False)
def main(streams: Path, pieces: Path | None) -> None:
    for own, others in held_out(streams):
        model = fit(others)
        for name, stream in variants(own[0].recording).items():
            click.echo(f"{own[0].entry.group}, {name}: {story(model, stream)}")
    if pieces:
        drift(pieces)


def drift(pieces: Path) -> None:
    hits: dict[str, dict[str | None, list[bool]]] = defaultdict(lambda: defaultdict(list))
    promoted = []
    for own, others in held_out(pieces):
        levels = [list(run) for _, run in groupby(own, key=lambda example: example.entry.freshness)]
        fresh = [each[len(each) // 2] for each in levels]
        before, after, tested = fit(others), fit(others + fresh), [each for each in own if each not in fresh]
        promoted.append(objection(after, before, others + fresh) is None)
        for name, model in (("before", before), ("after", after), ("in service", after if promoted[-1] else before)):
            for each, replayed in zip(tested, replay(model, [each.recording for each in tested]), strict=True):
                guess = replayed.longest(lambda verdict: verdict.guess.freshness)
                hits[name][each.entry.freshness].append(guess == each.entry.freshness)
    click.echo(f"With the middle piece of each level added, {sum(promoted)} of {len(promoted)} models were promoted.")
    for name, by_level in hits.items():
        click.echo(f"Balanced accuracy on the other pieces, {name}: {mean(map(mean, by_level.values())):.1%}")


if __name__ == "__main__":
    main()

"""Simulated datasets and streams of three shapes. They serve for timing only, never for accuracy."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from enose_drivers.files import write_recording
from enose_drivers.reading import Layout, Recording
from enose_drivers.sim.fridge import FOODS, FRESHNESS, Fridge
from enose_drivers.sim.scents import SCENTS, Bench
from enosed.datasets import Addition, add_recordings

DAYS, READINGS = 3, 40_000
"""The usual size: groups in the dataset, and readings in the replayed stream."""
FIFTY = tuple(f"food {number}" for number in range(50))


@dataclass(frozen=True)
class Shape:
    name: str
    day: Callable[[int], Iterator[Addition]]
    stream: Callable[[int], Recording]

    def write(self, folder: Path, scale: int) -> None:
        """`dataset` and `stream.csv`."""
        add_recordings(folder / "dataset", [each for day in range(DAYS * scale) for each in self.day(day)])
        save(folder / "stream.csv", self.stream(READINGS * scale))


def save(path: Path, recording: Recording) -> None:
    with path.open("w") as file:
        write_recording(file, recording)


def _first_channels(recording: Recording, count: int) -> Recording:
    return replace(recording, layout=Layout(recording.layout.columns[:count]), values=recording.values[:, :count])


def _bench(name: str, scents: tuple[str, ...], channels: int) -> Shape:
    def day(number: int) -> Iterator[Addition]:
        for index, scent in enumerate(scents):
            bench = Bench(1000 * number + index)
            bench.present(scent, 30, 210)
            recording = _first_channels(bench.record(270), channels)
            yield Addition(recording, scent, f"kind {index % 5}" if len(scents) > 10 else None, group=str(number))

    def stream(readings: int) -> Recording:
        """The first paper's rhythm: five minutes of scent, three of purge."""
        bench = Bench(999_999)
        for start, scent in zip(range(60, readings, 480), itertools.cycle(scents)):
            bench.present(scent, start, start + 300)
        return _first_channels(bench.record(readings), channels)

    return Shape(name, day, stream)


def _fridge_day(number: int) -> Iterator[Addition]:
    for index, (food, (level, age)) in enumerate(itertools.product(FOODS, FRESHNESS.items())):
        fridge = Fridge(1000 * number + index)
        fridge.put(food, 300, age=age)
        yield Addition(fridge.record(1200), food, FOODS[food], level, str(number))


def _fridge_stream(readings: int) -> Recording:
    """Another food every six hours."""
    fridge, seconds = Fridge(999_999), round(readings * 10.78)
    for start, food in zip(range(3600, seconds, 21600), itertools.cycle(FOODS)):
        fridge.put(food, start, start + 18000)
    return fridge.record(seconds)


SHAPES = (_bench("ChemPro", SCENTS, 14), Shape("BME688", _fridge_day, _fridge_stream), _bench("50 labels", FIFTY, 6))

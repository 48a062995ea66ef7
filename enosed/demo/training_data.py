"""The recordings that the demo's noses start with, made straight from the simulators' physics to save time."""

import itertools
from collections.abc import Iterator

from enose_drivers.sim.fridge import FOODS, FRESHNESS, Fridge
from enose_drivers.sim.scents import SCENTS, Bench
from enosed.datasets import Addition
from enosed.labels import AIR

UNTAUGHT = "vanilla"
TAUGHT = tuple(scent for scent in SCENTS if scent != UNTAUGHT)
TWINS = {"apple": 0.5, "pear": 0.5}
"""Both are given this one smell, so that there is something to be unsure of."""
DAYS = range(1, 6)


def bench_recordings() -> Iterator[Addition]:
    for seed, (day, scent) in enumerate(itertools.product(DAYS, (AIR, *TAUGHT)), 1):
        bench = Bench(seed)
        if scent != AIR:
            bench.present(scent, 40, 110)
        yield Addition(bench.record(150), scent, group=f"day {day}")


def fridge_recordings() -> Iterator[Addition]:
    for day in DAYS:
        seeds = itertools.count(100 * day)
        yield Addition(Fridge(next(seeds)).record(1200), AIR, group=f"day {day}")
        for freshness in FRESHNESS:
            yield _specimen(next(seeds), day, "banana", freshness)
        yield _specimen(next(seeds), day, "chicken")
        for food in 3 * [*TWINS]:  # it takes many to be sure that two smells are the same
            yield _specimen(next(seeds), day, food)


def _specimen(seed: int, day: int, food: str, freshness: str = "fresh") -> Addition:
    fridge = Fridge(seed)
    fridge.put(TWINS if food in TWINS else food, 240, age=FRESHNESS[freshness])
    return Addition(fridge.record(660), food, FOODS[food], freshness, f"day {day}")

"""A share of recordings, with an interval that does not mistake repeats for evidence."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from math import sqrt
from typing import NamedTuple, TypedDict

Z = 1.96


class Proportion(TypedDict):
    value: float
    low: float
    high: float
    recordings: int


class Case(NamedTuple):
    hit: bool
    truth: Hashable
    group: Hashable


def proportion(cases: Iterable[Case], balanced: bool = False) -> Proportion | None:
    """With Wilson's 95 % interval, in which all recordings of one smell in one group are one observation.

    If `balanced`, every class counts the same, however many recordings it has.
    """
    cases = list(cases)
    if not cases:
        return None
    sizes = Counter(case.truth for case in cases)
    cells: dict[Hashable, float] = defaultdict(float)
    for case in cases:
        cells[case.truth, case.group] += 1 / (len(sizes) * sizes[case.truth] if balanced else len(cases))
    hits = Counter(case.truth for case in cases if case.hit)
    value = sum(hits[truth] / sizes[truth] for truth in sizes) / len(sizes) if balanced else hits.total() / len(cases)
    spread = Z * Z * sum(weight * weight for weight in cells.values())  # Z² over Kish's effective sample size
    middle, half = value + spread / 2, sqrt(spread * value * (1 - value) + spread * spread / 4)
    low, high = (middle - half) / (1 + spread), (middle + half) / (1 + spread)
    return Proportion(
        value=value, low=min(max(low, 0.0), value), high=max(min(high, 1.0), value), recordings=len(cases)
    )


def percent(value: float) -> str:
    return f"{100 * value:.1f} %"


def interval(part: Proportion) -> str:
    return f"{100 * part['low']:.0f} to {100 * part['high']:.0f} %"

"""Finding a smell in the history: the last one for `correct`, and that of a given period for `label`. It blocks."""

from collections.abc import Mapping
from math import inf
from typing import Any, NamedTuple

import numpy as np

from enose_drivers.reading import Floats
from enosed import labels
from enosed.core import params
from enosed.core.events import NOT_RECOGNISED, UNCLEAR
from enosed.core.exposures import find_exposures
from enosed.daemon.filing import MAX_VALUES, Labelling
from enosed.errors import BadInput, Failure
from enosed.history.periods import in_words
from enosed.history.pieces import Excerpt, Piece, excerpt
from enosed.history.store import Store

LOOK_BACK, LOOK_BACK_VALUES = 2 * 3600.0, MAX_VALUES // 4
"""How much of the past is searched."""
LEAD_IN = 300.0
"""Seconds that are kept from before a smell, and at least twice `params.LONG_LAG` readings."""
LONGEST_CORRECTION = 1800.0
"""Seconds. Of a smell that has stood for longer, only these last are meant."""


class Found(NamedTuple):
    excerpt: Excerpt
    labelling: Labelling
    verdict: str | None = None
    """What the nose last said in it."""


def last_smell(
    history: Store, sensor: str, now: float, labelling: Labelling, baseline: Mapping[str, float] | None
) -> Found:
    """For the label `air`, it is the present air."""
    pieces = _before(history, sensor, now)
    found = excerpt(pieces)
    smells = find_exposures(found.recording, baseline) if found else []
    if not found or not (smells or labelling.label == labels.AIR):
        raise Failure(f"{sensor} has smelt nothing in the last two hours. Record the smell, or use `enosed label`.")
    times = found.recording.times
    start, end, from_air, gone = smells[-1] if smells else (times[0], times[0], False, True)
    if labelling.label == labels.AIR:  # without the change that led to it
        start, end = float(((end if gone else start) + times[-1]) / 2), float(times[-1])
    from_air, start = from_air and end - start <= LONGEST_CORRECTION, max(start, end - LONGEST_CORRECTION)
    result = _cut(found, start, end, from_air, labelling)
    first, last = found.take(start, end).arrived[[0, -1]]
    said = [
        event for piece in pieces for at, event in piece.events if first <= at <= last and event["event"] == "verdict"
    ]
    return result._replace(verdict=_in_words(said[-1]) if said else "no verdict")


def in_period(
    history: Store, sensor: str, period: tuple[float, float], labelling: Labelling, baseline: Mapping[str, float] | None
) -> Found:
    """People give times roughly, so clean air at either end is left out of the label."""
    pieces, values = [], 0
    for piece in history.between(sensor, *period):
        pieces.append(piece)
        if (values := values + len(piece.rows) * len(piece.layout.columns)) > MAX_VALUES:
            raise BadInput(f"One recording holds at most {MAX_VALUES:,} values. Label a shorter stretch.")
    found = excerpt([*_before(history, sensor, float(np.nextafter(period[0], 0))), *pieces])
    if not found or not len(inside := found.recording.times[found.arrived >= period[0]]):
        when = " and ".join(in_words(each, 0) for each in period)
        raise BadInput(f"The history has no reading of a warm {sensor} between {when}. See `enosed history`.")
    start, end = float(inside[0]), float(inside[-1])
    smells = [each for each in find_exposures(found.recording, baseline) if each.start < end and each.end > start]
    from_air = False
    if smells and labelling.label != labels.AIR:
        came, went = max(start, smells[0].start), min(end, smells[-1].end)
        if went - came > (end - start) / 4:
            from_air = smells[0].from_air and smells[0].start > start - LEAD_IN
            start, end = smells[0].start if from_air else start, went if smells[-1].gone else end
    return _cut(found, start, end, from_air, labelling)


def _before(history: Store, sensor: str, end: float) -> list[Piece]:
    pieces: list[Piece] = []
    values = 0
    for piece in history.between(sensor, end - LOOK_BACK, end, newest_first=True):
        pieces.append(piece)
        if (values := values + piece.rows.size) > LOOK_BACK_VALUES:
            break
    return pieces[::-1]


def _cut(found: Excerpt, start: float, end: float, from_air: bool, labelling: Labelling) -> Found:
    update = {"stretch": (start, end), "air_before": from_air and labelling.label != labels.AIR}
    return Found(found.take(_lead_in(found.recording.times, start), end), labelling.model_copy(update=update))


def _lead_in(times: Floats, start: float) -> float:
    earlier = times[times < start][-2 * params.LONG_LAG :]
    return min(start - LEAD_IN, float(earlier.min(initial=inf)))


def _in_words(verdict: Mapping[str, Any]) -> str:
    return str(verdict["label"] or (NOT_RECOGNISED if verdict["unknown"] else UNCLEAR))

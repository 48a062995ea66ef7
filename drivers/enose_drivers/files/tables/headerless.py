"""Names for the columns of a table that has no header, as far as its values leave no doubt."""

from itertools import pairwise

import numpy as np

from enose_drivers import cells
from enose_drivers.bosch.cycles import GAS_COLUMNS
from enose_drivers.bosch.lines import parse_line
from enose_drivers.bosch.profiles import STEPS
from enose_drivers.errors import BadFile
from enose_drivers.files.results import Options, ParseResult
from enose_drivers.files.tables.grid import Grid
from enose_drivers.reading import Floats

_FORCED_MODE = ("sample", "TimeStamp(ms)", "temperature", "pressure", "humidity", "Gas resistance(ohm)", "status")
"""The one Bosch example that prints no heater step. Only its C version counts the samples."""

Channels = dict[int, Floats]
"""The first values of the columns that are still taken for gas, by place."""


def name_columns(grid: Grid, options: Options, contents: ParseResult) -> list[str]:
    """Ten names for a wider table mean that each line holds several heater cycles."""
    last = grid.sample[-1][-6:]
    if grid.width in (6, 7) and grid.is_text(grid.width - 1) and parse_line(",".join([*last, "0"])):
        return list(_FORCED_MODE[-grid.width :])
    header = [_plain_name(grid, at, options) for at in range(grid.width)]
    channels = {at: grid.numbers(at) for at, name in enumerate(header) if name.startswith("ch")}
    if _are_cycles(channels) and len(channels) in (STEPS, grid.width):
        if len(channels) > STEPS:
            return list(GAS_COLUMNS)
        steps = dict(zip(channels, GAS_COLUMNS, strict=True))
        return [steps.get(at, name) for at, name in enumerate(header)]
    if options.channels:
        return header
    weather = _weather_pair(channels)
    if weather and _printed_apart(grid, weather, channels):
        contents.warn(
            f"columns {weather[0] + 1} and {weather[1] + 1} left out: they look like temperature and humidity. "
            "--columns names them"
        )
        for at in weather:
            header[at] = ""
            del channels[at]
    elif weather:
        raise _ask(grid, f"columns {weather[0] + 1} and {weather[1] + 1} could be temperature and humidity")
    if doubt := _doubt(grid, channels):
        raise _ask(grid, doubt)
    return header


def _ask(grid: Grid, doubt: str) -> BadFile:
    return BadFile(
        f"{grid.place} has no header, and {doubt}. Name its {grid.width} columns in order, as in "
        "--columns time,temperature,humidity,MQ3,-,label (- leaves one out)."
    )


def _plain_name(grid: Grid, at: int, options: Options) -> str:
    sample, values = grid.column(at), grid.numbers(at)
    if grid.is_text(at):
        return "label" if at == grid.width - 1 else f"text{at + 1}"
    if sample and cells.is_stamp(sample[0]):
        return "time"
    if not len(values):
        return ""
    place = at - grid.stamped  # as the board printed it, so that a live sensor's channels have the same names
    # A board's clock comes first as a rule. Elsewhere, it takes more to tell it from a channel that creeps.
    if grid.width > 1 and len(values) > (20 if place else 2) and (gap := cells.steady_rise(values)):
        if gap == 1 and values[0] in (0, 1) and (not place or values[-1] >= STEPS):
            return "index"
        if gap >= 50 or (not place and (not options.rate or values[0] <= gap)):
            return "timestamp"
    return f"ch{place + 1}"


def _are_cycles(channels: Channels) -> bool:
    """Whether they are resistances, too large for an ADC's counts, whose pattern repeats every ten columns."""
    usual = np.array([np.median(values) for values in channels.values()])
    if len(usual) % STEPS or not len(usual) or not (usual.min() > 1000 and usual.max() > 65535):
        return False
    levels = np.log(usual).reshape(-1, STEPS)
    shapes = levels - levels.mean(axis=1, keepdims=True)
    return bool(np.abs(shapes - shapes.mean(axis=0)).mean() < 0.4 * np.abs(shapes).mean())


def _stays(values: Floats, low: float, high: float, spread: float = np.inf) -> bool:
    usual = np.percentile(values, (10, 90), method="nearest")
    return bool(low <= usual[0] and usual[1] <= high and usual[1] - usual[0] < spread)


def _weather_pair(channels: Channels) -> tuple[int, int] | None:
    warm = {at for at, values in channels.items() if _stays(values, -5, 60, 15)}
    wet = {at for at, values in channels.items() if _stays(values, 5, 100, 50)}
    return next(((a, b) for a, b in pairwise(channels) if (a in warm and b in wet) or (a in wet and b in warm)), None)


def _printed_apart(grid: Grid, pair: tuple[int, int], channels: Channels) -> bool:
    """Whether an array's channels all have one number of decimals, and the pair has another, as from another chip."""
    decimals = {at: {cells.digits(cell)[1] for cell in grid.column(at)} for at in channels}
    theirs = set().union(*(decimals.pop(at) for at in pair))
    others = set().union(*decimals.values())
    return len(decimals) > 2 and len(others) == 1 and others.isdisjoint(theirs)


def _doubt(grid: Grid, channels: Channels) -> str | None:
    for at, values in channels.items():
        whole = not (values % 1).any()
        if (_stays(values, 930, 1060, 3) and not whole) or _stays(values, 93_000, 106_000, 300):
            return f"column {at + 1} could be air pressure"
        if at in (min(channels), max(channels)) and all(map(str.isdigit, grid.column(at))) and _stays(values, 0, 15):
            return f"column {at + 1} could be a label, a sensor's number or a heater step"
    return None

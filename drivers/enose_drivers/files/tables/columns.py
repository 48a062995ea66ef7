"""Deciding what each column of a table is, from its name, its first values and the user's options."""

from collections import Counter
from dataclasses import replace
from itertools import count

import numpy as np

from enose_drivers import cells, schema
from enose_drivers.bosch.profiles import STEPS
from enose_drivers.errors import BadFile
from enose_drivers.files import timestamps
from enose_drivers.files.results import Options, ParseResult
from enose_drivers.files.tables.grid import Grid
from enose_drivers.reading import MAX_COLUMNS, Floats, is_weather
from enose_drivers.schema import names, units
from enose_drivers.schema.housekeeping import ANOTHER
from enose_drivers.schema.names import WEATHER, Column, Role, squash

_ONE_EACH: tuple[Role, ...] = ("label", "category", "freshness", "group", "sensor")
_AGREE_WITHIN = {"temperature": 5.0, "humidity": 15.0}
"""A gas sensor's own heater warms its chip by some 4 °C."""
_LABEL_IF_TEXT = ("gas", "sample", "name", "type", "item", "material", "product", "fruit", "y")


def assign_roles(
    grid: Grid, header: list[str], options: Options, contents: ParseResult, is_native: bool
) -> list[Column]:
    """`is_native` is for enosed's own recordings, whose names mean only what the recording format says."""
    if len(header) > MAX_COLUMNS + 1:
        raise BadFile(f"{grid.place} has {len(header)} columns; the limit is {MAX_COLUMNS}. Delete some.")
    first = {title: next(iter(grid.column(at)), "") for at, title in enumerate(header)}
    columns = [*map(_native_column, header, count())] if is_native else schema.by_name(first, header, options)
    for column in columns:
        _check_against_values(column, grid, is_native)
    if absent := schema.overrule(columns, options):
        raise BadFile(f"{grid.place} has no column {absent[0]!r}. It has {schema.listed(header)}.")
    schema.find_units(columns, first, grid.units)
    if not is_native and (options.foreign or not names.is_recording(header)):
        _infer_roles(columns, grid, contents)
    _fill_roles(columns, grid)
    if not any(column.role == "gas" for column in columns):
        found = "; ".join(schema.describe(columns))
        raise BadFile(f"{grid.place} has no gas channel ({found}). If one of these is, say --role NAME=gas.")
    twice = Counter(column.name.casefold() for column in columns if column.role == "gas").most_common(1)[0]
    if twice[1] > 1:
        raise BadFile(f"{grid.place} has two columns named {twice[0]!r}. Rename one, or name them all with --columns.")
    if options.foreign:
        _check_weather(columns, grid, first)
    return columns


def _native_column(title: str, at: int) -> Column:
    name = names.spelled(title)
    if is_weather(name):
        return names.column_of(title, at)
    return Column(at, title, "time" if name == "time" else "gas" if name else "other", name)


def _check_weather(columns: list[Column], grid: Grid, first: dict[str, str]) -> None:
    """Of two columns that are as likely, either will do while they agree."""
    for chosen in (column for column in columns if column.role in _AGREE_WITHIN):
        for other in (each for each in columns if each.reason == ANOTHER.format(chosen.title)):
            schema.find_units([other := replace(other, role=chosen.role)], first, grid.units)
            values = [units.converted(grid.numbers(each.at), each) for each in (chosen, other)]
            if all(map(len, values)) and abs(np.median(values[0]) - np.median(values[1])) > _AGREE_WITHIN[chosen.role]:
                raise BadFile(
                    f"{grid.place}: is {chosen.title!r} or {other.title!r} the {chosen.role} at the gas sensor? "
                    f"Say so as in --role '{chosen.title}={chosen.role}'."
                )


def _check_against_values(column: Column, grid: Grid, is_native: bool) -> None:
    key, sample = squash(column.title), grid.column(column.at)
    if grid.is_text(column.at):
        if key in _LABEL_IF_TEXT:
            column.role = "label"
        elif column.role in ("gas", "step", "time", "error", *WEATHER):
            column.leave_out("text")
    elif column.role in ("gas", "other") and sample and cells.is_stamp(sample[0]):
        column.role = "time"
    elif not is_native and (column.role in ("step", "sensor") or key in ("index", "idx")):
        values = grid.numbers(column.at)
        small = len(values) > 0 and bool(np.mean((values >= 0) & (values < 16) & (values % 1 == 0)) > 0.9)
        if column.role != "sensor":
            # A plain `step` or `index` may as well count the stages of an experiment, or its rows.
            cycles = key not in ("step", "index", "idx") or _keeps_starting(values)
            column.role = "step" if small and cycles else "gas" if key.endswith("gasindex") and not small else "other"
        elif key == "sensor" and not small and len(np.unique(values)) > 8:
            column.role = "gas"


def _keeps_starting(values: Floats) -> bool:
    gaps = np.diff(values)
    return bool((gaps < 0).any() and (STEPS - 1 in values or np.mean(gaps != 0) > 0.5))


def _fill_roles(columns: list[Column], grid: Grid) -> None:
    def having(role: Role) -> list[Column]:
        return [column for column in columns if column.role == role]

    if not having("label"):
        for column in having("category"):
            column.role = "category" if column.chosen else "label"
    if not having("sensor"):
        for column in having("chip"):
            column.role = "sensor"
    for role in _ONE_EACH:
        # Words before codes, and the plain name before its kin.
        ranked = sorted(having(role), key=lambda column: (not grid.is_text(column.at), squash(column.title) != role))
        for column in ranked[1:]:
            column.role = "other"


def _infer_roles(columns: list[Column], grid: Grid, contents: ParseResult) -> None:
    """Under a name that says nothing, the values can still show a clock, a counter, a heater step or an answer."""
    gases = [column for column in columns if column.role == "gas"]
    found = [(each, "gas" if each.chosen else _role_by_values(each.title, grid.numbers(each.at))) for each in gases]
    if any(role == "gas" for _, role in found):
        for column, role in found:
            column.role = "other" if role == "step" and len(gases) > 2 else role
            if column.role == "other":
                contents.warn(f"column {column.title!r} left out: it looks like a count or a code. See --role")


def _role_by_values(title: str, values: Floats) -> Role:
    if len(values) < 6:
        return "gas"
    gaps = np.diff(values)
    if (gaps >= 0).all() and gaps.any() and timestamps.unix_unit(values[0]):
        return "time"
    if names.sounds_like_gas(title) or (values % 1).any():
        return "gas"
    if set(values.tolist()) == set(range(STEPS)) and np.mean(gaps % STEPS == 1) > 0.8:
        return "step"
    coded = values.min() >= 0 and values.max() < 16 and 20 * np.count_nonzero(gaps) <= len(values)
    return "other" if coded or (gaps == 1).all() else "gas"

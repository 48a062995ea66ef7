"""Deciding what each column of a table is, from its name, its first values and the user's options."""

from collections import Counter
from dataclasses import dataclass
from typing import cast

import numpy as np

from enose_drivers import cells, schema
from enose_drivers.bosch.profiles import STEPS
from enose_drivers.errors import BadFile
from enose_drivers.files import timestamps
from enose_drivers.files.results import Options, ParseResult
from enose_drivers.files.tables.grid import Grid
from enose_drivers.reading import MAX_COLUMNS, Floats, is_weather
from enose_drivers.schema import WEATHER, ColumnRole, Role, squash

_ONE_EACH: tuple[Role, ...] = ("label", "category", "freshness", "group", "sensor")
_LABEL_IF_TEXT = ("gas", "sample", "name", "type", "item", "material", "product", "fruit", "y")


@dataclass
class Column:
    at: int
    title: str
    """As the file has it."""
    role: Role
    name: str
    unit: str | None = None


def assign_roles(
    grid: Grid, header: list[str], options: Options, contents: ParseResult, is_native: bool
) -> list[Column]:
    """`is_native` is for enosed's own recordings, whose names mean only what the recording format says."""
    if len(header) > MAX_COLUMNS + 1:
        raise BadFile(f"{grid.place} has {len(header)} columns; the limit is {MAX_COLUMNS}. Delete some.")
    found = [_native_role(title) for title in header] if is_native else schema.column_roles(header)
    columns = [Column(at, title, *meant) for at, (title, meant) in enumerate(zip(header, found, strict=True))]
    for column in columns:
        _check_against_values(column, grid, is_native)
        if column.role in ("time", "temperature") and column.at < len(grid.units):
            column.unit = column.unit or schema.column_role(f"{column.role} {grid.units[column.at]}").unit
    _apply_options(columns, options, grid.place)
    if not (is_native or options.channels) and (options.foreign or not schema.is_recording(header)):
        _infer_roles(columns, grid, contents)
    _fill_roles(columns, grid, options)
    if not any(column.role == "gas" for column in columns):
        raise BadFile(f"{grid.place} has no gas channel among {listed(header)}. Name the channels with --channels.")
    _refuse_long_form(columns, grid)
    twice = Counter(column.name.casefold() for column in columns if column.role == "gas").most_common(1)[0]
    if twice[1] > 1:
        raise BadFile(f"{grid.place} has two columns named {twice[0]!r}. Rename one, or name them all with --columns.")
    return columns


def _refuse_long_form(columns: list[Column], grid: Grid) -> None:
    gases = [squash(column.title) for column in columns if column.role == "gas"]
    for column in columns:
        if gases == ["value"] and column.role == "sensor" and grid.is_text(column.at):
            raise BadFile(
                f"{grid.place} has a row for each {column.title!r}, with one value. Pivot it in a spreadsheet, so that "
                "each channel has a column; or, if it has just one channel, name that with --columns."
            )


def listed(titles: list[str]) -> str:
    shown = titles if len(titles) <= 16 else [*titles[:8], f"... {len(titles) - 10} more ...", *titles[-2:]]
    return ", ".join(title[:40] for title in shown)


def _native_role(title: str) -> ColumnRole:
    name = schema.spelled(title)
    if is_weather(name):
        return schema.column_role(name)
    return ColumnRole("time" if name == "time" else "gas" if name else "other", name)


def _check_against_values(column: Column, grid: Grid, is_native: bool) -> None:
    key, sample = squash(column.title), grid.column(column.at)
    if grid.is_text(column.at):
        if key in _LABEL_IF_TEXT:
            column.role = "label"
        elif column.role in ("gas", "step", "time", "error", *WEATHER):
            column.role = "other"
    elif column.role in ("gas", "other") and sample and cells.is_stamp(sample[0]):
        column.role = "time"
    elif not is_native and (column.role in ("step", "sensor") or key in ("index", "idx")):
        values = grid.numbers(column.at)
        small = len(values) > 0 and bool(np.mean((values >= 0) & (values < 16) & (values % 1 == 0)) > 0.9)
        if column.role != "sensor":
            # A plain `step` or `index` may as well count the stages of an experiment, or its rows.
            cycles = key not in ("step", "index", "idx") or _keeps_starting(values)
            column.role = "step" if small and cycles else "gas" if key == "gasindex" else "other"
        elif key == "sensor" and not small and len(np.unique(values)) > 8:
            column.role = "gas"


def _keeps_starting(values: Floats) -> bool:
    gaps = np.diff(values)
    return bool((gaps < 0).any() and (STEPS - 1 in values or np.mean(gaps != 0) > 0.5))


def _apply_options(columns: list[Column], options: Options, place: str) -> None:
    def find(title: str, option: str) -> Column:
        for keys in ([c.title for c in columns], [c.title.lower() for c in columns], [c.name for c in columns]):
            for wanted in (title, title.lower()):
                if wanted in keys:
                    return columns[keys.index(wanted)]
        raise BadFile(f"{place} has no column {title!r} for {option}. It has {listed([c.title for c in columns])}.")

    for role, title in options.roles.items():
        chosen = find(title, f"--{role}-column")
        for column in columns:
            column.role = cast(Role, role) if column is chosen else "other" if column.role == role else column.role
    for title in options.ignore:
        find(title, "--ignore").role = "other"
    if wanted := [find(title, "--channels") for title in options.channels]:
        for column in columns:
            if column in wanted and column.role != "gas":
                column.role, column.name = "gas", column.title
            elif column not in wanted and column.role == "gas":
                column.role = "other"


def _fill_roles(columns: list[Column], grid: Grid, options: Options) -> None:
    def having(role: Role) -> list[Column]:
        return [column for column in columns if column.role == role]

    if not having("label") and "category" not in options.roles:
        for column in having("category"):
            column.role = "label"
    if not having("sensor"):
        for column in having("chip"):
            column.role = "sensor"
    for role in _ONE_EACH:
        # TextColumn before codes, and the plain name before its kin.
        ranked = sorted(having(role), key=lambda column: (not grid.is_text(column.at), squash(column.title) != role))
        for column in ranked[1:]:
            column.role = "other"


def _infer_roles(columns: list[Column], grid: Grid, contents: ParseResult) -> None:
    """Under a name that says nothing, the values can still show a clock, a counter, a heater step or an answer."""
    gases = [column for column in columns if column.role == "gas"]
    found = [(column, _role_by_values(column.title, grid.numbers(column.at))) for column in gases]
    if any(role == "gas" for _, role in found):
        for column, role in found:
            column.role = "other" if role == "step" and len(gases) > 2 else role
            if column.role == "other":
                contents.warn(f"column {column.title!r} left out: it looks like a count or a code. See --channels")


def _role_by_values(title: str, values: Floats) -> Role:
    if len(values) < 6:
        return "gas"
    gaps = np.diff(values)
    if (gaps >= 0).all() and gaps.any() and timestamps.unix_unit(values[0]):
        return "time"
    if schema.sounds_like_gas(title) or (values % 1).any():
        return "gas"
    if set(values.tolist()) == set(range(STEPS)) and np.mean(gaps % STEPS == 1) > 0.8:
        return "step"
    coded = values.min() >= 0 and values.max() < 16 and 20 * np.count_nonzero(gaps) <= len(values)
    return "other" if coded or (gaps == 1).all() else "gas"

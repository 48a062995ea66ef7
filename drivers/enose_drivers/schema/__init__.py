"""What each column means, and in which unit. Files, serial lines and MQTT messages all ask here."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from enose_drivers.cells import is_missing
from enose_drivers.schema import housekeeping, names, units
from enose_drivers.schema.names import SECONDS, WEATHER, WORDS, Column, Role

ROLES = ("gas", *WEATHER, "time", "step", "sensor", *WORDS, "ignore")
"""What an owner can call a column."""
_PLAIN_WEATHER = re.compile(r"(?:temperature|humidity|pressure)(?:_\d+)?|temp|hum|rh|press", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What overrules the names. The first three are the owner's keys and options."""

    roles: Mapping[str, str] = field(default_factory=dict)
    """By a column's name: one of `ROLES`, perhaps with a colon and a unit, or for gas another name."""
    channels: Sequence[str] = ()
    ignore: Sequence[str] = ()
    needed: Collection[str] = ()
    """A model's channels, which it gets even if they look like housekeeping."""
    in_dataset: bool = False
    """There, all that is not plainly something else is a channel, as the recording format says."""


def check_roles(roles: Mapping[str, str]) -> Mapping[str, str]:
    """Raises `ValueError`."""
    for title, choice in roles.items():
        role, _, detail = choice.partition(":")
        if role not in ROLES:
            raise ValueError(f"{role!r} is no role for {title!r}; choose from {', '.join(ROLES)}")
        known = detail in SECONDS if role == "time" else units.unit_of(Column(0, "", cast(Role, role), ""), {}, detail)
        if detail and not (names.spelled(detail).isprintable() if role == "gas" else known):
            raise ValueError(f"{detail!r} is no unit of {role}; write as in temperature:F, pressure:mmHg or time:ms")
    return roles


def by_name(cells: Mapping[str, str], header: Sequence[str], choices: Choices) -> list[Column]:
    """`cells` has a value of each column, where there is one yet."""
    columns = names.columns_of(header)
    for column in columns:
        if column.role in WEATHER and units.is_unit(column.title):
            column.leave_out("a unit")
    if not choices.in_dataset:
        housekeeping.sift_gas(columns)
    housekeeping.choose_weather(columns, {title for title in header if is_missing(cells.get(title, ""))})
    return columns


def overrule(columns: Sequence[Column], choices: Choices) -> list[str]:
    """Returns the names that the owner gave, and that no column has."""
    known = {column.name: column for column in reversed(columns)}
    known |= {title: column for column in reversed(columns) for title in (column.title.casefold(), column.title)}
    titles = (*choices.roles, *choices.channels, *choices.ignore)
    find = {title: known.get(title) or known.get(title.casefold()) for title in titles}
    wanted = [column for title in choices.channels if (column := find[title])]
    for column in columns if choices.channels else ():
        if column in wanted and not _PLAIN_WEATHER.fullmatch(column.title.rpartition(".")[2]):
            _choose(column, "gas", columns)
        elif column.role == "gas":
            column.leave_out("not in channels")
    present = {column.name.casefold() for column in columns if column.role in ("gas", *WEATHER)}
    lacking = {name.casefold() for name in choices.needed} - present
    as_titled = any(column.role == "gas" and column.title.casefold() in lacking for column in columns)
    for column in columns:
        if column.title.casefold() in lacking or (as_titled and column.role == "gas"):
            _choose(column, f"gas:{column.title}", columns)
        column.chosen |= column.role == "gas" and column.name in choices.needed
    for title, choice in {**choices.roles, **dict.fromkeys(choices.ignore, "ignore")}.items():
        if found := find[title]:
            _choose(found, choice, columns)
    return [title for title, column in find.items() if column is None]


def _choose(column: Column, choice: str, columns: Sequence[Column]) -> None:
    role, _, detail = choice.partition(":")
    column.chosen = True
    if role == "ignore":
        column.leave_out("as told")
    elif role == "gas":
        column.role, column.name = "gas", detail or (column.name if column.role == "gas" else column.title)
    else:
        column.role, column.name = cast(Role, role), role
        column.unit = (
            (detail or column.unit) if role == "time" else units.unit_of(column, {}, detail) if detail else None
        )
        for other in columns:
            if other is not column and other.role == role and (role not in WEATHER or other.name == role):
                other.leave_out(f"the {role} is {column.title}")


def find_units(columns: Sequence[Column], cells: Mapping[str, str], stated: Sequence[str] = ()) -> None:
    """`stated` has a unit for each column, as a row below the header does."""
    siblings = {title: cell for title, cell in cells.items() if units.is_unit(title)}
    for column in columns:
        own = stated[column.at] if column.at < len(stated) else ""
        if column.role == "time":
            column.unit = column.unit or names.column_of(f"time {own}").unit
        elif not (column.chosen and column.unit):
            column.unit = units.unit_of(column, siblings | {column.title: cells.get(column.title) or "0"}, own)


def resistance(columns: Sequence[Column]) -> Column | None:
    """Where a row is one heater step: the gas column that the step belongs to, if that is clear."""
    gases = [column for column in columns if column.role == "gas"]
    found = [each for each in gases if "res" in each.title.casefold() or names.is_resistance(each.title)] or gases
    return found[0] if len(found) == 1 else None


def describe(columns: Sequence[Column]) -> Iterator[str]:
    """What was taken for what, one line a role."""
    by_role: dict[str, list[str]] = {}
    for column in columns:
        title = column.title or f"column {column.at + 1}"
        renamed = column.role == "gas" and column.name.lower() not in title.lower()
        unit = column.unit if column.role in WEATHER and column.unit not in ("°C", "hPa") else None
        unit = unit if unit and unit not in title else None
        remark = (
            f" as {column.name}"
            if renamed
            else f" ({column.reason})"
            if column.role == "other" and column.reason
            else ""
        )
        weather = column.name if column.name in WEATHER else "weather by heater step"
        heading = "left out" if column.role == "other" else weather if column.role in WEATHER else str(column.role)
        by_role.setdefault(heading, []).append(title[:40] + remark + (f" (in {unit})" if unit else ""))
    return (f"{heading}: {listed(titles)}" for heading, titles in by_role.items())


def listed(titles: Sequence[str]) -> str:
    shown = titles if len(titles) <= 24 else [*titles[:8], f"... {len(titles) - 10} more ...", *titles[-2:]]
    return ", ".join(title[:100] for title in shown)

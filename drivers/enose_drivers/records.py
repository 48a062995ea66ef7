"""Values that bring their names along: JSON objects, `MQ2:210, MQ3:95`, and one value to a line, row or topic."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from enose_drivers import cells, schema
from enose_drivers.reading import MAX_COLUMNS
from enose_drivers.schema.units import is_unit
from enose_drivers.text import CONTROL

MAX_NAME = 128
MAX_DEPTH = 4
TOGETHER = 0.5
"""Seconds of silence that end a burst of values."""
SPREAD = 6.0
"""The same while a gas channel may be yet to come. ESPHome starts its sensors up to 5 s apart."""
HELD_INTERVALS, LONGEST_HOLD = 3, 900.0
"""A live value stands for so many of its own intervals, or for so many seconds while that is not known."""

_NAME = r"[A-Za-z][\w.-]{0,40}(?: (?i:value|raw|resistance|index)| \d\d?(?= ?:))?(?: ?\([^()]{1,12}\))?"
_NUMBER = rf"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\d:.x])(?:(?:{cells.UNIT})(?![\w:=]))?"
_PAIR = re.compile(rf"(?<![\w.-])({_NAME}) ?[:=] *({_NUMBER}|[^\W\d][\w-]{{0,40}}+(?= *(?:[,;|\t]|$))|nan)")
BEFORE_PAIR = rf"(?={_NAME}[:=])"

Record = dict[str, str]
"""Cells by name."""


class Unreadable(Exception):
    """Says what is wrong with a line or a message, in the same words each time."""


def parse_pairs(line: str) -> Record | None:
    """None unless most of the line's numbers have a name. A table may have a remark like `mode=2` on each row."""
    pairs = _PAIR.findall(line[:4000]) if ":" in line or "=" in line else []
    values = sum(cells.is_number(value) or cells.is_missing(value) or is_unit(name) for name, value in pairs)
    if not values or values < sum(map(cells.is_number, re.split("[,;\t] *", line[:4000]))):
        return None
    return dict(pairs)


def is_all_pairs(line: str) -> bool:
    """Whether no digit stands outside one. Boot messages have some pairs among their addresses."""
    return not re.search(r"\d", _PAIR.sub("", line[:4000]))


def load_json(text: str) -> Any:
    """With numbers as their text. Sketches that print their own JSON write `nan` and `ovf`."""
    try:
        text = re.sub(r"(?<=[:,\[]) ?-?(?:nan|inf|ovf)(?= ?[,}\]])", "null", text)
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError):
        raise Unreadable("is not JSON") from None


def flatten(document: Any, name: str = "") -> Record:
    """`{"bme": {"gas": 1}}` gives `bme.gas`, and `{"gas": [1, 2]}` gives `gas_0` and `gas_1`."""
    record = {" ".join(CONTROL.sub(" ", key).split()): cell for key, cell in _leaves(document, name, MAX_DEPTH)}
    if len(record) > MAX_COLUMNS:
        raise Unreadable(f"has more than {MAX_COLUMNS} channels")
    if any(not 0 < len(key) <= MAX_NAME for key in record):
        raise Unreadable(f"has a name that is empty or longer than {MAX_NAME} characters")
    return record


def _leaves(value: Any, name: str, depth: int) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list):
        yield name, "" if value is None else str(value).strip()
        return
    if depth == 0:
        raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
    joint, items = (".", value.items()) if isinstance(value, dict) else ("_", enumerate(value))
    for key, item in items:
        yield from _leaves(item, f"{name}{joint}{key}" if name else str(key), depth - 1)


class Gathered(NamedTuple):
    time: float
    """That of its first gas value."""
    record: Record


class Gatherer:
    """Makes one record of values that arrive together. One that has not come again keeps its last value.

    In a `live` stream that lasts only so long, or a dead sensor would pass for a steady one. Home Assistant's history
    has a row only where a value changed.
    """

    def __init__(self, choices: schema.Choices, live: bool = False) -> None:
        self.choices, self._live = choices, live
        self.due = math.inf
        """When to call `flush`, unless more has come."""
        self._record: Record = {}
        self._arrived: dict[str, float] = {}
        self._expires: dict[str, float] = {}
        self._fresh: set[str] = set()
        self._gas: set[str] = set()
        self._began: Gathered | None = None
        self._first = True

    def add(self, time: float, values: Mapping[str, str], stamp: Mapping[str, str] | None = None) -> Iterator[Gathered]:
        """`stamp` has further cells, which a record takes from its first gas value."""
        repeated = self._fresh.intersection(values)
        if time >= self.due or repeated & self._gas or (repeated and self._gas <= self._fresh):
            yield from self.flush()
        known = len(self._record)
        for name, cell in values.items():
            if name in self._record or len(self._record) < MAX_COLUMNS:
                interval = time - self._arrived.get(name, -math.inf)
                self._expires[name] = time + (
                    HELD_INTERVALS * max(interval, SPREAD) if interval < math.inf else LONGEST_HOLD
                )
                self._record[name], self._arrived[name] = cell, time
                self._fresh.add(name)
        if len(self._record) != known:
            self._find_gas()
        if self._began is None and not self._gas.isdisjoint(values):
            self._began = Gathered(time, dict(stamp or {}))
            self._fresh = {name for name in self._fresh if time - self._arrived[name] < TOGETHER}
        if self._began:
            self.due = time + (TOGETHER if self._gas <= self._fresh and not self._first else SPREAD)

    def flush(self) -> Iterator[Gathered]:
        began, self._began, self.due = self._began, None, math.inf
        if began is None:
            return
        if stale := [name for name in self._record if self._live and self._expires[name] < began.time]:
            for name in stale:
                del self._record[name], self._arrived[name], self._expires[name]
            self._find_gas()
        self._fresh, self._first = set(), False
        yield Gathered(began.time, began.record | self._record)

    def _find_gas(self) -> None:
        columns = schema.by_name(self._record, list(self._record), self.choices)
        schema.overrule(columns, self.choices)
        self._gas = {column.title for column in columns if column.role == "gas"}

"""From a node's JSON messages to readings. No I/O, and no clock."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pydantic_core import from_json

from enose_drivers.reading import MAX_COLUMNS, Layout, Reading, is_weather
from enosed import labels

MAX_BYTES = 32 * 1024
MAX_NAME = 64
MAX_DEPTH = 3
AGREEMENT = 3
"""Messages in a row that must bring the same new channels, so that one stray message changes nothing."""

_WEATHER = {"temp": "temperature", "hum": "humidity", "rh": "humidity", "press": "pressure"}
_HOUSEKEEPING = re.compile(
    r"time|timestamp|ts|epoch|millis|uptime|seq|sequence|count|counter|id|version|rssi|wifi|wifi_signal|linkquality"
    r"|battery|vcc|heap|free_heap|dew_?point",
    re.IGNORECASE,
)
"""What nodes say about themselves. Taken for a gas, a counter would look like a smell that never settles."""


class Unreadable(Exception):
    """Says what is wrong with a message, in the same words each time."""


class MessageDecoder:
    def __init__(self, channels: Sequence[str] | None, longest_step: float, counters: Counter[str]) -> None:
        self._chosen = tuple(map(_column, channels)) if channels else None
        self._layout = Layout(self._chosen) if self._chosen else None
        self._longest_step = longest_step
        self._counters = counters
        self._candidate: frozenset[str] = frozenset()
        self._candidate_seen = 0
        self._time: float | None = None
        self._arrival = 0.0
        self._stamp = math.nan
        self._offset = 0.0

    def decode(self, payload: bytes, arrival: float) -> Reading:
        fields = _fields(payload)
        stamp = fields.get("time", math.nan)
        if not self._chosen:
            fields = {name: value for name, value in fields.items() if not _HOUSEKEEPING.fullmatch(_leaf(name))}
            self._learn_layout(fields)
        layout = self._layout
        if layout is None or all(math.isnan(fields.get(name, math.nan)) for name in layout.gas):
            raise Unreadable("has no number for any gas channel")
        values = np.array([fields.get(name, math.nan) for name in layout.columns])
        if missing := int(np.isnan(values).sum()):
            self._counters["missing_values"] += missing
        return Reading(self._when(stamp, arrival), values, layout)

    def _learn_layout(self, fields: dict[str, float]) -> None:
        names = frozenset(fields)
        if all(is_weather(name) or math.isnan(value) for name, value in fields.items()):
            return
        if self._layout is not None and names <= set(self._layout.columns):
            self._candidate_seen = 0
            return
        self._candidate, self._candidate_seen = names, self._candidate_seen + 1 if names == self._candidate else 1
        if self._layout is None or self._candidate_seen >= AGREEMENT:
            self._layout = Layout(tuple(sorted(names)))

    def _when(self, stamp: float, arrival: float) -> float:
        """The node's own `time` while it ticks in believable seconds, since Wi-Fi delivers in bursts. Else arrival."""
        if self._time is None:
            time = arrival if math.isnan(stamp) else stamp
        elif 0 < stamp - self._stamp <= self._longest_step:
            time = max(stamp + self._offset, self._time)
        else:
            time = self._time + arrival - self._arrival
        if stamp != self._stamp:  # whole seconds repeat on a fast node
            self._stamp, self._offset = stamp, time - stamp
        self._time, self._arrival = time, arrival
        return time


def _fields(payload: bytes) -> dict[str, float]:
    if len(payload) > MAX_BYTES:
        raise Unreadable(f"is longer than {MAX_BYTES} bytes")
    try:
        message = from_json(payload.rstrip(b"\0"))  # a C string's end, which sketches often send along
    except ValueError:
        raise Unreadable("is not JSON") from None
    if not isinstance(message, dict):
        raise Unreadable("is not a JSON object")
    fields = {_column(name): number for name, number in _numbers(message, "", MAX_DEPTH)}
    if len(fields) > MAX_COLUMNS:
        raise Unreadable(f"has more than {MAX_COLUMNS} channels")
    if any(not 0 < len(name) <= MAX_NAME for name in fields):
        raise Unreadable(f"has a name that is empty or longer than {MAX_NAME} characters")
    return fields


def _numbers(value: Any, name: str, depth: int) -> Iterator[tuple[str, float]]:
    """`{"bme": {"gas": 1}}` gives `bme.gas`, and `{"gas": [1, 2]}` gives `gas_0` and `gas_1`."""
    if isinstance(value, dict | list):
        if depth == 0:
            raise Unreadable(f"is nested more than {MAX_DEPTH} deep")
        joint, items = (".", value.items()) if isinstance(value, dict) else ("_", enumerate(value))
        for key, item in items:
            yield from _numbers(item, f"{name}{joint}{key}" if name else str(key), depth - 1)
    elif not isinstance(value, bool):
        try:
            number = math.nan if value is None else float(value)
        except OverflowError:
            number = math.nan
        except ValueError:
            return  # text, such as a unit or a date
        yield name, number if math.isfinite(number) else math.nan


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _column(name: str) -> str:
    """The weather has its own names however a node spells or nests it. Any other name stays."""
    name = labels.tidy(name)
    plain = _leaf(name).lower()
    plain = _WEATHER.get(plain, plain)
    return plain if is_weather(plain) or name.lower() == "time" else name

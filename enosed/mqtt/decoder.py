"""From a node's messages to readings. No I/O, and no clock."""

import math
from collections.abc import Iterable, Iterator

from enose_drivers import records
from enose_drivers.bosch import lines as sketch
from enose_drivers.builder import ReadingBuilder, Values, number
from enose_drivers.driver import Driver
from enose_drivers.reading import Reading
from enose_drivers.records import Unreadable
from enosed.mqtt.settings import MqttSourceSettings

MAX_BYTES = 32 * 1024
LONGEST_DELAY = 150.0
"""Seconds for which a message may have been held up. A node's clock that gains more than that was set."""


class MessageDecoder:
    def __init__(self, settings: MqttSourceSettings, driver: Driver) -> None:
        self._builder = ReadingBuilder(settings, driver, sort=True)
        self.gatherer = records.Gatherer(self._builder.choices, live=True)
        self._named_levels = [at for at, level in enumerate(settings.topic.split("/")) if level == "+"]
        self._time: float | None = None
        self._arrival = self._offset = 0.0
        self._stamp = math.nan

    @property
    def trouble(self) -> str | None:
        return self._builder.trouble

    def decode(self, topic: str, payload: bytes, arrival: float) -> list[Reading]:
        """Raises `Unreadable`."""
        if len(payload) > MAX_BYTES:
            raise Unreadable(f"is longer than {MAX_BYTES} bytes")
        text = payload.rstrip(b"\0").decode("utf-8", "replace").strip()  # sketches often send a C string's end along
        is_json = text.startswith(("{", "["))
        if not is_json and (steps := [*filter(None, map(sketch.parse_line, text.splitlines()))]):
            return [*self._readings(map(self._builder.add_step, steps), arrival)]
        if self._named_levels:
            name = ".".join(topic.split("/")[at] for at in self._named_levels)
            values = records.flatten(records.load_json(text) if is_json else text, name or "value")
            return [*self._gathered(self.gatherer.add(arrival, values))]
        if is_json and isinstance(document := records.load_json(text), dict):
            record = records.flatten(document)
        elif is_json or not (record := records.parse_pairs(text) or {}):
            raise Unreadable("is not a JSON object; for one number a topic, put a + in the topic")
        built, stamp = self._builder.add(record), next((record[key] for key in record if key.lower() == "time"), "")
        if built is None and self.trouble and "step" not in self.trouble:
            raise Unreadable(self.trouble)
        return [*self._readings([built], arrival, number(stamp))]

    def flush(self) -> list[Reading]:
        """Call it when the gatherer is due."""
        return [*self._gathered(self.gatherer.flush())]

    def _gathered(self, found: Iterable[records.Gathered]) -> Iterator[Reading]:
        for time, record in found:
            yield from self._readings([self._builder.add(record)], time)

    def _readings(
        self, built: Iterable[Values | None], arrival: float, stamp: float | None = None
    ) -> Iterator[Reading]:
        for values, layout in filter(None, built):
            yield Reading(self._when(math.nan if stamp is None else stamp, arrival), values, layout)

    def _when(self, stamp: float, arrival: float) -> float:
        """The node's own `time` while it ticks in believable seconds, since Wi-Fi delivers in bursts. Else arrival."""
        if self._time is None:
            time = arrival if math.isnan(stamp) else stamp
        elif 0 < stamp - self._stamp <= arrival - self._arrival + LONGEST_DELAY:
            time = max(stamp + self._offset, self._time)
        else:
            time = self._time + max(arrival - self._arrival, 0)
        if stamp != self._stamp:  # whole seconds repeat on a fast node
            self._stamp, self._offset = stamp, time - stamp
        self._time, self._arrival = time, arrival
        return time

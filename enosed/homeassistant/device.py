"""What the broker is told about one sensor, and in which order."""

from collections.abc import Mapping
from functools import partial

from enosed.core.events import AirChange, Event, Odour, PhaseChange, Verdict
from enosed.homeassistant import discovery, payloads
from enosed.homeassistant.payloads import Payload
from enosed.homeassistant.state import Form, MqttState
from enosed.homeassistant.topics import Topics
from enosed.mqtt.outbox import Outbox
from enosed.status import Notice, SensorStatus

REPUBLISH_TICKS = (1, 4)
"""Ticks after a discovery at which the state is repeated, as Home Assistant may have read it before the discovery."""


class Device:
    def __init__(self, topics: Topics, outbox: Outbox, state: MqttState, *, commands: bool) -> None:
        self.topics = topics
        self._outbox = outbox
        self._state = state
        self._commands = commands
        self._sent: dict[str, Payload] = {}
        self._online: bool | None = None
        self._described: object = None
        self._ticks_since_discovery = 0
        self._phase: PhaseChange | None = None
        self._air: AirChange | None = None
        self._odour: Odour | None = None
        self._alerted: Verdict | None = None
        self._notice: Notice | None = None
        self._counters: Mapping[str, int] = {}
        for topic in topics.retained:
            state.retained.setdefault(topic, "")

    @property
    def online(self) -> bool:
        return bool(self._online)

    def announce(self, status: SensorStatus) -> None:
        """Send everything, whatever was sent before."""
        self._sent, self._online, self._described = {}, None, None
        self.refresh(status)

    def catch_up(self, status: SensorStatus) -> None:
        """After an outage, send the events that still hold. Those that lapsed meanwhile are never sent."""
        if status.time is None or status.phase is None:
            return
        name, time = status.source, status.time
        self._send(self._phase or PhaseChange(name, time, status.phase, status.warmup))
        if self._air or status.air_changed:
            self._send(self._air or AirChange(name, time, status.air_changed))
        if status.odour is not None:
            self._send(self._odour or Odour(name, time, status.odour, status.odour_rising))
        if status.verdict:
            self.event(status.verdict)

    def event(self, event: Event) -> None:
        self._send(event)
        if isinstance(event, PhaseChange):
            self._phase = event
        elif isinstance(event, AirChange):
            self._air = event
        elif isinstance(event, Odour):
            self._odour = event
        elif event is not self._alerted:
            delivered = partial(setattr, self, "_alerted", event)
            self._outbox.put(self.topics("smell"), payloads.smell(event), expiring=True, delivered=delivered)

    def notice(self, notice: Notice) -> None:
        self._notice = notice
        self._outbox.put(self.topics("notice"), notice.model_dump() | {"event_type": notice.kind})

    def refresh(self, status: SensorStatus, *, values: bool = False) -> None:
        """Send what has changed. `offline` goes before the state and `online` after it, so nothing old looks live."""
        if not status.online:
            self._phase = self._air = self._odour = None
        if not self._outbox.is_open:
            return
        values |= self._describe(status) or status.online != self._online
        if not status.online:
            self._availability(False)
        form = self._state.forms.get(status.source) or Form()
        self._retain("state", payloads.state(status))
        self._retain("status", payloads.teaching_and_health(status, form, self._notice, self._counters))
        if values:
            self._retain("values", payloads.values(status, self._sent.get("values", {})))
        if status.online:
            self._availability(True)

    def tick(self) -> None:
        self._ticks_since_discovery += 1
        if self.topics.discovery and self._ticks_since_discovery in REPUBLISH_TICKS:
            self._repeat()

    def heartbeat(self, status: SensorStatus) -> None:
        self._counters = status.counters
        self._repeat()

    def withdraw(self) -> None:
        """Leave no verdict behind that could pass for live."""
        self._availability(False)
        self._retain("state", payloads.state(SensorStatus(source=self.topics.sensor, driver="")))

    def _send(self, event: Event) -> None:
        fields, is_verdict = event.as_dict(), isinstance(event, Verdict)
        self._outbox.put(self.topics(fields["event"]), fields, retain=not is_verdict, expiring=is_verdict)

    def _describe(self, status: SensorStatus) -> bool:
        """Send the discovery message if it would differ from the last. True if so."""
        described = (status.driver, status.layout, status.models)
        if described == self._described:
            return False
        self._described, self._ticks_since_discovery = described, 0
        if topic := self.topics.discovery:
            self._discover(topic, discovery.describe(self.topics, status, commands=self._commands))
        return True

    def _discover(self, topic: str, config: Payload) -> None:
        retained = self._state.retained
        present = [f"{entity['platform']}.{key}" for key, entity in config["components"].items()]
        gone = sorted(set(retained[topic].split()).difference(present))
        retained[topic] = listed = " ".join(present + gone)
        if gone:
            # Leaving an entity out does not remove it. Naming only its platform does.
            stubs = {key: {"platform": platform} for platform, key in (word.split(".") for word in gone)}
            self._outbox.put(topic, config | {"components": config["components"] | stubs}, retain=True)

        def delivered() -> None:
            if retained.get(topic) == listed:
                retained[topic] = " ".join(present)

        self._outbox.put(topic, config, retain=True, delivered=delivered)

    def _availability(self, online: bool) -> None:
        if online != self._online:
            self._online = online
            self._outbox.put(self.topics("availability"), "online" if online else "offline", retain=True)

    def _retain(self, leaf: str, payload: Payload) -> None:
        if payload != self._sent.get(leaf):
            self._sent[leaf] = payload
            self._outbox.put(self.topics(leaf), payload, retain=True)

    def _repeat(self) -> None:
        for leaf, payload in self._sent.items():
            self._outbox.put(self.topics(leaf), payload, retain=True)

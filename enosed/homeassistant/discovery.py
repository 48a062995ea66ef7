"""One sensor as a Home Assistant device. No template here holds a user's text."""

from functools import cache
from importlib.metadata import version
from typing import Any, get_args

from enosed import labels
from enosed.core.events import Phase
from enosed.homeassistant import payloads
from enosed.homeassistant.payloads import Payload
from enosed.homeassistant.state import MAX_SECONDS
from enosed.homeassistant.topics import Topics
from enosed.status import NoticeKind, SensorStatus

EXPIRE_AFTER = 300
"""Seconds of silence after which an entity is unavailable, for when a broker lost the will but kept `online`."""
PRESS = "PRESS"

_DIAGNOSTIC: Payload = {"entity_category": "diagnostic"}
_CONFIG: Payload = {"entity_category": "config"}
_HIDDEN: Payload = {"entity_category": "diagnostic", "enabled_by_default": False}
_WEATHER: dict[str, Payload] = {
    "temperature": {"device_class": "temperature", "unit_of_measurement": "°C"},
    "humidity": {"device_class": "humidity", "unit_of_measurement": "%"},
    "pressure": {"device_class": "atmospheric_pressure", "unit_of_measurement": "hPa", **_HIDDEN},
}
_GAS_UNITS: dict[str | None, str] = {"bme680": "Ω", "bme688": "Ω", "bme690": "Ω", "chempro": "pA"}


def describe(topics: Topics, status: SensorStatus, *, commands: bool) -> Payload:
    entities = _Entities(topics)
    sensing = entities.smell() | entities.values(status) | (entities.sensing_controls() if commands else {})
    # These stay available while the sensor is dead: they say why, and training needs no sensor.
    standing = entities.teaching() | entities.health() | (entities.controls(status) if commands else {})
    node = [{"topic": topics.node_availability}]
    both = [*node, {"topic": topics("availability")}]
    components = {key: entity | {"availability": both} for key, entity in sensing.items()} | standing
    name = topics.sensor.replace("_", " ")
    return {
        "device": {
            "identifiers": [topics.device_id],
            "name": f"{name[0].upper()}{name[1:]} nose",
            "manufacturer": "enosed",
            "model": status.driver,
            "sw_version": _version(),
        },
        "origin": {"name": "enosed", "sw_version": _version()},
        "availability": node,
        "availability_mode": "all",
        "qos": 1,
        # The dot cannot be in a sensor's name, so two sensors never share an id.
        "components": {key: entity | {"unique_id": f"{topics.device_id}.{key}"} for key, entity in components.items()},
    }


@cache
def _version() -> str:
    return version("enosed")


class _Entities:
    def __init__(self, topics: Topics) -> None:
        self._topics = topics

    def smell(self) -> dict[str, Payload]:
        # Words are plain text, not enums: an enum rejects the state that it restores after a swap to other labels.
        return {
            "label": self._sensor("state", "label", "Label", icon="mdi:scent")
            | self._attributes("state", "value_json.details"),
            "category": self._sensor("state", "category", "Category", icon="mdi:shape-outline"),
            "freshness": self._sensor("state", "freshness", "Freshness", icon="mdi:leaf"),
            "best_guess": self._sensor("state", "best_guess", "Best guess", icon="mdi:head-question-outline"),
            "confidence": self._sensor("state", "confidence", "Confidence", icon="mdi:gauge", unit_of_measurement="%"),
            "ambiguous": self._flag("state", "ambiguous", "Ambiguous", icon="mdi:scale-balance"),
            "unknown": self._flag("state", "unknown", "Unknown smell", icon="mdi:help-circle-outline"),
            "air_changed": self._flag("state", "air_changed", "Air changed", icon="mdi:weather-windy"),
            "odour": self._sensor("state", "odour", "Odour strength", icon="mdi:gauge", state_class="measurement")
            | {"suggested_display_precision": 2},
            "odour_rising": self._flag("state", "odour_rising", "Odour rising", icon="mdi:trending-up"),
            "phase": self._sensor("state", "phase", "Phase", icon="mdi:wave", device_class="enum", options=list(Phase)),
            "verdict": self._event("smell", "Verdict", payloads.SMELL_EVENTS, icon="mdi:scent"),
        }

    def values(self, status: SensorStatus) -> dict[str, Payload]:
        unit = _GAS_UNITS.get(status.layout.kind) if status.layout else None
        entities = {}
        for key, column in payloads.value_columns(status.layout).items():
            number = {"state_class": "measurement", "value_template": f"{{{{ value_json.get('{key}') }}}}"}
            if key in _WEATHER:
                entities[key] = self._sensor("values", key, key.capitalize(), **number, **_WEATHER[key])
            else:
                extra = {"unit_of_measurement": unit} if unit and not column.startswith("IMS_rel") else {}
                entities[f"raw_{key}"] = self._sensor("values", key, f"Raw {column}", **number, **extra, **_HIDDEN)
        return entities

    def teaching(self) -> dict[str, Payload]:
        return {
            "activity": self._sensor("status", "activity", "Activity", icon="mdi:school-outline"),
            "progress": self._sensor("status", "progress", "Progress", icon="mdi:timelapse", unit_of_measurement="%"),
            "result": self._sensor("status", "result", "Last result", icon="mdi:message-text-outline"),
            "score": self._sensor("status", "score", "Held-out score", icon="mdi:bullseye-arrow"),
            "recordings": self._diagnostic("recordings", "Recordings", "database-outline")
            | self._attributes("status", "{'labels': value_json.taught}"),
            "notice": self._event("notice", "Notice", get_args(NoticeKind), icon="mdi:bell-outline", **_DIAGNOSTIC),
        }

    def health(self) -> dict[str, Payload]:
        return {
            "problem": self._flag("status", "problem", "Problem", device_class="problem", **_DIAGNOSTIC),
            "health": self._diagnostic("health", "Health", "stethoscope"),
            "warmup": self._diagnostic("warmup_minutes", "Warm-up left", "timer-sand", unit_of_measurement="min"),
            "faults": self._diagnostic("faults", "Faults survived", "counter", state_class="total_increasing")
            | self._attributes("status", "{'kinds': value_json.counters}"),
            "heated": self._diagnostic("heated_hours", "Heated for", "fire", unit_of_measurement="h") | _HIDDEN,
        }

    def sensing_controls(self) -> dict[str, Payload]:
        return {
            "record": self._button("record", "Record", "record-rec"),
            "record_in_place": self._button("record_in_place", "Record in place", "fridge-outline"),
            "correct": self._button("correct", "Correct last verdict", "pencil-outline"),
            "reset_odour": self._button("reset_odour", "Reset odour", "restore") | _CONFIG,
            "reset_baseline": self._button("reset_baseline", "Reset baseline", "air-filter") | _CONFIG,
        }

    def controls(self, status: SensorStatus) -> dict[str, Payload]:
        words = {
            f"teach_{field}": self._field("text", field, f"Teach {field}", "tag-outline", max=labels.MAX_LENGTH)
            for field in ("label", "category", "freshness")
        }
        seconds = {"min": 0, "max": MAX_SECONDS, "mode": "box", "unit_of_measurement": "s", **_CONFIG}
        # A new model's id can overtake the list that holds it, so the template waits for the matching list.
        chosen = f"value_json.model if value_json.menu == '{payloads.fingerprint(status.models)}' else None"
        return words | {
            "seconds": self._field("number", "seconds", "Recording length", "timer-outline", **seconds),
            "stop": self._button("stop", "Stop", "stop"),
            "train": self._button("train", "Train", "school"),
            "forget": self._button("forget", "Forget last recording", "delete-outline") | _CONFIG,
            "rollback": self._button("rollback", "Roll back model", "undo") | _CONFIG,
            "model": self._reader("select", "status", chosen, "Model", icon="mdi:brain", **_CONFIG)
            | self._sender("command/activate", "model")
            | {"options": list(status.models)},
        }

    def _reader(self, platform: str, leaf: str, expression: str, name: str, **options: Any) -> Payload:
        source = {"state_topic": self._topics(leaf), "value_template": f"{{{{ {expression} }}}}"}
        return {"platform": platform, "name": name, **source, **options}

    def _sender(self, leaf: str, field: str) -> Payload:
        return {"command_topic": self._topics(leaf), "command_template": f"{{{{ {{'{field}': value}} | tojson }}}}"}

    def _attributes(self, leaf: str, expression: str) -> Payload:
        template = f"{{{{ {expression} | tojson }}}}"
        return {"json_attributes_topic": self._topics(leaf), "json_attributes_template": template}

    def _sensor(self, leaf: str, key: str, name: str, **options: Any) -> Payload:
        return self._reader("sensor", leaf, f"value_json.{key}", name, expire_after=EXPIRE_AFTER, **options)

    def _diagnostic(self, key: str, name: str, icon: str, **options: Any) -> Payload:
        return self._sensor("status", key, name, icon=f"mdi:{icon}", **_DIAGNOSTIC, **options)

    def _flag(self, leaf: str, key: str, name: str, **options: Any) -> Payload:
        expression = f"'ON' if value_json.{key} else 'OFF'"
        return self._reader("binary_sensor", leaf, expression, name, expire_after=EXPIRE_AFTER, **options)

    def _event(self, leaf: str, name: str, kinds: tuple[str, ...], **options: Any) -> Payload:
        return {"platform": "event", "name": name, "state_topic": self._topics(leaf), "event_types": kinds, **options}

    def _button(self, command: str, name: str, icon: str) -> Payload:
        press = {"command_topic": self._topics(f"command/{command}"), "payload_press": PRESS}
        return {"platform": "button", "name": name, "icon": f"mdi:{icon}", **press}

    def _field(self, platform: str, field: str, name: str, icon: str, **options: Any) -> Payload:
        reader = self._reader(platform, "status", f"value_json.form.{field}", name, icon=f"mdi:{icon}", **options)
        return reader | self._sender("command/form", field)

"""Commands that arrive over MQTT. They run through the daemon's table, one at a time and in order."""

import asyncio
from contextlib import suppress
from typing import Any

import structlog
from pydantic import TypeAdapter, ValidationError

from enosed import labels
from enosed.bus import DaemonAPI, StatusChange, Subscriber
from enosed.errors import EXPECTED, BadInput
from enosed.homeassistant.discovery import PRESS
from enosed.homeassistant.state import Form, MqttState
from enosed.mqtt.token_bucket import TokenBucket
from enosed.status import Notice
from enosed.validation import explain

MAX_BYTES = 4096
RATE, BURST = 5, 50
WORDS = ("label", "category", "freshness")
IN_PLACE = "record_in_place"
"""A button of its own for `record`."""

_OBJECT = TypeAdapter(dict[str, Any])

log = structlog.get_logger()


class CommandHandler:
    def __init__(self, daemon: DaemonAPI, state: MqttState, publish: Subscriber) -> None:
        self._daemon, self._state, self._publish = daemon, state, publish
        self._waiting: asyncio.Queue[tuple[str, str, bytes]] = asyncio.Queue(BURST)
        self._bucket, self._warnings = TokenBucket(RATE, BURST), TokenBucket(1 / 3600, 1)

    def receive(self, topic: str, payload: bytes) -> None:
        *_, sensor, _, command = topic.split("/")
        if sensor not in self._daemon.sensors:
            return
        if self._bucket.take() and not self._waiting.full():
            self._waiting.put_nowait((sensor, command, payload[: MAX_BYTES + 1]))
        elif self._warnings.take():
            log.warning("dropping commands", reason=f"more than {RATE} a second arrive over MQTT")

    async def serve(self) -> None:
        while True:
            sensor, command, payload = await self._waiting.get()
            try:
                await self._run(sensor, command, payload)
            except BadInput as error:
                self._publish(Notice(source=sensor, kind="failed", message=str(error)))
            except Exception:
                if self._warnings.take():
                    log.exception("a command failed", sensor=sensor)
            self._publish(StatusChange(sensor))

    async def _run(self, sensor: str, command: str, payload: bytes) -> None:
        form = self._state.forms.get(sensor) or Form()
        arguments = _pressed(command, form) if payload == PRESS.encode() else _parse(payload)
        if command == "form":
            self._fill(sensor, form, arguments)
            return
        if command == IN_PLACE:
            command, arguments = "record", arguments | {"guided": False}
        with suppress(*EXPECTED):  # the daemon reports a refusal itself, as a notice
            await self._daemon.execute(command, arguments | {"sensor": sensor}, remote=True)

    def _fill(self, sensor: str, form: Form, typed: dict[str, Any]) -> None:
        # A refused word empties its field. Otherwise the next recording would be filed under the word before it.
        self._state.forms[sensor] = form.model_copy(update={field: "" for field in WORDS if field in typed})
        try:
            form = Form.model_validate(form.model_dump() | typed)
        except ValidationError as error:
            raise BadInput(" ".join(explain(error, Form))) from None
        words = {
            field: labels.clean(text, field) if labels.tidy(text) else "" for field, text in form if field in WORDS
        }
        self._state.forms[sensor] = form.model_copy(update=words)


def _pressed(command: str, form: Form) -> dict[str, Any]:
    """A button has no arguments of its own, and takes them from the form."""
    if command not in ("record", IN_PLACE, "correct"):
        return {}
    if not form.label:
        raise BadInput("Type a word into Teach label first, such as coffee, or air for clean air.")
    fields = ("label",) if form.label == labels.AIR else WORDS  # the last food's words may still be in the form
    arguments: dict[str, Any] = {field: text for field, text in form if field in fields and text}
    return arguments if command == "correct" else arguments | {"guided": True, "seconds": form.seconds or None}


def _parse(payload: bytes) -> dict[str, Any]:
    if len(payload) > MAX_BYTES:
        raise BadInput(f"The command is longer than {MAX_BYTES} bytes. Shorten it.")
    try:
        return _OBJECT.validate_json(payload)
    except ValidationError:
        raise BadInput(f'A command is the word {PRESS}, or a JSON object such as {{"label": "milk"}}.') from None

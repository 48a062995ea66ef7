"""What the bridge remembers across restarts: who it is, what it left on the broker, and what was typed."""

import asyncio
import secrets
from contextlib import suppress
from pathlib import Path

import structlog
from pydantic import BaseModel, ConfigDict, Field

from enose_drivers.errors import BadFile
from enosed import stored

MAX_SECONDS = 3600

log = structlog.get_logger()


class Form(BaseModel):
    """The fields that Home Assistant's Record and Correct buttons read."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: str = ""
    category: str = ""
    freshness: str = ""
    seconds: int = Field(0, ge=0, le=MAX_SECONDS)
    """0 leaves the length to the daemon."""


class _Content(BaseModel):
    id: str = Field(pattern=r"^[0-9a-f]{12}$")
    retained: dict[str, str] = {}
    forms: dict[str, Form] = {}


class MqttState:
    def __init__(self, state_dir: Path) -> None:
        self.path, self._spare = state_dir / "mqtt.json", state_dir / "mqtt-id.json"
        """The spare has only the id and is written once, so no power cut can make Home Assistant see new devices."""
        self._saved: _Content | None = None
        self._failing = False
        content = _Content(id=secrets.token_hex(6))
        try:
            self._saved = content = stored.load(self.path, _Content)
        except FileNotFoundError:
            pass
        except stored.NewerFormat:
            raise
        except BadFile as error:
            with suppress(OSError, BadFile):
                content = stored.load(self._spare, _Content)
            log.warning("starting afresh", reason=str(error), id=content.id)
        self._spare_due = self._saved is None or not self._spare.exists()
        self.id = content.id
        self.retained = dict(content.retained)
        """Each topic with a retained message of ours. For a discovery topic, its entities as `platform.key` words."""
        self.forms = dict(content.forms)

    async def save(self) -> None:
        """Write it if it changed. A full disk does not stop the publishing."""
        saved = self._saved
        if saved and saved.retained == self.retained and saved.forms == self.forms and not self._spare_due:
            return
        content = _Content(id=self.id, retained=self.retained, forms=self.forms)
        try:
            await asyncio.to_thread(stored.save, self.path, content)
            if self._spare_due:
                await asyncio.to_thread(stored.save, self._spare, _Content(id=self.id))
            self._saved, self._failing, self._spare_due = content, False, False
        except OSError as error:
            if not self._failing:
                log.warning("cannot save", path=str(self.path), reason=error.strerror)
            self._failing = True

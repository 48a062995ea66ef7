"""The `[mqtt]` table, and the table of a sensor with `driver = "mqtt"`."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, model_validator

from enose_drivers.driver import NodeSettings
from enosed.errors import BadInput

CREDENTIAL = "mqtt-password"
"""The name under which systemd hands over the password."""


def _level(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text):
        raise ValueError("use 1 to 64 letters, digits, '-' and '_', because it becomes part of every topic")
    return text


def _topic(text: str) -> str:
    if not 0 < len(text) <= 256 or not text.isprintable() or "+" in text or "#" in text:
        raise ValueError("give one topic of 1 to 256 printable characters, without the wildcards + and #")
    return text


def _filter(text: str) -> str:
    if any("#" in level or ("+" in level and level != "+") for level in text.split("/")):
        raise ValueError("a + stands for one whole level, as in pantry/sensor/+/state, and # cannot be used")
    _topic(text.replace("+", "x"))
    return text


def _host(text: str) -> str:
    name = re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", text, re.ASCII)
    if not name and not re.fullmatch(r"[0-9A-Fa-f.]*(:[0-9A-Fa-f.]*){2,7}(%\w+)?", text):
        raise ValueError("give only a host name or address, such as homeassistant.local; the port has its own key")
    return text


Topic = Annotated[str, AfterValidator(_topic)]


class MqttSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    host: Annotated[str, AfterValidator(_host)] = "127.0.0.1"
    port: int | None = Field(None, ge=1, le=65535)
    """1883, or 8883 with TLS."""
    node: Annotated[str, AfterValidator(_level)] | None = None
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    keepalive: int = Field(30, ge=1, le=3600)
    commands: bool = True
    discovery: bool = True
    discovery_prefix: Topic = "homeassistant"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        if (self.password or self.password_file) and not self.username:
            raise ValueError("a password needs a username")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("a certificate is only used with tls = true; add that line")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self

    @property
    def broker_port(self) -> int:
        return self.port or (8883 if self.tls else 1883)

    @property
    def address(self) -> str:
        return f"{self.host}:{self.broker_port}"

    @property
    def birth_topics(self) -> list[str]:
        """Home Assistant's own does not follow the discovery prefix, but its owner may have moved it there."""
        return list(dict.fromkeys(["homeassistant/status", f"{self.discovery_prefix}/status"])) * self.discovery

    def read_password(self) -> str | None:
        """From the configuration, its file, or systemd's credential. Read anew for each connection."""
        if self.password is not None:
            return self.password.get_secret_value() or None
        # The service's file is for root alone, and the service itself gets it as the credential.
        places = [path for path in (self.password_file, _credential()) if path]
        if not places or not self.username:
            return None
        path = next((place for place in places if os.access(place, os.R_OK)), places[0])
        try:
            return path.read_text(encoding="utf-8-sig").rstrip("\r\n") or None
        except OSError as error:
            raise BadInput(f"{path}: cannot read the broker's password: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise BadInput(f"{path}: save the broker's password as one line of UTF-8 text.") from None

    def unlocked(self) -> Self:
        """A copy that holds the password itself, for a command that is about to give up root."""
        try:
            return self.model_copy(update={"password": SecretStr(self.read_password() or "")})
        except BadInput:
            return self  # connecting will say why


def _credential() -> Path | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return path if folder and (path := Path(folder, CREDENTIAL)).exists() else None


class MqttSourceSettings(NodeSettings):
    driver: Literal["mqtt"] = "mqtt"
    topic: Annotated[str, AfterValidator(_filter)]
    timeout_seconds: float | None = Field(None, gt=0, le=86400)
    """By default it follows the node's own period."""

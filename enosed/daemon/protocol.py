"""What both ends of the socket agree on: one JSON request, then JSON lines in answer."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from enosed.disk import open_folder
from enosed.status import Message

SOCKET = "enosed.sock"
MAX_REQUEST_BYTES = 16 * 1024


class CommandRequest(Message):
    """Its further fields are the command's arguments."""

    model_config = ConfigDict(extra="allow")
    command: str


class Refused(Message):
    event: Literal["error"] = "error"
    status: int
    """The command line's exit status."""
    message: str


class StreamedReading(Message):
    event: Literal["reading"] = "reading"
    source: str
    time: float | None
    warmup: float | None
    values: list[float | None]
    """By the layout in the sensor's last status."""


class SensorRemoved(Message):
    event: Literal["removed"] = "removed"
    source: str


class StreamedEvent(Message):
    """One of the core's, with the fields that `enosed replay --json` prints."""

    model_config = ConfigDict(extra="allow")
    event: str


@contextmanager
def socket_address(state_dir: Path) -> Iterator[str]:
    """An address may have only 107 bytes, so the folder is named by a descriptor, however long its path."""
    with open_folder(state_dir, os.O_PATH) as folder:
        yield f"/proc/self/fd/{folder}/{SOCKET}"


def encode(message: Message) -> bytes:
    return message.model_dump_json().encode() + b"\n"

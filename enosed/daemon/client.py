"""The command line's end of the socket. It blocks."""

import math
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import PydanticSerializationError, from_json

from enose_drivers.errors import DeviceError
from enose_drivers.reading import Layout, Reading
from enosed.daemon import protocol
from enosed.daemon.protocol import MAX_REQUEST_BYTES, CommandRequest, Refused, SensorRemoved, StreamedReading
from enosed.errors import BadInput, Failure
from enosed.status import HistoryReply, JobProgress, Message, Notice, RecordingsReply, Reply, SensorStatus, StatusReply

TIMEOUT = 30.0
"""Seconds to wait for the daemon's first line."""
_KINDS: dict[str, type[Message]] = {
    kind.model_fields["event"].default: kind
    for kind in (Reply, Refused, JobProgress, SensorStatus, StreamedReading, Notice, SensorRemoved)
}
_REPLIES: dict[str, type[Reply]] = {"status": StatusReply, "history": HistoryReply, "recordings": RecordingsReply}


class NotRunning(Failure):
    pass


class DaemonClient:
    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir

    def running(self) -> bool:
        try:
            self._connect().close()
        except NotRunning:
            return False
        return True

    def call(self, command: str, **arguments: Any) -> Reply:
        """The reply, once the command and any job of its own have ended."""
        return next(message for message in self.messages(command, **arguments) if isinstance(message, Reply))

    def status(self, sensor: str | None = None) -> StatusReply:
        return StatusReply.model_validate(self.call("status", sensor=sensor))

    def messages(self, command: str, **arguments: Any) -> Iterator[Message]:
        """Every line of the answer, up to the reply. An error is raised as the daemon met it."""
        try:
            request = protocol.encode(CommandRequest(command=command, **arguments))
        except PydanticSerializationError:
            raise BadInput("The command holds a character that is not text. Type it again.") from None
        if len(request) > MAX_REQUEST_BYTES:
            raise BadInput(f"The command is longer than {MAX_REQUEST_BYTES} bytes. Use shorter words.")
        kinds = _KINDS | {"reply": _REPLIES.get(command, Reply)}
        with self._connect() as connection, connection.makefile("rb") as lines:
            try:
                connection.sendall(request)
                while (line := lines.readline()).endswith(b"\n"):
                    connection.settimeout(None)
                    fields = from_json(line)
                    message = kinds.get(fields["event"], protocol.StreamedEvent).model_validate(fields)
                    if isinstance(message, Refused):
                        raise (BadInput if message.status == 2 else Failure)(message.message)
                    yield message
                    if isinstance(message, Reply):
                        return
            except TimeoutError:
                raise Failure(f"The daemon has not answered in {TIMEOUT:.0f} s. Restart it.") from None
            except ConnectionError:
                pass
        raise Failure("The connection to the daemon was lost. Any recording under way is recovered at its next start.")

    def readings(self, sensor: str) -> Iterator[Reading | DeviceError]:
        """The live readings of a sensor that the daemon holds. They end with the reason when it goes offline."""
        layout = Layout(())
        for message in self.messages("stream", sensor=sensor):
            match message:
                case StreamedReading(time=time, warmup=warmup):
                    time, warmup = math.nan if time is None else time, math.inf if warmup is None else warmup
                    yield Reading(time, np.array(message.values, dtype=float), layout, warmup)
                case SensorRemoved():
                    raise Failure(f"{sensor} has left the configuration.")
                case SensorStatus(ended=True):
                    raise Failure(f"{sensor} is offline. {message.problem}")
                case SensorStatus(problem=str()):
                    yield DeviceError(f"{sensor} is offline. {message.problem}")
                    return
                case SensorStatus(layout=Layout() as latest) if latest != layout:
                    layout = latest

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(TIMEOUT)
        try:
            with protocol.socket_address(self._state_dir) as address:
                connection.connect(address)
        except OSError as error:
            connection.close()
            if isinstance(error, PermissionError):
                raise Failure(f"{self._state_dir} belongs to another user. Run the command with sudo.") from None
            if isinstance(error, FileNotFoundError | NotADirectoryError | ConnectionRefusedError):
                raise NotRunning(f"No daemon is running on {self._state_dir}. Start it with `enosed run`.") from None
            raise
        return connection

"""The daemon's end of the Unix socket, which only its own user and group can open."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import structlog

from enose_drivers.reading import Layout
from enosed.bus import DaemonEvent, NewReading, StatusChange
from enosed.core.events import AirChange, Odour, PhaseChange, Verdict
from enosed.daemon import protocol
from enosed.daemon.commands import run_to_end
from enosed.daemon.commands.base import Host
from enosed.daemon.protocol import MAX_REQUEST_BYTES, SOCKET
from enosed.errors import EXPECTED, FAILURES, BadInput, Failure, describe, exit_status
from enosed.status import Message, Notice

MAX_CLIENTS = 64
REQUEST_TIMEOUT = 10.0
MAX_BACKLOG_BYTES = 4 << 20
"""A client that has fallen this far behind, such as a suspended `watch`, is dropped."""

log = structlog.get_logger()


@asynccontextmanager
async def serving(daemon: Host) -> AsyncIterator[None]:
    """Call it while holding the state folder's lock, as it replaces any socket that is there."""
    clients: dict[asyncio.Task[None], _Connection] = {}

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = _Connection(daemon, reader, writer)
        task = asyncio.create_task(client.serve(welcome=len(clients) < MAX_CLIENTS))
        clients[task] = client
        task.add_done_callback(clients.pop)

    server = await asyncio.start_unix_server(accept, sock=_bind(daemon.state_dir), limit=MAX_REQUEST_BYTES)
    try:
        yield
    finally:
        server.close()
        (daemon.state_dir / SOCKET).unlink(missing_ok=True)
        for client in clients.values():
            client.dismiss()
        await asyncio.gather(*clients)


def _bind(state_dir: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        (state_dir / SOCKET).unlink(missing_ok=True)
        with protocol.socket_address(state_dir) as address:
            listener.bind(address)
        (state_dir / SOCKET).chmod(0o660)  # nobody can connect yet, as it does not listen
    except OSError as error:
        listener.close()
        raise Failure(f"Cannot make the socket {state_dir / SOCKET}: {error.strerror}.") from None
    return listener


class _Connection:
    def __init__(self, daemon: Host, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._daemon = daemon
        self._reader = reader
        self._writer = writer

    def dismiss(self) -> None:
        """End any wait for the client. A command that is under way still gets its answer."""
        self._reader.set_exception(Failure("The daemon has stopped."))

    async def serve(self, welcome: bool) -> None:
        try:
            if not welcome:
                raise Failure(f"The daemon already has {MAX_CLIENTS} clients. Close some.")
            request = await self._request()
            if request.command == "stream":
                await self._stream(**request.model_extra or {})
            else:
                await self._run(request.command, request.model_extra or {})
        except Exception as error:
            if not isinstance(error, EXPECTED):
                log.exception("a command failed")
            self._send(protocol.Refused(status=exit_status(error), message=describe(error)))
        finally:
            await self._hang_up()

    async def _request(self) -> protocol.CommandRequest:
        with suppress(TimeoutError, ValueError):
            async with asyncio.timeout(REQUEST_TIMEOUT):
                return protocol.CommandRequest.model_validate_json(await self._reader.readline())
        raise BadInput(f'Send one line of JSON, of at most {MAX_REQUEST_BYTES} bytes: {{"command": "status"}}')

    async def _run(self, command: str, arguments: dict[str, Any]) -> None:
        gone = asyncio.create_task(self._until_gone())
        try:
            self._send(await run_to_end(self._daemon, command, arguments, self._send, gone))
        finally:
            gone.cancel()

    async def _stream(self, /, sensor: object = None, **others: object) -> None:
        if others or not isinstance(sensor, str | None):
            raise BadInput("The only argument of stream is sensor, a name.")
        with self._daemon.bus.subscribed(Forwarder(self._daemon, sensor, self._send), sensor):
            if error := await self._until_gone():
                raise error

    async def _until_gone(self) -> Exception | None:
        try:
            while await self._reader.read(MAX_REQUEST_BYTES):
                pass
        except FAILURES as error:
            return error
        return None

    def _send(self, message: Message) -> None:
        transport = self._writer.transport
        if transport.get_write_buffer_size() > MAX_BACKLOG_BYTES:
            transport.abort()
        elif not transport.is_closing():
            transport.write(protocol.encode(message))

    async def _hang_up(self) -> None:
        self._writer.close()
        with suppress(OSError):
            async with asyncio.timeout(REQUEST_TIMEOUT):
                await self._writer.wait_closed()
        if self._writer.transport.get_write_buffer_size():
            self._writer.transport.abort()


class Forwarder:
    """Sends a client everything about one sensor or all: statuses, readings, events and notices."""

    def __init__(self, daemon: Host, sensor: str | None, send: Callable[[Message], None]) -> None:
        self._daemon, self._send = daemon, send
        self._layouts: dict[str, Layout | None] = {}
        for name in [daemon.sensor(sensor).name] if sensor else daemon.sensors:
            self(StatusChange(name))

    def __call__(self, event: DaemonEvent) -> None:
        match event:
            case NewReading(source, (time, values, layout, warmup)):
                if self._layouts.get(source) != layout:
                    self(StatusChange(source))
                self._send(protocol.StreamedReading(source=source, time=time, warmup=warmup, values=values.tolist()))
            case StatusChange(source) if source in self._daemon.sensors:
                status = self._daemon.status(source)
                self._layouts[source] = status.layout
                self._send(status)
            case StatusChange(source):
                self._send(protocol.SensorRemoved(source=source))
            case Notice():
                self._send(event)
            case PhaseChange() | AirChange() | Odour() | Verdict():
                self._send(protocol.StreamedEvent(**event.as_dict()))

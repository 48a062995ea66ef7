"""A locked serial port on the event loop."""

import asyncio
import errno
import fcntl
import io
import os
import struct
import termios
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import serial

from enose_drivers.errors import DeviceError, DeviceLost, permission_cure


class Port:
    def __init__(self, path: Path, file: io.FileIO, trace: Callable[[str, bytes], None] | None) -> None:
        self._path = path
        self._file = file
        self._trace = trace

    async def read(self, timeout: float) -> bytes:
        """Whatever arrives first, or nothing after `timeout` real seconds."""
        loop = asyncio.get_running_loop()
        arrived: asyncio.Future[bool] = loop.create_future()

        def wake(readable: bool) -> None:
            if not arrived.done():
                arrived.set_result(readable)

        loop.add_reader(self._file, wake, True)
        timer = loop.call_later(timeout, wake, False)
        try:
            readable = await arrived
        finally:
            timer.cancel()
            loop.remove_reader(self._file)
        received = self.take()
        if readable and not received:
            raise self._lost()
        return received

    def take(self) -> bytes:
        """What has arrived already."""
        try:
            received = self._file.read(4096) or b""
        except OSError as error:
            raise self._lost() from error
        if received and self._trace:
            self._trace("received", received)
        return received

    def write(self, message: bytes) -> None:
        if self._trace:
            self._trace("sent", message)
        try:
            written = self._file.write(message)
        except OSError as error:
            raise self._lost() from error
        if written != len(message):
            raise DeviceError(f"{self._path} takes no more data; unplug the adapter and plug it in again")

    async def reset_board(self) -> bool:
        """Drop DTR for a moment, which restarts an Arduino or an ESP32. False if the port has no such line."""
        line = struct.pack("I", termios.TIOCM_DTR)
        try:
            fcntl.ioctl(self._file, termios.TIOCMBIC, line)
            await asyncio.sleep(0.1)
            self.take()
            fcntl.ioctl(self._file, termios.TIOCMBIS, line)
        except OSError:
            return False
        return True

    def _lost(self) -> DeviceLost:
        return DeviceLost(f"{self._path} has gone; check the cable, and that no other program reads the port")


@asynccontextmanager
async def open_port(
    path: Path, baud: int, stop_bits: int = 1, trace: Callable[[str, bytes], None] | None = None
) -> AsyncIterator[Port]:
    file = await asyncio.to_thread(_open, path, baud, stop_bits)
    try:
        yield Port(path, file, trace)
    finally:
        with suppress(termios.error):  # closing would wait half a minute for output that cannot drain
            termios.tcflush(file, termios.TCOFLUSH)
        with suppress(OSError):
            file.close()


def _open(path: Path, baud: int, stop_bits: int) -> io.FileIO:
    """pyserial locks and sets up the line. A copy of its descriptor keeps both, without its four pipe ends.

    Linux raises DTR at every open, whatever pyserial is told, and many boards restart when it rises. Without HUPCL it
    stays up at a close, so only the first open after plugging in can do that.
    """
    try:
        with serial.Serial(str(path), baud, stopbits=stop_bits, timeout=0, exclusive=True) as line:
            modes = termios.tcgetattr(line.fileno())
            modes[2] &= ~termios.HUPCL
            termios.tcsetattr(line.fileno(), termios.TCSANOW, modes)
            return io.FileIO(os.dup(line.fileno()), "r+")
    except (OSError, ValueError, termios.error) as error:
        raise DeviceError(_explain(path, error)) from error


def _explain(path: Path, error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            present = sorted(map(str, [*Path("/dev/serial/by-id").glob("*"), *Path("/dev").glob("tty[UA][SC][BM]*")]))
            others = f" (present now: {', '.join(present)})" if present else ""
            return f"{path} is not there; plug the device in, or correct `port`{others}"
        case errno.EACCES | errno.EPERM:
            return permission_cure(path, getattr(error, "errno", None))
        case errno.EAGAIN | errno.EBUSY:
            return f"{path} is in use; stop the other enosed, serial monitor or program that has it open"
        case _:
            return f"{path} cannot be used as a serial port ({error}); check `port`"

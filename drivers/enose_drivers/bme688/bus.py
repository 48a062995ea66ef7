"""One address on an I²C bus: locked, retried and traced. Every call blocks."""

import errno
import fcntl
import os
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import smbus2

from enose_drivers.bme688.registers import FIELD_COUNT, FIELD_SIZE, FIELDS
from enose_drivers.driver import Context
from enose_drivers.errors import DeviceError, permission_cure

_RETRIES = 3
_RETRY_PAUSE = 0.02
_UNSUPPORTED = (errno.EOPNOTSUPP, errno.ENOTTY, errno.ENOSYS, errno.EINVAL)

T = TypeVar("T")


class SMBus(Protocol):
    """The part of `smbus2.SMBus` that is used."""

    def read_i2c_block_data(self, address: int, register: int, length: int, /) -> list[int]: ...
    def write_byte_data(self, address: int, register: int, value: int, /) -> None: ...
    def i2c_rdwr(self, *messages: Any) -> None: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Adapter:
    """The way to a bus. A simulator brings its own."""

    node: Path
    open: Callable[[], SMBus]

    @classmethod
    def numbered(cls, bus: int) -> "Adapter":
        return cls(Path(f"/dev/i2c-{bus}"), lambda: smbus2.SMBus(bus))


class NoAnswer(DeviceError):
    """No BME688 is at this address, so the other one is worth a try."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(f"{place} {problem}")
        self.place = place


class I2cDevice:
    def __init__(self, bus: SMBus, address: int, name: str, context: Context, counters: Counter[str]) -> None:
        self.address = address
        self.name = name
        self.call: object | None = None
        """Stands for the bus call under way, so that another thread can tell when one never returns."""
        self._bus = bus
        self._context = context
        self._counters = counters
        self._combined = True

    def write(self, register: int, value: int) -> None:
        """One at a time: the chip does not advance the address on writes, so a block write would corrupt it."""
        self._trace("sent", bytes((register, value)))
        self._retrying(lambda: self._bus.write_byte_data(self.address, register, value))

    def read(self, register: int, length: int = 1) -> bytes:
        self._trace("sent", bytes((register,)))
        received = bytes(self._retrying(lambda: self._bus.read_i2c_block_data(self.address, register, length)))
        self._trace("received", received)
        return received

    def read_fields(self) -> bytes:
        """All three result buffers: in one transfer, or whole buffer by whole buffer on an SMBus-only adapter."""
        if self._combined and (received := self._retrying(self._read_combined)):
            self._trace("sent", bytes((FIELDS,)))
            self._trace("received", received)
            return received
        return b"".join(self.read(FIELDS + slot * FIELD_SIZE, FIELD_SIZE) for slot in range(FIELD_COUNT))

    def _read_combined(self) -> bytes | None:
        reply = smbus2.i2c_msg.read(self.address, FIELD_COUNT * FIELD_SIZE)
        try:
            self._bus.i2c_rdwr(smbus2.i2c_msg.write(self.address, [FIELDS]), reply)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            self._combined = False
            return None
        return bytes(list(reply))  # type: ignore[call-overload]  # smbus2 declares __iter__ wrongly

    def _retrying(self, call: Callable[[], T]) -> T:
        retries = 0
        while True:
            self.call = call
            try:
                result = call()
            except OSError as error:
                if retries == _RETRIES or error.errno == errno.EBUSY:
                    raise self._explain(error) from error
            else:
                if retries:
                    self._counters["bus_retries"] += retries
                return result
            finally:
                self.call = None
            retries += 1
            self._context.clock.block(_RETRY_PAUSE)

    def _explain(self, error: OSError) -> DeviceError:
        if error.errno == errno.EBUSY:
            return DeviceError(f"a kernel driver holds {self.name}; remove its dtoverlay from config.txt and reboot")
        if error.errno == errno.ETIMEDOUT:
            return stuck(self.name)
        return NoAnswer(self.name, f"has stopped answering ({error.strerror or error}); check its wiring and power")

    def _trace(self, direction: str, message: bytes) -> None:
        if self._context.trace:
            self._context.trace(direction, message)


def stuck(name: str) -> DeviceError:
    return DeviceError(f"the bus to {name} is stuck; look for a short on SDA or SCL, and cut the chip's power briefly")


@contextmanager
def open_device(adapter: Adapter, address: int, context: Context, counters: Counter[str]) -> Iterator[I2cDevice]:
    name = f"{address:#x} on {adapter.node}"
    with ExitStack() as stack:
        try:
            bus = adapter.open()
            stack.callback(bus.close)
            _lock(stack, adapter.node, address)
        except FileNotFoundError as error:
            cure = "switch I²C on (`sudo raspi-config nonint do_i2c 0`), or correct `bus`"
            raise DeviceError(f"{adapter.node} is not there; {cure}") from error
        except PermissionError as error:
            raise DeviceError(permission_cure(adapter.node, error.errno)) from error
        except BlockingIOError as error:
            cure = "stop the other enosed, or give each sensor on this bus its own `address`"
            raise DeviceError(f"{name} is in use; {cure}") from error
        except OSError as error:
            raise DeviceError(f"{adapter.node} cannot be opened ({error.strerror or error}); check `bus`") from error
        yield I2cDevice(bus, address, name, context, counters)


def _lock(stack: ExitStack, node: Path, address: int) -> None:
    """Lock the byte of the node whose offset is the address. That holds across users, and ends with the process."""
    try:
        descriptor = os.open(node, os.O_RDWR)
        stack.callback(os.close, descriptor)
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, address, 1, 0))
    except BlockingIOError:
        raise
    except OSError:
        return  # a bus that opens without a node that can be locked is a stand-in, not hardware to be fought over

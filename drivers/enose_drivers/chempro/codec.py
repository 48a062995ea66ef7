"""The ChemPro's frames: bytes in, values out, and no I/O.

A frame is device id, function, command, an 8-bit and a 16-bit length, a big-endian payload, and CRC-16/MODBUS with
the low byte first. All of it comes from third parties' code, and none of it has met a device.
"""

import math
import struct
from enum import Enum, IntFlag
from typing import NamedTuple

from enose_drivers.chempro import CHANNELS

BAUD, STOP_BITS = 38400, 2
WAKE_UP = bytes(512)
START = b"\x0a\x05"
SMALLEST_FRAME, LARGEST_FRAME = 8, 512
REFUSALS = {1: "unknown command", 2: "wrong command code", 3: "out of range", 4: "wrong size", 5: "command disabled"}


class Request(Enum):
    """All that is ever sent. Other commands can erase, reset or lock the device, so nothing here builds a frame."""

    HANDSHAKE = bytes.fromhex("0A 05 9F 06 00 06 03 00 E0 2A")
    ABSOLUTE = bytes.fromhex("0A 05 24 04 00 04 86 43")
    RELATIVE = bytes.fromhex("0A 05 A2 06 00 00 01 00 05 A6")
    BUSY = bytes.fromhex("0A 05 AC 04 00 04 AD E3")

    @property
    def command(self) -> int:
        return self.value[2]


class Busy(IntFlag):
    FATAL_ERROR = 0x0001
    WARMING_UP = 0x0002
    RUNNING_DIAGNOSTICS = 0x0004
    TRANSFERRING_ITS_LOG = 0x0008
    WRITING_FLASH = 0x0010
    ADJUSTING_FLOW = 0x0020
    DECONTAMINATING = 0x0040
    TESTING_ITS_SENSORS = 0x0100
    STABILISING_FLOW = 0x0200


class BadReply(Exception):
    """No reply, or not the one that was asked for."""


class Refusal(BadReply):
    """An error reply."""


class Measurement(NamedTuple):
    values: tuple[float, ...]
    """14 currents in pA, then the outside temperature and the humidity."""
    counter: int


class QueueEntry(NamedTuple):
    """An entry of the device's queue, which holds the relative currents."""

    values: tuple[float, ...]
    stamp: bytes
    """The device's date and time."""
    valid: bool
    base_levels: bool
    """The currents are the device's new zero, not a sample."""


def _crc_entry(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ (0xA001 if value & 1 else 0)
    return value


_CRC_TABLE = [_crc_entry(byte) for byte in range(256)]


def crc(message: bytes | bytearray) -> int:
    """Zero for a whole frame that is intact."""
    value = 0xFFFF
    for byte in message:
        value = value >> 8 ^ _CRC_TABLE[(value ^ byte) & 0xFF]
    return value


class Deframer:
    """Finds the intact frames in a stream with noise in it, however the stream is cut up."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._checked = 0
        """Frames that would end at or before this offset have failed their CRC already."""

    def feed(self, received: bytes) -> list[bytes]:
        buffer, frames = self._buffer, []
        buffer += received
        start = used = 0
        # Noise can look like the start of a long frame, so an unfinished one does not end the search.
        while 0 <= (start := buffer.find(START, start)) <= len(buffer) - SMALLEST_FRAME:
            size = 4 + (buffer[start + 3] or int.from_bytes(buffer[start + 4 : start + 6]))
            end = start + size
            if (
                SMALLEST_FRAME <= size <= LARGEST_FRAME
                and self._checked < end <= len(buffer)
                and not crc(buffer[start:end])
            ):
                frames.append(bytes(buffer[start:end]))
                start = used = end
            else:
                start += 1
        del buffer[: max(used, len(buffer) - LARGEST_FRAME)]
        self._checked = len(buffer)
        return frames


def answers(frame: bytes, request: Request) -> bool:
    """False for an adapter's echo, and for a late reply to another request."""
    return frame != request.value and all(frame[2] != other.command for other in Request if other is not request)


def decode_handshake(frame: bytes) -> None:
    _expect(frame, Request.HANDSHAKE, len(frame) == 8)


def decode_busy(frame: bytes) -> Busy:
    # An error reply has the same size. Codes 4 and 5 set a bit that no state has; 1 to 3 can only pass as busy.
    _expect(frame, Request.BUSY, len(frame) == 10 and frame[6:8] not in (b"\x04\x00", b"\x05\x00"))
    return Busy(int.from_bytes(frame[6:8]))


def decode_absolute(frame: bytes) -> Measurement:
    """Only offsets below 120 are used, since padding may move the rest."""
    _expect(frame, Request.ABSOLUTE, len(frame) >= 122)
    currents = struct.unpack_from(">16f", frame, 6)
    temperature, humidity = struct.unpack_from(">2f", frame, 78)
    return Measurement(_tidy(*(currents[channel - 1] for channel in CHANNELS), temperature, humidity), frame[119])


def decode_relative(frame: bytes) -> QueueEntry | None:
    """`None` if the device's queue is empty."""
    if frame[2] == Request.RELATIVE.command and (len(frame) == SMALLEST_FRAME or frame[6] == 0):
        return None
    _expect(frame, Request.RELATIVE, len(frame) >= 130)
    hundredths = struct.unpack_from(">16h", frame, 68)
    temperature, _, humidity = struct.unpack_from(">3f", frame, 112)
    values = _tidy(*(hundredths[channel - 1] / 100 for channel in CHANNELS), temperature, humidity)
    return QueueEntry(values, frame[12:20], valid=frame[8] == 1, base_levels=frame[126] != 0)


def _expect(frame: bytes, request: Request, fits: bool) -> None:
    if frame[2] == request.command and fits:
        return
    if len(frame) == 10:
        raise Refusal(f"it refused command {request.command}: {REFUSALS.get(frame[6], 'unknown error code')}")
    raise BadReply(f"it answered command {request.command} with command {frame[2]} in {len(frame)} bytes")


def _tidy(*values: float) -> tuple[float, ...]:
    """A 32-bit float holds seven digits: 85.38, not 85.37999725341797."""
    return tuple(float(f"{value:.7g}") if math.isfinite(value) else math.nan for value in values)

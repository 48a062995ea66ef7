"""One request, one reply."""

import time
from collections import Counter

from enose_drivers.chempro import codec
from enose_drivers.chempro.codec import BadReply, Request
from enose_drivers.clock import Clock
from enose_drivers.port import Port

_BEFORE_WAKE_UP = 3.0
_BEFORE_HANDSHAKE = 0.5
_HANDSHAKE_TRIES = 5
_AFTER_HANDSHAKE = 5.0
_REPLY_TIMEOUT = 1.0
_BYTE_TIMEOUT = 0.2
"""A reply that is still arriving gets this much longer for each byte: twice the device's figure, for USB."""
_LONGEST_REPLY = 4.0
"""The end of that patience, in case what arrives is endless noise."""


class Silence(BadReply):
    """Not one byte came."""


class Transport:
    """The only writer to the port, and it writes only the wake-up and members of `Request`."""

    def __init__(self, port: Port, clock: Clock, counters: Counter[str]) -> None:
        self._port = port
        self._clock = clock
        self._counters = counters
        # A hurried clock does not hurry the other end of a pseudo-terminal.
        self._timeout = max(_REPLY_TIMEOUT / clock.speed, _BYTE_TIMEOUT)

    async def wake(self) -> None:
        """Raises the last `BadReply` if the device never shakes hands."""
        await self._clock.sleep(_BEFORE_WAKE_UP)
        self._port.write(codec.WAKE_UP)
        for tries_left in reversed(range(_HANDSHAKE_TRIES)):
            await self._clock.sleep(_BEFORE_HANDSHAKE)
            try:
                codec.decode_handshake(await self.ask(Request.HANDSHAKE))
                break
            except BadReply:
                if not tries_left:
                    raise
        await self._clock.sleep(_AFTER_HANDSHAKE)

    async def ask(self, request: Request) -> bytes:
        """The intact frame that answers. Raises `BadReply`."""
        self._port.take()
        self._port.write(request.value)
        deframer, heard = codec.Deframer(), False
        asked = time.monotonic()
        deadline = asked + self._timeout
        while received := await self._port.read(max(deadline - time.monotonic(), 0)):
            heard = True
            for frame in deframer.feed(received):
                if codec.answers(frame, request):
                    return frame
            if time.monotonic() > asked + _LONGEST_REPLY * self._timeout:
                break
            deadline = max(deadline, time.monotonic() + _BYTE_TIMEOUT)
        self._counters["bad_frames" if heard else "timeouts"] += 1
        raise BadReply("its replies are damaged") if heard else Silence("it does not answer")

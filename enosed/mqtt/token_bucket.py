"""A limit on how fast others may send."""

import time


class TokenBucket:
    """It allows `rate` a second, and `burst` at once."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate = rate
        self._burst = self._left = burst
        self._then = time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._then = min(self._left + (now - self._then) * self._rate, self._burst), now
        if self._left < 1:
            return False
        self._left -= 1
        return True

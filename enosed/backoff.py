"""The one policy for trying again, for sensors and the broker alike."""

import random

from enose_drivers.clock import Clock

FIRST_WAIT = 1.0
GROWTH = 1.8
LONGEST_WAIT = 60.0
PROVEN_AFTER = 300.0
"""Seconds that a connection must last before its troubles are forgotten. A loose plug stays one trouble."""
REASONS_TOLD = 5
"""Most reasons worth a log line in one spell of trouble, since some messages differ every time."""


class Backoff:
    """Call `connected` when it works, `failed` when it does not, and `wait` before the next try."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._delay = FIRST_WAIT
        self._since: float | None = None
        self._told: set[str] = set()
        self._owes_good_news = False

    def connected(self) -> bool:
        """Note a success. True if the last failure was logged, so that the return deserves a line too."""
        self._since = self._clock.now()
        owed, self._owes_good_news = self._owes_good_news, False
        return owed

    def failed(self, reason: str, *, permanent: bool = False) -> bool:
        """Note a failure, which is `permanent` if only a person can help. True if it is news, and worth a log line."""
        if self._since is not None:
            self._delay = FIRST_WAIT
            if self._clock.now() - self._since >= PROVEN_AFTER:
                self._told.clear()
            self._since = None
        if permanent:
            self._delay = LONGEST_WAIT
        if reason in self._told or len(self._told) >= REASONS_TOLD:
            return False
        self._told.add(reason)
        self._owes_good_news = True
        return True

    async def wait(self) -> None:
        """Sleep, for longer each time, with jitter so that many clients do not return at one instant."""
        delay, self._delay = self._delay, min(self._delay * GROWTH, LONGEST_WAIT)
        await self._clock.sleep(delay * random.uniform(0.8, 1.0))

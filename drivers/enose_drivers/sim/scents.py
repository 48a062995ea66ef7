"""What a ChemPro 100i smells on a lab bench.

Clean-air currents, noise and the 16-second ramp follow one published plot of jasmine. The scents' patterns, the
purge's tail and the effect of humidity are invented.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from enose_drivers.chempro import ABSOLUTE
from enose_drivers.reading import Floats, Recording
from enose_drivers.sim.chance import Drift, Noise, pulse, traits

SCENTS = ("cinnamon", "coffee", "grape", "lemon peel", "pineapple", "strawberry", "vanilla")

_CLEAN = np.array([85.3, 108.7, 93.4, 64.6, 37.3, 18.4, 7.0, -104.5, -129.2, -95.1, -44.3, -17.7, -6.1, -2.3])
_NOISE = np.array([0.14, 0.16, 0.10, 0.13, 0.14, 0.10, 0.07, 0.10, 0.14, 0.12, 0.14, 0.12, 0.08, 0.05])
_REACH = np.array([5.0, 8.0, 14.0, 17.0, 14.0, 8.0, 3.0, 12.0, 12.0, 14.0, 22.0, 20.0, 11.0, 4.0])
"""The size of a usual step on each channel, in pA."""
_FILTER = 16
"""The device averages this many measurements."""


@dataclass
class _Sample:
    start: float
    end: float
    step: Floats


class Bench:
    """The same seed and the same exposures give the same values. Any name is a scent, with a pattern of its own."""

    def __init__(self, seed: int = 0) -> None:
        self._random = np.random.default_rng(seed)
        self._noise = Noise(self._random, 16)
        self._drift = Drift(self._random, 16, 1800, 3 * 86400)
        self._exposures: list[_Sample] = []

    def present(
        self, scent: str | Mapping[str, float], start: float, end: float = math.inf, strength: float = 1.0
    ) -> None:
        """Hold a scent, or a mixture of scents by share, to the inlet. No two samples are quite alike."""
        shares = {scent: 1.0} if isinstance(scent, str) else scent
        pattern = np.sum([share * traits(name, 14) for name, share in shares.items()], axis=0)
        sample = pattern * self._random.lognormal(0, 0.1) + self._random.normal(0, 0.04, 14)
        self._exposures.append(_Sample(start, end, strength * _REACH * sample))

    def purge(self, time: float) -> None:
        """Take away whatever is at the inlet."""
        for exposure in self._exposures:
            exposure.end = max(exposure.start, min(exposure.end, time))

    def measure(self, first: int, count: int = 1) -> Floats:
        """The measurements of `count` whole seconds from `first` on, in the columns of `ABSOLUTE`."""
        ticks = np.arange(first - _FILTER + 1, first + count)
        times = ticks.astype(np.float64)
        noise, drift = self._noise.at(ticks), self._drift.at(times)
        currents = _CLEAN + 4 * _NOISE * noise[:, :14] + 0.03 * _REACH * (drift[:, :14] + drift[:, 15:])
        for exposure in self._exposures:
            felt = slice(*np.searchsorted(times, (exposure.start, exposure.end + 900)))
            if felt.start < felt.stop:
                currents[felt] += np.outer(_level(times[felt], exposure), exposure.step)
        weather = np.array([22.5, 35.0]) + np.array([0.5, 2.0]) * drift[:, 14:] + 0.1 * noise[:, 14:]
        windows = np.lib.stride_tricks.sliding_window_view(np.hstack([currents, weather]), _FILTER, axis=0)
        measured: Floats = windows.mean(axis=-1).round(3)
        return measured

    def record(self, seconds: int, start: int = 0) -> Recording:
        """What the driver would read, with no wire in between."""
        return Recording(ABSOLUTE, np.arange(start, start + seconds, dtype=np.float64), self.measure(start, seconds))


def _level(times: Floats, exposure: _Sample) -> Floats:
    """At once on arrival, sagging as the flask's headspace thins; on a purge most goes at once and the rest slowly."""
    start, end = exposure.start, exposure.end
    return (
        0.9 * pulse(times, start, end, 0.3, 0.3)
        + 0.1 * pulse(times, start, end, 0.3, 40)
        - 0.1 * pulse(times, start, end, 200, 0.3)
    )

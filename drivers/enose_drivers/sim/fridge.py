"""What a BME688 smells in a fridge: compressor cycles, door openings and food that ages.

Clean-air resistances, the climb after a sleep and the length of the warm-up follow public recordings. The foods'
patterns, their ageing and the effects of cold and damp are invented.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from enose_drivers.bosch.cycles import COLUMNS
from enose_drivers.bosch.profiles import DEFAULT_PROFILE, STEPS, DutyCycle, HeaterProfile
from enose_drivers.reading import Floats, Layout, Recording
from enose_drivers.sim.chance import Drift, Noise, pulse, traits

DAY = 86400.0
FOODS = {
    **dict.fromkeys(("pork", "steak", "chicken"), "meat"),
    **dict.fromkeys(("broccoli", "green pepper", "mushroom", "carrot"), "vegetable"),
    **dict.fromkeys(("apple", "tangerine", "banana", "pear"), "fruit"),
    **dict.fromkeys(("coffee", "milk", "orange juice"), "drink"),
}
"""Each food's category."""
FRESHNESS = {"fresh": 1.0, "mostly fresh": 3.0, "partially rotten": 5.0, "rotten": 7.0}
"""Each level's middle, in days of age."""

_TRAITS = 7
_CONTINUOUS = DutyCycle()


@dataclass
class _Food:
    start: float
    end: float
    age: float
    ageing: float
    strength: float
    fresh: Floats
    rotten: Floats

    def days(self, times: Floats, leaps: list[tuple[float, float]]) -> Floats:
        """Its age."""
        days = self.age + np.clip(times - self.start, 0, self.end - self.start) * self.ageing / DAY
        for time, length in leaps:
            if self.start <= time < self.end:
                days += length * np.clip((times - time) / 30, 0, 1)
        return days


class Fridge:
    """The same seed and the same events give the same values. With `cold=False` it is a quiet room.

    `lags` are the time constants, in seconds, with which a food's vapour comes and goes.
    """

    def __init__(self, seed: int = 0, cold: bool = True, lags: tuple[float, float] = (40, 70)) -> None:
        self._lags = lags
        self._random = np.random.default_rng(seed)
        self._cold = cold
        self._noise = Noise(self._random, 4)
        self._drift = Drift(self._random, 5, 3 * 3600, 10 * DAY)
        self._period = self._random.uniform(2100, 3000)
        self._phase = self._random.uniform()
        self._foods: list[_Food] = []
        self._leaps: list[tuple[float, float]] = []
        self._openings: list[tuple[float, float]] = []

    def put(
        self,
        food: str | Mapping[str, float],
        start: float,
        end: float = math.inf,
        age: float = 0.0,
        ageing: float = 1.0,
        strength: float = 1.0,
    ) -> None:
        """Put in a food, or a blend of foods by share, `age` days old. It ages `ageing` times as fast as time passes.

        Any name is a food, and no two specimens are quite alike. The door is `open_door`'s business.
        """
        shares = {food: 1.0} if isinstance(food, str) else food
        fresh, rotten = np.sum([share * _patterns(name) for name, share in shares.items()], axis=0)
        specimen = self._random.normal(0, 0.02, _TRAITS)
        strength *= self._random.lognormal(0, 0.08)
        self._foods.append(_Food(start, end, age, ageing, strength, fresh + specimen, rotten + specimen))

    def empty(self, time: float) -> None:
        """Take all food out."""
        for food in self._foods:
            food.end = max(food.start, min(food.end, time))

    def skip_days(self, time: float, days: float) -> None:
        """Age the food by so many days within half a minute."""
        self._leaps.append((time, days))

    def open_door(self, time: float, seconds: float = 20.0) -> None:
        self._openings.append((time, time + seconds))

    def use_door(self, days: float, per_day: int = 15) -> None:
        """Open the door as a household does, at random between 7:00 and 22:00."""
        for day in range(math.ceil(days)):
            for hour in self._random.uniform(7, 22, per_day):
                self.open_door(day * DAY + hour * 3600, self._random.uniform(5, 40))

    def shop(self, days: int, every: int = 1, kept: float = 2.0) -> None:
        """Buy a food or so a day, at one go `every` few days, and eat each within `kept` days."""
        for day in range(0, days, every):
            time = day * DAY + self._random.uniform(9, 19) * 3600
            for food in self._random.choice([*FOODS], self._random.integers(every - 1, 2 * every + 1)):
                self.put(food, time, time + self._random.uniform(0.3, kept) * DAY)

    def cycles(
        self,
        starts: Floats,
        profile: HeaterProfile,
        heated: Floats | float = math.inf,
        awake: Floats | float = math.inf,
    ) -> Floats:
        """The heater cycles that begin at the rising times `starts`, one row each, in `COLUMNS`.

        `heated` is the seconds since a cold start, and `awake` the number of cycles since the chip last slept.
        """
        ends, clean, basis = _heating(profile)
        times = starts[:, None] + ends
        noise, drift = self._noise.at((times * 20).astype(np.int64)), self._drift.at(times)
        door = self._door(times)
        chill = self._compressor(times)
        temperature = (6.0 if self._cold else 24.0) + 0.4 * drift[..., 0] + 1.2 * chill + 5 * door
        humidity = 45 + 2 * drift[..., 1] + 7 * chill + 18 * door
        pressure = 1005 + 5 * drift[..., 2]
        # Water vapour lowers the resistance, most of all at cool steps.
        damp = np.log(humidity / 45) + 0.065 * (temperature - (6.0 if self._cold else 24.0))
        log_ohms = clean - (0.25 - 0.08 * basis[0]) * damp + 0.04 * drift[..., 3] + 0.015 * basis[0] * drift[..., 4]
        log_ohms -= 0.6 * np.log1p(self._vapour(times, basis) * (1 - 0.6 * door))
        log_ohms -= np.reshape(0.9 * np.exp(-heated / 400) + 1.27 * 0.28**awake, (-1, 1))
        gas = np.minimum(np.exp(log_ohms + 0.004 * noise[..., 0]), 102_400_000).round()
        weather = [
            (temperature + 0.01 * noise[..., 1]).round(2),
            np.clip(humidity + 0.05 * noise[..., 2], 0, 100).round(2),
            (pressure + 0.02 * noise[..., 3]).round(2),
        ]
        return np.hstack([gas, *(values[:, :1] for values in weather), *weather])

    def record(
        self,
        seconds: float,
        start: float = 0.0,
        profile: HeaterProfile = DEFAULT_PROFILE,
        duty: DutyCycle = _CONTINUOUS,
    ) -> Recording:
        """What the driver would read from a warm chip, with no wire in between."""
        slots = np.arange(int(seconds / profile.seconds), dtype=np.float64)
        awake = slots % (duty.scans + duty.sleeps)
        scanning = awake < duty.scans
        starts = (start + slots[scanning] * profile.seconds).round(3)
        values = self.cycles(starts, profile, awake=awake[scanning] if duty.sleeps else math.inf)
        return Recording(Layout(COLUMNS, "bme688", profile.name, duty.name), starts, values)

    def _compressor(self, times: Floats) -> Floats:
        """From 1 down to -1 while it runs, a third of the time, and slowly back. No two rounds are equally long."""
        rounds = times / self._period + self._phase + 0.4 * np.sin(times / 9000)
        return np.interp(rounds % 1, (0, 0.35, 1), (1, -1, 1)) * self._cold

    def _door(self, times: Floats) -> Floats:
        """The share of room air, from 0 to 1."""
        share = np.zeros_like(times)
        for start, end in self._openings:
            if felt := _felt(times, start, end + 2000):
                share[felt] += (1 - share[felt]) * pulse(times[felt], start, end, 25, 180)
        return share

    def _vapour(self, times: Floats, basis: Floats) -> Floats:
        vapour = np.zeros_like(times)
        for food in self._foods:
            if felt := _felt(times, food.start, food.end + max(2000, 20 * self._lags[1])):
                rot = 6 * np.minimum(food.days(times[felt], self._leaps) / 7, 1.5) ** 2
                smell = 2 * np.exp(food.fresh @ basis) + rot * np.exp(food.rotten @ basis)
                vapour[felt] += food.strength * smell * pulse(times[felt], food.start, food.end, *self._lags)
        return vapour


def _felt(times: Floats, start: float, end: float) -> slice | None:
    """The cycles that reach into a stretch of time."""
    first, last = int(np.searchsorted(times[:, -1], start)), int(np.searchsorted(times[:, 0], end))
    return slice(first, last) if first < last else None


def _patterns(food: str) -> Floats:
    """How it smells fresh, and rotten. Foods of one category are alike."""
    category, own = FOODS.get(food, food), traits(food, _TRAITS)
    fresh = 0.45 * traits(f"any {category}", _TRAITS) + 0.25 * own
    return np.stack([fresh, 0.6 * fresh + 0.1 * own + 0.3 * traits(f"rotten {category}", _TRAITS)])


@lru_cache(maxsize=32)
def _heating(profile: HeaterProfile) -> tuple[Floats, Floats, Floats]:
    """When each step ends, its clean log-resistance, and how it responds to each trait of a smell."""
    celsius, counts = np.array(profile.steps, dtype=np.float64).T
    lengths = counts * profile.time_base / 1000
    held = lengths.copy()
    for step in range(1, STEPS):
        held[step] += held[step - 1] * (celsius[step] == celsius[step - 1])
    heat, unsettled = (celsius - 210) / 110, np.exp(-held / 1.5)
    clean = np.interp(celsius, (50, 100, 200, 320, 400), np.log((3e7, 5.3e6, 3.3e5, 1.2e5, 6e4)))
    clean += unsettled * np.interp(celsius, (100, 200, 320), (0.9, 0.3, -0.45))
    shapes = [heat, heat**2 - 0.6, unsettled - 0.4, heat * (unsettled - 0.4), np.cos(held * 2), np.sin(held + 3 * heat)]
    return lengths.cumsum(), clean, np.stack([*shapes, np.full(STEPS, 0.4)])

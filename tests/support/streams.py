"""Made-up streams, and running the core and training on them in this process."""

from pathlib import Path

import numpy as np

from enose_drivers.reading import Layout, Recording
from enose_models.recipes import DEFAULT
from enosed.core.events import AirChange, PhaseChange, Verdict
from enosed.core.pipeline import Pipeline
from enosed.datasets import Entry
from enosed.training.examples import make_example
from enosed.training.train import train

CLEAN = np.array([150.0, 60.0, 180.0, 700.0, 90.0, 310.0])
SMELLS = {
    "air": np.zeros(6),
    "lemon": np.array([-0.9, -0.2, -0.5, -0.1, -0.7, -0.3]),
    "fish": np.array([-0.2, -0.9, -0.3, -0.8, -0.1, -0.6]),
    "mint": np.array([-0.5, -0.5, -1.1, -0.2, -0.1, -0.1]),
    "paint": np.array([0.8, -1.6, 0.5, -0.1, -1.9, 0.6]),
}


def exposure(count, start, end=np.inf, rise=4.0, fall=12.0):
    """From 0 to 1 and back, as a metal-oxide sensor follows a sample."""
    steps = np.arange(count)
    up = 1 - np.exp(-np.clip(np.minimum(steps, end) - start, 0, None) / rise)
    return up * np.exp(-np.clip(steps - end, 0, None) / fall)


def stream(levels, seed=0, cadence=1.0, noise=0.003, day=0.0, clean=CLEAN, **weather):
    """Readings whose logarithms depart from clean air by `levels`, with noise and one offset for the day."""
    random = np.random.default_rng(seed)
    values = clean * np.exp(levels + random.normal(0, day, len(clean)) + random.normal(0, noise, levels.shape))
    values = np.column_stack([values, *(np.broadcast_to(each, len(values)) for each in weather.values())])
    return Recording(Layout((*"abcdef"[: len(clean)], *weather)), np.arange(len(values)) * cadence, values)


def presented(smell, seed=0, strength=1.0, count=160, **options):
    """Clean air, the smell from reading 30 to reading 110, and a purge."""
    pattern = SMELLS[smell] if isinstance(smell, str) else smell
    return stream(np.outer(exposure(count, 30, 110), strength * pattern), seed, **{"day": 0.03, **options})


def in_place(smell, seed=0, count=80, **options):
    pattern = SMELLS[smell] if isinstance(smell, str) else smell
    return stream(np.tile(pattern, (count, 1)), seed, **{"day": 0.03, **options})


def valves(smells, seed=0, each=100, lag=12, **options):
    """One smell after another at random strengths, on sensors that lag and never quite recover. Also its stretches."""
    random, speeds = np.random.default_rng(seed), 1 / np.array([4, 8, 5, 20, 6, 30])
    wanted = np.repeat([random.uniform(0.6, 1.3) * SMELLS[smell] for smell in smells], each, axis=0)
    levels = [np.zeros(6)] * lag
    for target in wanted[:-lag]:
        levels.append(levels[-1] + speeds * (target - levels[-1]) / (2 if not target.any() else 1))
    stretches = [(smell, (each * number, each * (number + 1))) for number, smell in enumerate(smells)]
    return stream(np.array(levels), seed, **{"day": 0.02, **options}), stretches


def example(recording, label, group, category=None, freshness=None, stretch=None, **extra):
    return make_example(
        Entry(Path(f"{label}-{group}.csv"), label, category, freshness, str(group), extra, stretch), recording
    )


def examples(labels, days=4, make=presented, **options):
    return [
        example(make(label, 100 * day + index + 1, **options), label, day)
        for index, label in enumerate(labels)
        for day in range(days)
    ]


def trained(taught, recipe=DEFAULT, order=()):
    return train(taught, recipe, order, lambda done, step: None)


class Run:
    def __init__(self, recording, model=None, baseline=None, min_confidence=None):
        self.pipeline = Pipeline("test", recording.layout, model, baseline, min_confidence)
        self.events = []
        self.feed(recording)

    def feed(self, readings):
        self.events += self.pipeline.run(readings)
        return self

    @property
    def phases(self):
        return [event.phase.value for event in self.events if isinstance(event, PhaseChange)]

    def times(self, phase):
        return [event.time for event in self.events if isinstance(event, PhaseChange) and event.phase == phase]

    @property
    def verdicts(self):
        return [event for event in self.events if isinstance(event, Verdict)]

    @property
    def named(self):
        """The labels that were published, but for air."""
        return {verdict.answer.label for verdict in self.verdicts} - {None, "air"}

    def shown(self, time):
        """The phase and the label that a subscriber has at that time."""
        phase = label = None
        for event in (event for event in self.events if event.time <= time):
            if isinstance(event, PhaseChange):
                phase, label = event.phase.value, None
            elif isinstance(event, Verdict):
                label = event.answer.label
        return phase, label

    @property
    def air(self):
        return [event.changed for event in self.events if isinstance(event, AirChange)]

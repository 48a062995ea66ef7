"""Finds the exposure in a recording, and with it the windows that show the smell and those that show clean air."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from enose_drivers.reading import Floats
from enose_drivers.recording import Recording
from enose_models.features import LEVEL, Window, summarise
from enosed.core.events import Phase
from enosed.core.excursion import LAG, Excursion
from enosed.core.phases import HOME, SETTLED
from enosed.core.sniffer import FIRST_WINDOW, WINDOW, Sniffer

SHARP = 1.0
"""An arrival this fast, in noise limits per reading, is a sample being presented rather than a slow swell."""
LEAST_SHARE = 0.05
"""An excursion that is stable for less of the recording than this is a disturbance, such as a door."""


class Sniff(NamedTuple):
    """One window that the live pipeline would classify."""

    time: float
    stretch: int
    """Counts the steady stretches. Evidence is pooled within one."""
    age: int
    """Readings since the stretch began."""
    summary: Floats
    reading: Floats


@dataclass
class Sniffed:
    cadence: float = 0.0
    """Zero if the recording never settled."""
    everything: list[Sniff] = field(default_factory=list)
    """All windows: what to learn from if the smell was there throughout."""
    smell: list[Sniff] = field(default_factory=list)
    """The windows inside the exposure; none if no onset from a plateau was found."""
    air: list[Sniff] = field(default_factory=list)
    """The clean air before that onset and after the purge."""
    sharp: bool = False


class _Episode(NamedTuple):
    trip: Excursion
    lead_in: Sniff
    drift: Floats
    """The change of level per reading during the lead-in."""
    first: int
    """The index of the first window after its onset."""


def sniff(recording: Recording) -> Sniffed:
    sniffer = Sniffer(recording.layout, recording.baseline)
    sniffs: list[Sniff] = []
    phases: list[Phase | None] = []
    episodes: list[_Episode] = []
    for index, reading in enumerate(recording):
        if not sniffer.step(reading):
            continue
        trip = sniffer.detector.excursion if sniffer.detector else None
        if trip and trip.seen and (not episodes or trip is not episodes[-1].trip):
            before = np.nan_to_num(recording.values[max(index - 2 * LAG, 0)], posinf=0, neginf=0)
            episodes.append(_Episode(trip, *_lead_in(sniffer, reading.time, before), len(sniffs)))
        if sniffer.due and not sniffer.leveller.missing:
            window = sniffer.window()
            sniffs.append(Sniff(reading.time, sniffer.stretch, sniffer.age, summarise(window), window.reading))
            phases.append(sniffer.phase)
    if not sniffs and sniffer.smooth.count and sniffer.detector and not sniffer.leveller.missing:
        # Too short to settle, but a dataset with nothing better can still be learnt from its ends.
        count = min(sniffer.detector.count + 1, FIRST_WINDOW)
        window = Window(sniffer.smooth.last(count), sniffer.rough.last(count), sniffer.reading(), None)
        return Sniffed(0.0, [Sniff(float(recording.times[-1]), 0, 0, summarise(window), window.reading)])
    sniffed = Sniffed(sniffer.leveller.cadence.seconds, sniffs)
    for episode in episodes:
        if _split(sniffed, phases, episode):
            break
    return sniffed


def _lead_in(sniffer: Sniffer, time: float, reading: Floats) -> tuple[Sniff, Floats]:
    """The plateau that an onset has just left, without the readings that it took to notice."""
    assert sniffer.detector
    count = min(sniffer.detector.count + 1, WINDOW)
    keep = max(count - 2 * LAG, min(count, 3))
    window = Window(sniffer.smooth.last(count)[:keep], sniffer.rough.last(count)[:keep], reading, None)
    return Sniff(time, -1, 0, summarise(window), reading), (window.rough[-1] - window.rough[0]) / max(keep - 1, 1)


def _split(sniffed: Sniffed, phases: list[Phase | None], episode: _Episode) -> bool:
    """Serializable smell from air around this onset, if it leads from a flat plateau to a lasting, clear exposure."""
    trip, before, after = episode.trip, sniffed.everything[: episode.first], sniffed.everything[episode.first :]
    if not after:
        return False
    distances = np.array([trip.distance(window.summary[LEVEL]) for window in after])
    peak, top = distances.max(), int(distances.argmax())
    inside = [
        window
        for index, (window, phase) in enumerate(zip(after, phases[episode.first :], strict=True))
        if phase is Phase.STABLE and distances[index] > peak * (HOME if index <= top else 0.5)
    ]
    lead_in = [*before, episode.lead_in]
    wander = max(trip.distance(window.summary[LEVEL]) for window in lead_in)
    flat = wander < 2 * HOME * peak and np.linalg.norm(episode.drift * trip.weight) < SETTLED * trip.peak_speed
    if peak < trip.clear or not flat or len(inside) < max(LEAST_SHARE * len(sniffed.everything), 1):
        return False
    purged = [
        window
        for window, phase, distance in zip(after, phases[episode.first :], distances, strict=True)
        if phase is Phase.BASELINE and distance < HOME * peak
    ]
    sniffed.smell, sniffed.air, sniffed.sharp = inside, lead_in + purged, trip.peak_speed > SHARP
    return True

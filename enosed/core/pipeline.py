"""From readings to their events. Live sensing, replay, training and evaluation all run this.

It does no I/O and reads no clock. Each frame that is due becomes a cue for the phase, from what the detector saw and
what the model decided.
"""

from collections.abc import Iterable, Iterator, Mapping
from math import isfinite

import numpy as np

from enose_drivers.reading import Floats, Layout, Reading
from enose_models.decision import Decision
from enose_models.model import Model
from enose_models.taxonomy import AIR
from enosed.core import params
from enosed.core.baseline import Baseline, ChangeDetector
from enosed.core.classifier import Due, StreamClassifier
from enosed.core.detector import Metric, Motion, Observation
from enosed.core.events import AirChange, Event, Odour, Phase, PhaseChange, Verdict
from enosed.core.memory import Ageing
from enosed.core.odour import OdourMonitor, OdourState
from enosed.core.phases import Cue, PhaseMachine
from enosed.core.segmenter import Block, Break, Segmenter

_CUES = {Motion.CHANGING: Cue.CHANGING, Motion.DIPPING: Cue.UNDECIDED, Motion.RECOVERING: Cue.FADING}


def _at_rest(seen: Observation) -> bool:
    return seen.quiet and seen.steady_for > params.STRIDE_FRAMES


def _overdue(frames: int, seconds: float) -> bool:
    shortest, longest = params.STRIDE_SECONDS
    return seconds >= longest or (seconds >= shortest and frames >= params.STRIDE_FRAMES)


class Pipeline:
    """`min_confidence` trades answers against mistakes; by default it is the model's own."""

    def __init__(
        self,
        source: str,
        layout: Layout,
        model: Model | None = None,
        baseline: Mapping[str, float] | None = None,
        min_confidence: float | None = None,
    ) -> None:
        self.source, self.layout, self._min_confidence = source, layout, min_confidence
        self.verdict: Verdict | None = None
        """The last one emitted, until it lapses."""
        self.air_changed = False
        self.odour = OdourMonitor(layout)
        self._ageing: Ageing | None = None
        self._phases = PhaseMachine()
        self._baseline = Baseline(layout.gas, baseline)
        self._segmenter = Segmenter(layout)
        self._classifier: StreamClassifier | None = None
        self._change: ChangeDetector | None = None
        self._values: Floats | None = None
        """The newest frame."""
        self._calm: Metric | None = None
        """That frame's metric, if the signal was at rest."""
        self._decision: Decision | None = None
        self._emitted: object = None
        self._declared_clean: Floats | None = None
        """The air that the user called clean, for as long as it is still there."""
        self._start = self._due_time = 0.0
        self._frames = self._skipped = 0
        self.swap(model)

    @property
    def phase(self) -> Phase | None:
        return self._phases.phase

    @property
    def baseline(self) -> dict[str, float] | None:
        """The clean air in force, by channel, in the channels' own units."""
        return self._baseline.as_dict()

    @property
    def ageing(self) -> Ageing | None:
        return self._classifier.extractor.ageing if self._classifier else self._ageing

    def resume(self, odour: OdourState | None, ageing: Ageing | None) -> None:
        """Take up the hours that an earlier pipeline has seen. Call it before the first model and reading."""
        self.odour, self._ageing = OdourMonitor(self.layout, odour), ageing

    def step(self, reading: Reading) -> list[Event]:
        """A reading in calm air is kept until a frame is due, since a block costs little more than one frame.

        At the end of a stream, `run(())` works off what was kept.
        """
        events = list(self._events(self._segmenter.feed((reading,))))
        if self._segmenter.pending and not self._can_wait(reading):
            events += self._events(self._segmenter.flush())
        return events

    def run(self, readings: Iterable[Reading]) -> Iterator[Event]:
        """The same events as `step` gives for each reading in turn, at a fraction of the cost."""
        return self._events(self._segmenter.run(readings))

    def swap(self, model: Model | None) -> None:
        """Use another model from the next reading on. If it does not suit, raises `ModelError` and keeps the old."""
        new = StreamClassifier(model, self.layout, self._min_confidence) if model else None
        home = self._baseline.values
        if new:
            spec, channels = new.model.input_spec, new.extractor.channels
            if home is None and spec.air is not None and not spec.polarity:
                home = np.zeros(len(self.layout.gas))
                home[channels] = spec.air
            self._segmenter.watch(channels, spec, home)
            if self._classifier:
                new.extractor.resume(self._classifier.extractor)
            else:
                new.extractor.restart(self._ageing)
        else:
            self._segmenter.watch(None, home=home)
        self._classifier, self._decision, self.verdict = new, None, None
        self._segmenter.hurried = True

    def reset_baseline(self) -> bool:
        """Take the present air for clean, whatever the model says of it. False if there is no usable air yet."""
        if self._values is None:
            return False
        self._baseline.values = self._values.copy()
        self._segmenter.set_home(self._baseline.values)
        self._declared_clean = self._baseline.values
        self.reset_odour()
        return True

    def reset_odour(self) -> None:
        """Take the present air for the usual air."""
        self.odour.reset()
        self._segmenter.hurried = True

    def _events(self, items: Iterable[Block | Break]) -> Iterator[Event]:
        for item in items:
            yield from self._on_break(item.reading) if isinstance(item, Break) else self._on_block(item)

    def _can_wait(self, reading: Reading) -> bool:
        pending = self._segmenter.pending
        if self._calm is None or self._values is None or pending[-1].hurried:
            return False
        if _overdue(self._skipped + len(pending), reading.time - self._due_time):
            return False
        return self._calm.unchanged(reading.values[self._segmenter.gas], self._values)

    def _on_break(self, reading: Reading) -> Iterator[Event]:
        if self._classifier:
            self._classifier.restart()
        self._values = self._decision = self._change = None
        self._start, self._due_time, self._frames = reading.time, reading.time, 0
        yield from self._advance(Cue.NOT_READY if reading.warmup > 0 else Cue.BREAK, reading)
        yield from self._report_change(reading.time)

    def _on_block(self, block: Block) -> Iterator[Event]:
        change = self._change = self._change or ChangeDetector(block.frames.values[0])
        due = list(self._due(block))
        decisions = self._classifier.decisions(block, due) if self._classifier else [None] * len(due)
        for (index, _, seconds), decision in zip(due, decisions, strict=True):
            stamp, values, seen = block.stamps[index], block.frames.values[index], block.observations[index]
            time, was_clean = stamp.reading.time, self.phase is Phase.BASELINE
            lasts = self._lasts(decision, seen, stamp.gap)
            cue = self._cue(values, seen, decision, lasts)
            if cue in (Cue.SMELL, Cue.CLEAN) and time - self._start < params.FIRST_SECONDS:
                cue = Cue.UNDECIDED
            yield from self._advance(cue, stamp.reading)
            if cue is Cue.CLEAN:
                self._baseline.track(values, seen, seconds)
            if cue is Cue.CLEAN and not was_clean:
                change.settle(values)
            else:
                change.update(values, seen.metric, seconds, self.phase in (Phase.TRANSIENT, Phase.RECOVERING))
            yield from self._report_change(time)
            if self.odour.is_due(time) and self.phase not in (None, Phase.WARMING):
                yield from self._report_odour(time, np.where(block.frames.missing[index], np.nan, values))
            if decision and lasts and cue in (Cue.SMELL, Cue.CLEAN):
                yield from self._report(decision, seen, time)
        self._values, seen = block.frames.values[-1], block.observations[-1]
        self._calm = seen.metric if _at_rest(seen) else None

    def _lasts(self, decision: Decision | None, seen: Observation, gap: float) -> bool:
        """A guess counts once two in a row agree. So does a first one on a steady signal, and any on a slow sensor."""
        before, self._decision = self._decision, decision
        if decision is None or gap >= params.LONG_FRAME:
            return decision is not None
        return decision.tally.label == before.tally.label if before else seen.motion is Motion.STEADY

    def _due(self, block: Block) -> Iterator[Due]:
        for index, (stamp, seen) in enumerate(zip(block.stamps, block.observations, strict=True)):
            self._frames, self._skipped = self._frames + 1, self._skipped + 1
            seconds = stamp.reading.time - self._due_time
            wanted = stamp.hurried or not _at_rest(seen) or _overdue(self._skipped, seconds)
            if wanted and self._frames >= params.FIRST_FRAMES:
                yield Due(index, self._skipped, seconds)
                self._due_time, self._skipped = stamp.reading.time, 0

    def _cue(self, values: Floats, seen: Observation, decision: Decision | None, lasts: bool) -> Cue:
        """The user has the first word on what is air, the model the second, and the baseline the last."""
        classifier, motion = self._classifier, seen.motion
        if self._declared_clean is not None:
            if seen.metric.distance(values, self._declared_clean) < params.NEAR_REFERENCE:
                return Cue.CLEAN
            self._declared_clean = None
        label = classifier.label(decision) if classifier else None
        if classifier and label and lasts and (motion is Motion.STEADY or classifier.model.knows_purges):
            if label != AIR:
                return Cue.SMELL
            if motion is not Motion.STEADY or not seen.settled:
                return Cue.FADING
            self._baseline.values = values.copy()
            return Cue.CLEAN
        still_named = self.verdict is not None and label == self.verdict.answer.label and label not in (None, AIR)
        if motion is not Motion.STEADY:
            return Cue.UNDECIDED if still_named and motion is Motion.CHANGING else _CUES[motion]
        if classifier and not lasts:
            return Cue.UNDECIDED
        back_in_a_smell = classifier and classifier.reference_is_smell and seen.recovered
        was_clean = self.phase is Phase.BASELINE
        if not back_in_a_smell and self._baseline.is_clean(values, seen, was_clean, bool(classifier)):
            return Cue.CLEAN
        if classifier and not seen.settled and seen.steady_for < params.SILENT_FRAMES:
            return Cue.CHANGING
        return Cue.SMELL

    def _advance(self, cue: Cue, reading: Reading) -> Iterator[Event]:
        if self._phases.advance(cue):
            assert self.phase
            self.verdict = None
            remaining = reading.warmup if self.phase is Phase.WARMING and isfinite(reading.warmup) else None
            yield PhaseChange(self.source, reading.time, self.phase, remaining)

    def _report_change(self, time: float) -> Iterator[Event]:
        if self.air_changed != bool(self._change and self._change.changed):
            self.air_changed = not self.air_changed
            yield AirChange(self.source, time, self.air_changed)

    def _report_odour(self, time: float, values: Floats) -> Iterator[Event]:
        if self.odour.update(time, values):
            yield Odour(self.source, time, self.odour.strength or 0.0, self.odour.rising)

    def _report(self, decision: Decision, seen: Observation, time: float) -> Iterator[Event]:
        """In clean air there is nothing to report but `air`, or that it no longer stands."""
        assert self._classifier
        if self.phase is Phase.BASELINE and self._classifier.label(decision) != AIR:
            if self.verdict is None or seen.motion is not Motion.STEADY:
                return
            reason = "the air is near the baseline, but not like the clean air that was taught"
            decision = decision._replace(answered=0, unknown=False, reason=reason)
        news = decision.tally.leaf, decision.answered, decision.unknown
        if self.verdict is None or news != self._emitted:
            settled = seen.motion is Motion.STEADY and not seen.timed_out
            self.verdict, self._emitted = self._classifier.verdict(decision, self.source, time, settled), news
            yield self.verdict

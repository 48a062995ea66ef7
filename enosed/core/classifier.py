"""One model at work on one stream: frames in, decisions out."""

from collections.abc import Iterator, Sequence
from math import exp, floor
from typing import NamedTuple

import numpy as np

from enose_drivers.reading import Floats, Layout
from enose_models.decision import Decision
from enose_models.features import Batch
from enose_models.input_spec import CONDITIONS, InputSpec
from enose_models.model import Model
from enose_models.taxonomy import AIR, LABEL, STAGES, format_label
from enosed.core import params
from enosed.core.detector import Motion, Observation
from enosed.core.events import LabelPath, Verdict
from enosed.core.memory import Ageing, Memory
from enosed.core.preprocess import is_usable
from enosed.core.segmenter import Block

MOST_PROBABILITIES = 5


class Due(NamedTuple):
    """A frame that is to be judged."""

    frame: int
    """Its place in the block."""
    frames: int
    seconds: float
    """Both since the last one."""


def check_model(model: Model, layout: Layout) -> list[int]:
    """Where the model's columns stand in a layout. Raises `ModelError`, with the reason, if it does not suit."""
    return model.input_spec.locate(layout.columns, {key: getattr(layout, key) for key in CONDITIONS})


class FeatureExtractor:
    """From a stream's frames to the samples that a model takes. Training uses it too."""

    def __init__(self, spec: InputSpec, layout: Layout) -> None:
        self._scale = spec.scale
        self._columns = spec.locate(layout.columns, dict.fromkeys(CONDITIONS))
        self.channels = [layout.gas.index(layout.columns[column]) for column in self._columns[: len(spec.channels)]]
        """Where the model's channels stand among the stream's gas channels."""
        self._memory: Memory | None = None
        self._names = [layout.gas[channel] for channel in self.channels]
        self._ageing: Ageing | None = None
        self._reading = np.zeros(len(self._columns))

    @property
    def ageing(self) -> Ageing | None:
        return self._memory.ageing(self._names) if self._memory else self._ageing

    def restart(self, ageing: Ageing | None = None) -> None:
        self._ageing, self._memory = ageing or self.ageing, None

    def resume(self, other: "FeatureExtractor") -> None:
        """Take over another model's memory of this stream, so that a new model does not cost the hours."""
        if other._memory and other.channels == self.channels:
            self._memory = other._memory
            self._memory.rescale(self._scale)
        else:
            self._ageing = other.ageing

    def samples(self, block: Block) -> Batch:
        if self._memory is None:
            self._memory = Memory(self.channels, self._scale, block.frames.values[0])
            if self._ageing:
                self._memory.resume(self._ageing, self._names)
        readings = np.array([stamp.reading.values for stamp in block.stamps]).take(self._columns, axis=1)
        for row in np.flatnonzero(~is_usable(readings).all(axis=1)):
            readings[row] = np.where(
                is_usable(readings[row]), readings[row], readings[row - 1] if row else self._reading
            )
        self._reading = readings[-1].copy()
        return Batch(self._memory.summarise(block), readings)


class StreamClassifier:
    def __init__(self, model: Model, layout: Layout, min_confidence: float | None) -> None:
        check_model(model, layout)
        self.model, self._layout, self._min_confidence = model, layout, min_confidence
        self.extractor = FeatureExtractor(model.input_spec, layout)
        self._ambient = {
            name: layout.columns.index(name) for name in model.input_spec.climate if name in layout.columns
        }
        self._decision: Decision | None = None
        self._scores: Floats | None = None
        """The smoothed votes, one row a voter, and under them the smoothed novelty."""
        self._predictor, self._drift = -1, 0.0
        self._reference: Floats | None = None
        self._stood_in_smell = self.reference_is_smell = False
        """Whether a smell was named in the air before the last onset, so that the response is not the new one's own."""

    def restart(self) -> None:
        self.extractor.restart()
        self._decision = self._scores = None

    def decisions(self, block: Block, due: Sequence[Due]) -> Iterator[Decision]:
        if (reference := block.observations[0].reference) is not self._reference:
            self._reference = reference
            self.reference_is_smell = reference is not None and self._stood_in_smell
            self._drift = self._air_excess() if reference is not None else 0.0
        batch = self.extractor.samples(block)
        if not due:
            return
        indices = np.array([each.frame for each in due])
        asked, scores = self._predict(batch.take(indices))
        missing = np.count_nonzero(block.frames.missing[:, self.extractor.channels], axis=1).tolist()
        for each, number, new in zip(due, asked, scores, strict=True):
            index = each.frame
            predictor = self.model.predictors[number]
            smoothed = self._smooth(new, block.observations[index], each, number)
            novelty = smoothed[-1] - self._drift if predictor.context == "onset" else smoothed[-1]
            decision = predictor.decide(
                self.model.taxonomy, smoothed[:-1], novelty, self._decision, self._min_confidence
            )
            if fault := self._fault(block, index, missing[index], predictor.min_confidence is not None):
                decision, self._scores = Decision(decision.tally, 0, True, [0.0] * len(STAGES), fault), None
            if (motion := block.observations[index].motion) in (Motion.STEADY, Motion.RECOVERING):
                self._stood_in_smell = motion is Motion.STEADY and self.label(decision) not in (None, AIR)
            self._decision = decision
            yield decision

    def label(self, decision: Decision | None) -> str | None:
        """The one that the nose stands behind."""
        return (
            self.model.taxonomy.smells[decision.tally.leaf][LABEL] if decision and decision.answered > LABEL else None
        )

    def verdict(self, decision: Decision, source: str, time: float, settled: bool) -> Verdict:
        smells, tally = self.model.taxonomy.smells, decision.tally
        smell = smells[tally.leaf]
        stage = decision.answered if decision.ambiguous else LABEL  # the one whose votes explain the verdict
        runner_up = smells[tally.runner_up[stage]][max(stage, LABEL)]
        voters = self.model.predictors[-1].ensemble.voters
        return Verdict(
            source=source,
            time=time,
            answer=LabelPath(*smell[: decision.answered]),
            ambiguous=decision.ambiguous,
            unknown=decision.unknown,
            confidence=round(decision.chances[-1], 3),
            guess=LabelPath(*smell),
            votes={
                voter: smells[leaf][stage] or smells[leaf][1]
                for voter, leaf in zip(voters, tally.choices[stage], strict=True)
            },
            model=self.model.id,
            runner_up=None if tally.runner_up[stage] == tally.leaf or runner_up == smell[LABEL] else runner_up,
            settled=settled,
            verified=format_label(smell) not in self.model.metadata["unverified"],
            reason=decision.reason,
            probabilities=self._probabilities(decision),
        )

    def _air_excess(self) -> float:
        """How far the air that an onset has just left lay beyond the clean air that was taught.

        That shows a new chip or a drifted one, whose responses may stray by as much.
        """
        predictor, air = self.model.predictors[self._predictor], self.model.taxonomy.is_air
        if self._scores is None or predictor.context or not air.any():
            return self._drift
        return float(np.clip((self._scores[-1] - predictor.radii)[air].min(), 0, params.DRIFT_ALLOWANCE))

    def _predict(self, batch: Batch) -> tuple[list[int], Floats]:
        """For each sample, which predictor was asked, and its votes and novelty."""
        predictors = self.model.predictors
        usable = [
            batch.has(each.context) & (each.context != "onset" or not self.reference_is_smell) for each in predictors
        ]
        asked = np.argmax(usable, axis=0)
        scores = np.empty((len(asked), len(predictors[-1].ensemble.voters) + 1, len(self.model.taxonomy.smells)))
        for number in set(asked.tolist()):
            rows = np.flatnonzero(asked == number)
            scores[rows, :-1], scores[rows, -1] = predictors[number].ensemble.predict(batch.take(rows))
        return asked.tolist(), scores

    def _smooth(self, scores: Floats, seen: Observation, due: Due, predictor: int) -> Floats:
        longest = params.LONGEST_SMOOTHING if seen.quiet else params.MOVING_SMOOTHING
        memory = min(params.SMOOTHING_SHARE * seen.steady_for, longest)
        if self._scores is None or not memory or predictor != self._predictor:
            self._scores, self._predictor = scores, predictor
        else:
            self._scores = scores + exp(-max(due.frames / memory, due.seconds / params.SMOOTHING_SECONDS)) * (
                self._scores - scores
            )
        return self._scores

    def _fault(self, block: Block, index: int, missing: bool, check_conditions: bool) -> str | None:
        """Why this frame cannot be compared with the training at all."""
        if missing:
            dead = [self._layout.gas[each] for each in self.extractor.channels if block.frames.missing[index, each]]
            return f"no usable values from {', '.join(dead)}"
        if block.observations[index].frozen:
            return "the sensor's readings have stopped changing"
        if not check_conditions:
            return None
        stamp = block.stamps[index]
        ambient = {name: stamp.reading.values.item(column) for name, column in self._ambient.items()}
        return self.model.input_spec.outside(stamp.interval, ambient)

    def _probabilities(self, decision: Decision) -> dict[str, float]:
        """The guess has its calibrated chance. The other labels share the rest as they shared the vote."""
        shares = dict(zip(self.model.labels, decision.tally.label_shares.tolist(), strict=True))
        guess, chance = self.model.taxonomy.smells[decision.tally.leaf][1], decision.chances[LABEL]
        own = shares.pop(guess)
        factor = min((1 - chance) / (sum(shares.values()) + 1e-9), chance / max([own, *shares.values()]))
        others = sorted(shares, key=shares.__getitem__, reverse=True)[: MOST_PROBABILITIES - 1]
        chances = {label: floor(1000 * shares[label] * factor) / 1000 for label in others}
        return {guess: round(chance, 3)} | {label: each for label, each in chances.items() if each}

"""From examples to the labelled samples that a model is fitted on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from enose_models.features import LEVEL, RESPONSE, RISE, Batch, Floats, Ints
from enose_models.fitting.data import Samples, Segment
from enose_models.input_spec import InputSpec
from enose_models.recipes import Recipe
from enose_models.taxonomy import AIR, Taxonomy
from enosed.core import params
from enosed.core.detector import size
from enosed.errors import BadInput
from enosed.training import input_spec
from enosed.training.examples import Example
from enosed.training.segments import Segmented, Trace, find_lag, segment, trace
from enosed.training.taxonomy import freshness_order, make_taxonomy

MOST_SAMPLES = 96
"""Kept of one segment."""
BY_CHANGE = 0.3
"""The share of those that is spread by change rather than by time. Measured: it halves the wait on a BME688."""
MOST_SMELLS = 256
POLARITY_SHARE = 0.9
"""So many of the smells must move the readings one way for a move the other way to be taken for a purge."""


class Prepared(NamedTuple):
    samples: Samples
    input_spec: InputSpec
    freshness_levels: tuple[str, ...]
    segments: dict[Example, Segmented]
    """For the examples that were not left out."""
    traces: dict[Example, Trace]
    lag: float
    notes: list[str]


class _Part(NamedTuple):
    example: Example
    frames: Ints
    level: Floats
    auto_labelled: bool

    @property
    def is_air(self) -> bool:
        return self.auto_labelled or self.example.entry.label == AIR


def prepare(examples: Sequence[Example], recipe: Recipe, order: Sequence[str] = ()) -> Prepared:
    if not examples:
        raise BadInput("The dataset has no recordings. Add some with `enosed record` or `enosed import`.")
    notes: list[str] = []
    levels = freshness_order([example.entry for example in examples], order)
    kept = input_spec.comparable(examples, notes)
    kept.sort(key=lambda each: (each.entry.group, each.entry.label, each.digest, each.entry.stretch or ()))
    spec = input_spec.shared_spec(kept, recipe, notes)
    by_recording = {each: trace(each, spec) for each in dict.fromkeys(example.recording for example in kept)}
    traces = {example: found for example in kept if (found := by_recording[example.recording])}
    lag = find_lag(traces)
    segments = _long_enough(kept, traces, segment(traces, lag), notes)
    parts = _plausible(list(_parts(segments, traces)))
    taxonomy = make_taxonomy([each.entry for each in segments], levels, any(part.auto_labelled for part in parts))
    if len(taxonomy.smells) > MOST_SMELLS:
        raise BadInput(
            f"The dataset has {len(taxonomy.smells)} pairs of label and freshness, and the limit is {MOST_SMELLS}. "
            "Check that those columns hold names, not measurements."
        )
    if len(spec.channels) == 1 and len({label for _, label, _ in taxonomy.smells} - {AIR}) > 1:
        notes.append(
            f"One gas channel ({spec.channels[0]}) cannot tell a smell from its strength, so a weaker or stronger "
            "sample will be named as another smell. Use several channels, or a BME688's heater cycle."
        )
    intervals = [traces[each].interval for each in segments if traces[each].interval]
    spec = replace(spec, cadence=(min(intervals), max(intervals)) if intervals else None)
    air = np.median([part.level for part in parts if part.is_air], axis=0) if taxonomy.is_air.any() else None
    samples = _samples(parts, traces, taxonomy, air)
    if air is not None:
        spec = replace(spec, air=spec.scale * np.sinh(air), polarity=_polarity(parts, air))
    return Prepared(samples, spec, levels, segments, traces, lag, notes)


def _long_enough(
    examples: Sequence[Example], traces: dict[Example, Trace], segments: dict[Example, Segmented], notes: list[str]
) -> dict[Example, Segmented]:
    usable = [each for each in examples if each in segments and len(segments[each].smell)]
    input_spec.leave_out(examples, usable, "no reading by which the sensors had responded", notes)
    settled = [each for each in usable if len(traces[each].times) >= params.FIRST_FRAMES]
    if len(usable) / 2 <= len(settled) < len(usable):  # with nothing better, single readings are learnt all the same
        notes.append(f"Left out, being too short to settle: {input_spec.names(set(usable) - set(settled))}.")
        if lost := {each.entry.label for each in usable} - {each.entry.label for each in settled}:
            notes.append(f"The model does not know {', '.join(sorted(lost))}. Record that again, and for longer.")
        usable = settled
    return {each: segments[each] for each in usable}


def _parts(segments: dict[Example, Segmented], traces: dict[Example, Trace]) -> Iterator[_Part]:
    for example, found in segments.items():
        for frames, auto_labelled in ((found.smell, False), (found.air, True)):
            if frames is not None and len(frames):
                level = np.median(traces[example].levels[frames], axis=0)
                yield _Part(example, _sampled(traces[example], frames), level, auto_labelled)


def _sampled(trace: Trace, frames: Ints) -> Ints:
    """Spread partly by time and partly by change, so that a short arrival is not lost in a long plateau."""
    path = np.cumsum(size(np.diff(trace.levels[frames], axis=0, prepend=trace.levels[frames[:1]])) + 1e-12)
    progress = (1 - BY_CHANGE) * np.linspace(0, 1, len(frames)) + BY_CHANGE * path / path[-1]
    places = np.interp(np.linspace(0, 1, min(len(frames), MOST_SAMPLES)), progress, np.arange(len(frames)))
    return frames.take(places.round().astype(np.intp))


def _plausible(parts: list[_Part]) -> list[_Part]:
    """What came before an onset may be the last smell. It is no air if it is much more like a smell than air is."""
    labelled = [part for part in parts if not part.auto_labelled]
    air = np.array([part.level for part in labelled if part.is_air])
    if not len(air) or len(air) == len(labelled):
        return parts
    smells = np.array([part.level for part in labelled if not part.is_air])

    def distance(part: _Part, others: Floats) -> float:
        return float(np.linalg.norm(others - part.level, axis=1).min())

    return [part for part in parts if not part.auto_labelled or distance(part, air) < 2 * distance(part, smells)]


def _samples(parts: list[_Part], traces: dict[Example, Trace], taxonomy: Taxonomy, air: Floats | None) -> Samples:
    leaf_of = {smell[1:]: leaf for leaf, smell in enumerate(taxonomy.smells)}
    presented = {part.example for part in parts if part.auto_labelled}
    smells = [part.example for part in parts if not part.is_air]
    usually_presented = 2 * sum(bool(each in presented or each.entry.stretch) for each in smells) >= len(smells)
    segments, batches = [], []
    for part in parts:
        example = part.example
        batches.append(batch := traces[example].batch.take(part.frames))
        responses = batch.summaries[:, RESPONSE : RISE + 1]
        if air is None or not usually_presented:
            responses[:] = np.nan
        elif part.is_air:  # in a stream it may be a purge, and otherwise it is the absence of a response
            responses[:] = np.nan_to_num(responses) if example.entry.stretch else 0
        elif not (example in presented or example.entry.stretch):  # it was in place, so the usual air stands in
            responses[:] = batch.summaries[:, LEVEL, None] - air
        leaf = leaf_of[(AIR, None) if part.auto_labelled else example.smell[1:]]
        segments.append(Segment(leaf, example.entry.group, part.auto_labelled))
    return Samples(
        taxonomy,
        tuple(segments),
        Batch(*map(np.concatenate, zip(*batches, strict=True))),
        np.repeat(np.arange(len(parts)), [len(part.frames) for part in parts]),
        np.concatenate([~traces[part.example].settled[part.frames] for part in parts]),
    )


def _polarity(parts: list[_Part], air: Floats) -> int:
    before = {part.example: part.level for part in parts if part.auto_labelled}
    responses = np.array([part.level - before.get(part.example, air) for part in parts if not part.is_air], ndmin=2)
    for sign in (1, -1):
        agree = sign * responses.sum(axis=1) > params.HOMEWARD * np.abs(responses).sum(axis=1)
        if agree.mean() >= POLARITY_SHARE:
            return sign
    return 0

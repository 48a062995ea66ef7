"""Finds the set-up that a dataset's recordings share, which becomes what the model needs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from enose_drivers.reading import is_weather
from enose_models.features import NEED_WEATHER
from enose_models.input_spec import CONDITIONS, WEATHER_MARGINS, InputSpec
from enose_models.recipes import Recipe
from enosed.errors import BadInput
from enosed.training.examples import Example


def comparable(examples: Sequence[Example], notes: list[str]) -> list[Example]:
    """The recordings that can be learnt together. Whatever is left out is noted."""
    kept = [example for example in examples if example.sniffed.everything]
    if short := [example for example in examples if not example.sniffed.everything]:
        notes.append(f"Left out, having no usable readings after warm-up: {_paths(short)}.")
        _keep_labels(examples, kept, "holds no usable reading after warm-up. Record it again")
    brief = [example for example in kept if not example.sniffed.cadence]
    if 0 < 2 * len(brief) <= len(kept):
        notes.append(f"Left out, being too short to settle: {_paths(brief)}.")
        kept = [example for example in kept if example.sniffed.cadence]
    for key, words in CONDITIONS.items():
        stated = Counter(value for example in kept if (value := getattr(example.layout, key)))
        if len(stated) > 1:
            labels = {value: {e.entry.label for e in kept if getattr(e.layout, key) == value} for value in stated}
            usual = max(stated, key=lambda value: (len(labels[value]), stated[value]))
            alike = [example for example in kept if getattr(example.layout, key) in (usual, None)]
            _keep_labels(
                kept, alike, f"was not recorded with {words} {usual}, as others were. Record it so, or remove it"
            )
            notes.append(
                f"Trained for {words} {usual}. Left out {len(kept) - len(alike)} recordings that have another."
            )
            kept = alike
    return kept


def _keep_labels(before: Sequence[Example], after: Sequence[Example], trouble: str) -> None:
    labels = {example.entry.label for example in after}
    for example in before:
        if example.entry.label not in labels:
            raise BadInput(f"{example.entry.path}: the label {example.entry.label!r} {trouble}.")


def shared_needs(examples: Sequence[Example], recipe: Recipe, notes: list[str]) -> InputSpec:
    first = examples[0]
    counts = Counter(name.casefold() for example in examples for name in example.layout.columns)
    shared = [name for name in first.layout.columns if counts[name.casefold()] == len(examples)]
    channels = tuple(name for name in shared if not is_weather(name))
    widest = max(examples, key=lambda example: len(example.layout.gas))
    if dropped := [name for name in widest.layout.gas if counts[name.casefold()] < len(examples)]:
        odd = next(e for e in examples if dropped[0].casefold() not in map(str.casefold, e.layout.columns))
        if 2 * len(channels) < len(widest.layout.gas):
            raise BadInput(
                f"{odd.entry.path} has no values for {dropped[0]}, and shares too few channels with "
                f"{widest.entry.path}. A dataset is for one kind of sensor: move one of them out of the manifest."
            )
        notes.append(f"Not used, as some recordings lack them ({odd.entry.path.name}): {', '.join(dropped)}.")
    weather = [name for name in shared if is_weather(name)]
    per_step = [name for name in weather if "_" in name]
    views = (*recipe.views, *(stage.view for stage in recipe.stages.values() if stage.view))
    reads_weather = any(not NEED_WEATHER.isdisjoint(view.split("+")) for view in views)
    cadences = [example.sniffed.cadence for example in examples if example.sniffed.cadence]
    return InputSpec(
        channels=_wanted(channels, recipe),
        weather=tuple(per_step or weather) if reads_weather else (),
        conditions={key: next(filter(None, (getattr(e.layout, key) for e in examples)), None) for key in CONDITIONS},
        cadence=(min(cadences), max(cadences)) if cadences else None,
        climate={name: span for name in WEATHER_MARGINS if name in shared and (span := _span(examples, name))},
    )


def _wanted(channels: tuple[str, ...], recipe: Recipe) -> tuple[str, ...]:
    known, wanted = {name.casefold() for name in channels}, {name.casefold() for name in recipe.channels}
    if lacking := [name for name in recipe.channels if name.casefold() not in known]:
        raise BadInput(
            f"The recipe {recipe.name} asks for the channel {lacking[0]!r}, which is not a gas channel of every "
            f"recording. Choose from {', '.join(channels)}."
        )
    return tuple(name for name in channels if not wanted or name.casefold() in wanted)


def _span(examples: Sequence[Example], name: str) -> tuple[float, float] | None:
    values = np.array([w.reading[e.layout.columns.index(name)] for e in examples for w in e.sniffed.everything])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else None


def _paths(examples: Sequence[Example]) -> str:
    more = f" and {len(examples) - 3} more" if len(examples) > 3 else ""
    return ", ".join(example.entry.path.name for example in examples[:3]) + more

"""Finds the set-up that a dataset's recordings share, which becomes what the model asks of a stream."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from enose_drivers.reading import Floats, Recording, is_weather, zero_scale
from enose_models.features import features_of
from enose_models.input_spec import CONDITIONS, WEATHER_MARGINS, InputSpec
from enose_models.recipes import Recipe
from enosed.core.preprocess import is_usable
from enosed.errors import BadInput
from enosed.training.examples import Example

NOISY, NOISIER = 0.03, 10.0
"""A broken channel jumps by this much of its level from one reading to the next, and so many times more than the rest.
Measured: the broken one of the gas mixtures does by 8 %, and no sound one of any set comes near both."""
BROKEN_SHARE = 0.2
"""A channel is left out if it is broken in this share of the readings."""


def comparable(examples: Sequence[Example], notes: list[str]) -> list[Example]:
    """The recordings that can be learnt together. Whatever is left out is noted."""
    kept = [each for each in examples if each.recording.layout.gas and len(_warm(each.recording))]
    leave_out(examples, kept, "no usable reading after warm-up", notes)
    for key, words in CONDITIONS.items():
        stated = Counter(value for example in kept if (value := getattr(example.recording.layout, key)))
        if len(stated) > 1:
            labels = {
                value: {e.entry.label for e in kept if getattr(e.recording.layout, key) == value} for value in stated
            }
            usual = max(stated, key=lambda value: (len(labels[value]), stated[value]))
            alike = [example for example in kept if getattr(example.recording.layout, key) in (usual, None)]
            _keep_labels(
                kept, alike, f"was not recorded with {words} {usual}, as others were. Record it so, or remove it"
            )
            notes.append(
                f"Trained for {words} {usual}. Left out {len(kept) - len(alike)} recordings that have another."
            )
            kept = alike
    return kept


def leave_out(examples: Sequence[Example], kept: Sequence[Example], why: str, notes: list[str]) -> None:
    """Note those that are not kept. Raises if a label would go with them."""
    if dropped := set(examples) - set(kept):
        _keep_labels(examples, kept, f"has {why}. Record it again")
        notes.append(f"Left out, having {why}: {names(dropped)}. Record them again.")


def _keep_labels(before: Sequence[Example], after: Sequence[Example], trouble: str) -> None:
    labels = {example.entry.label for example in after}
    for example in before:
        if example.entry.label not in labels:
            raise BadInput(f"{example.entry.path}: the label {example.entry.label!r} {trouble}.")


def shared_spec(examples: Sequence[Example], recipe: Recipe, notes: list[str]) -> InputSpec:
    first = examples[0]
    counts = Counter(name.casefold() for example in examples for name in example.recording.layout.columns)
    shared = [name for name in first.recording.layout.columns if counts[name.casefold()] == len(examples)]
    channels = tuple(name for name in shared if not is_weather(name))
    widest = max(examples, key=lambda example: len(example.recording.layout.gas))
    if dropped := [name for name in widest.recording.layout.gas if counts[name.casefold()] < len(examples)]:
        odd = next(e for e in examples if dropped[0].casefold() not in map(str.casefold, e.recording.layout.columns))
        if 2 * len(channels) < len(widest.recording.layout.gas):
            raise BadInput(
                f"{odd.entry.path} has no values for {dropped[0]}, and shares too few channels with "
                f"{widest.entry.path}. A dataset is for one kind of sensor: move one of them out of the manifest."
            )
        notes.append(f"Not used, as some recordings lack them ({odd.entry.path.name}): {', '.join(dropped)}.")
    weather = [name for name in shared if is_weather(name)]
    per_step = [name for name in weather if "_" in name]
    views = (*recipe.views, *(stage.view for stage in recipe.stages.values() if stage.view))
    reads_weather = any(feature.weather for view in views for feature in features_of(view))
    recordings = list(dict.fromkeys(example.recording for example in examples))
    channels = _wanted(channels, recipe)
    values = [_warm(each, channels) for each in recordings]
    scale = np.array([zero_scale(name) or _scale([each[:, i] for each in values]) for i, name in enumerate(channels)])
    broken = np.zeros(len(channels), bool) if recipe.channels else _broken(values, scale)
    if broken.any():
        notes.append(f"Not used, as they give noise or nothing: {', '.join(np.array(channels)[broken])}. Check them.")
    return InputSpec(
        channels=tuple(name for name, is_broken in zip(channels, broken, strict=True) if not is_broken),
        weather=tuple(per_step or weather) if reads_weather else (),
        conditions={key: next(filter(None, (getattr(e.layout, key) for e in recordings)), None) for key in CONDITIONS},
        cadence=None,
        climate={name: span for name in WEATHER_MARGINS if name in shared and (span := _span(recordings, name))},
        scale=scale[~broken],
    )


def _warm(recording: Recording, columns: Sequence[str] = ()) -> Floats:
    """These columns after the warm-up, with NaN for what is missing."""
    known = [name.casefold() for name in recording.layout.columns]
    values = recording.values[:, [known.index(name.casefold()) for name in columns]]
    values = values[recording.times >= recording.times[0] + recording.warmup] if recording.warmup else values
    return np.where(is_usable(values), values, np.nan)


def _scale(parts: Sequence[Floats]) -> float:
    """Well below the readings, so that the level is their logarithm. Half their usual size if they reach zero."""
    values = np.concatenate(parts)
    values = values[~np.isnan(values)]
    if not values.any():
        return 1.0
    low, high = np.quantile(values, (0.001, 0.999))
    return float(min(abs(low), abs(high)) / 4 if low * high > 0 else np.median(np.abs(values[values != 0])) / 2)


def _broken(recordings: Sequence[Floats], scale: Floats) -> np.typing.NDArray[np.bool_]:
    """Channels that give noise where the others are smooth, or only zeros where they usually move."""
    recordings = [values for values in recordings if len(values) > 2]
    if not recordings or len(scale) < 3:
        return np.zeros(len(scale), bool)
    steps = [np.abs(np.diff(np.arcsinh(values / scale), axis=0)) for values in recordings]
    jumps = np.array([np.median(np.nan_to_num(each), axis=0) for each in steps])
    others = np.array([np.median(np.nan_to_num(each).mean(axis=0)) for each in steps])
    noisy = jumps > np.maximum(NOISY, NOISIER * others[:, None])
    zeros = np.array([~np.nan_to_num(values).any(axis=0) for values in recordings])
    dead = zeros & ((jumps > 0) | zeros).all(axis=0)
    broken: np.typing.NDArray[np.bool_] = (
        np.average(noisy | dead, axis=0, weights=[*map(len, recordings)]) >= BROKEN_SHARE
    )
    return broken & ~broken.all()


def _wanted(channels: tuple[str, ...], recipe: Recipe) -> tuple[str, ...]:
    known, wanted = {name.casefold() for name in channels}, {name.casefold() for name in recipe.channels}
    if lacking := [name for name in recipe.channels if name.casefold() not in known]:
        raise BadInput(
            f"The recipe {recipe.name} asks for the channel {lacking[0]!r}, which is not a gas channel of every "
            f"recording. Choose from {', '.join(channels)}."
        )
    return tuple(name for name in channels if not wanted or name.casefold() in wanted)


def _span(recordings: Sequence[Recording], name: str) -> tuple[float, float] | None:
    values = np.concatenate([_warm(recording, [name]) for recording in recordings])
    return None if np.isnan(values).all() else (float(np.nanmin(values)), float(np.nanmax(values)))


def names(examples: Collection[Example]) -> str:
    more = f" and {len(examples) - 3} more" if len(examples) > 3 else ""
    return ", ".join(sorted(f"{each.entry.label} ({each.entry.name})" for each in examples)[:3]) + more

"""From examples to a model, with its score."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from enose_models import serialization
from enose_models.fitting.fit import Fitted, fit
from enose_models.fitting.folds import Progress
from enose_models.model import Model
from enose_models.recipes import Recipe
from enose_models.taxonomy import format_label
from enosed.training.examples import Example
from enosed.training.prepare import Prepared, prepare
from enosed.training.scoring import Outcome, accuracy, format_target, graded_labels, replay, target_of

FITTING = 0.85
"""The rough share of the work."""


class Unscored(NamedTuple):
    model: Model
    prepared: Prepared
    fitted: Fitted


def fit_model(examples: Sequence[Example], recipe: Recipe, order: Sequence[str], progress: Progress) -> Unscored:
    """A model that runs, but has no id and no score yet."""
    prepared = prepare(examples, recipe, order)
    with threadpool_limits(1):  # so that sums, and with them the model, do not depend on the number of cores
        fitted = fit(prepared.samples, recipe, progress)
    parts = prepared.input_spec, prepared.samples.taxonomy, prepared.freshness_levels, fitted.predictors
    return Unscored(
        Model("", *parts, {"unverified": (), "chosen": fitted.chosen}, fitted.knows_purges), prepared, fitted
    )


def train(examples: Sequence[Example], recipe: Recipe, order: Sequence[str], progress: Progress) -> Model:
    """The score comes from replaying each fold's recordings with predictors that its groups had no part in."""
    model, prepared, fitted = fit_model(examples, recipe, order, lambda done, step: progress(FITTING * done, step))
    examples, taxonomy = list(prepared.segments), model.taxonomy
    progress(FITTING, "scoring")
    with threadpool_limits(1):
        outcomes = []
        for groups, predictors in fitted.folds:
            taught = {target_of(example) for example in examples if example.entry.group not in groups}
            tested = [each for each in examples if each.entry.group in groups and target_of(each) in taught]
            outcomes += _outcomes(replace(model, predictors=predictors), tested if len(taught) > 1 else [], prepared)
        checked = {outcome.truth for outcome in outcomes}
        own = _outcomes(model, [example for example in examples if target_of(example) not in checked], prepared)
    labelled = {target_of(example) for example in examples}
    unverified = [format_label(smell) for smell in taxonomy.smells if smell[1:] in labelled - checked or not checked]
    score = _score(outcomes, len(labelled), len(fitted.folds))
    metadata = {
        "recipe": recipe.name,
        "trained_on": {
            "recordings": len(examples),
            "groups": len({example.entry.group for example in examples}),
            "hash": data_hash(examples),
            "digests": list(dict.fromkeys(example.digest for example in examples)),
            "lag": prepared.lag,
            "versions": {name: version(name) for name in ("enosed", "numpy", "scikit-learn")},
        },
        "chosen": fitted.chosen,
        "held_out": score,
        "self_test": {"recordings": len(own), "named": sum(each.answer == each.truth for each in own)} if own else None,
        "unverified": unverified,
        "advice": [*prepared.notes, *_advice(outcomes, own, score)],
    }
    model = replace(model, metadata=metadata)
    return replace(model, id=f"{date.today()}-{serialization.digest(model)[:4]}")


def data_hash(examples: Sequence[Example]) -> str:
    """Of the readings, names and groups, whatever the order and the spelling of the files."""
    lines = sorted(repr((each.digest, each.smell, each.entry.group, *(each.entry.stretch or ()))) for each in examples)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _outcomes(model: Model, examples: Sequence[Example], prepared: Prepared) -> list[Outcome]:
    graded, replays = graded_labels(prepared.segments), replay(model, [example.recording for example in examples])
    return [Outcome(example, each, graded, prepared.lag) for example, each in zip(examples, replays, strict=True)]


def _score(outcomes: Sequence[Outcome], smells: int, folds: int) -> dict[str, Any] | None:
    if not outcomes:
        return None
    right = accuracy(outcomes)
    return {
        "accuracy": right["value"],
        "low": right["low"],
        "high": right["high"],
        "chance": 1 / smells,
        "named": sum(each.answer is not None for each in outcomes) / len(outcomes),
        "wrong": sum(each.wrong for each in outcomes) / len(outcomes),
        "recordings": len(outcomes),
        "folds": folds,
    }


def _advice(held_out: Sequence[Outcome], own: Sequence[Outcome], score: dict[str, Any] | None) -> list[str]:
    """What to record next."""

    def listed(outcomes: Sequence[Outcome]) -> str:
        return ", ".join(sorted({format_target(each.truth) or "" for each in outcomes}))

    advice = []
    if score and score["low"] <= score["chance"]:
        advice.append(
            "So far the score could be chance. Record every smell again on at least two more days, all of them on each "
            "day, with clean air first."
        )
    if own:
        advice.append(f"Record these on another day, so that they can be checked: {listed(own)}.")
    if missed := [each for each in own if each.answer != each.truth]:
        advice.append(
            f"Not named even in their own recordings: {listed(missed)}. Record them closer and for longer, and check "
            "that no two are the same smell."
        )
    mix_ups = Counter(
        " and ".join(sorted(format_target(smell) or "" for smell in (each.truth, each.guess)))
        for each in held_out
        if each.guess and each.guess != each.truth
    )
    if mix_ups:
        advice.append(f"Most often mixed up: {mix_ups.most_common(1)[0][0]}. More groups of these would help most.")
    return advice

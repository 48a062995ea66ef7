"""From the outcomes of held-out recordings to figures."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import mean, median
from typing import Any

import numpy as np

from enose_models.taxonomy import AIR, FRESHNESS, STAGE_NAMES, STAGES
from enosed.study.outcomes import FoldOutcome
from enosed.training.intervals import Case, Proportion, proportion
from enosed.training.scoring import accuracy, names_a_smell

BINS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 1.0)
"""Of confidence. Most verdicts lie near the top."""


def scores(outcomes: Sequence[FoldOutcome], strangers: Sequence[FoldOutcome]) -> dict[str, Proportion | None]:
    return {
        "accuracy": accuracy(outcomes),
        "named": proportion(each.case(each.answer is not None) for each in outcomes),
        "wrong": proportion(each.case(each.wrong) for each in outcomes),
        "wrong_when_named": proportion(each.case(each.wrong) for each in outcomes if each.answer),
        "ever_wrong": proportion(each.case(each.ever_wrong) for each in outcomes),
        "strangers": proportion(each.case(names_a_smell(each.answer)) for each in strangers),
    }


def seconds(outcomes: Sequence[FoldOutcome]) -> dict[str, float] | None:
    """From a recording's start to its first right answer, where there was one."""
    times = [each.seconds for each in outcomes if each.seconds is not None]
    if not times:
        return None
    return {"median": median(times), "p90": float(np.quantile(times, 0.9)), "recordings": len(times)}


def stages(outcomes: Sequence[FoldOutcome], levels: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Accuracy and confusion of the guess, for each stage that has a choice to make."""
    found = {}
    for stage in STAGES:
        pairs = [(each, truth, each.guessed_names[stage]) for each in outcomes if (truth := each.item.smell[stage])]
        counts = Counter((truth, guess) for _, truth, guess in pairs)
        classes = _in_order(outcomes, stage, levels, {name for pair in counts for name in pair if name})
        if len(classes) > 1:
            cases = (Case(truth == guess, truth, (each.truth, each.item.group)) for each, truth, guess in pairs)
            found[STAGE_NAMES[stage]] = {
                "accuracy": proportion(cases, balanced=True),
                "classes": classes,
                "confusion": [[counts[truth, guess] for guess in classes] for truth in classes],
                "no_guess": [counts[truth, None] for truth in classes],
            }
    return found


def _in_order(outcomes: Sequence[FoldOutcome], stage: int, levels: Sequence[str], names: set[str]) -> list[str]:
    if stage == FRESHNESS:
        return [level for level in levels if level in names]
    category = {smell[stage]: smell.category for each in outcomes for smell in (each.item.smell, each.guessed_names)}
    return sorted(names, key=lambda name: (category[name] or "", name))


def calibration(outcomes: Sequence[FoldOutcome]) -> dict[str, Any] | None:
    cases = [(each.confidence, each.guess == each.truth, each) for each in outcomes if each.confidence is not None]
    if not cases:
        return None
    binned = defaultdict(list)
    for case in cases:
        binned[int(np.digitize(case[0], BINS[1:-1]))].append(case)
    bins: list[dict[str, Any]] = [
        {
            "from": BINS[index],
            "to": BINS[index + 1],
            "confidence": mean(confidence for confidence, _, _ in inside),
            "right": proportion(each.case(right) for _, right, each in inside),
        }
        for index, inside in sorted(binned.items())
    ]
    gap = sum(abs(each["confidence"] - each["right"]["value"]) * each["right"]["recordings"] for each in bins)
    brier = mean((confidence - right) ** 2 for confidence, right, _ in cases)
    return {"bins": bins, "expected_error": gap / len(cases), "brier": brier}


def rejection(outcomes: Sequence[FoldOutcome]) -> dict[str, Any]:
    """Of recordings whose label the model was not taught."""
    said = {each: each.replayed.longest(lambda verdict: verdict.answer.label, count_wait=True) for each in outcomes}
    labels = {}
    for label in sorted({each.truth[0] for each in outcomes}):
        own = [answer for each, answer in said.items() if each.truth[0] == label]
        taken_for = Counter(answer for answer in own if answer not in (None, AIR))
        labels[label] = {
            "recordings": len(own),
            "rejected": len(own) - taken_for.total(),
            "called_air": own.count(AIR),
            "taken_for": dict(taken_for.most_common()),
        }
    cases = (Case(answer in (None, AIR), each.truth[0], each.item.group) for each, answer in said.items())
    return {"rejected": proportion(cases, balanced=True), "labels": labels}

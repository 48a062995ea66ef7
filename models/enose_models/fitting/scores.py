"""The held-out score of a model, and of each stage against chance."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from enose_models.decision import Caution, Opinion, Pool, judge
from enose_models.fitting.data import Samples
from enose_models.fitting.heldout import Trial, guessed_leaf, longest
from enose_models.taxonomy import FRESHNESS, LABEL, STAGE_NAMES, STAGES

SIGNIFICANT = 1.5
"""Standard errors by which a score must beat chance."""


def stage_score(samples: Samples, tried: list[Trial], stage: int) -> dict[str, Any] | None:
    """Balanced accuracy of one stage. Freshness is scored where the label was right and has levels to choose from."""
    taxonomy = samples.taxonomy
    classes, labels = taxonomy.classes[stage], taxonomy.classes[LABEL]
    taught = {int(classes[take.leaf]) for take in samples.takes if not take.implied}
    hits: dict[int, list[bool]] = defaultdict(list)
    chances, cells = {}, set()
    for trial in tried:
        take, guess = samples.takes[trial.take], guessed_leaf(trial)
        choices = np.count_nonzero(labels == labels[take.leaf]) if stage == FRESHNESS else len(taught)
        if take.implied or not trial.checkable or choices < 2 or not taxonomy.open(take.leaf, stage):
            continue
        if stage != FRESHNESS or labels[guess] == labels[take.leaf]:
            truth = int(classes[take.leaf])
            hits[truth].append(bool(classes[guess] == truth))
            chances[truth] = 1 / choices
            cells.add((truth, take.group))
    if not hits:
        return None
    accuracy, chance = float(np.mean([np.mean(each) for each in hits.values()])), float(np.mean([*chances.values()]))
    groups = Counter(truth for truth, _ in cells)  # recordings of one group are no independent evidence
    error = np.sqrt(sum(chances[truth] * (1 - chances[truth]) / count for truth, count in groups.items())) / len(hits)
    return {"accuracy": accuracy, "chance": chance, "useless": bool(accuracy < min(chance + SIGNIFICANT * error, 0.95))}


def score(samples: Samples, tried: list[Trial], caution: Caution) -> dict[str, Any] | None:
    """Each checkable recording's longest-standing guess and answer, summed up."""
    taxonomy = samples.taxonomy
    hits: dict[int, list[bool]] = defaultdict(list)
    answers, results = [], {}
    for trial in tried:
        take = samples.takes[trial.take]
        if take.implied or not trial.checkable:
            continue
        opinions: list[Opinion] = []
        for shares, strangeness in trial.pools:
            opinions.append(judge(taxonomy, caution, Pool(shares, strangeness, 0), opinions[-1] if opinions else None))
        answer = longest([each.leaf if each.answered == len(STAGES) else None for each in opinions], trial.weights)
        answers.append(None if answer is None else answer == take.leaf)
        results[take.name] = guessed_leaf(trial) == take.leaf
        hits[take.leaf].append(results[take.name])
    if not hits:
        return None
    stages = {STAGE_NAMES[stage]: stage_score(samples, tried, stage) for stage in STAGES}
    return {
        "accuracy": float(np.mean([np.mean(each) for each in hits.values()])),
        "chance": 1 / max(samples.smells, 2),
        "named": 1 - answers.count(None) / len(answers),
        "wrong": answers.count(False) / len(answers),
        "recordings": len(answers),
        "stages": {name: stage for name, stage in stages.items() if stage},
        "results": results,
    }

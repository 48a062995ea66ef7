"""Decides whether a newly trained model is no worse than the one in service."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from statistics import mean, pvariance

from enose_drivers.files import read_recording
from enose_models.errors import ModelError
from enose_models.model import Model
from enose_models.taxonomy import ClassPath
from enosed.training.examples import Example
from enosed.training.standing import replay

MOST_LUCK = 0.03
"""One more group deals the folds anew, which alone moves a score. A loss within that noise, up to this, is a tie."""


def no_worse(new: Model, old: Model, examples: Sequence[Example]) -> bool:
    """Compare balanced accuracy on the same recordings, each unseen by both models.

    A model's card keeps its held-out result for each recording that it was trained on. The old model meets the
    others for the first time here. With nothing to compare on, the new model has more data and no mark against it.
    """
    ours, theirs = _results(new), _results(old)
    seen = set(old.facts["trained_on"]["digests"])
    gains: dict[ClassPath, list[int]] = defaultdict(list)
    for example in examples:
        if example.digest in ours and (example.digest in theirs or example.digest not in seen):
            before = theirs[example.digest] if example.digest in seen else _guesses_right(old, example)
            gains[example.smell].append(ours[example.digest] - before)
    if not gains:
        return True
    error = sqrt(sum(pvariance(each) / len(each) for each in gains.values())) / len(gains)
    return mean(map(mean, gains.values())) >= -min(2 * error, MOST_LUCK) - 1e-9


def _results(model: Model) -> dict[str, bool]:
    return dict(model.facts["held_out"]["results"]) if model.facts["held_out"] else {}


def _guesses_right(model: Model, example: Example) -> bool:
    try:
        replayed = replay(model, read_recording(example.entry.path))
    except ModelError:
        return False
    return replayed.longest(lambda verdict: verdict.guess[1:]) == example.smell[1:]

"""Decides whether a newly trained model may take over from the one in service."""

from collections import Counter
from collections.abc import Sequence

from enose_models.model import Model
from enose_models.taxonomy import AIR
from enosed.training.examples import Example
from enosed.training.scoring import Outcome, format_target, graded_labels, names_a_smell, replay

TOLERANCE = 0.05
"""The share of recordings that may change sides by luck, since any new recording moves every boundary a little."""


def objection(new: Model, old: Model, examples: Sequence[Example]) -> str | None:
    """Why not, if there is a reason. Both models replay the whole dataset, so this works from the first day."""
    graded, recordings = graded_labels(examples), [example.recording for example in examples]
    lag = new.metadata["trained_on"]["lag"]
    after, before = (
        [
            Outcome(example, replayed, graded, lag)
            for example, replayed in zip(examples, replay(model, recordings), strict=True)
        ]
        for model in (new, old)
    )
    alarms = sum(map(_false_alarm, after)) - sum(map(_false_alarm, before))
    if alarms > TOLERANCE * sum(each.truth[0] == AIR for each in after):
        return "calls clean air a smell"
    named = [(was, now) for was, now in zip(before, after, strict=True) if was.answer == was.truth]
    known = Counter(was.truth for was, _ in named)
    kept = Counter(now.truth for _, now in named if now.answer == now.truth)
    # A smell that the old one seldom named lies at the threshold, where any new recording can halve its count.
    recorded = Counter(each.truth for each in before)
    halved = [smell for smell in known if 2 * kept[smell] < known[smell]]
    if lost := [format_target(smell) or "" for smell in halved if 2 * (known[smell] - kept[smell]) >= recorded[smell]]:
        return f"no longer names {', '.join(lost)}"
    # On recordings that the old one has not seen, the new one has an unfair advantage.
    seen = set(old.metadata["trained_on"]["digests"])
    gained = sum(
        now.answer == now.truth != was.answer
        for was, now in zip(before, after, strict=True)
        if was.example.digest in seen
    )
    if known.total() - kept.total() - gained > max(TOLERANCE * known.total(), 1):
        return f"names only {kept.total()} of the {known.total()} recordings that the old one named"
    return None


def _false_alarm(outcome: Outcome) -> bool:
    return outcome.truth[0] == AIR and names_a_smell(outcome.answer)

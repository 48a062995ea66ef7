"""The one rule for answering or withholding.

The nose answers if the sample lies within the radius of the smell that won the vote, and the chance that this smell is
right, as held-out groups showed it, reaches `min_confidence` with most voters agreeing. Outside the radius the smell is
unknown. Otherwise the first stage that falls short is ambiguous, and those before it keep their answer.
"""

from dataclasses import dataclass
from math import exp, log
from typing import NamedTuple

from enose_models.ensemble import Ensemble
from enose_models.features import Floats
from enose_models.serialization import Serializable
from enose_models.taxonomy import CATEGORY, FRESHNESS, LABEL, STAGE_NAMES, STAGES, Tally, Taxonomy

MIN_CONFIDENCE = 0.65
"""The default. Measured: the lowest at which the development sets kept to their limits for wrong answers."""
CONFIDENCE_HYSTERESIS, NOVELTY_HYSTERESIS = 0.1, 0.2
"""How much further a standing answer may go than a new one, so that a close call does not flicker. Guesses."""


def calibration_features(share: float, excess: float) -> tuple[float, float]:
    """What confidence rests on: the vote's log odds, and how near the sample is to the radius."""
    return log((share + 0.005) / (1.005 - share)), max(excess + 1, 0)


@dataclass(frozen=True, eq=False)
class Calibration(Serializable, tag="calibration"):
    """One stage's chance of being right, as a logistic regression. For freshness, given the right label."""

    slopes: Floats
    """Like `offsets` and `ceilings`, one per leaf."""
    offsets: Floats
    novelty_slope: float
    ceilings: Floats
    """Below 1 where what held-out groups got right could have been chance."""

    def chance(self, share: float, excess: float, leaf: int) -> float:
        odds, novelty = calibration_features(share, excess)
        logit = self.slopes.item(leaf) * odds + self.offsets.item(leaf) + self.novelty_slope * novelty
        return min(1 / (1 + exp(min(-logit, 50))), self.ceilings.item(leaf))


class Decision(NamedTuple):
    tally: Tally
    answered: int
    """How many stages, from the first, the nose stands behind."""
    unknown: bool
    chances: list[float]
    """For each stage, that the guess is right down to there."""
    reason: str | None
    """Why an answer is withheld."""

    @property
    def ambiguous(self) -> bool:
        return self.reason is not None and not self.unknown


@dataclass(frozen=True, eq=False)
class Predictor(Serializable, tag="predictor"):
    """An ensemble, and when to believe it."""

    context: str | None
    """What its views need the stream to have seen: a key of `features.CONTEXTS`."""
    ensemble: Ensemble
    calibrations: tuple[Calibration, ...]
    radii: Floats
    """For each leaf, the novelty score beyond which a sample is unknown."""
    min_confidence: float | None
    """None if only a split vote withholds, as in the papers."""

    def decide(
        self, taxonomy: Taxonomy, votes: Floats, novelty: Floats, previous: Decision | None, bar: float | None = None
    ) -> Decision:
        """`votes` is voter by leaf. `bar` overrules `min_confidence`; a higher one also draws the radius in."""
        tally = taxonomy.tally(votes, previous.tally.leaf if previous else None)
        leaf, bar = tally.leaf, bar or self.min_confidence
        excess = novelty.item(leaf) - self.radii.item(leaf)
        stages = taxonomy.open_stages[leaf]
        chances = [1.0] * len(STAGES)
        for stage in stages:
            chances[stage] = self.calibrations[stage].chance(tally.shares[stage], excess, leaf)
        if LABEL in stages:  # however well the groups went, a tie is a toss-up
            second = tally.label_shares.item(taxonomy.classes[LABEL].item(tally.runner_up[LABEL]))
            chances[LABEL] = min(chances[LABEL], 1 / (1 + (second / tally.shares[LABEL]) ** 3))
        # To be right at one stage is to be right at those before it.
        chances[CATEGORY] = max(chances[CATEGORY], chances[LABEL])
        chances[FRESHNESS] *= chances[LABEL]
        if bar and self.min_confidence:
            margin = log((1 - bar) / (1 - self.min_confidence))
            if not excess <= margin + NOVELTY_HYSTERESIS * bool(previous and not previous.unknown):
                fading = exp(-max(excess, 0))  # held-out groups held known smells only
                reason = "this smell is unlike anything trained"
                return Decision(tally, 0, True, [chance * fading for chance in chances], reason)
        for stage in stages:
            if not tally.majority[stage]:
                return Decision(tally, stage, False, chances, f"the voters disagree on the {STAGE_NAMES[stage]}")
            stands = previous and previous.answered > stage and taxonomy.agree(previous.tally.leaf, leaf, stage)
            if bar and chances[stage] < bar - CONFIDENCE_HYSTERESIS * bool(stands):
                return Decision(tally, stage, False, chances, f"the {STAGE_NAMES[stage]} is too close to call")
        return Decision(tally, len(STAGES), False, chances, None)

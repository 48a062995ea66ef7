"""From the evidence of successive windows to an answer, or to the reason for withholding it."""

from dataclasses import dataclass
from math import exp, log
from typing import NamedTuple

from enose_models.features import Floats
from enose_models.serialization import Serializable
from enose_models.taxonomy import CATEGORY, FRESHNESS, LABEL, STAGE_NAMES, STAGES, Tally, Taxonomy

MEMORY, LONGEST_MEMORY = 96, 512
"""Readings over which evidence is pooled: usually, and once the air has been steady for days, as in a fridge."""
SLACK, LEEWAY = 0.05, 0.1
"""How far confidence and strangeness must cross their limits to change a standing opinion."""


class Pool:
    """The evidence of one steady stretch, with the newest readings counting most."""

    def __init__(self, shares: Floats, strangeness: Floats, age: int) -> None:
        self.shares, self.strangeness, self._age, self._first = shares, strangeness, age, age

    def add(self, shares: Floats, strangeness: Floats, age: int) -> None:
        # Early in a stretch the memory is short: the first windows are the smallest and the least settled.
        memory = min((age - self._first) / 2 + 1, max(MEMORY, age / 50), LONGEST_MEMORY)
        weight = 1 - exp((self._age - age) / memory)
        self.shares = self.shares + weight * (shares - self.shares)
        self.strangeness = self.strangeness + weight * (strangeness - self.strangeness)
        self._age = age


def clues(share: float, excess: float) -> tuple[float, float]:
    """What confidence rests on: the vote's log odds, and how near the smell is to being unknown."""
    return log((share + 0.005) / (1.005 - share)), max(excess + 1, 0)


@dataclass(frozen=True, eq=False)
class Calibration(Serializable, tag="Calibration"):
    """One stage's chance of being right, as held-out groups showed it. For freshness, given the right label."""

    odds: Floats
    """Like `offsets`, one per leaf, since some smells are mistaken more often than others."""
    offsets: Floats
    strange: float

    def chance(self, share: float, excess: float, leaf: int) -> float:
        odds, strange = clues(share, excess)
        logit = float(self.odds[leaf] * odds + self.offsets[leaf]) + self.strange * strange
        return 1 / (1 + exp(min(-logit, 50)))


@dataclass(frozen=True, eq=False)
class Caution(Serializable, tag="Caution"):
    """When to withhold an answer."""

    say: Floats
    """Each voter's weight in the shares, one on average. In the count of hands all are equal."""
    calibrations: tuple[Calibration, ...]
    trusted: float
    """The confidence at which an answer is given."""
    limits: Floats
    """For each leaf, the strangeness beyond which a smell is unknown."""
    useless: tuple[bool, ...]
    """For each stage, whether held-out groups showed it to be no better than chance."""
    strict: bool = True
    """If not, only a split vote withholds, as in the papers."""


class Opinion(NamedTuple):
    leaf: int
    answered: int
    """How many stages, from the first, the nose stands behind."""
    ambiguous: bool
    unknown: bool
    confidence: float
    reason: str | None
    tally: Tally
    stage: int
    """The stage whose votes explain the opinion: the one in doubt, or else the label's."""


def judge(taxonomy: Taxonomy, caution: Caution, pool: Pool, standing: Opinion | None) -> Opinion:
    tally = taxonomy.tally(pool.shares * caution.say[:, None], standing.leaf if standing else None)
    leaf = tally.leaf
    excess = float(pool.strangeness[leaf] - caution.limits[leaf])
    chances = [
        caution.calibrations[stage].chance(tally.shares[stage], excess, leaf) if taxonomy.open(leaf, stage) else 1.0
        for stage in STAGES
    ]
    # To be right at one stage is to be right at those before it.
    chances[CATEGORY] = max(chances[CATEGORY], chances[LABEL])
    chances[FRESHNESS] = confidence = chances[LABEL] * chances[FRESHNESS]
    leeway = 0 if standing is None else -LEEWAY if standing.unknown else LEEWAY
    if caution.strict and not excess <= leeway:
        confidence *= exp(-max(excess, 0))  # held-out groups held known smells only
        return Opinion(leaf, 0, False, True, confidence, "this smell is unlike anything trained", tally, LABEL)
    for stage in STAGES:
        if not taxonomy.open(leaf, stage):
            continue
        stands = (
            standing and standing.answered > stage and taxonomy.key(standing.leaf, stage) == taxonomy.key(leaf, stage)
        )
        if reason := _doubt(caution, tally, stage, chances[stage] < caution.trusted - (SLACK if stands else 0)):
            return Opinion(leaf, stage, True, False, confidence, reason, tally, stage)
    return Opinion(leaf, len(STAGES), False, False, confidence, None, tally, LABEL)


def _doubt(caution: Caution, tally: Tally, stage: int, close: bool) -> str | None:
    name = STAGE_NAMES[stage]
    if caution.strict and caution.useless[stage]:
        return f"on held-out groups this model told the {name} no better than chance"
    if not tally.majority[stage]:
        return f"the voters disagree on the {name}"
    return f"the {name} is too close to call" if caution.strict and close else None

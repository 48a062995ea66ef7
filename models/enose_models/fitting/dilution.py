"""Teaches concentrations that were not recorded, by scaling each window's departure from clean air."""

import numpy as np

from enose_models.features import LEVEL, RESPONSE, SLOPE, Batch, has_onset
from enose_models.fitting.data import Samples
from enose_models.taxonomy import AIR

WEAKEST, STRONGEST = 0.5, 1.6
_GOLDEN = (5**0.5 - 1) / 2
"""Its multiples cover the range evenly over any run of windows, with no random numbers."""


def dilute(samples: Samples) -> Batch | None:
    """`None` if clean air is known neither from onsets nor from recordings of it."""
    summaries = samples.batch.summaries.copy()
    air = np.array([label == AIR for _, label, _ in samples.taxonomy.smells])[samples.leaf]
    if not air.any():
        return None
    departure = summaries[:, LEVEL] - summaries[air, LEVEL].mean(axis=0)
    departure = np.where(has_onset(samples.batch)[:, None], summaries[:, RESPONSE], departure)
    strength = np.ones(len(air))
    strength[samples.fitted] = WEAKEST + (STRONGEST - WEAKEST) * (np.arange(len(samples.fitted)) * _GOLDEN % 1)
    strength[air] = 1
    summaries[:, LEVEL] += (strength[:, None] - 1) * departure
    summaries[:, SLOPE] *= strength[:, None]
    summaries[:, RESPONSE:] *= strength[:, None, None]
    return samples.batch._replace(summaries=summaries)

"""From examples to a model."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from enose_models.features import RESPONSE, Batch
from enose_models.fitting.data import Samples, Take, spread
from enose_models.fitting.fit import fit_model
from enose_models.fitting.folds import Progress
from enose_models.input_spec import InputSpec
from enose_models.model import Model
from enose_models.recipes import Recipe
from enose_models.taxonomy import AIR, Taxonomy
from enosed.errors import BadInput
from enosed.training.examples import Example
from enosed.training.exposures import Sniff
from enosed.training.setups import comparable, shared_needs
from enosed.training.smells import freshness_order, make_taxonomy

MOST_WINDOWS = 48
"""Windows kept of one recording, evenly spread."""
MOST_SMELLS = 256


class Prepared(NamedTuple):
    samples: Samples
    needs: InputSpec
    freshness_levels: tuple[str, ...]
    examples: list[Example]
    """Those that were not left out."""
    notes: list[str]


def train(examples: Sequence[Example], recipe: Recipe, order: Sequence[str], progress: Progress) -> Model:
    samples, needs, levels, examples, notes = prepare(examples, recipe, order)
    trained_on = {
        "recordings": len(examples),
        "groups": len({example.entry.group for example in examples}),
        "hash": data_hash(examples),
        "digests": [example.digest for example in examples],
        "versions": {name: version(name) for name in ("enosed", "numpy", "scikit-learn")},
    }
    return fit_model(samples, needs, levels, recipe, {"trained_on": trained_on, "advice": notes}, progress)


def data_hash(examples: Sequence[Example]) -> str:
    """Of the readings, names and groups, whatever the order and the spelling of the files."""
    lines = sorted(repr((example.digest, example.smell, example.entry.group)) for example in examples)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def prepare(examples: Sequence[Example], recipe: Recipe, order: Sequence[str] = ()) -> Prepared:
    if not examples:
        raise BadInput("The dataset has no recordings. Add some with `enosed record` or `enosed import`.")
    notes: list[str] = []
    levels = freshness_order([example.entry for example in examples], order)
    kept = sorted(comparable(examples, notes), key=lambda e: (e.entry.group, e.entry.label, e.digest))
    needs = shared_needs(kept, recipe, notes)
    parts = list(_parts(kept))
    taxonomy = make_taxonomy([example.entry for example in kept], levels, any(implied for _, implied, _ in parts))
    if len(taxonomy.smells) > MOST_SMELLS:
        raise BadInput(
            f"The dataset has {len(taxonomy.smells)} pairs of label and freshness, and the limit is {MOST_SMELLS}. "
            "Check that those columns hold names, not measurements."
        )
    return Prepared(_samples(parts, taxonomy, needs), needs, levels, kept, notes)


def _parts(examples: Sequence[Example]) -> Iterator[tuple[Example, bool, list[Sniff]]]:
    """Each recording's windows of its smell and, where it has an onset, those of the clean air around it.

    One recording cannot tell an onset from a fridge door or a slow swell. So an onset counts where most of the dataset
    has one, or where it is sharp and most recordings of its label have one.
    """
    open_to_it = [example for example in examples if example.entry.label != AIR and not example.in_place]
    usual = 2 * sum(bool(example.sniffed.smell) for example in open_to_it) >= len(open_to_it)
    sharp: Counter[str] = Counter()
    for example in open_to_it:
        sharp[example.entry.label] += 1 if example.sniffed.sharp else -1
    presented = {
        example for example in open_to_it if example.sniffed.smell and (usual or sharp[example.entry.label] >= 0)
    }
    for example in examples:
        if example in presented:
            yield example, False, example.sniffed.smell
            yield example, True, example.sniffed.air
        else:
            yield example, False, example.sniffed.everything


def _samples(parts: list[tuple[Example, bool, list[Sniff]]], taxonomy: Taxonomy, needs: InputSpec) -> Samples:
    leaf_of = {smell[1:]: leaf for leaf, smell in enumerate(taxonomy.smells)}
    takes: list[Take] = []
    summaries, readings, places = [], [], []
    for example, implied, sniffs in parts:
        entry, layout = example.entry, example.layout
        columns = needs.locate(layout.columns, needs.conditions)
        channels = [layout.gas.index(layout.columns[column]) for column in columns[: len(needs.channels)]]
        kept = [sniffs[index] for index in spread(len(sniffs), MOST_WINDOWS)]
        summary = np.array([window.summary[:, channels] for window in kept])
        reading = np.array([window.reading[columns] for window in kept])
        if implied or entry.label == AIR:
            summary[:, RESPONSE:] = np.nan_to_num(summary[:, RESPONSE:])  # clean air is the absence of a response
        places += [(len(takes), window.stretch, window.age) for window in kept]
        takes.append(Take(example.digest, leaf_of[(AIR, None) if implied else example.smell[1:]], entry.group, implied))
        summaries.append(summary)
        readings.append(reading)
    take, stretch, age = np.array(places, dtype=np.intp).T
    return Samples(
        taxonomy, tuple(takes), Batch(np.concatenate(summaries), np.concatenate(readings)), take, stretch, age
    )

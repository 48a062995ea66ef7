"""What each part of the default recipe is worth: `python -m benchmarks.ablation MANIFEST...`.

Each manifest needs the column `fold`, and one with stretches also `lag`. Each part is switched off in turn, and every
manifest evaluated again. The table gives the change in points, as a mean over the manifests and where it is largest.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from math import inf
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import click
import numpy as np
from joblib import Parallel, delayed

from enose_models.recipes import DEFAULT, Recipe
from enosed.datasets import load_dataset
from enosed.study.evaluation import evaluate
from enosed.study.loading import LoadedDataset, load_study
from enosed.study.splits import make_split
from enosed.training.examples import read_examples

FITTING, CORE, TRAINING = "enose_models.fitting", "enosed.core.params", "enosed.training"
FIGURES = ("right", "named", "wrong", "strangers")
NOTEWORTHY = 3

Part = Recipe | dict[str, object]
"""The recipe without it, or the names to patch."""


def without(*features: str) -> Recipe:
    return replace(DEFAULT, views=tuple(view for view in DEFAULT.views if set(features).isdisjoint(view.split("+"))))


PARTS: dict[str, Part] = {
    "Views of the shape": without("shape"),
    "Views with a short trend": without("trend"),
    "Views with the slow trend": without("slow_trend", "trend_direction"),
    "View of slope and noise": without("noise"),
    "View of the long trends": without("long_trend"),
    "Views of the response": without("response", "log_response", "direction"),
    "SVC and MLP": replace(DEFAULT, voters=DEFAULT.voters[:1]),
    "Weighing views on held-out groups": {
        f"{FITTING}.selection.ViewSelector._gaps": lambda _, hits, rows: np.zeros(len(hits))
    },
    "Handicap of dynamic views": {f"{FITTING}.selection.DYNAMIC_HANDICAP": 0, f"{FITTING}.selection.LEAST_REPEATS": 0},
    "Handicap of levels on the first day": {f"{FITTING}.selection.LEVEL_HANDICAP": 0},
    "Choice of QDA's pooling": {f"{FITTING}.selection.POOLED": 0},
    "Student's tails": {f"{FITTING}.preprocess.TAILS": 1e4, f"{FITTING}.voters.shrunk_qda.__defaults__": (1e4,)},
    "Common-mode variance": {f"{FITTING}.preprocess.COMMON_MODE": 0},
    "Learning purges": {f"{FITTING}.selection.LEAST_PURGES": inf, f"{FITTING}.fit.LEAST_PURGES": inf},
    "Finding the lag": {f"{TRAINING}.prepare.find_lag": lambda traces: 0.0},
    "Sampling by change": {f"{TRAINING}.prepare.BY_CHANGE": 0},
    "Leaving broken channels out": {f"{TRAINING}.input_spec.BROKEN_SHARE": inf},
    "Radius from the next smell": {f"{FITTING}.calibration.MARGINS": dict.fromkeys((None, "hours", "onset"), 1e-9)},
    "Wider radius for streams": {f"{FITTING}.fit.STREAM_RADIUS": -inf},
    "Wider radius in unfamiliar air": {f"{CORE}.DRIFT_ALLOWANCE": 0},
    "Smaller radius towards air": {f"{FITTING}.calibration.AIR_SHARE": 1},
    "Calibration on held-out groups": {
        f"{FITTING}.calibration.PRIOR": ((0.9, 1e-3), (-0.1, 1e-3), (-0.5, 1e-3)),
        f"{FITTING}.calibration.OWN_OFFSET": 1e-3,
    },
    "Ceiling on a score near chance": {f"{FITTING}.calibration.SIGNIFICANT": -inf},
    "Smoothing of votes": {f"{CORE}.SMOOTHING_SHARE": 0},
    "Hysteresis": {
        "enose_models.decision.CONFIDENCE_HYSTERESIS": 0,
        "enose_models.decision.NOVELTY_HYSTERESIS": 0,
        "enose_models.taxonomy.HYSTERESIS": 1,
        "enose_models.taxonomy.ONWARD": 0,
        "enose_models.taxonomy.BACK": 0,
    },
}


@cache
def load(manifest: Path) -> LoadedDataset:
    dataset = load_dataset(manifest)
    lag = float(dataset.entries[0].extra["lag"]) if dataset.entries[0].stretch else None
    return load_study(dataset, read_examples(dataset.entries, lambda *_: None), lag=lag)


def measure(manifest: Path, name: str | None) -> dict[str, float]:
    """In per cent, with this part switched off."""
    loaded, part = load(manifest), PARTS[name] if name else DEFAULT
    with ExitStack() as patches:
        for target, value in part.items() if isinstance(part, dict) else ():
            patches.enter_context(patch(target, value))
        recipe = part if isinstance(part, Recipe) else DEFAULT
        figures = evaluate(loaded, make_split(loaded.items, "fold"), recipe, quick=True, jobs=1).figures
    if streams := figures["streams"]:
        return {"right": 100 * streams["right"], "wrong": 100 * streams["wrong"], "flicker": streams["flicker"]}
    scores = figures["scores"] | {"right": figures["scores"]["accuracy"]}
    return {key: 100 * scores[key]["value"] for key in FIGURES if scores[key]}


def cells(names: Sequence[str], before: Sequence[dict[str, float]], after: Sequence[dict[str, float]]) -> Iterator[str]:
    changes = {
        (name, key): new[key] - old[key] for name, old, new in zip(names, before, after, strict=True) for key in old
    }
    for figure in (*FIGURES, "flicker"):
        own = [change for (_, key), change in changes.items() if key == figure]
        yield f"{mean(own):+.1f}" if own else ""
    largest = sorted((each for each in changes if round(changes[each])), key=lambda each: -abs(changes[each]))
    yield ", ".join(f"{name} {key} {changes[name, key]:+.0f}" for name, key in largest[:NOTEWORTHY])


@click.command()
@click.argument("manifests", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)), help="Only this one.")
def main(manifests: tuple[Path, ...], parts: tuple[str, ...]) -> None:
    names = [f"{each.parent.name}/{each.stem}".removesuffix("/manifest") for each in manifests]
    with Parallel(n_jobs=-1) as parallel:
        default = parallel(delayed(measure)(each, None) for each in manifests)
        for name, figures in zip(names, default, strict=True):
            click.echo(f"{name}: {', '.join(f'{key} {value:.1f}' for key, value in figures.items())}")
        click.echo("\n| Without | Right | Named | Wrong | Strangers | Flicker | Most |\n|---|---|---|---|---|---|---|")
        for part in parts or PARTS:
            figures = parallel(delayed(measure)(each, part) for each in manifests)
            click.echo(f"| {' | '.join((part, *cells(names, default, figures)))} |")


if __name__ == "__main__":
    from benchmarks.ablation import main as importable  # so that workers can find `measure` and keep its cache

    importable()

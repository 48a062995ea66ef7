"""The report's plots, as SVG."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from enose_models.features import Floats
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.preprocess import lda, pca, standardise
from enosed.study.loading import LoadedDataset
from enosed.training.scoring import format_target

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a52c7", "#8c6d31", "#a6b500", "#666666")
"""Okabe and Ito's, which the colour-blind can tell apart, and four more."""
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "enosed", "text.parse_math": False, "font.size": 9}
"""Users' words stay text, and the same plot gives the same bytes."""


@matplotlib.rc_context(_STYLE)
def reliability(bins: Sequence[Mapping[str, Any]]) -> str:
    axes = _axes(3.4, 3.2, xlabel="Confidence, %", ylabel="Right, %", xlim=(-3, 103), ylim=(-3, 103))
    low, right, high = (np.array([100 * each["right"][key] for each in bins]) for key in ("low", "value", "high"))
    axes.plot((0, 100), (0, 100), "--", color="grey", linewidth=0.8)
    axes.errorbar([100 * each["confidence"] for each in bins], right, (right - low, high - right), fmt="o")
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def scatters(data: LoadedDataset) -> list[str]:
    """Every recording as one point, in the plane of PCA and in that of LDA."""
    names = [format_target(item.target) or "" for item in data.items]
    levels = np.array([data.levels(np.median(item.values[item.exposure], axis=0)) for item in data.items])
    table = TrainingSet(levels, np.unique(names, return_inverse=True)[1], np.ones(len(names)))
    table = table._replace(rows=standardise(table)(levels))
    components = np.pad(pca(table)(table.rows), ((0, 0), (0, 1)))
    explained = components.var(axis=0) / max(components.var(axis=0).sum(), 1e-300)
    titles = [f"Component {index + 1} ({100 * explained[index]:.0f} % of the variance)" for index in (0, 1)]
    # The colours stand for the finest names that there are enough of them for.
    labels = [item.example.entry.label for item in data.items]
    kinds = [item.smell.category or label for item, label in zip(data.items, labels, strict=True)]
    hues = next((hues for hues in (names, labels, kinds) if 1 < len(set(hues)) <= len(COLOURS)), names)
    plots = [_scatter("PCA", components, titles, hues)]
    if table.classes.any():
        apart = lda(table)(table.rows)
        titles = ["Discriminant 1", "Discriminant 2" if apart.shape[1] > 1 else "Principal component 1"]
        plots.append(_scatter("LDA", np.hstack((apart, components)), titles, hues))
    return plots


def _scatter(title: str, points: Floats, titles: list[str], hues: list[str]) -> str:
    axes, names = _axes(5.2, 4.4, title=title, xlabel=titles[0], ylabel=titles[1]), sorted(set(hues))
    words = [name if len(name) <= 24 else f"{name[:23]}…" for name in names]
    for index, name in enumerate(names):
        own = points[np.array(hues) == name, :2]
        axes.scatter(own[:, 0], own[:, 1], 20, COLOURS[index % len(COLOURS)], alpha=0.72, linewidths=0)
        if len(names) > len(COLOURS):
            axes.annotate(words[index], (np.median(own[:, 0]), np.median(own[:, 1])), ha="center", size=7)
    if len(names) <= len(COLOURS):
        axes.figure.legend(axes.collections, words, loc="outside lower center", ncols=3, frameon=False)
    return _svg(axes)


def _axes(width: float, height: float, **settings: Any) -> Axes:
    axes: Axes = Figure((width, height), layout="constrained").add_subplot(**settings)
    return axes


def _svg(axes: Axes) -> str:
    figure, text = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    with warnings.catch_warnings(action="ignore"):  # of glyphs that its font lacks, which the browser draws
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]

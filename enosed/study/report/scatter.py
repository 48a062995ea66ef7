"""Every recording as one point, in the plane of PCA and in that of LDA."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from enose_models.features import Floats
from enose_models.fitting.data import TrainingSet
from enose_models.fitting.preprocess import lda, pca, standardise
from enosed.study.corpus import Corpus, Item
from enosed.study.report.charts import axis_titles
from enosed.study.report.markup import shortened, svg, tag
from enosed.training.scoring import format_target

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a52c7", "#8c6d31", "#a6b500", "#666666")
_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _PAD = 480, 380, 22, 24, 14
_LETTER = 6.8
"""Roughly the width of one, for keeping names apart."""


def scatters(corpus: Corpus) -> list[Element]:
    items = corpus.items
    names = [format_target(item.target) or "" for item in items]
    levels = np.array([corpus.levels(np.median(item.values[item.exposure], axis=0)) for item in items])
    data = TrainingSet(levels, np.unique(names, return_inverse=True)[1], np.ones(len(items)))
    data = data._replace(rows=standardise(data)(levels))
    components = np.pad(pca(data)(data.rows), ((0, 0), (0, 1)))
    explained = components.var(axis=0) / max(components.var(axis=0).sum(), 1e-300)
    axes = [f"Component {index + 1} ({100 * explained[index]:.0f} % of the variance)" for index in (0, 1)]
    hues = _hues(items, names)
    colours = {hue: COLOURS[index % len(COLOURS)] for index, hue in enumerate(sorted(set(hues)))}
    paints = [colours[hue] for hue in hues]
    plots = [_plot("PCA", components[:, :2], axes, items, names, paints)]
    if data.classes.any():
        apart = lda(data)(data.rows)
        axes = ["Discriminant 1", "Discriminant 2" if apart.shape[1] > 1 else "Principal component 1"]
        plots.append(_plot("LDA", np.hstack((apart, components))[:, :2], axes, items, names, paints))
    swatches = (tag("span", tag("i", style=f"background:{colour}"), hue) for hue, colour in colours.items())
    return [tag("div", plots, class_="pair"), tag("p", swatches if len(colours) <= len(COLOURS) else (), class_="key")]


def _hues(items: Sequence[Item], names: list[str]) -> list[str]:
    """What the colours stand for: the finest names that there are enough colours for."""
    labels = [item.example.entry.label for item in items]
    kinds = [item.smell.category or label for item, label in zip(items, labels, strict=True)]
    return next((hues for hues in (names, labels, kinds) if 1 < len(set(hues)) <= len(COLOURS)), names)


def _plot(
    title: str, points: Floats, axes: list[str], items: Sequence[Item], names: list[str], paints: list[str]
) -> Element:
    span = np.ptp(points, axis=0)
    unit = np.where(span > 0, (points - points.min(axis=0)) / np.where(span > 0, span, 1), 0.5)
    xs = _LEFT + _PAD + unit[:, 0] * (_WIDTH - _LEFT - 2 * _PAD)
    ys = _PAD + (1 - unit[:, 1]) * (_HEIGHT - _BOTTOM - 2 * _PAD)
    dots = (
        tag("circle", tag("title", f"{name}: {item.name}"), cx=x, cy=y, r=3.4, fill=paint, class_="dot")
        for x, y, item, name, paint in zip(xs.tolist(), ys.tolist(), items, names, paints, strict=True)
    )
    frame = tag("rect", x=_LEFT, y=1, width=_WIDTH - _LEFT - 1, height=_HEIGHT - _BOTTOM, class_="frame")
    titles = axis_titles(axes[0], axes[1], _WIDTH / 2, _HEIGHT - 6, _HEIGHT / 2)
    return tag("figure", tag("h3", title), svg(_WIDTH, _HEIGHT, title, frame, titles, dots, _names(xs, ys, names)))


def _names(xs: Floats, ys: Floats, names: list[str]) -> list[Element]:
    """Each smell's name over the middle of its points, where there is room."""
    placed: list[tuple[float, float, float]] = []
    texts = []
    for name in sorted(set(names)):
        own, text = np.array(names) == name, shortened(name, 24)
        half = _LETTER * len(text) / 2
        x = float(np.clip(np.median(xs[own]), _LEFT + half + 4, _WIDTH - half - 4))
        y = max(float(np.median(ys[own])) - 6, 14)
        if all(abs(x - other_x) > half + room or abs(y - other_y) > 12 for other_x, other_y, room in placed):
            placed.append((x, y, half))
            texts.append(tag("text", text, x=x, y=y, text_anchor="middle", class_="name"))
    return texts

"""The report's charts of figures."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from enosed.study.report.markup import svg, tag
from enosed.study.summary import Row, counted
from enosed.training.intervals import interval, percent

_BAR = 260
MANY = 14
"""Classes beyond which a confusion matrix is drawn small."""


def share_table(rows: Sequence[Row], chance: float | None = None) -> Element:
    """Each share as a bar with its interval."""
    return tag("table", (_share_row(row, chance) for row in rows), class_="shares")


def _share_row(row: Row, chance: float | None) -> Element:
    title = tag("th", row.title, tag("small", row.remark))
    if not (part := row.share):
        return tag("tr", title, tag("td", colspan=3), class_="absent")
    bar = svg(
        _BAR,
        22,
        percent(part["value"]),
        tag("rect", y=4, width=_BAR, height=14, class_="track"),
        tag("rect", y=4, width=_BAR * part["value"], height=14, class_="bar"),
        tag("path", d=f"M{_BAR * part['low']:.1f} 7v8m0 -4H{_BAR * part['high']:.1f}m0 -4v8", class_="whisker"),
        None if chance is None else tag("path", d=f"M{_BAR * chance:.1f} 0v22", class_="guide"),
    )
    cells = tag("td", percent(part["value"]), class_="value"), tag("td", interval(part), class_="interval")
    return tag("tr", title, cells, tag("td", bar, class_="plot"), class_="close" if row.close else None)


def confusion(stage: Mapping[str, Any]) -> Element:
    """Rows are the truth and columns the guess, shaded by the share of the row."""
    classes, silent = stage["classes"], any(stage["no_guess"])
    columns = [*classes, *["(no guess)"] * silent]
    rows = [tag("tr", tag("td"), (tag("th", tag("span", name), title=name, scope="col") for name in columns))]
    for index, (truth, counts, none) in enumerate(zip(classes, stage["confusion"], stage["no_guess"], strict=True)):
        if total := sum(counts) + none:
            cells = (
                _cell(count, total, place == index, f"{truth} taken for {guess}: {count} of {total}")
                for place, (guess, count) in enumerate(zip(columns, [*counts, none], strict=False))
            )
            rows.append(tag("tr", tag("th", truth, title=truth, scope="row"), cells))
    return tag("table", rows, class_="confusion many" if len(classes) > MANY else "confusion")


def _cell(count: int, total: int, right: bool, title: str) -> Element:
    if not count:
        return tag("td", class_="diagonal" if right else None)
    style = f"background:rgb(var(--{'right' if right else 'wrong'}) / {0.15 + 0.5 * count / total:.2f})"
    return tag("td", str(count), style=style, title=title)


def reliability(bins: Sequence[Mapping[str, Any]]) -> Element:
    left, top, size = 52, 10, 250
    ticks = [(f"{step}", left + size * step / 100, top + size * (1 - step / 100)) for step in range(0, 101, 25)]
    marks = []
    for each in bins:
        x, right = left + size * each["confidence"], each["right"]
        low, middle, high = (top + size * (1 - right[key]) for key in ("low", "value", "high"))
        hint = tag("title", counted(right["recordings"], "recording"))
        marks += [tag("path", d=f"M{x:.1f} {low:.1f}V{high:.1f}", class_="whisker")]
        marks += [tag("circle", hint, cx=x, cy=middle, r=4.5, class_="bar")]
    return svg(
        320,
        305,
        "Proportion right against confidence",
        tag("rect", x=left, y=top, width=size, height=size, class_="frame"),
        tag("path", d=f"M{left} {top + size}l{size} -{size}", class_="guide"),
        (tag("text", name, x=x, y=top + size + 16, text_anchor="middle") for name, x, _ in ticks),
        (tag("text", name, x=left - 6, y=y + 4, text_anchor="end") for name, _, y in ticks),
        axis_titles("Confidence, %", "Right, %", left + size / 2, 298, top + size / 2),
        marks,
    )


def axis_titles(across: str, up: str, centre: float, bottom: float, middle: float) -> list[Element]:
    return [
        tag("text", across, x=centre, y=bottom, text_anchor="middle"),
        tag("text", up, transform=f"translate(13 {middle:.0f}) rotate(-90)", text_anchor="middle"),
    ]

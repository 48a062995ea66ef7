"""A comparison as plain text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from enose_drivers.files.text import printable
from enose_models.recipes import INPUTS
from enosed.study.summary import Figures, paragraph, protocol
from enosed.training.intervals import interval, percent

_INPUTS = dict(zip(INPUTS, ("raw", "PCA 95", "PCA 99"), strict=True))
_SECOND_NOTE = (
    "Accuracy, F1 and kappa count readings, and each stage's table assumes the right answer at the stage above. "
    "The paper leaves one recording out at a time, as --folds recording does."
)
Line = tuple[Sequence[str], str]
"""A row's cells, and why any are missing."""


def as_text(figures: Figures) -> str:
    blocks = []
    for part in figures["parts"]:
        where = f"Where {figures['by']} is {part['value']}: " if figures["by"] else ""
        blocks.append(paragraph(f"{where}{protocol(part)} Up to {part['readings']} readings of each exposure."))
        blocks += [paragraph(f"Note. {note}") for note in part["notes"]]
        if part["first_paper"]:
            blocks += [_first(part["first_paper"], figures["weather"]), paragraph(_best(part["first_paper"]))]
        if part["second_paper"]:
            blocks += [_second(table, part["predictors"]) for table in part["second_paper"]]
            blocks.append(paragraph(_SECOND_NOTE))
    return "\n\n".join(blocks)


def _first(rows: Sequence[Figures], weather: bool = False) -> str:
    headings = ("Method", "fit", "predict", *_INPUTS.values(), *_INPUTS.values())
    lines = _aligned([(headings, ""), *map(_first_line, rows)])
    spans = [lines[0].index("predict") + len("predict"), lines[0].index("PCA 99") + len("PCA 99"), len(lines[0])]
    titles = ""
    for end, title in zip(spans, ("Time", "Errors per reading", "Errors per recording"), strict=True):
        titles += title.rjust(end - len(titles))
    heading = f"First paper, gas {'and weather' if weather else 'only'}: errors in %, times relative to the first row"
    return "\n".join([heading, titles, *lines])


def _first_line(row: Figures) -> Line:
    results = [row.get(inputs, {}) for inputs in _INPUTS]
    times = [_relative(results[0].get(key)) for key in ("fit_time", "predict_time")]
    errors = [_number(each.get(key), 100, 1) for key in ("reading_error", "recording_error") for each in results]
    failed: dict[str, list[str]] = {}
    for name, each in zip(_INPUTS.values(), results, strict=True):
        if "failed" in each:
            failed.setdefault(each["failed"], []).append(name)
    return (row["method"], *times, *errors), "; ".join(f"{', '.join(on)}: {why}" for why, on in failed.items())


def _best(rows: Sequence[Figures]) -> str:
    scored = [(row["method"], name, row[key]) for row in rows for key, name in _INPUTS.items() if key in row]
    scored = [each for each in scored if "failed" not in each[2]]
    if not scored:
        return "Every method failed."
    method, name, best = min(scored, key=lambda each: (each[2]["recording_error"], each[2]["reading_error"]))
    score = best["per_recording"]
    near = sum(result["per_recording"]["value"] >= score["low"] for _, _, result in scored) - 1
    return (
        f"Best per recording: {method} ({name}), {percent(score['value'])} right, 95 % interval {interval(score)}. "
        f"That interval also holds {near} of the other {len(scored) - 1} results, and the best of many is "
        "flattered by luck."
    )


def _second(table: Figures, predictors: int) -> str:
    within = f" within {table['within']}" if table["within"] else ""
    title = "label and freshness, in many steps and in one" if table["stage"] == "overall" else table["stage"] + within
    headings = ("Method", "accuracy", "F1", "kappa", "per recording")
    lines = _aligned([(headings, ""), *_second_lines(table["rows"])])
    return "\n".join([printable(f"Second paper, {predictors} predictors: {title}"), *lines])


def _second_lines(rows: Sequence[Mapping[str, Any]]) -> Iterator[Line]:
    for row in rows:
        values = (*(row.get(key) for key in ("accuracy", "f1", "kappa")), row.get("per_recording", {}).get("value"))
        yield (row["method"], *(_number(value, 1, 3) for value in values)), row.get("failed", "")


def _number(value: float | None, scale: int, places: int) -> str:
    return "-" if value is None else f"{scale * value:.{places}f}"


def _relative(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if value >= 10 else f"{value:.2g}"


def _aligned(lines: Sequence[Line]) -> list[str]:
    first, *widths = (max(6, *map(len, column)) for column in zip(*(cells for cells, _ in lines), strict=True))
    return [
        printable("  ".join(["", name.ljust(first), *map(str.rjust, cells, widths), reason]).rstrip())
        for (name, *cells), reason in lines
    ]

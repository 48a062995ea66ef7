"""An evaluation's figures in words, as rows that both the terminal and the report show."""

import io
from collections.abc import Iterable, Mapping, Sequence
from textwrap import fill
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Column, Table

from enose_drivers.text import printable
from enose_models.card import counted
from enosed.study.controls import CONTROLS
from enosed.training.intervals import Proportion, interval, percent

Figures = Mapping[str, Any]

_SCORES = {
    "accuracy": ("Right", "balanced accuracy of the best guess"),
    "named": ("Answered", "not withheld as unsure or unknown"),
    "wrong_when_named": ("Wrong when it answers", "of the recordings that it answered"),
    "wrong": ("Answered wrongly", "of all recordings"),
    "ever_wrong": ("Wrong at any moment", "named another smell, however briefly"),
    "strangers": ("Strangers given a name", "recordings that the folds mark as stranger"),
}


class ShareRow(NamedTuple):
    title: str
    share: Proportion | None
    remark: str
    close: bool = False


def score_rows(figures: Figures) -> list[ShareRow]:
    rows = [
        ShareRow(title, part, remark) for key, (title, remark) in _SCORES.items() if (part := figures["scores"][key])
    ]
    if left_out := figures["left_out"]:
        rows.append(ShareRow("Untaught labels turned away", left_out["rejected"], "when left out of training"))
    if len(figures["stages"]) > 1:
        rows += [
            ShareRow(f"Right {name}", stage["accuracy"], "this stage alone")
            for name, stage in figures["stages"].items()
        ]
    return rows


def control_rows(figures: Figures) -> list[ShareRow]:
    rows = []
    for name, control in figures["controls"].items():
        remark = "comes close" if control["close"] else ""
        if not control["accuracy"]:
            remark = f"not run: {control['reason']}"
        elif not remark and control["accuracy"]["low"] > figures["chance"]:
            remark = "above chance, but well below the nose"
        rows.append(ShareRow(CONTROLS[name].title, control["accuracy"], remark, control["close"]))
    return rows


def least_rejected(figures: Figures) -> list[tuple[str, Figures]]:
    return sorted(figures["left_out"]["labels"].items(), key=lambda pair: pair[1]["rejected"] / pair[1]["recordings"])


def protocol(figures: Figures) -> str:
    data, split = figures["data"], figures["split"]
    return (
        f"{counted(data['recordings'], 'recording')} of {counted(len(data['labels']), 'label')} in "
        f"{counted(data['groups'], 'group')}; {counted(len(split['tested']), 'fold')}, {split['how']}."
    )


def timing(figures: Figures) -> str:
    if not (seconds := figures["seconds"]):
        return "No recording ever got the right answer."
    return (
        f"The right answer came a median of {seconds['median']:.1f} s after a recording's start, and within "
        f"{seconds['p90']:.1f} s in nine cases of ten ({counted(seconds['recordings'], 'recording')} got one)."
    )


def streams(figures: Figures) -> str:
    if not (found := figures["streams"]):
        return ""
    shares = {
        "right": "the right answer stood for {} of the time in a smell",
        "wrong": "a wrong one for {} of all the time",
        "false_clean": "{} of the time in a smell was called clean",
        "clean": "{} of the time in air was",
        "found": "{} of the smells were named before they ended",
    }
    told = [words.format(percent(found[key])) for key, words in shares.items() if found[key] is not None]
    wait = "" if found["seconds"] is None else f" The median wait was {found['seconds']:.1f} s."
    return (
        f"As unbroken streams, without the first {found['lag']:.0f} s of each stretch: {'; '.join(told)}.{wait} "
        f"The answer changed {found['flicker']:.2f} times for each true change."
    )


def calibration(figures: Figures) -> str:
    if not (found := figures["calibration"]):
        return "No recording got a verdict, so there is no confidence to check."
    return (
        f"Confidence lies {100 * found['expected_error']:.1f} points from the share that is right, on average "
        f"(Brier score {found['brier']:.3f})."
    )


def paragraph(text: str) -> str:
    return fill(printable(text), 100, break_long_words=False, break_on_hyphens=False)


def as_text(figures: Figures) -> str:
    blocks = [
        *(paragraph(f"Warning. {warning}") for warning in figures["warnings"]),
        paragraph(f"Recipe {figures['recipe']['name']} on {protocol(figures)}"),
        _table("Scores, with 95 % intervals", score_rows(figures)),
        _table(f"Controls on the same folds; chance is {percent(figures['chance'])}", control_rows(figures)),
        paragraph(f"{timing(figures)} {calibration(figures)}"),
        paragraph(streams(figures)),
        *(paragraph(f"Note. {note}") for note in figures["notes"]),
    ]
    return "\n\n".join(filter(None, blocks))


def _table(heading: str, rows: Sequence[ShareRow]) -> str:
    numbers = [(percent(row.share["value"]), interval(row.share)) if row.share else ("", "") for row in rows]
    return table(heading, (), ((row.title, *each, row.remark) for row, each in zip(rows, numbers, strict=True)))


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Each row is a name, numbers and a remark. Nothing is wrapped, so that it stays one line for other programs."""
    grid = Table(*map(Column, headings), box=None, show_header=bool(headings), padding=(0, 0, 0, 2))
    for row in rows:
        grid.add_row(*map(printable, row))
    for column in grid.columns[1:-1]:
        column.justify = "right"
    Console(file=(text := io.StringIO()), width=10_000, markup=False, emoji=False, color_system=None).print(grid)
    return "\n".join([printable(title), *map(str.rstrip, text.getvalue().splitlines())])

"""An evaluation's figures in words, as rows that both the terminal and the report show."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any, NamedTuple

from enose_drivers.files.text import printable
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


class Row(NamedTuple):
    title: str
    share: Proportion | None
    remark: str
    close: bool = False


def score_rows(figures: Figures) -> list[Row]:
    rows = [Row(title, part, remark) for key, (title, remark) in _SCORES.items() if (part := figures["scores"][key])]
    if left_out := figures["left_out"]:
        rows.append(Row("Untaught labels turned away", left_out["rejected"], "when left out of training"))
    if len(figures["stages"]) > 1:
        rows += [
            Row(f"Right {name}", stage["accuracy"], "this stage alone") for name, stage in figures["stages"].items()
        ]
    return rows


def control_rows(figures: Figures) -> list[Row]:
    rows = []
    for name, control in figures["controls"].items():
        remark = "comes close" if control["close"] else ""
        if not control["accuracy"]:
            remark = f"not run: {control['reason']}"
        elif not remark and control["accuracy"]["low"] > figures["chance"]:
            remark = "above chance, but well below the nose"
        rows.append(Row(CONTROLS[name].title, control["accuracy"], remark, control["close"]))
    return rows


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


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
    scores, controls = score_rows(figures), control_rows(figures)
    width = max(len(row.title) for row in (*scores, *controls))
    blocks = [
        *(paragraph(f"Warning. {warning}") for warning in figures["warnings"]),
        paragraph(f"Recipe {figures['recipe']['name']} on {protocol(figures)}"),
        _table("Scores, with 95 % intervals", scores, width),
        _table(f"Controls on the same folds; chance is {percent(figures['chance'])}", controls, width),
        paragraph(f"{timing(figures)} {calibration(figures)}"),
        paragraph(streams(figures)),
        *(paragraph(f"Note. {note}") for note in figures["notes"]),
    ]
    return "\n\n".join(filter(None, blocks))


def _table(heading: str, rows: Sequence[Row], width: int) -> str:
    lines = [heading]
    for title, part, remark, _ in rows:
        numbers = f"{percent(part['value']):>7}  {interval(part):>12}  " if part else ""
        lines.append(f"  {title:<{width}}  {numbers}{remark}".rstrip())
    return "\n".join(lines)

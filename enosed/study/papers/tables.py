"""A comparison as plain text."""

from collections.abc import Sequence

from enose_models.recipes import INPUTS
from enosed.study.summary import Figures, paragraph, protocol, table
from enosed.training.intervals import interval, percent

_INPUTS = dict(zip(INPUTS, ("raw", "PCA 95", "PCA 99"), strict=True))
_SECOND_NOTE = (
    "Accuracy, F1 and kappa count readings, and each stage's table assumes the right answer at the stage above. "
    "The paper leaves one recording out at a time, as --folds recording does."
)


def as_text(figures: Figures) -> str:
    blocks = []
    for part in figures["parts"]:
        where = f"Where {figures['by']} is {part['value']}: " if figures["by"] else ""
        blocks.append(paragraph(f"{where}{protocol(part)} Up to {part['readings']} readings of each exposure."))
        blocks += [paragraph(f"Note. {note}") for note in part["notes"]]
        if part["first_paper"]:
            blocks += [_first(part["first_paper"], figures["weather"]), paragraph(_best(part["first_paper"]))]
        if part["second_paper"]:
            blocks += [_second(each, part["predictors"]) for each in part["second_paper"]]
            blocks.append(paragraph(_SECOND_NOTE))
    return "\n\n".join(blocks)


def _first(rows: Sequence[Figures], weather: bool = False) -> str:
    errors = [f"{per}\n{name}" for per in ("reading", "recording") for name in _INPUTS.values()]
    title = f"First paper, gas {'and weather' if weather else 'only'}: errors in % per reading and per recording"
    headings = ("Method", "fit", "predict", *errors)
    return table(f"{title}, times relative to the first row", headings, map(_first_line, rows))


def _first_line(row: Figures) -> Sequence[str]:
    results = [row.get(inputs, {}) for inputs in _INPUTS]
    times = [_relative(results[0].get(key)) for key in ("fit_time", "predict_time")]
    errors = [_number(each.get(key), 100, 1) for key in ("reading_error", "recording_error") for each in results]
    failed: dict[str, list[str]] = {}
    for name, each in zip(_INPUTS.values(), results, strict=True):
        if "failed" in each:
            failed.setdefault(each["failed"], []).append(name)
    return row["method"], *times, *errors, "; ".join(f"{', '.join(on)}: {why}" for why, on in failed.items())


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


def _second(found: Figures, predictors: int) -> str:
    within = f" within {found['within']}" if found["within"] else ""
    title = "label and freshness, in many steps and in one" if found["stage"] == "overall" else found["stage"] + within
    headings = ("Method", "accuracy", "F1", "kappa", "per recording")
    return table(f"Second paper, {predictors} predictors: {title}", headings, map(_second_line, found["rows"]))


def _second_line(row: Figures) -> Sequence[str]:
    values = (*(row.get(key) for key in ("accuracy", "f1", "kappa")), row.get("per_recording", {}).get("value"))
    return row["method"], *(_number(value, 1, 3) for value in values), row.get("failed", "")


def _number(value: float | None, scale: int, places: int) -> str:
    return "-" if value is None else f"{scale * value:.{places}f}"


def _relative(value: float | None) -> str:
    return "-" if value is None else f"{value:.0f}" if value >= 10 else f"{value:.2g}"

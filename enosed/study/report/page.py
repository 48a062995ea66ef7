"""The report's sections, in the order in which they should be read."""

import json
from importlib.resources import files
from xml.etree.ElementTree import Element

from enosed.study import summary
from enosed.study.evaluation import Evaluation
from enosed.study.report import charts, traces
from enosed.study.report.markup import Content, document, table, tag
from enosed.study.report.scatter import scatters
from enosed.study.summary import Figures, Row, counted
from enosed.training.intervals import interval, percent

OPEN_TRACES, OPEN_STRANGERS, OPEN_LABELS = 12, 3, 10
"""How many are shown before the rest is folded away."""


def render(evaluation: Evaluation, name: str) -> bytes:
    figures = evaluation.figures
    title = f"{name}: evaluation of the recipe {figures['recipe']['name']}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content="default-src 'none'; style-src 'unsafe-inline'"),
        tag("title", title),
        tag("style", files(__package__).joinpath("style.css").read_text(encoding="utf-8")),
    )
    body = tag(
        "body",
        tag("h1", title),
        tag("p", summary.protocol(figures), class_="aside"),
        _headline(figures),
        _controls(figures),
        _scores(figures),
        _confusions(figures),
        _calibration(figures),
        _left_out(figures),
        _section(
            "The recordings in two dimensions",
            "One point a recording: each channel's median level during the smell, standardised. Both planes are "
            "fitted on all recordings, and LDA on their labels too, so they describe the data and prove nothing.",
            scatters(evaluation.corpus),
        ),
        _traces(evaluation),
        _provenance(figures),
    )
    return document(tag("html", head, body, lang="en"))


def _section(heading: str, explanation: str, *content: Content) -> Element:
    return tag("section", tag("h2", heading), tag("p", explanation, class_="aside"), content)


def _folded(words: str, content: Content) -> Element:
    return tag("details", tag("summary", words), content)


def _headline(figures: Figures) -> list[Content]:
    scores = figures["scores"]
    words = (
        f"The nose's best guess is right for {percent(scores['accuracy']['value'])} of held-out recordings "
        f"({interval(scores['accuracy'])}), counting every smell the same. "
    )
    if wrong := scores["wrong_when_named"]:
        words += f"It answers for {percent(scores['named']['value'])}, and is then wrong in {percent(wrong['value'])}."
    else:
        words += "It withholds its answer for all of them."
    warnings = [tag("p", warning) for warning in figures["warnings"]]
    return [
        tag("div", tag("h2", "Read this first"), warnings, class_="warning") if warnings else None,
        tag("p", words, class_="headline"),
        [tag("p", note, class_="note") for note in figures["notes"]],
    ]


def _controls(figures: Figures) -> Element:
    nose = Row("The nose", figures["scores"]["accuracy"], "")
    return _section(
        "Is it the smell?",
        "Balanced accuracy on the same folds, from things that are not the smell. Each control should lie at chance, "
        f"the dashed line at {percent(figures['chance'])}. Whiskers are 95 % intervals.",
        charts.share_table([nose, *summary.control_rows(figures)], figures["chance"]),
    )


def _scores(figures: Figures) -> Element:
    return _section(
        "Scores",
        "Each held-out recording ran through the live pipeline, and its answer is the one that stood longest. In the "
        "intervals, all recordings of one smell in one group count as a single observation.",
        charts.share_table(summary.score_rows(figures)),
        *(tag("p", text) for text in (summary.timing(figures), summary.streams(figures)) if text),
    )


def _confusions(figures: Figures) -> Element | None:
    matrices = [
        tag("figure", tag("h3", name.capitalize()), charts.confusion(stage), _mix_ups(stage))
        for name, stage in figures["stages"].items()
    ]
    explanation = "Recordings by their truth (rows) and the best guess (columns), whether or not it was withheld."
    return _section("What is taken for what", explanation, tag("div", matrices, class_="flow")) if matrices else None


def _mix_ups(stage: Figures) -> Element | None:
    """A cell in a large matrix is hard to trace to its two names."""
    names = stage["classes"]
    cells = [
        (count, f"{truth} for {guess} ({count})")
        for truth, counts in zip(names, stage["confusion"], strict=True)
        for guess, count in zip(names, counts, strict=True)
        if count and guess != truth
    ]
    worst = [words for _, words in sorted(cells, key=lambda cell: -cell[0])[:OPEN_LABELS]]
    return tag("p", f"Most often taken: {', '.join(worst)}.") if worst and len(names) > charts.MANY else None


def _calibration(figures: Figures) -> Element:
    bins = figures["calibration"]["bins"] if figures["calibration"] else []
    rows = (
        (
            f"{100 * each['from']:.0f} to {100 * each['to']:.0f} %",
            str(each["right"]["recordings"]),
            percent(each["confidence"]),
            percent(each["right"]["value"]),
        )
        for each in bins
    )
    numbers = table(("Confidence", "Recordings", "Mean confidence", "Right"), rows, "numbers")
    return _section(
        "Can its confidence be believed?",
        f"{summary.calibration(figures)} A point below the diagonal is overconfident.",
        tag("div", tag("figure", charts.reliability(bins), class_="square"), numbers, class_="flow") if bins else None,
    )


def _left_out(figures: Figures) -> Element:
    heading = "Does it turn away what it was not taught?"
    if not (found := figures["left_out"]):
        return _section(heading, "Not run: it takes two labels, and --quick leaves it out.")
    labels = sorted(found["labels"].items(), key=lambda pair: pair[1]["rejected"] / pair[1]["recordings"])
    rows = [
        (
            label,
            f"{each['rejected']} of {each['recordings']}",
            str(each["called_air"]),
            ", ".join(f"{name} ({count})" for name, count in each["taken_for"].items()),
        )
        for label, each in labels
    ]
    headings, rest = ("Left out", "Turned away", "As clean air", "Otherwise taken for"), rows[OPEN_LABELS:]
    together = len(rows) > found["rounds"]
    return _section(
        heading,
        f"Each label was left out of one of {counted(found['rounds'], 'training')}"
        + (", along with others, which leaves it fewer look-alikes than alone" if together else "")
        + f". The nose then gave no smell's name to {percent(found['rejected']['value'])} of its recordings. "
        "The worst come first.",
        table(headings, rows[:OPEN_LABELS], "labels"),
        _folded(f"The other {counted(len(rest), 'label')}", table(headings, rest, "labels")) if rest else None,
    )


def _traces(evaluation: Evaluation) -> list[Element | None]:
    corpus = evaluation.corpus
    known = [traces.trace(each, corpus, stranger=False) for each in traces.worst_first(evaluation.outcomes)]
    strange = [traces.trace(each, corpus, stranger=True) for each in traces.worst_strangers(evaluation.strangers)]
    how = (
        "Each line is a channel's change since the first reading, on a logarithmic scale. For scoring, a verdict "
        "stands until the next one, even after its phase has ended. Point at one to see its reason."
    )
    never = "No model was taught these, so any name is wrong. Each is shown in the fold that did worst on it."
    return [
        _section("Every recording, worst first", how, traces.key(), _gallery(known, OPEN_TRACES)),
        _section("The strangers, worst first", never, _gallery(strange, OPEN_STRANGERS)) if strange else None,
    ]


def _gallery(drawn: list[Element], shown: int) -> list[Element | None]:
    first, rest = (tag("div", part, class_="traces") for part in (drawn[:shown], drawn[shown:]))
    return [first, _folded(f"The other {counted(len(rest), 'recording')}", rest) if len(rest) else None]


def _provenance(figures: Figures) -> Element:
    split = figures["split"]
    facts: list[tuple[str, Content]] = [
        ("Data, SHA-256", tag("code", figures["data"]["hash"])),
        ("Channels", ", ".join(figures["data"]["channels"])),
        ("Split", f"{counted(len(split['tested']), 'fold')}, {split['how']}"),
        ("Seed", str(figures["seed"])),
        ("Versions", ", ".join(f"{name} {number}" for name, number in figures["versions"].items())),
    ]
    folds = [(name, ", ".join(paths)) for name, paths in split["tested"].items()]
    return _section(
        "To repeat this",
        "The hash covers the readings, their names and their groups, but not how the files are spelled or ordered.",
        table((), facts, "facts"),
        _folded("The recordings that each fold tested", table(("Fold", "Tested"), folds, "facts")),
        _folded("The recipe", tag("pre", json.dumps(figures["recipe"], indent=2, ensure_ascii=False))),
    )

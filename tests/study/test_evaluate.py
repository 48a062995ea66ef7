import json
from collections import Counter

import pytest
from bs4 import BeautifulSoup

from enose_models.recipes import RECIPES
from enosed.study.evaluation import evaluate
from enosed.study.report import render
from enosed.study.splits import make_split
from enosed.study.summary import as_text
from support.command import enosed
from support.pantry import PATTERNS, make_pantry, write_manifest

MARKUP = '<img src=x onerror="alert(1)"> & $\\frac$ </svg>'
NEAREST = RECIPES["nn-euclidean"]


def test_the_command_warns_first_and_writes_a_page_that_stands_alone(tmp_path):
    patterns = {(kind, MARKUP if label == "pear" else label, level): p for (kind, label, level), p in PATTERNS.items()}
    make_pantry(tmp_path / "data", patterns=patterns, batches=True)
    report = tmp_path / "new" / "report.html"
    done = enosed("evaluate", tmp_path / "data", "--report", report, "--recipe", "nn-clark", "--jobs", 2)
    assert done.stdout.startswith("Warning. The air before the smell alone can score 100.0 %")
    assert "testing shuffled labels" in done.stderr and "Warning" not in done.stderr

    page = BeautifulSoup(report.read_text(encoding="utf-8"), "html.parser")
    assert page.h2.text == "Read this first" and "before the smell" in page.h2.find_next("p").text
    assert not page.select("script, img, link, iframe, [src], [href], [onerror]")
    assert MARKUP in [cell.text for cell in page.select(".confusion th")]
    assert [each.text for each in page.select("h3")] == ["Category", "Label", "Freshness"]
    assert {"PCA", "LDA"} <= {text.text for text in page.select("svg text")}
    assert len(page.select(".traces svg")) == 12
    assert len(page.code.text) == 64 and "scikit-learn" in page.text


def test_it_says_what_train_and_replay_say(tmp_path, load):
    """With a fold that is only trained on, and a stranger."""
    rows = make_pantry(tmp_path)
    fold = {"day 0": "train", "day 1": "train", "day 2": "test"}
    rows = [(*row[:5], "stranger" if row[2] == "pear" else fold[row[4]], row[6]) for row in rows]
    write_manifest(tmp_path, rows)
    loaded = load(tmp_path)
    figures = evaluate(loaded, make_split(loaded.items, "set"), RECIPES["default"], quick=True, jobs=1).figures
    assert sorted(figures["split"]["tested"]["test"]) == ["2-0.csv", "2-2.csv", "2-3.csv"]
    assert figures["scores"]["strangers"]["recordings"] == 3 and figures["left_out"] is None

    write_manifest(tmp_path, [row for row in rows if row[5] == "train"])
    enosed("train", tmp_path, "--out", tmp_path / "model")
    paths = [row["path"] for row in figures["recordings"]]
    events = map(json.loads, enosed("replay", *paths, "--model", "model", "--json", cwd=tmp_path).stdout.splitlines())
    verdicts = [event for event in events if event["event"] == "verdict"]
    for row in figures["recordings"]:
        own, stood = [verdict for verdict in verdicts if verdict["source"] == row["path"]], Counter()
        for verdict, end in zip(own, [*(later["time"] for later in own[1:]), 69], strict=True):
            stood[verdict["guess"]["label"]] += end - verdict["time"]
        assert row["guess"].split()[0] == stood.most_common(1)[0][0]
        right = [verdict["time"] for verdict in own if verdict["label"] == row["truth"]]
        assert row["seconds"] == right[0] if right else row["truth"] != "apple"


@pytest.fixture(scope="module")
def evaluation(loaded):
    return evaluate(loaded, make_split(loaded.items, "5"), NEAREST, jobs=1)


def test_sound_data_raises_no_warning_and_shuffling_destroys_the_score(evaluation):
    figures = json.loads(json.dumps(evaluation.figures, allow_nan=False))
    assert figures["warnings"] == [] and as_text(figures).startswith("Recipe nn-euclidean on 12 recordings")
    assert figures["scores"]["accuracy"]["value"] == 1 and figures["chance"] == 0.25
    assert figures["controls"]["shuffled_labels"]["accuracy"]["value"] <= 0.5


def test_a_label_that_is_left_out_is_never_trained_on(evaluation):
    labels = evaluation.figures["left_out"]["labels"]
    assert {label: each["recordings"] for label, each in labels.items()} == {"apple": 3, "beef": 6, "pear": 3}
    assert labels["apple"]["taken_for"] == {"pear": 3}  # this recipe always answers
    assert not any(label in each["taken_for"] for label, each in labels.items())


def test_the_order_of_the_manifest_changes_nothing(evaluation, tmp_path, load):
    write_manifest(tmp_path, make_pantry(tmp_path)[::-1])
    loaded = load(tmp_path)
    again = evaluate(loaded, make_split(loaded.items, "5"), NEAREST, jobs=1)
    assert render(again, "pantry") == render(evaluation, "pantry")


def test_the_worst_recording_is_shown_first(tmp_path, load):
    rows = make_pantry(tmp_path, days=4)
    write_manifest(tmp_path, [("1-2.csv", "fruit", "apple", "", *r[4:]) if r[0] == "1-2.csv" else r for r in rows])
    loaded = load(tmp_path)
    result = evaluate(loaded, make_split(loaded.items, "5"), RECIPES["one-step-logistic"], quick=True, jobs=1)
    first = BeautifulSoup(render(result, ""), "html.parser").select_one(".traces figure")
    assert first.figcaption.text == "apple: said beef (fresh)1-2.csv" and first.select(".said .wrong")


def test_one_label_of_one_flat_channel_still_gets_a_report(tmp_path, load):
    for day in "ab":
        (tmp_path / f"{day}.csv").write_text("time,gas\n" + "".join(f"{time},5\n" for time in range(30)))
    (tmp_path / "manifest.csv").write_text("path,label\na.csv,tea\nb.csv,tea\n")
    loaded = load(tmp_path)
    page = render(evaluate(loaded, make_split(loaded.items, "5"), NEAREST, jobs=1), "flat").decode()
    assert "hold the same readings" in page and "nan" not in page


def test_a_report_never_replaces_the_data(pantry):
    before = (pantry / "manifest.csv").read_bytes()
    assert "end in .html" in enosed("evaluate", pantry, "--report", pantry / "manifest.csv", status=2).stderr
    assert (pantry / "manifest.csv").read_bytes() == before


def test_labels_stay_text_in_the_report_and_its_plots(tmp_path, load):
    odd = ["<script>a</script>", r"$\\frac$ _b", "咖啡 {{ 1 }}"]
    make_pantry(tmp_path, patterns={("", label, ""): each for label, each in zip(odd, PATTERNS.values(), strict=False)})
    loaded = load(tmp_path)
    page = BeautifulSoup(render(evaluate(loaded, make_split(loaded.items, "5"), NEAREST, jobs=1), "odd"), "html.parser")
    assert not page.select("script")
    assert set(odd) <= {text.text for text in page.select("svg text")} & {cell.text for cell in page.select("th")}

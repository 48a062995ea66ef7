"""Folds, intervals, the answer that stood longest, and controls."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from enosed.core.events import LabelPath, Verdict
from enosed.errors import BadInput
from enosed.study import controls, scores
from enosed.study.outcomes import outcomes
from enosed.study.splits import make_split
from enosed.training.intervals import Case, proportion
from enosed.training.scoring import Replayed
from support.pantry import make_pantry, write_manifest

APPLE, PEAR, AIR = LabelPath("fruit", "apple"), LabelPath("fruit", "pear"), LabelPath(None, "air")
ROTTEN = LabelPath("meat", "beef", "rotten")


def said(time, guess, answer=None, confidence=0.9):
    answer = guess if answer is None else answer
    return Verdict("", time, answer, answer != guess, False, confidence, guess, {}, "", None, True, True, None)


@pytest.fixture
def outcome(loaded):
    def make(smell, *verdicts):
        item = next(item for item in loaded.items if item.smell == smell)
        return outcomes(loaded, "1", [item], [Replayed(100, 200, verdicts)])[0]

    return make


def test_the_answer_is_the_one_that_stood_longest_in_sum(outcome):
    result = outcome(APPLE, said(105, APPLE, confidence=0.6), said(130, PEAR), said(175, APPLE, confidence=1.0))
    assert result.guess == result.answer == ("apple", None)
    assert (result.wrong, result.ever_wrong, result.seconds, result.confidence) == (False, True, 5, 0.8)


def test_the_wait_counts_as_withheld_but_not_against_the_guess(outcome):
    late = outcome(APPLE, said(160, APPLE))
    assert (late.guess, late.answer) == (("apple", None), None)
    silent = outcome(APPLE)
    assert (silent.guess, silent.answer, silent.confidence, silent.seconds) == (None,) * 4


def test_air_around_a_smell_is_no_passing_error_but_air_throughout_is_wrong(outcome):
    assert not outcome(APPLE, said(100, AIR), said(120, APPLE)).ever_wrong
    assert outcome(APPLE, said(100, AIR)).wrong


def test_a_label_with_levels_is_not_named_without_one(outcome):
    assert outcome(ROTTEN, said(100, ROTTEN, LabelPath("meat", "beef"))).answer is None
    assert outcome(ROTTEN, said(100, LabelPath("meat", "beef", "fresh"))).wrong


def test_scores_confusions_and_calibration_count_the_recordings(outcome):
    outcomes = [
        outcome(APPLE, said(100, APPLE, confidence=1.0)),
        outcome(APPLE, said(100, PEAR, confidence=1.0)),
        outcome(APPLE, said(100, APPLE, LabelPath(), confidence=0.4)),
        outcome(PEAR),
    ]
    values = {name: part and part["value"] for name, part in scores.scores(outcomes, []).items()}
    expected = {"accuracy": 1 / 3, "named": 0.5, "wrong": 0.25, "wrong_when_named": 0.5, "ever_wrong": 0.25}
    assert values == expected | {"strangers": None}
    label = scores.stages(outcomes, ())["label"]
    assert (label["classes"], label["confusion"], label["no_guess"]) == (["apple", "pear"], [[2, 1], [0, 0]], [0, 1])
    calibration = scores.calibration(outcomes)
    assert calibration["expected_error"] == pytest.approx((0.6 + 2 * 0.5) / 3)
    assert calibration["brier"] == pytest.approx((1 + 0.36) / 3)
    apple = {"recordings": 3, "rejected": 1, "called_air": 0, "taken_for": {"apple": 1, "pear": 1}}
    assert scores.rejection(outcomes)["labels"]["apple"] == apple


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(1, 5))
def test_the_interval_is_wilsons_and_repeats_within_a_group_do_not_narrow_it(hits, repeats):
    ours = proportion([Case(hit, "apple", str(group)) for group, hit in enumerate(hits)] * repeats)
    theirs = binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    assert (ours["low"], ours["high"]) == pytest.approx(tuple(theirs), abs=1e-4)


def test_folds_keep_groups_whole_or_say_that_they_do_not(loaded):
    items = loaded.items
    for how, count in (("2", 2), ("5", 3), ("SET", 3), ("group", 3), ("dish", 2)):
        split = make_split(items, how)
        assert len(split.folds) == count and not split.notes(items)
        assert sorted(index for fold in split.folds for index in fold.test) == list(range(12))
    single = make_split(items, "recording")
    assert len(single.folds) == 12 and "split 3 of the groups" in single.notes(items)[0]
    assert "never met them, and so counted as errors: apple, beef, pear" in make_split(items, "label").notes(items)[-1]
    twin = replace(items[0], name="copy.csv", example=replace(items[0].example, entry=items[-1].example.entry))
    assert "0-0.csv and copy.csv hold the same" in make_split([*items, twin], "5").notes([*items, twin])[0]


def test_folds_that_cannot_be_made_are_refused_with_a_cure(loaded):
    for items, how, message in (
        (loaded.items, "1", "at least 2 folds"),
        (loaded.items, "colour", "no column 'colour'.*set, dish"),
        (loaded.items, "freshness", r"0-0\.csv: its 'freshness' is empty"),
        (loaded.items[:4], "5", "in the group 'day 0'.*--folds recording"),
        (loaded.items[:4], "set", "two different values"),
    ):
        with pytest.raises(BadInput, match=message):
            make_split(items, how)


@pytest.mark.parametrize(
    ("flaw", "exposed"),
    [
        ({}, set()),
        ({"batches": True}, {"air_before"}),
        ({"damp": True}, {"weather"}),
        ({"lead_in": 0}, {"first_readings"}),
    ],
)
def test_each_control_exposes_its_own_shortcut_and_no_other(flaw, exposed, tmp_path, load):
    make_pantry(tmp_path, days=4, **flaw)
    assert close_controls(load(tmp_path)) == exposed


def test_labels_recorded_in_a_fixed_order_show_in_the_clock(tmp_path, load):
    rows = make_pantry(tmp_path, days=4)
    for path, *_ in rows:
        file = tmp_path / path
        file.write_text(f"# start: 2027-01-0{int(path[0]) + 1}T1{path[2]}:00:00+00:00\n{file.read_text()}")
    write_manifest(tmp_path, rows)
    assert close_controls(load(tmp_path)) == {"elapsed_time"}


def close_controls(loaded):
    perfect = proportion(Case(True, item.smell, item.group) for item in loaded.items)
    found = controls.simple_controls(loaded, make_split(loaded.items, "2"), seed=0)
    return {name for name, control in found.items() if controls.comes_close(control["accuracy"], perfect, 0.25)}

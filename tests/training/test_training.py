from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from enose_drivers.reading import Layout
from enose_models.recipes import RECIPES
from enosed.errors import BadInput
from enosed.training.promotion import objection
from enosed.training.taxonomy import freshness_order
from support.streams import CLEAN, SMELLS, Run, example, examples, exposure, in_place, presented, stream, trained

TWO = ["lemon", "fish"]


def test_the_same_data_in_any_order_gives_the_same_model():
    taught = examples(TWO, days=3)
    assert trained(taught).to_bytes() == trained(taught[::-1]).to_bytes()


def test_one_recording_a_label_works_but_is_unverified():
    model = trained(examples(TWO, days=1))
    assert model.summary().startswith("unverified") and "another day" in model.describe()
    run = Run(presented("fish", 999), model)
    assert run.named == {"fish"} and not run.verdicts[-1].verified
    assert Run(presented("paint", 999), model).named == set()


def test_a_label_of_one_group_is_unverified_among_others():
    model = trained([*examples(TWO, days=3), example(presented("mint", 7), "mint", 0)])
    assert model.card["unverified"] == ["mint"]
    assert [Run(presented(smell, 999), model).verdicts[-1].verified for smell in ("mint", "fish")] == [False, True]


def test_a_single_label_is_told_from_everything_else():
    model = trained(examples(["fish"], days=3, make=in_place))
    assert [Run(in_place(smell, 999), model).named for smell in ("fish", "air", "lemon")] == [{"fish"}, set(), set()]


def test_smells_that_differ_only_in_strength_are_told_apart():
    strengths = {"weak": 0.6, "strong": 1.5}
    model = trained([example(presented("fish", i, k), name, 0) for i, (name, k) in enumerate(strengths.items())])
    assert [Run(presented("fish", 999, k), model).named for k in strengths.values()] == [{"weak"}, {"strong"}]


def test_labels_that_smell_alike_are_no_better_than_chance_and_withheld():
    taught = [example(in_place("fish", 10 * day + i), label, day) for i, label in enumerate("xyz") for day in range(8)]
    model = trained(taught)
    assert "no better than chance" in model.summary() and "Record every smell again" in model.describe()
    verdict = Run(in_place("fish", 999, day=0.01), model).verdicts[-1]
    assert verdict.ambiguous and verdict.answer.label is None and verdict.confidence < 0.5


def test_two_unverified_labels_for_the_same_air_are_ambiguous():
    model = trained([example(in_place("fish", seed, day=0.003), label, 0) for seed, label in enumerate("xy")])
    assert all(Run(in_place("fish", seed, day=0.003), model).verdicts[-1].ambiguous for seed in range(5))


def test_a_recording_too_short_to_settle_is_left_out_and_said_so():
    model = trained([*examples(TWO, days=1, make=in_place), example(in_place("fish", count=1), "blip", 0)])
    assert model.labels == ("fish", "lemon") and "too short" in model.describe()


def test_the_weather_never_decides():
    taught = [
        example(in_place("fish", 10 * day + i, humidity=40.0 + 10 * i, pressure=990.0 + 20 * i), label, day)
        for i, label in enumerate("xy")
        for day in range(8)
    ]
    model = trained(taught)
    assert model.card["needs"]["channels"] == list("abcdef")
    assert "no better than chance" in model.summary()


def test_confidence_is_near_the_share_that_is_right():
    model = trained(examples(TWO, days=30, make=in_place, day=0.7, count=30))
    cases = [(Run(in_place(s, 9000 + 2 * i + k, 30, day=0.7), model), s) for k, s in enumerate(TWO) for i in range(150)]
    last = [(run.verdicts[-1], smell) for run, smell in cases if not run.verdicts[-1].unknown]
    right = np.mean([verdict.guess.label == smell for verdict, smell in last])
    assert 0.6 < right < 0.95
    assert np.mean([verdict.confidence for verdict, _ in last]) == pytest.approx(right, abs=0.1)


def test_the_food_around_a_door_opening_is_not_learnt_as_air():
    door = 1 - exposure(200, 60, 100)
    taught = [
        example(stream(np.outer(door, SMELLS[label]), day), label, day, in_place="yes")
        for label in TWO
        for day in range(2)
    ]
    assert trained(taught).labels == ("fish", "lemon")


def test_a_channel_that_one_recording_lacks_is_left_out_and_said_so():
    taught = examples(TWO, days=2)
    broken = presented("fish", 50)
    broken.values[:, 2] = np.nan
    model = trained([*taught, example(broken, "fish", 9)])
    assert model.input_spec.channels == tuple("abdef") and "Not used" in model.describe()


@pytest.mark.parametrize("fault", ["noise", "zero"])
def test_a_broken_channel_is_left_out_and_said_so(fault):
    def broken(smell, seed):
        recording = presented(smell, seed)
        recording.values[:, 1] *= np.random.default_rng(seed).lognormal(0, 0.2, 160) if fault == "noise" else 0
        return recording

    model = trained([*examples(TWO, days=1), *examples(TWO, days=3, make=broken)[1::3]])
    assert model.input_spec.channels == tuple("acdef") and "noise or nothing: b" in model.describe()
    assert Run(broken("fish", 999), model).named == Run(presented("fish", 999), model).named == {"fish"}


def test_one_channel_gets_a_warning():
    def single(smell, seed):
        return stream(np.tile(SMELLS[smell][:1], (40, 1)), seed, clean=CLEAN[:1])

    assert "cannot tell a smell from its strength" in trained(examples(TWO, days=1, make=single)).describe()
    assert "strength" not in trained(examples(TWO, days=1)).describe()


def test_the_first_days_summary_says_whether_its_own_recordings_are_named():
    assert trained(examples(TWO, days=1)).summary().endswith("it names 2 of its own 2 recordings")
    alike = trained([example(in_place("fish", seed, day=0.0), label, 0) for seed, label in enumerate("xy")])
    assert "names 0 of its own 2" in alike.summary() and "Not named even in their own" in alike.describe()


def test_the_score_of_meaningless_labels_is_chance_on_average():
    def meaningless(seed):
        return [example(in_place("fish", 100 * seed + i, count=30, day=0.1), "xyz"[i % 3], i // 3) for i in range(15)]

    scores = [trained(meaningless(seed)).card["held_out"] for seed in range(8)]
    assert np.mean([score["accuracy"] for score in scores]) == pytest.approx(1 / 3, abs=0.1)
    assert all(score["low"] < score["accuracy"] < score["high"] for score in scores if score["accuracy"])


def test_a_recipe_that_always_answers_does_not_claim_to_withhold():
    taught = [example(in_place("fish", 10 * day + i), label, day) for i, label in enumerate("xy") for day in range(4)]
    model = trained(taught, RECIPES["qda"])
    assert "withh" not in model.describe() and "100% of them named" in model.describe()


def on_chip(gain, smell, seed, strength=1.0):
    """Another chip reads higher, and responds a little more on some channels and less on others."""
    return presented(SMELLS[smell] * [1.1, 0.9, 1.15, 1, 0.85, 1.1], seed, strength, clean=CLEAN * gain)


def test_a_model_works_on_another_chip_and_its_recordings_still_count_there():
    smells, gain = [*TWO, "mint"], np.array([3, 2, 4, 2.5, 3, 5])
    old = [
        example(presented(s, 10 * day + i, k), s, day)
        for i, s in enumerate(smells)
        for day, k in enumerate((0.3, 0.6, 1, 1.5))
    ]
    assert [Run(on_chip(gain, smell, 999), trained(old)).named for smell in ("mint", "paint")] == [{"mint"}, set()]
    refreshed = trained([*old, *(example(on_chip(gain, smell, 50), smell, "new chip") for smell in smells)])
    assert [Run(on_chip(gain, smell, 999, 0.3), refreshed).named for smell in smells] == [{smell} for smell in smells]


def test_on_the_first_day_too_a_model_that_loses_a_smell_or_names_air_is_not_promoted():
    taught = examples([*TWO, "air"], days=1, make=in_place, day=0.0)
    old = trained(taught)

    def refreshed(smell, label):
        added = [*taught, example(in_place(smell, 7, day=0.0), label, 0)]
        return objection(trained(added), old, added)

    assert refreshed("mint", "mint") is None
    assert refreshed("fish", "cod") == "no longer names fish"
    assert refreshed("air", "vanilla") == "no longer names air"
    misled = trained([*taught[:2], example(in_place("air", 7, day=0.0), "vanilla", 0)])
    assert objection(misled, old, taught) == "calls clean air a smell"


def test_heater_profiles_are_never_mixed():
    def under(profile, label, seed):
        recording = in_place(label, seed)
        return example(replace(recording, layout=replace(recording.layout, heater_profile=profile)), label, seed)

    usual = [under("HP-354", label, seed) for seed, label in enumerate(TWO * 2)]
    model = trained([*usual, under("HP-301", "fish", 9)])
    assert (model.card["needs"]["heater_profile"], model.card["trained_on"]["recordings"]) == ("HP-354", 4)
    with pytest.raises(BadInput, match="'mint' was not recorded with heater profile HP-354"):
        trained([*usual, under("HP-301", "mint", 9)])


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (example(replace(in_place("mint"), layout=Layout(tuple("uvwxyz"))), "mint", 0), "shares too few channels"),
        (example(replace(in_place("mint"), warmup=1e6), "mint", 0), "no usable reading after warm-up"),
        (example(in_place("fish"), "fish", 5, "meat"), "one category"),
    ],
)
def test_a_dataset_that_contradicts_itself_is_refused(odd, message):
    with pytest.raises(BadInput, match=message):
        trained([example(in_place("fish", 1), "fish", 0, "seafood"), odd])


@pytest.mark.parametrize(
    ("levels", "given", "ordered"),
    [
        (["Rotten", "fresh", "mostly fresh"], [], ["fresh", "mostly fresh", "Rotten"]),
        (["day 10", "day 2"], [], ["day 2", "day 10"]),
        (["lovely", "grim"], [], ["lovely", "grim"]),
        (["grim", "lovely"], [" Lovely", "so-so", "grim"], ["lovely", "grim"]),
    ],
)
def test_the_order_of_freshness(levels, given, ordered):
    entry = example(in_place("air", count=1), "x", 0).entry
    assert list(freshness_order([replace(entry, freshness=level) for level in levels], given)) == ordered


def test_a_label_is_not_blamed_for_a_freshness_that_was_seen_once():
    """Each day has one level, so no fold could know the level that it is tested on."""
    smells = {("cod", "fresh"): "lemon", ("cod", "rotten"): "fish", ("ham", "fresh"): "fish", ("ham", "rotten"): "mint"}
    model = trained(
        [example(in_place(smell, 1), label, level, None, level) for (label, level), smell in smells.items()]
    )
    assert Run(in_place("mint", 999), model).verdicts[-1].answer[1:] == ("ham", "rotten")


TAKES = st.tuples(
    st.sampled_from(["air", "lemon", "fish", "mint"]),
    st.sampled_from([None, "fresh", "rotten"]),
    st.integers(0, 2),
    st.sampled_from([2, 20, 160]),
    st.booleans(),
)


@settings(max_examples=25)
@given(st.lists(TAKES, min_size=1, max_size=8), st.integers(1, 3), st.sampled_from([0.0, 0.003]))
@pytest.mark.filterwarnings("error")
def test_any_small_dataset_gives_a_model_that_runs(takes, channels, noise):
    def made(label, seed, count, onset):
        shape = exposure(count, 30, 110) if onset else np.ones(count)
        return stream(np.outer(shape, SMELLS[label][:channels]), seed, noise=noise, clean=CLEAN[:channels])

    model = trained(
        [
            example(
                made(label, seed, count, onset), label, group, "herb" if label in ("lemon", "mint") else None, level
            )
            for seed, (label, level, group, count, onset) in enumerate(takes)
        ]
    )
    assert model.to_bytes() and model.describe()
    assert all(verdict.guess.label in model.labels for verdict in Run(made("fish", 99, 160, True), model).verdicts)

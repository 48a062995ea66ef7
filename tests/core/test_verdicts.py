import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_drivers.reading import Layout, Reading
from enose_models.errors import ModelError
from enosed.core.events import LabelPath, Phase, Verdict
from support.streams import SMELLS, Run, example, examples, exposure, in_place, presented, stream, trained

LEVELS = ("fresh", "ripe", "rotten")
ROT = np.array([0.0, -0.5, 0.0, -0.6, 0.0, 0.0])


@pytest.fixture(scope="module")
def model():
    return trained(examples(["lemon", "fish", "mint"], temperature=21.0))


@pytest.fixture(scope="module")
def pantry():
    """Apple and pear smell exactly alike. Only the banana has levels of freshness."""
    foods = [("apple", "fruit", None, SMELLS["lemon"]), ("pear", "fruit", None, SMELLS["lemon"])]
    foods += [("cod", "fish", None, SMELLS["fish"])]
    foods += [("banana", "fruit", level, SMELLS["mint"] + step * ROT) for step, level in enumerate(LEVELS)]
    return trained(
        [
            example(in_place(pattern, 100 * day + index), label, day, category, level)
            for index, (label, category, level, pattern) in enumerate(foods)
            for day in range(8)
        ]
    )


@pytest.mark.parametrize("strength", [0.7, 1.0, 1.4])
@pytest.mark.parametrize("smell", ["lemon", "fish", "mint"])
def test_a_taught_smell_is_named_on_a_new_day_and_only_while_stable(model, smell, strength):
    run = Run(presented(smell, 999, strength, count=400), model)
    assert run.phases == ["baseline", "transient", "stable", "recovering", "baseline"]
    assert [verdict.answer.label for verdict in run.verdicts] == ["air", smell, "air"]
    verdict = run.verdicts[1]
    assert verdict.time == run.times("stable")[0]
    assert verdict.votes == {"qda": smell, "svc": smell, "mlp": smell}
    assert verdict.verified and verdict.settled and verdict.model == model.id


def test_a_stream_that_starts_inside_the_smell_is_named_too(model):
    run = Run(in_place("fish", 999), model)
    assert (run.phases, run.named) == (["stable"], {"fish"})


def test_a_stranger_is_unknown_but_still_has_a_guess(model):
    verdict = Run(presented("paint", 999), model).verdicts[-1]
    assert verdict.unknown and not verdict.ambiguous
    assert verdict.answer == LabelPath() and verdict.guess.label in model.labels and verdict.confidence < 0.5


def test_other_weather_or_another_rate_is_unknown(model):
    assert Run(presented("lemon", 999, temperature=27.0), model).named == {"lemon"}
    for odd, word in (({"temperature": 4.0}, "temperature"), ({"cadence": 30.0}, "every 30 s")):
        verdict = Run(presented("lemon", 999, **odd), model).verdicts[-1]
        assert verdict.unknown and word in verdict.reason


def test_channels_are_matched_by_name_in_any_order_or_case(model):
    recording = presented("mint", 999)
    layout = Layout(("extra", *(name.upper() for name in reversed(recording.layout.columns))))
    turned = replace(recording, layout=layout, values=np.column_stack([recording.times * 0, recording.values[:, ::-1]]))
    assert Run(turned, model).named == {"mint"}


def test_doubt_about_the_label_keeps_the_category(pantry):
    for seed in range(900, 905):
        verdict = Run(in_place("lemon", seed, day=0.015), pantry).verdicts[-1]
        assert verdict.ambiguous and verdict.answer == LabelPath("fruit")
        assert {verdict.guess.label, verdict.runner_up} == {"apple", "pear"}


def test_a_close_call_between_two_labels_is_ambiguous():
    model = trained(examples(["lemon", "fish"], days=6, make=in_place, day=0.35))
    blends = [share * SMELLS["fish"] + (1 - share) * SMELLS["lemon"] for share in np.linspace(0, 1, 41)]
    verdicts = [Run(in_place(blend, count=20, day=0.0), model).verdicts[-1] for blend in blends]
    seen = [key for key, _ in itertools.groupby((verdict.answer.label, verdict.ambiguous) for verdict in verdicts)]
    assert seen == [("lemon", False), (None, True), ("fish", False)]


def test_freshness_follows_slow_ageing_without_flicker(pantry):
    run = Run(stream(SMELLS["mint"] + np.outer(np.linspace(0, 2, 6000), ROT)), pantry)
    assert run.phases == ["stable"]
    assert [verdict.answer.freshness for verdict in run.verdicts if verdict.answer.freshness] == list(LEVELS)
    assert len(run.verdicts) <= 10


def test_a_door_opening_does_not_make_the_food_the_baseline(pantry):
    door = 1 - 0.7 * exposure(400, 100, 103, rise=1, fall=15)
    run = Run(stream(np.outer(door, SMELLS["fish"])), pantry)
    assert "baseline" not in run.phases and run.named == {"cod"}
    assert run.pipeline.verdict.answer.label == "cod"


def test_a_start_in_the_middle_of_a_purge_does_not_spoil_the_next_smell(model):
    levels = np.outer(np.exp(-np.arange(400) / 12), SMELLS["fish"]) + np.outer(exposure(400, 300), SMELLS["lemon"])
    assert Run(stream(levels), model).pipeline.verdict.answer.label == "lemon"


def test_a_swap_gives_a_new_verdict_at_once_and_a_misfit_changes_nothing(model, pantry):
    readings = list(in_place("fish", 999))
    run = Run(in_place("fish", count=0), model).feed(readings[:40])
    with pytest.raises(ModelError, match="lack: z"):
        run.pipeline.swap(replace(model, input_spec=replace(model.input_spec, channels=(*"abcde", "z"))))
    assert run.pipeline.verdict.model == model.id
    run.pipeline.swap(pantry)
    assert [event.answer.label for event in run.pipeline.step(readings[40])] == ["cod"]


@pytest.mark.parametrize("fault", [np.nan, np.inf, -np.inf, 1e300, 1e15])
def test_a_broken_channel_is_never_given_a_label(model, fault):
    recording = in_place("lemon", 999, count=200)
    recording.values[60:, 1] = fault
    run = Run(recording, model)
    assert run.verdicts[0].answer.label == "lemon"
    assert run.pipeline.verdict.unknown
    assert all(verdict.answer.label is None for verdict in run.verdicts if verdict.time > 65)


WILD = st.floats() | st.sampled_from([0.0, 1.0, 1e9, -1e18])
EPISODES = st.tuples(st.integers(1, 40), st.lists(WILD, min_size=6, max_size=6) | st.sampled_from(list(SMELLS)), WILD)


@given(st.lists(EPISODES, max_size=12), st.sampled_from([0.0, 0.01, 1.0, -1.0, 1e4]))
@pytest.mark.filterwarnings("error")
def test_any_stream_gives_well_formed_events(model, episodes, step):
    run = Run(in_place("air", count=0), model)
    time, phase = 0.0, None
    for count, smell, leap in episodes:
        rows = in_place(smell, count=count).values if isinstance(smell, str) else np.tile(smell, (count, 1))
        time = leap if count % 5 == 0 or not np.isfinite(time) else time
        run.feed(Reading(time + step * index, row, run.pipeline.layout) for index, row in enumerate(rows))
        time += step * count
    for event in run.events:
        json.dumps(event.as_dict(), allow_nan=False)
        phase = getattr(event, "phase", phase)
        if isinstance(event, Verdict):
            assert phase is Phase.STABLE or (phase is Phase.BASELINE and event.answer.label in (None, "air"))
            assert 0 <= event.confidence <= 1
    json.dumps(run.pipeline.baseline, allow_nan=False)


def test_the_probabilities_lead_with_the_guess_and_leave_room_for_something_else(pantry):
    chances = Run(in_place("lemon", 900, day=0.015), pantry).verdicts[-1].as_dict()["probabilities"]
    assert set(list(chances)[:2]) == {"apple", "pear"} and 0.6 < sum(chances.values()) <= 1
    assert list(chances.values()) == sorted(chances.values(), reverse=True)
    stranger = Run(in_place("paint", 900), pantry).verdicts[-1]
    assert stranger.unknown and max(stranger.probabilities.values()) < 0.1


def test_one_setting_trades_answers_against_mistakes():
    model = trained(examples(["lemon", "fish"], days=12, make=in_place, day=0.6, count=20))
    cases = [
        (in_place(s, 9000 + 2 * i + k, 20, day=0.6), s) for k, s in enumerate(["lemon", "fish"]) for i in range(50)
    ]
    runs = [[Run(each, model, min_confidence=bar).named for each, _ in cases] for bar in (0.3, None, 0.9)]
    named = [sum(map(bool, run)) for run in runs]
    wrong = [sum(bool(said - {smell}) for said, (_, smell) in zip(run, cases, strict=True)) for run in runs]
    assert named[0] > named[1] > named[2] and wrong[0] > wrong[1] > wrong[2]

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_models.errors import ModelError
from enose_models.estimators import Neighbours
from enose_models.features import Batch, extract
from enose_models.model import load_model
from enose_models.recipes import RECIPES, Method
from enosed.errors import BadInput
from enosed.study.outcomes import Run
from enosed.training.recipe_file import load_recipe
from enosed.training.train import train
from support.command import enosed

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "recipes.md").read_text()


def run_of(loaded, recipe):
    """Train on one day, which spares the inner folds, and test on another."""
    taught, test = ([item for item in loaded.items if item.group == day] for day in ("day 0", "day 1"))
    return Run(recipe, (), [item.example for item in taught], [item.recording for item in test]), test


def written(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    return load_recipe(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize("name", [name for name in RECIPES if name != "default" and "pca95" not in name])
def test_a_papers_recipe_yields_a_model_that_the_pipeline_runs(name, loaded, tmp_path):
    run, tested = run_of(loaded, RECIPES[name])
    (tmp_path / "model").write_bytes(train(run.train, run.recipe, (), lambda *_: None).to_bytes())
    guesses = [replayed.verdicts[-1].guess for replayed in run.replay(load_model(tmp_path / "model"))]
    right = sum(guess == item.smell for guess, item in zip(guesses, tested, strict=True))
    assert right >= (1 if name.startswith("svc") or "adaboost" in name else 3)  # those two learn little from one day


def test_the_vote_is_hard_and_names_even_a_strange_smell(loaded):
    run, _ = run_of(loaded, RECIPES["vote"])
    model = run.fit()
    strange = Batch(np.zeros((1, 5, 4)), np.array([[9e3, 10, 9e3, 10]]))
    assert set(model.predictors[0].ensemble.predict(strange).probabilities.ravel()) == {0, 1}
    assert [predictor.min_confidence for predictor in model.predictors] == [None]
    assert list(run.replay(model)[0].verdicts[-1].votes) == ["qda", "svc", "mlp63"]


def test_the_multi_step_recipe_has_the_papers_stages(loaded):
    model = run_of(loaded, RECIPES["multi-step"])[0].fit()
    assert model.metadata["chosen"] == {
        "category": ["normalised_predictors"],
        "label": ["normalised_predictors"],
        "freshness": ["predictors"],
    }
    (network,) = model.predictors[0].ensemble.root.branches[-1].views[0].voters
    assert [layer.matrix.shape for layer in network.layers] == [(5, 16), (16, 16), (16, 2)]
    row = extract("normalised_predictors", Batch(np.zeros((1, 5, 2)), np.array([[1.0, 2.0, 6.0]])))
    assert row[0] == pytest.approx([-2 / 5, -1 / 5, 3 / 5])


def test_the_first_version_of_the_file_trains_and_replays_without_scikit_learn(pantry, tmp_path):
    enosed("train", pantry, "--recipe", TESTS / "fixtures" / "recipe-v1.toml", "--out", tmp_path / "model")
    card = load_model(tmp_path / "model").card
    assert (card["recipe"], card["needs"]["channels"]) == ("two-stage", ["a", "b", "c", "humidity"])
    listing = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = enosed("replay", pantry / "0-3.csv", "--model", tmp_path / "model", "--json", env=listing)
    verdicts = [event for event in map(json.loads, done.stdout.splitlines()) if event["event"] == "verdict"]
    assert (verdicts[-1]["label"], verdicts[-1]["freshness"]) == ("beef", "rotten")
    assert "numpy" in done.stderr and not re.search("sklearn|scipy", done.stderr)


def test_a_file_changes_only_what_it_names(tmp_path, loaded):
    recipe = written(tmp_path, '\ufeffbase = "qda"\r\nchannels = ["B", "a"]\r\nvoters = [{kind = "neighbours", k = 3}]')
    assert (recipe.name, recipe.steps, recipe.hard) == ("mine", ("standardise",), True)
    assert recipe.voters == (Method("neighbours", "neighbours", {"k": 3}),)
    model = run_of(loaded, recipe)[0].fit()
    assert model.input_spec.channels == ("a", "b")
    assert isinstance(model.predictors[0].ensemble.root.views[0].voters[0], Neighbours)
    with pytest.raises(BadInput, match=r"channel 'z'.*Choose from a, b, c, d"):
        run_of(loaded, written(tmp_path, 'channels = ["z"]'))[0].fit()


@pytest.mark.parametrize("text", re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL))
def test_the_manuals_recipes_train(text, tmp_path, loaded):
    run, tested = run_of(loaded, written(tmp_path, re.sub(r"channels = .*", "", text)))
    assert run.replay(run.fit())[0].verdicts[-1].guess == tested[0].smell


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ('name = "\\u001b[2J"', "name: "),
        ("steps = [", "not valid TOML"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 1_100_000, "over 1 MiB"),
        ("format = 2\nnovelty = 1", "recipe format 2.*Upgrade"),
        ("voter = []", "unknown key. Did you mean 'voters'"),
        ('steps = "pca"', "steps: .*list in square brackets"),
        ('steps = ["pca96"]', "steps: there is no step 'pca96'. Did you mean 'pca9"),
        ('views = ["level+smell"]', "views: there is no feature 'smell'"),
        ('views = ["response"]', "needs no onset"),
        ("views = []", "needs no onset"),
        ("voters = []", "voters: .*at least 1"),
        ('base = "best"', "base: there is no recipe 'best'"),
        ('voters = [{kind = "qda"}, {kind = "qda"}]', "same name"),
        ('voters = [{kind = "qda"}, {kind = "svm"}]', "voters.2.kind: there is no kind 'svm'"),
        ('voters = [{kind = "forest", tree = 5}]', "no setting 'tree'. Did you mean 'trees'"),
        ('voters = [{kind = "forest", trees = "many"}]', "voters.1.trees: .*integer"),
        ('voters = [{kind = "forest", trees = 0}]', "voters.1: .*range"),
        ('voters = [{kind = "mlp", hidden = 1000000}]', "from 0 to 1,000"),
        ('voters = [{kind = "rbf_svc", C = nan}]', "from 0 to 1,000,000"),
        ('voters = [{kind = "neighbours", distance = "far"}]', "no distance 'far'"),
        ('[stages.label]\nvoters = [{kind = "qda"}]', "give every stage 3 voters"),
        ('structure = "flat"\n[stages.label]\nsteps = []', "is a cascade"),
        ("[stages.ripeness]", "stages.ripeness"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_in_a_file_is_named(text, message, tmp_path):
    with pytest.raises(ModelError, match=rf"mine\.toml: .*{message}"):
        written(tmp_path, text)


VALUES = st.sampled_from(["1", "-1", "0", "inf", "true", '""', '"qda"', "[]", '["lda"]', "[[1]]", "{}", "[{kind = 1}]"])


@given(st.dictionaries(st.sampled_from(["base", "name", "views", "steps", "voters", "stages", "windows"]), VALUES))
def test_any_value_gives_a_recipe_or_a_clear_error(tmp_path_factory, keys):
    try:
        recipe = written(tmp_path_factory.getbasetemp(), "\n".join(f"{key} = {value}" for key, value in keys.items()))
    except ModelError as error:
        assert "mine.toml: " in str(error)
    else:
        assert recipe.voters and recipe.views and recipe.name


def test_an_unknown_name_lists_the_recipes():
    with pytest.raises(ModelError, match=r"no recipe 'best'.*vote.*multi-step"):
        load_recipe("best")
    with pytest.raises(ModelError, match=r"absent\.toml: No such file"):
        load_recipe("absent.toml")

"""`import enosed`, as docs/python.md describes it."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import enosed
from support import command
from support.pantry import make_pantry


def python(program, folder):
    done = subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def drinks(tmp_path_factory):
    """Two smells at two amounts, with the manifest as a German spreadsheet saves it."""
    folder, amounts = tmp_path_factory.mktemp("python") / "drinks", (0.8, 1.2)
    smells = {"coffee": np.array([1.0, 0.2, 0.1, 0.5]), "tea": np.array([0.1, 0.3, 0.8, 0.2])}
    rows = make_pantry(folder, patterns={("", name, each): each * smells[name] for name in smells for each in amounts})
    with (folder / "manifest.csv").open("w", newline="") as file:
        cells = [(path, name, day, f"{amount}".replace(".", ","), dish) for path, _, name, amount, day, _, dish in rows]
        csv.writer(file, delimiter=";").writerows([("path", "label", "group", "Amount", "dish"), *cells])
    shutil.copy(folder / "0-0.csv", folder.parent / "coffee.csv")
    return folder


@pytest.fixture(scope="module")
def model_file(drinks):
    enosed.train(drinks).save(path := drinks.parent / "new" / "x.model")
    return path


def test_the_manual_page_runs(drinks):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    said = python("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), drinks.parent)
    assert "'label': 'coffee'" in said and "Recipe ExtraTreesClassifier" in said
    assert "ExtraTreesClassifier" in (drinks.parent / "report.html").read_text()
    assert min(map(float, said.splitlines()[-1].strip("[]").split())) > 0.8  # R² of the amount


def test_only_fitting_loads_scikit_learn(drinks, model_file):
    program = f"""
import sys, enosed
assert "numpy" not in sys.modules and enosed.__version__
assert list(enosed.replay("coffee.csv", {str(model_file)!r})) and len(enosed.features("drinks").X)
assert "sklearn" not in sys.modules
assert all(getattr(enosed, name) for name in dir(enosed))
"""
    python(program, drinks.parent)


def test_it_gives_what_the_commands_give(drinks, model_file, tmp_path):
    command.enosed("train", drinks, "--out", tmp_path / "x.model")
    assert (tmp_path / "x.model").read_bytes() == model_file.read_bytes()
    path = drinks / "1-2.csv"
    printed = command.enosed("replay", path, "--model", model_file, "--json").stdout.splitlines()
    loaded = enosed.replay(enosed.read_recording(path), enosed.load_model(model_file), source=str(path))
    for events in (enosed.replay(path, model_file), loaded):
        assert [event.as_dict() for event in events] == [*map(json.loads, printed)]


def test_the_estimator_is_what_is_scored_and_is_left_unfitted(drinks):
    svm = make_pipeline(StandardScaler(), SVC())
    good, blind = (enosed.evaluate(drinks, estimator=each, quick=True, jobs=1) for each in (svm, DummyClassifier()))
    assert good.accuracy == 1 and blind.accuracy <= 0.5
    assert good.as_dict()["split"] == blind.as_dict()["split"]
    assert "SVC()" in json.dumps(good.as_dict()) and "100.0% right" in repr(good)
    assert not hasattr(svm[-1], "classes_")


@pytest.mark.parametrize("recipe", ["default", "multi-step"])
def test_an_estimator_takes_the_voters_place_in_a_recipe(pantry, recipe):
    assert enosed.evaluate(pantry, recipe, estimator=DummyClassifier(), quick=True, jobs=1).accuracy < 0.5


def test_features_carry_the_manifest_row_by_row(drinks):
    steps = []
    found = enosed.features(
        enosed.load_dataset(drinks), "response+shape", windows=5, progress=lambda *at: steps.append(at)
    )
    assert found.X.shape == (12 * 5, 8) and found.channels == tuple("abcd") and steps
    coffee = found.y == "coffee"
    assert np.array_equal(np.where(found.X[coffee, 0] > 0.9, 1.2, 0.8), found.columns["amount"][coffee])
    assert set(found.columns["dish"][found.groups == "day 1"]) == {"jar"}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda data: enosed.train([data]), TypeError, "data must be a path"),
        (lambda data: enosed.train(data, SVC()), TypeError, "recipe must be"),
        (lambda data: enosed.train(data, "voet"), enosed.ModelError, "no recipe 'voet'"),
        (lambda data: enosed.train(data, progress=True), TypeError, "progress"),
        (lambda data: enosed.train(data / "nowhere"), enosed.BadInput, "not a dataset"),
        (lambda data: enosed.replay(np.zeros((9, 4))), TypeError, "recording must be"),
        (lambda data: enosed.replay(data / "0-0.csv", min_confidence=65), enosed.BadInput, "between 0 and 1"),
        (lambda data: enosed.replay(data / "0-0.csv", SVC()), TypeError, "model must be"),
        (lambda data: enosed.Pipeline("x", ["a", "b"]), TypeError, "must be a Layout"),
        (lambda data: enosed.features(data, "levels"), enosed.BadInput, "no feature 'levels'"),
        (lambda data: enosed.features(data, "long_trend"), enosed.BadInput, "No recording shows the hours"),
        (lambda data: enosed.features(data, windows=0), enosed.BadInput, "windows"),
        (lambda data: enosed.evaluate(data, estimator=SVC), TypeError, "such as SVC"),
        (lambda data: enosed.evaluate(data, estimator=Ridge()), TypeError, "classifier"),
        (lambda data: enosed.evaluate(data, jobs=0), enosed.BadInput, "jobs"),
        (lambda data: enosed.compare(data, "vote"), TypeError, "lists"),
        (lambda data: enosed.compare(data, paper="third"), enosed.BadInput, "paper"),
    ],
)
def test_a_wrong_argument_is_named(drinks, call, error, words):
    with pytest.raises(error, match=words):
        call(drinks)


def test_saving_never_replaces_a_recording(drinks, model_file):
    before = (drinks / "0-0.csv").read_bytes()
    with pytest.raises(enosed.BadInput, match="could replace a recording"):
        enosed.load_model(model_file).save(drinks / "0-0.csv")
    assert (drinks / "0-0.csv").read_bytes() == before

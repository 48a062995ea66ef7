import json
from importlib.util import find_spec

import numpy as np
import pytest
from joblib import parallel_config
from joblib.parallel import ThreadingBackend
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score
from sklearn.neighbors import KNeighborsClassifier

from enose_models.recipes import RECIPES, Method, Recipe
from enosed.datasets import load_dataset
from enosed.errors import BadInput
from enosed.study.papers import candidates, ims_paper, networks, tables
from enosed.study.papers.comparison import Settings, compare
from enosed.study.papers.jobs import Candidate, Failed, FoldResult, JobQueue, run_fold
from enosed.study.papers.multistep_paper import NETWORK, MultiStepStudy
from enosed.study.papers.readings import Readings
from enosed.study.splits import make_split
from support.command import enosed
from support.pantry import PATTERNS, make_pantry

HAS_TORCH = find_spec("torch") is not None


@pytest.fixture(scope="module")
def readings(loaded):
    return Readings.sample(loaded, make_split(loaded.items, "5"), 6)


def test_the_command_gives_both_papers_tables(tmp_path):
    make_pantry(tmp_path, days=2)
    done = enosed("compare", tmp_path, "--readings", 8, "--recipe", "vote", "--jobs", 2, "--json")
    assert "second paper" in done.stderr and "Warning" not in done.stderr
    figures = json.loads(done.stdout)
    (part,) = figures["parts"]
    rows = {row["method"]: row for row in part["first_paper"]}
    assert len(rows) == 12 and rows["Recipe default"]["raw"]["recording_error"] == 0
    assert rows["1-NN euclidean"]["raw"]["fit_time"] == rows["1-NN euclidean"]["raw"]["predict_time"] == 1
    assert all(rows["MLP 63"][inputs]["recording_error"] == 0 for inputs in ("raw", "pca95", "pca99"))
    stages = [(table["stage"], table["within"]) for table in part["second_paper"]]
    assert stages == [("category", None), ("label", "fruit"), ("freshness", None), ("overall", None)]
    overall = {row["method"]: row for row in part["second_paper"][-1]["rows"]}
    assert overall["Multi-step, best in hindsight"]["kappa"] > 0.7
    text = tables.as_text(figures)
    assert "Second paper, 5 predictors: label within fruit" in text and "Best per recording" in text
    assert ("It needs PyTorch" in text) == (not HAS_TORCH)


def test_readings_come_from_the_exposure_alone(readings):
    assert len(readings.times) == 12 * 6 and readings.times.min() > 25
    for train, test in readings.folds:
        groups = [{readings.data.items[owner].group for owner in readings.owner[side]} for side in (train, test)]
        assert not groups[0] & groups[1]


def test_a_row_is_what_plain_scikit_learn_gives(tmp_path, load):
    alike = {smell: np.add(PATTERNS["fruit", "apple", ""], 0.004 * number) for number, smell in enumerate(PATTERNS)}
    make_pantry(tmp_path, patterns=alike)
    loaded = load(tmp_path)
    readings = Readings.sample(loaded, make_split(loaded.items, "5"), 6)
    gas, truth, guesses = readings.values[:, :4], readings.truth, readings.blank()
    for train, test in readings.folds:
        guesses[test] = KNeighborsClassifier(1).fit(gas[train], truth[train]).predict(gas[test])
    queue, entered = JobQueue(), [each._replace(make=KNeighborsClassifier) for each in candidates.printed(0)]
    entered[0] = next(candidates.printed(0))
    ims_paper.queue_jobs(queue, readings, entered)
    row = ims_paper.table(queue.run(1, lambda *_: None), readings, entered, [])[0]
    assert 0 < row["raw"]["reading_error"] == pytest.approx(1 - accuracy_score(truth, guesses))
    measures = readings.agreement(truth, guesses, readings.tested)
    assert measures["f1"] == pytest.approx(f1_score(truth, guesses, average="macro"))
    assert measures["kappa"] == pytest.approx(cohen_kappa_score(truth, guesses))


def test_the_first_papers_methods_see_the_weather_only_on_request(tmp_path):
    make_pantry(tmp_path, days=2, patterns=dict.fromkeys(PATTERNS, (0, 0, 0, 0)), damp=True)
    errors = []
    for weather in (False, True):
        figures = compare(load_dataset(tmp_path), Settings(papers=["first"], weather=weather, recipes=[], jobs=1))
        errors += [
            row["raw"]["recording_error"] for row in figures["parts"][0]["first_paper"] if "SVC l" in row["method"]
        ]
    assert errors[0] > errors[1]


def test_the_vote_follows_any_two():
    voters = [FoldResult(np.array(guesses)) for guesses in ([2, 0, 1, 2], [2, 1, 0, 0], [0, 1, 1, 1])]
    assert ims_paper._vote(voters).guesses.tolist() == [2, 1, 1, 0]


def test_a_mistake_at_one_stage_carries_through_the_cascade(readings):
    """Every method is made perfect, except that all send the first recording, an apple, to the meats."""
    study, queue = MultiStepStudy(readings, 0), JobQueue()
    study.queue_jobs(queue)
    results = {}
    for (choice, name), _, _ in queue.batches:
        guesses = np.where(np.isin(np.arange(72), choice.rows), choice.truth, choice.truth[choice.rows[0]])
        if choice.stage == "category":
            guesses[:6] = 1 - choice.truth[0]
        results[choice, name] = ["SVM" if name == "pick" else FoldResult(guesses[fold.test]) for fold in readings.folds]
    results[study.direct[0], "SVM"] = [Failed("out of luck")] * 3
    found = {table["stage"]: {row["method"]: row for row in table["rows"]} for table in study.tables(results, [])}
    assert found["category"]["MLP"]["accuracy"] == pytest.approx(11 / 12)
    assert found["label"]["MLP"]["accuracy"] == found["freshness"][NETWORK]["accuracy"] == 1
    assert found["overall"]["Multi-step, picked on training data"]["accuracy"] == pytest.approx(11 / 12)
    assert found["overall"]["One step: MLP"]["accuracy"] == 1
    assert found["overall"]["One step: SVM"]["failed"] == "out of luck"


def test_the_sweep_has_the_papers_grids_and_every_family_runs(readings):
    entered = [*candidates.printed(0), *candidates.sweep(0)]
    names = [each.name for each in entered]
    assert len(set(names)) == len(names) > 350 and sum(name.startswith("MLP") for name in names) == 162
    families = {each.name.split(",")[0].rstrip("0123456789-"): each for each in reversed(entered)}
    queue, rows = JobQueue(), readings.view("reading")
    for name, each in families.items():
        queue.add(name, "", [lambda each=each: run_fold(each, rows, readings.truth, *readings.folds[0])])
    results = queue.run(1, lambda *_: None)
    assert len(results) > 70 and not {name: each for name, (each,) in results.items() if isinstance(each, Failed)}


def test_a_method_that_fails_is_a_row_with_its_reason(readings):
    wanted = ("1-NN hellinger", "Random forest, depth 1, trees 10, features 14")
    entered = [each._replace(make=KNeighborsClassifier) for each in candidates.printed(0)]
    entered += [*(each for each in candidates.sweep(0) if each.name in wanted), Candidate("Broken", lambda: 1 / 0)]
    ims_paper.queue_jobs(queue := JobQueue(), readings, entered)
    rows = ims_paper.table(queue.run(1, lambda *_: None), readings, entered, [])
    hellinger, forest, broken = tables._first(rows).splitlines()[-4:-1]
    assert hellinger.endswith("PCA 95, PCA 99: The hellinger distance is not defined for negative values")
    assert forest.endswith("raw, PCA 95, PCA 99: It needs 14 features") and "ZeroDivisionError" in broken


class Cluster(ThreadingBackend):
    batches = 0

    def submit(self, *job, **options):
        Cluster.batches += 1
        return super().submit(*job, **options)


@pytest.mark.filterwarnings("ignore")
def test_a_column_splits_the_table_and_another_back_end_takes_over(tmp_path):
    make_pantry(tmp_path, days=4, patterns=dict(list(PATTERNS.items())[:2]))
    lacking = Recipe("lacking", ("reading",), (), (Method("qda", "qda"),), channels=("z",))
    settings = Settings("set", "dish", ["first"], recipes=[RECIPES["qda"], lacking], readings=4, jobs=2)
    with parallel_config(backend=Cluster()):
        figures = compare(load_dataset(tmp_path), settings)
    assert Cluster.batches > 50
    parts = [(part["value"], list(part["split"]["tested"])) for part in figures["parts"]]
    assert parts == [("plate", ["1", "3"]), ("jar", ["2", "4"])]
    assert "asks for the channel 'z'" in figures["parts"][0]["first_paper"][-1]["raw"]["failed"]
    with pytest.raises(BadInput, match="Where set is '1': Every recording is in the group"):
        compare(load_dataset(tmp_path), Settings(by="set"))


def test_the_cnn_sees_forty_predictors_as_four_by_ten():
    weather = [f"{kind}_{step}" for step in range(10) for kind in ("temperature", "pressure", "humidity")]
    grid = networks.grid_of([f"gas_{step}" for step in range(10)], weather)
    assert grid.shape == (4, 10) and sorted(grid.ravel()) == list(range(40)) and grid[2, 1] == 14
    assert networks.grid_of("abc", ["humidity"]).tolist() == [[0, 1, 2], [3, 3, 3]]


@pytest.mark.skipif(not HAS_TORCH, reason="PyTorch is an optional extra")
@pytest.mark.filterwarnings("ignore:Using padding")
@pytest.mark.parametrize("grid", [None, np.arange(40).reshape(4, 10)], ids=["mlp", "cnn"])
def test_the_pytorch_networks_learn(grid):
    classes = np.arange(400) % 3
    rows = np.random.default_rng(0).normal(size=(400, 40)) + 2 * (np.arange(40) // 10 == classes[:, None])
    guesses = networks.TorchNetwork(0, grid).fit(rows[:300], classes[:300]).predict(rows[300:])
    assert np.mean(guesses == classes[300:]) > 0.9

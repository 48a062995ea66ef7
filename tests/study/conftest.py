import pytest

from enosed.datasets import load_dataset
from enosed.study.loading import load_study
from enosed.training.examples import read_examples
from support.pantry import make_pantry


@pytest.fixture(scope="session")
def pantry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pantry")
    make_pantry(folder)
    return folder


@pytest.fixture(scope="session")
def load():
    def read(folder):
        dataset = load_dataset(folder)
        return load_study(dataset, read_examples(dataset.entries, lambda *_: None))

    return read


@pytest.fixture(scope="session")
def loaded(pantry, load):
    return load(pantry)

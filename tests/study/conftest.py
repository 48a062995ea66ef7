import pytest

from enosed.datasets import load_dataset
from enosed.study.corpus import make_corpus
from enosed.training.examples import read_examples
from support.pantry import make_pantry


@pytest.fixture(scope="session")
def pantry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pantry")
    make_pantry(folder)
    return folder


@pytest.fixture(scope="session")
def corpus_of():
    def read(folder):
        dataset = load_dataset(folder)
        return make_corpus(dataset, read_examples(dataset.entries, lambda *_: None))

    return read


@pytest.fixture(scope="session")
def corpus(pantry, corpus_of):
    return corpus_of(pantry)

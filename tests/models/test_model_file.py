import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from enose_models.errors import ModelError
from enose_models.model import load_model
from support.streams import Run, examples, presented, trained

FIRST_VERSION = Path(__file__).parents[1] / "fixtures" / "model-1.model"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "x.model"


def rewritten(path, **members):
    with zipfile.ZipFile(FIRST_VERSION) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.split(".")[0], lambda content: content)(old.read(name)))
    return path


def test_a_saved_model_gives_the_same_events_and_the_same_bytes(scratch):
    model = trained(examples(["lemon", "fish"], days=2))
    scratch.write_bytes(model.to_bytes())
    loaded, recording = load_model(scratch), presented("fish", 999)
    assert Run(recording, loaded).events == Run(recording, model).events
    assert loaded.to_bytes() == scratch.read_bytes()
    assert json.loads(json.dumps(loaded.card))["needs"]["channels"] == list("abcdef")


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_opens_and_names_its_smells(version):
    model = load_model(FIRST_VERSION.with_name(f"model-{version}.model"))
    assert [Run(presented(smell, 999), model).named for smell in ("lemon", "fish")] == [{"lemon"}, {"fish"}]


def test_a_newer_format_asks_for_an_upgrade(scratch):
    with pytest.raises(ModelError, match="Upgrade"):
        load_model(rewritten(scratch, model=lambda text: text.replace(b'"format": 1', b'"format": 3')))


def array(values, **options):
    np.save(buffer := io.BytesIO(), values, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "members",
    [
        {"model": lambda _: b"[" * 100_000},
        {"model": lambda _: b" " * (17 << 20)},
        {"model": lambda text: text.replace(b'"Gaussians"', b'"Popen"')},
        {"model": lambda text: text.replace(b'"id": "', b'"id": "../')},
        {"floats": lambda _: array(np.array([{}]), allow_pickle=True)},
        {"floats": lambda content: content[:-8] + array(np.array([np.nan]))[-8:]},
        {"floats": lambda _: array(np.zeros(5))},
        {"floats": lambda _: array(np.zeros(5)).replace(b"(5,), }" + b" " * 12, b"(5000000000000,), }")},
    ],
)
def test_odd_contents_are_refused_with_the_file_name(scratch, members):
    with pytest.raises(ModelError, match=r"x\.model is damaged"):
        load_model(rewritten(scratch, **members))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_flipped_file_is_refused_or_unharmed(scratch, place, cut):
    content = bytearray(FIRST_VERSION.read_bytes())
    index = int(place * len(content))
    content[index] ^= 0x55
    scratch.write_bytes(content[:index] if cut else content)
    try:
        assert load_model(scratch).to_bytes() == load_model(FIRST_VERSION).to_bytes()
    except ModelError as error:
        assert "x.model" in str(error)

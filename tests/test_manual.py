"""The manual's links lead somewhere, and its commands exist and run."""

import re
import shlex
from pathlib import Path

import click
import pytest

from enose_drivers.files import write_recording
from enose_drivers.sim.scents import Bench
from enosed.cli import main
from support.command import enosed
from support.daemon import running, write_config
from support.streams import presented

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def commands(page):
    """The words after `enosed` on each line of the page's shell blocks."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "\n".join(blocks).replace("\\\n", " ").splitlines()
    found = (re.match(r"\s*(?:sudo )?enosed (.*?)(?: [>|;].*)?$", line) for line in lines)
    return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_exists(page):
    for words in commands(page):
        command, rest = main, list(words)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), rest.pop(0))
            assert command, words
        options = {name for parameter in command.params for name in parameter.opts + parameter.secondary_opts}
        assert {word for word in rest if word.startswith("--")} <= options, words


def test_every_command_is_in_the_list():
    listed = set(re.findall(r"`enosed (\w+)", (ROOT / "docs" / "commands.md").read_text()))
    assert set(main.list_commands(click.Context(main))) <= listed


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_from_files_to_a_verdict(page, tmp_path):
    for name, smell in (("coffee", "lemon"), ("tea", "fish")):
        with (tmp_path / f"{name}.csv").open("w") as file:
            write_recording(file, presented(smell))
    said = {words[0]: enosed(*words, cwd=tmp_path).stdout for words in commands(ROOT / page)}
    assert "coffee" in said["replay"].replace("coffee.csv", "")


def test_the_teaching_page(tmp_path):
    """Each command is accepted in turn. The smells come at their own times, so nothing is asked of the labels."""
    bench = Bench()
    bench.present("coffee", -100)
    config = write_config(tmp_path, bench.record(60_000), speed=300)
    settings, sensor = config.read_text().split("[sensors.tape]")
    config.write_text(f"{settings}[sensors.fridge]{sensor}[sensors.cellar]{sensor}")
    with running(config) as daemon:
        for words in commands(ROOT / "docs" / "teaching.md"):
            if words[0] == "label":  # the tape has only just begun
                words = [*words[:3], "--from", "0.1s"]
            if words[:2] == ["models", "rollback"]:  # the refreshed model may have lost, and a rollback needs two
                enosed("models", "train", "fridge", cwd=tmp_path)
            enosed(*words, cwd=tmp_path)
        assert {"milk", "cod"} <= daemon.status("fridge")["taught"].keys()
        assert daemon.status("cellar")["model"]

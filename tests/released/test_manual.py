"""The programs of the released manual run. Those that today's still has are run with it."""

import pytest
from manual import (
    PAGES,
    ROOT,
    commands,
    python_blocks,
    run_commands,
    run_example,
    run_python_blocks,
)
from released_data import FOURTH

pytestmark = pytest.mark.slow

MANUAL = FOURTH.samples / "manual"
# The changelog's upgrade steps, as edits of the released programs.
UPGRADES = {
    "from_policy(any_legal)": "from_policy(any_legal, single_round=False)",
    "state=np.zeros(8))": "state=np.zeros(8), single_round=False)",
    "champion_two_players --out house": "champion_specialist --out house",
}


def upgraded(program, tmp_path_factory):
    text = program.read_text("utf-8")
    for old, new in UPGRADES.items():
        text = text.replace(old, new)
    copy = tmp_path_factory.mktemp("manual") / program.name
    copy.write_text(text, "utf-8")
    return copy


def changed_pages(programs_of):
    todays = [programs_of(page) for page in PAGES]
    released = sorted(MANUAL.glob("*.md"))
    return [page for page in released if programs_of(page) and programs_of(page) not in todays]


def changed_examples():
    todays = [script.read_text("utf-8") for script in ROOT.glob("examples/*.py")]
    released = sorted(MANUAL.glob("examples/*.py"))
    return [script for script in released if script.read_text("utf-8") not in todays]


@pytest.mark.parametrize("page", changed_pages(python_blocks), ids=lambda page: page.name)
def test_a_released_pages_examples_run(page, tmp_path, tmp_path_factory, monkeypatch):
    run_python_blocks(upgraded(page, tmp_path_factory), tmp_path, monkeypatch)


@pytest.mark.parametrize("page", changed_pages(commands), ids=lambda page: page.name)
def test_a_released_pages_commands_run(
    page, readers_runs, tmp_path, tmp_path_factory, monkeypatch, capfd
):
    run_commands(upgraded(page, tmp_path_factory), readers_runs, tmp_path, monkeypatch, capfd)


@pytest.mark.parametrize("script", changed_examples(), ids=lambda script: script.name)
def test_a_released_example_runs(script, tmp_path, tmp_path_factory, monkeypatch, capsys):
    run_example(upgraded(script, tmp_path_factory), tmp_path, monkeypatch)
    assert "greedy" in capsys.readouterr().out

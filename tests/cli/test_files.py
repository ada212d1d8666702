"""No command writes over its own input, and all that can be written is."""

import errno
import os
import shutil
from pathlib import Path

import command_line
import pytest
from players import STORED_RUN
from positions import finished_game
from tiny_runs import contents

from golf_env import Record

QUICK = "--games 2 --set rules.num_rounds=1"
EXPLOIT = f"{QUICK} --set steps=64 --set ppo.tables=8 --set ppo.rollout_steps=8 --set eval.games=2"
AGENT = "class Agent:\n    def act(self, view):\n        return view.legal_actions[0]\n"


@pytest.fixture
def golf(capfd, monkeypatch, tmp_path):
    """Run a command line in a folder that has a run, a game, and a user's agents."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED_RUN, "run")
    shutil.copy("run/policy.safetensors", "p.safetensors")
    os.symlink("p.safetensors", "soft")
    os.link("p.safetensors", "hard")
    finished_game(0, num_rounds=1).record().save("g.json")
    Path("my_bots").mkdir()
    for name in ("my_bot.py", "my_bots/first.py", "model.zip", "stats.pkl", "notes.txt"):
        Path(name).write_text(AGENT)
    return lambda line: command_line.golf(capfd, *line.split())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("watch g.json --html g.json", "input g.json"),
        ("watch g.json --gif run/../g.json", "input g.json"),
        ("watch g.json --html soft --judge p.safetensors", "input p.safetensors"),
        ("watch greedy greedy --save g.json", "saved game"),
        ("watch greedy greedy --html g.json", "saved game"),
        ("watch greedy greedy --save notes.txt", "exists"),
        (f"eval p.safetensors greedy {QUICK} --csv soft", "input p.safetensors"),
        (f"eval p.safetensors:sample=true greedy {QUICK} --html hard", "input p.safetensors"),
        (f"eval greedy --against run {QUICK} --csv run/progress.csv", "input run"),
        (f"eval my_bot:Agent greedy {QUICK} --csv my_bot.py", "my_bot.py;"),
        (f"eval my_bots.first:Agent greedy {QUICK} --csv my_bots/first.py", "first.py;"),
        ("eval sb3:model.zip greedy --csv model.zip", "input model.zip"),
        ("eval sb3:model:sample=true greedy --csv model.zip", "input model.zip"),
        (
            "eval sb3:model.zip:sample=true,vec_normalize=stats.pkl greedy --csv stats.pkl",
            "input stats",
        ),
        (f"eval greedy greedy {QUICK} --record games --csv games", "same file"),
        (f"tournament run {QUICK} --html run/state.safetensors", "input run"),
        (f"tournament greedy soft {QUICK} --csv p.safetensors", "input soft"),
        (f"exploit run {EXPLOIT} --out run --overwrite", "own input"),
        (f"exploit greedy {EXPLOIT} --init p.safetensors --csv hard", "input p.safetensors"),
        (f"exploit greedy {EXPLOIT} --set eval.against=soft --csv hard", "input soft"),
        (f"exploit greedy {EXPLOIT} --out my_bots --csv my_bots/progress.csv", "run's own file"),
        ("train run/config.toml --out run --overwrite", "own input"),
    ],
)
def test_nothing_that_the_user_had_is_replaced(golf, tmp_path, line, cause):
    before = contents(tmp_path)
    assert cause in golf(line).error
    assert contents(tmp_path) == before


def test_an_older_report_is_replaced_and_may_lie_in_a_runs_folder(golf):
    assert golf(f"eval run greedy {QUICK} --csv notes.txt --html run/report.html").code == 0
    assert "greedy-v0" in Path("notes.txt").read_text()


@pytest.fixture
def no_room_for_lost(monkeypatch):
    replace = os.replace

    def replace_unless_lost(source, target):
        if Path(target).name == "lost":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_lost)


@pytest.mark.parametrize(
    "line",
    [
        f"eval greedy random {QUICK} --csv lost --html kept",
        "watch g.json --save lost --html kept",
        "watch g.json --html lost --gif kept",
    ],
)
def test_all_that_can_be_written_is(golf, no_room_for_lost, line):
    error = golf(line).error
    assert Path("kept").stat().st_size
    assert error == "golf: cannot write lost: No space left on device; kept was written"


def test_a_game_too_long_for_a_page_is_still_saved(golf):
    line = "watch greedy greedy --set rules.num_rounds=100 --html a.html --save long.json"
    assert "long.json was written" in golf(line).error
    assert len(Record.load("long.json").rounds) == 100

"""The command under "How to reproduce this" gives the same result when it is run."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from command_line import golf
from players import named
from tiny_runs import TINY, tiny_run

from golf_agents import compare, compare_groups, evaluate, grade, tournament
from golf_agents.evaluation import settings_word
from golf_agents.run_folders import parse_overrides
from golf_env import Rules
from golf_train import exploit, load_config, sweep
from golf_train.sweeps.arms import read_arms
from golf_train.sweeps.command import config_command
from golf_train.sweeps.variations import read_variations

QUICK = {"games": 6, "seed": 7, "num_rounds": 1, "luck": False}
TINY_RESPONSE = {"steps": 64, "ppo.tables": 8, "ppo.rollout_steps": 8, "eval.games": 2}
ODD_RULES = Rules(num_rounds=2, cards=9, decks=1, ranks="A 2 3 5 8 10 K", card_values={"10": 20})

RESULTS = {
    "a match": lambda: evaluate(["random", "greedy", "random"], **QUICK),
    "rules that are given whole": lambda: evaluate(
        ["random", "greedy"], 4, 3, ODD_RULES, luck=False
    ),
    "other rules than an agent's": lambda: evaluate(
        ["my run:sample=true", "greedy"], 4, rules=Rules(num_rounds=1), luck=False
    ),
    "a precision": lambda: evaluate(
        ["random", "greedy"], precision=0.9, precision_of="adjusted_margin", num_rounds=1
    ),
    "a comparison": lambda: compare([Path("my run"), "greedy"], "random", **QUICK),
    "several opponents": lambda: compare(["greedy", "greedy"], ["random", "greedy"], **QUICK),
    "a tournament": lambda: tournament(["random", "greedy"], **QUICK | {"luck": True}),
    "a run's tournament": lambda: tournament(Path("my run"), checkpoints=2, **QUICK),
    "a grade": lambda: grade(["greedy", "random"], 5, 7, judge="champion", worst=1),
    "groups": lambda: compare_groups({"a": "my r*", "b c": ["random", "greedy"]}, **QUICK),
    "an exploit": lambda: exploit("greedy", None, TINY_RESPONSE, show_training=False, **QUICK),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    tiny_run(folder / "my run", {"rules.max_turns": 30})
    return folder


def run_command(capfd, command):
    """Run a command. Only what comes before `golf` gets a shell, as a process is slow to start."""
    before, _, line = command.rpartition(" && ")
    if before:
        subprocess.run(before, shell=True, check=True)
    program, *words = shlex.split(line)
    ran = golf(capfd, *words, "--json")
    assert (program, ran.code) == ("golf", 0), ran.errors
    return json.loads(ran.out)


@pytest.mark.parametrize("kind", RESULTS)
def test_the_command_gives_the_same_result(kind, folder, monkeypatch, capfd):
    monkeypatch.chdir(folder)
    result = RESULTS[kind]()
    command = result.document().command
    assert run_command(capfd, command) == json.loads(result.to_json())
    assert command in str(result)


@pytest.mark.skipif(os.name != "posix", reason="the command is for a POSIX shell")
def test_a_sweeps_command_has_its_config_changes_arms_and_seeds(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    result = sweep(
        TINY,
        "study",
        {"steps": 256, "seed": 3},
        seeds=1,
        vary={"ppo.entropy": [0.005]},
        arms={"base": {}, "small net": {"network.hidden": [8, 4], "ppo.epochs": 1}},
        against="random",
        games=4,
        deal_seed=5,
        luck=False,
        progress=False,
    )
    assert run_command(capfd, result.document().command) == result.to_dict()
    assert "golf sweep" in Path("study/report.html").read_text("utf-8")
    for run in (run for group in result.groups for run in group.runs):
        first, again = (
            Path(out, run.name, "policy.safetensors") for out in ("study", "reproduced")
        )
        assert first.read_bytes() == again.read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="the command is for a POSIX shell")
def test_a_config_object_is_written_to_a_file_first(tmp_path):
    config = load_config("demo", {"rules.jokers": 2, "eval.against": "it's 100% \\n"})
    subprocess.run(config_command(config), shell=True, check=True, cwd=tmp_path)
    assert load_config(tmp_path / "reproduced.toml").model_dump() == config.model_dump()


@pytest.mark.parametrize("key", ["options.rate", "opponents.bots.runs/a.b:depth=2,sample=true"])
@pytest.mark.parametrize("value", ["1", "true", "", "a,b", "é 'x\"", 1e-05, [1, "a"], "m:f", False])
def test_a_setting_is_read_as_it_was_written(key, value):
    assert parse_overrides([settings_word({key: [value]})]) == {key: value}
    assert read_variations([settings_word({key: [value, 2]})]) == {key: [value, 2]}
    arm = settings_word({key: [value], "steps": [9]}, "mine:")
    assert read_arms([arm]) == {"mine": {key: value, "steps": 9}}


def test_a_built_in_agent_is_named_with_its_version():
    command = evaluate(["greedy", "builtin:random"], **QUICK).document().command
    assert command.startswith("golf eval greedy-v0 builtin:random-v0 ")


@pytest.mark.parametrize(
    "measure",
    [
        lambda mine: evaluate([mine, "greedy"], **QUICK),
        lambda mine: compare(["greedy"], mine, **QUICK),
        lambda mine: tournament([mine, "greedy"], **QUICK),
        lambda mine: compare_groups({"a": [mine]}, **QUICK),
        lambda mine: grade([mine], 2),
    ],
)
def test_no_command_is_made_up_for_a_python_object(measure):
    document = measure(named("mine")).document()
    assert not document.command
    assert "There is no command" in document.command_note and ": mine." in document.command_note


def test_no_command_is_made_up_for_a_sweep_of_a_local_function(tmp_path):
    def learn(run):
        for _ in run.self_play():
            pass

    quick = {"seeds": 1, "games": 2, "luck": False, "progress": False}
    document = sweep(TINY, tmp_path, {"steps": 256}, algorithm=learn, **quick).document()
    assert not document.command and "<locals>.learn" in document.command_note


def test_a_resumed_sweeps_command_sets_what_its_shipped_config_no_longer_has(
    tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    quick = {"seeds": 1, "games": 2, "luck": False, "progress": False}
    earlier = {"steps": 256, "ppo.tables": 16, "eval.games": 2, "rules.num_rounds": 1}
    first = sweep("demo", "study", earlier, **quick)
    resumed = sweep("demo", "study", resume=True, **quick)
    assert resumed.document().command.startswith("golf sweep demo ")
    assert run_command(capfd, resumed.document().command) == first.to_dict()

"""Every released name, parameter and flag is still there. Adding to them is free."""

import pkgutil
import subprocess
import sys

import gymnasium
import pytest
from command_line import golf
from released_data import RELEASES, SECOND
from released_interface import assert_keeps, losses
from released_objects import aec, new_object, view

import golf_train
from golf_agents import compare, evaluate, load, tournament
from golf_env import Rules, golf_v0

# What the release takes through `**`, where no signature shows it. No value is a default.
RULES = {
    "num_players": 3,
    "num_rounds": 1,
    "max_turns": 3,
    "cards": 9,
    "decks": 3,
    "jokers": 2,
    "joker_value": -5,
    "initial_flips": 1,
    "final_turn": True,
    "flip_on_discard": True,
    "replace_face_up": False,
}
SETTINGS = {"reward": "score", "observation": "raw", "on_illegal": "substitute"}
RENDERING = {"render_mode": "ansi", "reveal": True}
SEAT = {"opponents": "random-v0", "seat": 1, "record": True}
OPTIONS = {"precision": 99.0, "precision_of": "adjusted_margin", "luck": True, "workers": 1}


def entries(listing):
    return [
        pytest.param(name, released, id=f"{release} {name}")
        for release in RELEASES
        for name, released in release.expected(listing).items()
    ]


@pytest.mark.parametrize(("path", "released"), entries("names"))
def test_a_module_or_class_keeps_its_names_and_their_parameters(path, released):
    if "open_spiel" in path:
        pytest.importorskip("pyspiel")
    assert_keeps(pkgutil.resolve_name(path), released)


@pytest.mark.parametrize(("name", "released"), entries("members"))
def test_an_object_keeps_its_attributes_and_methods(name, released):
    assert_keeps(new_object(name), released)


@pytest.mark.parametrize(
    ("now", "lost"),
    [
        (lambda a, b=0, new=0, *, c=0, newer=0: 0, []),
        (lambda a=0, b=0, c=0: 0, []),
        (lambda a, b=0, **others: 0, ["c is gone"]),
        (lambda a, new=0, b=0, *, c=0: 0, ["b is no longer argument 2"]),
        (lambda a, *, b=0, c=0: 0, ["b is no longer argument 2"]),
        (lambda a, b, *, c=0, new: 0, ["b is now required", "new is now required"]),
    ],
)
def test_the_comparison_of_signatures_allows_additions_and_nothing_else(now, lost):
    assert list(losses(now, "a b=? * c=?")) == lost


def sb3_vector(**keywords):
    from golf_train.sb3 import GolfVecEnv

    return GolfVecEnv(2, **keywords)


@pytest.mark.parametrize(
    "make",
    [
        lambda **given: golf_v0.env(**RENDERING, **given),
        lambda **given: golf_v0.raw_env(**RENDERING, **given),
        lambda **given: golf_v0.BatchEnv(2, **given),
        lambda **given: gymnasium.make("golf_agents:Golf-v0", **RENDERING, **SEAT, **given),
        lambda **given: gymnasium.make_vec("golf_agents:Golf-v0", 2, **RENDERING, **SEAT, **given),
        lambda **given: sb3_vector(**SEAT, **given),
    ],
    ids=["env", "raw_env", "BatchEnv", "Golf-v0", "vector Golf-v0", "GolfVecEnv"],
)
def test_an_environment_takes_the_released_keywords(make):
    assert make(**SETTINGS, **RULES).rules == make(rules=Rules(**RULES)).rules == Rules(**RULES)


def test_an_environment_from_a_view_or_a_record_takes_the_released_keywords():
    for make, source in ((golf_v0.from_view, view()), (golf_v0.replay, aec().record())):
        assert isinstance(make(source, **SETTINGS, **RENDERING).render(), str)


def exploit(**keywords):
    tiny = {"steps": 64, "ppo.tables": 8, "ppo.rollout_steps": 8, "eval.games": 2, "threads": 1}
    return golf_train.exploit("greedy-v0", overrides=tiny, show_training=False, **keywords)


@pytest.mark.parametrize(
    "run",
    [
        lambda **given: evaluate(["greedy-v0", "random-v0", "random-v0"], **given),
        lambda **given: compare(["greedy-v0", "random-v0"], **given),
        lambda **given: tournament(["greedy-v0", "random-v0"], **given),
        exploit,
    ],
    ids=["evaluate", "compare", "tournament", "exploit"],
)
def test_an_evaluation_takes_the_released_keywords(run, tmp_path):
    calls = []
    keywords = {"threads": 2, "record": tmp_path, "progress": lambda *counts: calls.append(counts)}
    found = run(games=6, **OPTIONS, **keywords, **RULES).to_dict()
    assert (found["precision"], found["precision_of"]) == (99.0, "adjusted_margin")
    assert RULES.items() <= found["rules"].items()
    assert calls and list(tmp_path.rglob("*.json"))


@pytest.mark.parametrize("name", ["random", "greedy", "ppo", "champion"])
def test_a_built_in_agent_keeps_its_names(name):
    assert load(name).name.startswith(name) and load(f"{name}-v0").name == f"{name}-v0"


@pytest.mark.parametrize("name", sorted({name for r in RELEASES for name in r.expected("configs")}))
def test_a_shipped_config_keeps_its_name(name):
    assert isinstance(golf_train.load_config(name), golf_train.Config)


@pytest.mark.parametrize(("command", "flags"), entries("commands"))
def test_a_command_keeps_its_flags(command, flags, capfd):
    def parses(*words):  # Help is shown once all the flags are known, and before values are read.
        return golf(capfd, command, "-h", *words).code == 0

    assert [flag for flag in flags if not parses(flag + "1" * flag.endswith("="))] == []
    assert parses("--help") and not parses("--no-such-flag")


def test_the_training_script_keeps_its_flags(tmp_path):
    flags = [flag + "1" * flag.endswith("=") for flag in SECOND.expected("commands")["train"]]
    command = [sys.executable, "-m", "golf_train.ppo", "--help", *flags]
    assert "--resume" in subprocess.check_output(command, text=True, cwd=tmp_path)

"""Agents stay apart, and no option of `load` is dropped."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from command_line import golf
from players import STORED_POLICY, STORED_RUN, Hasty, untrained

from golf_agents import Agent, compare, evaluate, from_policy, load, tournament
from golf_env import Rules, golf_v0

QUICK = {"games": 20, "num_rounds": 1, "luck": False}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ppo", "ppo-v0"):
        shutil.copytree(STORED_RUN, name)


@pytest.mark.parametrize(
    ("spec", "spelling"),
    [
        ("ppo", "ppo-v1"),
        ("ppo:sample=true", "ppo-v1"),
        ("ppo-v0", "builtin:ppo-v0"),
        ("optimal", "builtin:optimal"),
        ("greedy", "greedy-v0"),
    ],
)
def test_a_name_that_is_both_built_in_and_a_run_is_refused_with_both_spellings(
    here, spec, spelling
):
    shutil.copytree(STORED_RUN, "optimal")
    shutil.copy(STORED_POLICY, "greedy")
    name = spec.partition(":")[0]
    with pytest.raises(
        ValueError, match=rf"write \./{name} for yours, or {spelling} for the built"
    ):
        load(spec)
    with pytest.raises(ValueError, match="is both"):
        evaluate([spelling, spec], **QUICK)
    assert load(f"./{name}").sha256 == load(Path(name)).sha256 == load(STORED_POLICY).sha256
    assert load(spelling).name == spelling.removeprefix("builtin:")


def test_the_command_refuses_a_run_named_ppo(here, capfd):
    assert "./ppo for yours, or ppo-v1" in golf(capfd, "eval", "ppo", "greedy").error


@pytest.mark.filterwarnings("error")
def test_a_folder_or_file_that_is_no_agent_hides_no_name(here):
    Path("greedy").mkdir()
    Path("random").write_text("notes")
    assert [load(name).name for name in ("greedy", "random")] == ["greedy-v0", "random-v0"]


def test_a_run_named_greedy_leaves_the_default_opponent_alone(here):
    shutil.copytree(STORED_RUN, "greedy")
    assert compare(["./greedy"], **QUICK).against == ("greedy-v0",)


def test_the_prefix_takes_options_and_only_built_in_names():
    assert load("builtin:champion:depth=2").name == "champion-v0:depth=2"
    assert evaluate(["builtin:greedy", "greedy"], **QUICK).per_deal["margin"].shape == (20, 2)
    with pytest.raises(ValueError, match="no built-in agent 'gredy'; did you mean 'greedy'"):
        load("builtin:gredy")


@pytest.mark.parametrize("name", ["ppo", "ppo-v0"])
def test_a_path_and_a_name_that_read_alike_are_two_agents(here, name):
    match = evaluate([Path(name), f"builtin:{name}"], **QUICK)
    assert [agent.name for agent in match.agents] == [f"./{name}", load(f"builtin:{name}").name]
    assert match.agents[0].margin.value < 0
    assert len(set(match.setup.checkpoints.values())) == 2


def test_a_missing_path_does_not_borrow_the_agent_that_its_text_names():
    with pytest.raises(ValueError, match="no checkpoint"):
        evaluate(["players:Hasty", Path("players:Hasty")], **QUICK)


@dataclass
class Equal(Agent):
    def __init__(self, player):
        self.player = load(player)

    def choose(self, decisions):
        return self.player.choose(decisions)


def test_agents_that_compare_equal_are_still_two():
    assert evaluate([Equal("greedy"), Equal("random")], **QUICK).agents[0].margin.low > 0


def test_namesakes_are_numbered_and_keep_their_hashes(tmp_path):
    agents = []
    for seed in range(3):
        untrained(Rules(), seed=seed).save(tmp_path / "policy.safetensors")
        agents.append(load(tmp_path / "policy.safetensors"))
        agents[-1].name = "mine"
    first, second, third = agents
    hashes = {"mine #1": first.sha256, "mine #2": second.sha256}
    for play in (evaluate, compare, tournament):
        result = play([first, second], **QUICK).to_dict()
        assert sorted(agent["name"] for agent in result["agents"]) == list(hashes)
        assert result["checkpoints"] == hashes
    against = compare([first], third, **QUICK).setup.checkpoints
    assert against == {"mine": first.sha256, "mine (opponent)": third.sha256}
    assert [agent.name for agent in evaluate([first, first], **QUICK).agents] == ["mine"] * 2
    assert first.name == "mine"


@pytest.mark.parametrize("spec", ["ppo", "champion", STORED_POLICY])
def test_a_loaded_agent_samples_when_asked(spec):
    batch, agent = golf_v0.BatchEnv(200, seed=0), load(spec)
    batch.reset()
    best, sampling = agent.act_batch(batch).tolist(), load(agent, 1, sample=True)
    assert sampling.name == f"{agent.name}:sample=true" == load(sampling, sample=True).name
    drawn = sampling.act_batch(batch).tolist()
    assert best != drawn == load(spec, 1, sample=True).act_batch(batch).tolist()
    assert agent.act_batch(batch).tolist() == best


@pytest.mark.parametrize(
    "agent",
    ["greedy", "players:Hasty", Hasty(), load("greedy"), from_policy(max)],
    ids=lambda agent: type(agent).__name__,
)
def test_an_agent_that_cannot_sample_refuses_to(agent):
    with pytest.raises(ValueError, match="no probabilities to sample from"):
        load(agent, sample=True)


def made_champion():
    return load("champion")


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (f"{__name__}:made_champion", {"depth": 2}, "depth is for a champion's name or path"),
        ("ppo:sample=false", {"sample": True}, "sample is given twice"),
        ("champion:depth=1,depth=2", {}, "depth is given twice"),
        ("ppo:vec_normalize=stats.pkl", {}, "vec_normalize is for sb3:"),
        ("ppo", {"single_round": False}, "single_round is for sb3:"),
    ],
)
def test_an_option_that_would_be_lost_is_refused(agent, options, message):
    with pytest.raises(ValueError, match=message):
        load(agent, **options)

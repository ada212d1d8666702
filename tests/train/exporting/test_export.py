"""Each exported form gives the agent's own numbers."""

import json
import subprocess
import sys
import zipfile
from functools import cache
from importlib import metadata
from itertools import product

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from command_line import golf
from released_data import SECOND
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize
from tiny_runs import tiny_run

from golf_agents import evaluate, from_sb3, load
from golf_agents.models import Checkpoint
from golf_agents.players import from_checkpoint
from golf_env import Rules, golf_v0
from golf_train import export, to_sb3, to_torch
from golf_train.sb3 import GolfVecEnv


class Own(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.layer = torch.nn.Linear(spec.observation_size, spec.num_actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]


class Branching(Own):
    def forward(self, observations):
        return super().forward(observations * (1 if observations.sum() > 0 else 2))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@cache
def positions(rules, count=4200):
    """Return a batch in the later rounds of whole games, where totals are not 0."""
    batch, player = golf_v0.BatchEnv(count, 1, rules=rules), load("greedy")
    batch.reset()
    for _ in range(100):
        batch.step(player.act_batch(batch))
    return batch.decisions()


@pytest.fixture(scope="module")
def house_run(tmp_path_factory):
    changes = {"steps": 256, "rules.final_turn": True, "network.kind": "mlp"}
    return tiny_run(tmp_path_factory.mktemp("house") / "run", changes)


@pytest.fixture(scope="module")
def own_agent(tmp_path_factory):
    run = tiny_run(tmp_path_factory.mktemp("own") / "run", {"steps": 256}, network=Own)
    return load(run, network=Own)


def reader(path):
    """Return a function from observations and masks to logits and values."""
    if path.suffix == ".onnx":
        session = onnxruntime.InferenceSession(path)
        return lambda x, mask: session.run(None, {"observation": x, "action_mask": mask})
    if path.suffix == ".pt2":
        module = torch.export.load(path).module()
        return lambda *arrays: [y.detach().numpy() for y in module(*map(torch.tensor, arrays))]
    heads = MaskablePPO.load(path).policy.mlp_extractor
    return lambda x, _: [
        y.detach().numpy().squeeze(1) if y.shape[1] == 1 else y.detach().numpy()
        for y in heads(torch.tensor(x))
    ]


def assert_same_numbers(run, agent, decisions, observation="full"):
    seen, masks = decisions.observe(observation), decisions.action_masks()
    logits, values = agent._logits_of(decisions), agent.values(decisions)
    for size, count in ((1, 50), (7, 350), (4096, len(seen))):
        parts = [run(seen[at : at + size], masks[at : at + size]) for at in range(0, count, size)]
        found = [np.concatenate(part) for part in zip(*parts, strict=True)]
        assert np.abs(found[0] - logits[:count])[masks[:count]].max() < 1e-4
        np.testing.assert_allclose(found[1], values[:count], atol=1e-4)


def file_cases():
    """Every shipped policy in every form. Tracing takes long, so most are among the slow tests."""
    policies = [("ppo", 2), ("ppo", 3), ("ppo", 4), ("ppo-v0", 2)]
    for (name, players), ending in product(policies, (".onnx", ".pt2", ".zip")):
        quick = (name, players) == ("ppo", 2) and ending != ".pt2"
        yield pytest.param(name, players, ending, marks=() if quick else pytest.mark.slow)


@pytest.mark.parametrize(("name", "players", "ending"), list(file_cases()))
def test_a_file_has_the_agents_logits_in_batches_of_any_size(name, players, ending):
    path = export(name, f"policy{ending}", num_players=players)
    assert_same_numbers(reader(path), load(name), positions(Rules(num_players=players)))


@pytest.mark.parametrize("ending", [".onnx", ".pt2", ".zip"])
def test_a_users_own_network_is_exported_too(ending, own_agent):
    run = reader(export(own_agent, f"own{ending}"))
    assert_same_numbers(run, own_agent, positions(Rules(), 500))


def test_a_network_whose_logits_have_grown_large_is_exported():
    checkpoint = load("ppo-v0").checkpoint_for(Rules())
    grown = {key: array.astype(np.float32) * 8 for key, array in checkpoint.tensors.items()}
    agent = from_checkpoint(Checkpoint(checkpoint.header, grown), "grown")
    decisions = positions(Rules(), 500)
    masks, logits = decisions.action_masks(), agent._logits_of(decisions)
    found, _ = reader(export(agent, "grown.onnx"))(decisions.observe(), masks)
    assert 1e-3 < np.abs(found - logits)[masks].max() < 1e-5 * np.abs(logits).max()


@pytest.mark.parametrize(
    "changes",
    [
        {"ppo.implementation": "stock", "network.kind": "mlp", "observation": "raw"},
        {"episode_rounds": 2, "rules.cards": 9, "rules.jokers": 2},
    ],
    ids=["stock", "whole games"],
)
def test_the_module_has_the_agents_numbers_for_any_kind_of_run(changes):
    agent = load(tiny_run("run", changes))
    module, rules = to_torch(agent), Rules(cards=agent.rules.cards, jokers=agent.rules.jokers)

    def run(*arrays):
        return [y.detach().numpy() for y in module(*map(torch.tensor, arrays))]

    assert_same_numbers(run, agent, positions(rules, 500), module.observation)


@pytest.mark.slow
def test_an_onnx_file_plays_as_its_agent_and_needs_only_onnxruntime(capfd):
    assert golf(capfd, "export", "ppo", "p.onnx", "--set", "rules.num_players=3").code == 0
    match = evaluate(["p.onnx", "ppo", "ppo"], 30, luck=False)
    assert abs(match.agents[0].margin.value) < 0.1
    with pytest.raises(
        ValueError, match="trained with num_players=3, but this one has num_players=2"
    ):
        evaluate(["p.onnx", "greedy"])
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'onnx', 'golf_env']))\n"
        "import numpy as np, onnxruntime; s = onnxruntime.InferenceSession('p.onnx')\n"
        "x, m = (np.ones((2, i.shape[1]), t) for i, t in zip(s.get_inputs(), ('f', '?')))\n"
        "assert s.run(['logits'], {'observation': x, 'action_mask': m})[0].shape == (2, 9)\n"
        "print(s.get_modelmeta().custom_metadata_map['six-card-golf'])"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", code]))["rules"]["decks"] == 1


@pytest.mark.parametrize("make", [lambda: GolfVecEnv(8, 0), lambda: gymnasium.make("Golf-v0")])
def test_an_sb3_model_plays_as_the_agent_does_and_learns_on(make):
    agent, decisions = load("ppo"), positions(Rules(), 2000)
    model = to_sb3(agent, make(), n_steps=16, seed=0)
    seen, masks, before = decisions.observe(), decisions.action_masks(), agent.values(decisions)
    actions, _ = model.predict(seen, action_masks=masks, deterministic=True)
    assert (actions == agent.choose(decisions)).mean() > 0.999
    np.testing.assert_allclose(from_sb3(model).values(decisions), before, atol=1e-4)

    model.learn(32).save("tuned")
    after = load("sb3:tuned.zip").values(decisions)
    np.testing.assert_allclose(from_sb3(model).values(decisions), after, atol=1e-6)
    assert 1e-4 < np.abs(after - before).max() < 0.5
    np.testing.assert_array_equal(agent.values(decisions), before)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: VecNormalize(GolfVecEnv(2)), "norm_obs=False"),
        (lambda: GolfVecEnv(2, observation="raw"), "takes full observations"),
        (lambda: GolfVecEnv(2, jokers=1), "no weights for these house rules"),
        (lambda: gymnasium.make("CartPole-v1"), "env must be a Golf-v0"),
    ],
)
def test_an_environment_that_would_show_something_else_is_refused(make, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        to_sb3("ppo", make())


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("champion c.onnx", "only networks can be exported"),
        ("greedy g.zip", "only networks can be exported"),
        ("ppo policy.h5", "must end in .onnx, .pt2 or .zip"),
        ("ppo missing/p.pt2", "cannot write"),
        ("sb3:model.zip model.zip", "would replace this command's input"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(capfd, tmp_path, line, problem):
    (tmp_path / "model.zip").write_bytes(b"mine")
    assert problem in golf(capfd, "export", *line.split()).error
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model.zip": b"mine"}


def test_a_failed_export_names_the_agent_and_leaves_the_old_file(tmp_path):
    agent = load(tiny_run("run", {"steps": 256}, network=Branching), network=Branching)
    (tmp_path / "own.pt2").write_bytes(b"old")
    with pytest.raises(ValueError, match=r"cannot export run.* to \.pt2"):
        export(agent, "own.pt2")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["own.pt2", "run"]
    assert (tmp_path / "own.pt2").read_bytes() == b"old"


@pytest.mark.parametrize("name", ["m.onnx", "m.pt2", "m.zip"])
def test_every_form_keeps_the_rules_and_states_the_version(name, house_run):
    export(house_run, name)
    if name == "m.onnx":
        stated = onnxruntime.InferenceSession(name).get_modelmeta().custom_metadata_map
    elif name == "m.pt2":
        torch.export.load(name, extra_files=(stated := {"six-card-golf": ""}))
    else:
        stated = {"six-card-golf": zipfile.Path(name, "six-card-golf").read_text()}
    about = json.loads(stated["six-card-golf"])
    assert about["rules"]["final_turn"] and about["version"] == metadata.version("six-card-golf")
    if name != "m.pt2":
        agent = "sb3:" * (name == "m.zip") + name
        rules = evaluate([agent, "greedy"], 2, luck=False, num_rounds=1).setup.rules
        assert (rules.final_turn, rules.max_turns) == (True, 10)
        with pytest.raises(ValueError, match="trained with final_turn=True"):
            evaluate([agent, "greedy"], 2, rules=Rules())


def test_a_model_that_the_last_release_exported_has_its_rules():
    rules = load(f"sb3:{SECOND.samples}/exports/house_rules.zip").rules
    assert (rules.num_players, rules.final_turn) == (3, True)


def test_a_live_model_is_measured_under_the_rules_of_its_environment():
    model = MaskablePPO("MlpPolicy", GolfVecEnv(2, final_turn=True), n_steps=32)
    match = evaluate([from_sb3(model), "greedy"], 2, luck=False, num_rounds=1)
    assert match.setup.rules.final_turn
    assert not evaluate(
        [from_sb3(model), "greedy"], 2, 0, Rules(num_rounds=1)
    ).setup.rules.final_turn

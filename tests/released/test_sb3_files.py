"""Files that Stable-Baselines3 saved under 0.4.0, with and without `SelfPlay`."""

import pytest
from released_data import FOURTH
from released_objects import moves_of
from sb3_contrib import MaskablePPO

from golf_agents import evaluate, from_sb3, load
from golf_train.sb3 import GolfVecEnv, SelfPlay

pytestmark = pytest.mark.parametrize("name", ["against_greedy", "self_play"])


def path_of(name):
    return FOURTH.samples / "sb3" / f"{name}.zip"


def tables(**rules):
    return GolfVecEnv(2, seed=0, observation="raw", num_rounds=1, **rules)


def test_a_model_plays_as_it_did(name):
    reloaded = MaskablePPO.load(path_of(name), tables(final_turn=True))
    for agent in (load(f"sb3:{path_of(name)}"), from_sb3(reloaded)):
        assert moves_of(agent, final_turn=True) == FOURTH.expected("sb3")[name]


def test_a_model_brings_its_house_rule_to_a_match(name):
    match = evaluate([f"sb3:{path_of(name)}", "greedy"], 2, luck=False, num_rounds=1)
    assert match.setup.rules.final_turn


def test_a_model_trains_on_and_is_saved_with_its_new_rules(name, tmp_path):
    model = MaskablePPO.load(path_of(name), tables())
    before = model.policy.parameters_to_vector()
    model.learn(64, SelfPlay(), reset_num_timesteps=False).save(tmp_path / "model")
    assert model.num_timesteps == 192
    assert (model.policy.parameters_to_vector() != before).any()
    assert not load(f"sb3:{tmp_path / 'model'}").rules.final_turn

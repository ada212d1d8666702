"""A trained policy tells its probabilities and values."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN

from golf_agents import from_sb3, load
from golf_env import golf_v0
from golf_train.sb3 import GolfVecEnv


def table(steps, count=1000, **rules):
    batch, player = golf_v0.BatchEnv(count, 0, **rules), load("ppo")
    batch.reset()
    for _ in range(steps):
        batch.step(player.act_batch(batch))
    return batch


@pytest.mark.parametrize("name", ["ppo", "ppo-v0"])
def test_probabilities_are_those_that_the_agent_samples_from(name):
    decisions = table(60, 200, num_players=3).decisions()
    chances, sampler = load(name).probabilities(decisions), load(name, 0, sample=True)
    assert chances.shape == (200, 9) and not chances[~decisions.action_masks()].any()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    counts = np.mean([np.eye(9)[sampler.choose(decisions)] for _ in range(400)], axis=0)
    assert np.abs(counts - chances).max() < 0.1 < (chances * (1 - chances)).max()


@pytest.mark.parametrize("name", ["ppo", "ppo-v0"])
def test_values_foretell_the_movers_reward(name):
    batch, agent = table(14, 4000, num_rounds=1), load(name)
    values, seats = agent.values(batch.decisions()), batch.decisions().public["to_move"].copy()
    rewards, playing = np.zeros(4000), np.ones(4000, bool)
    while playing.any():
        step = batch.step(agent.act_batch(batch))
        rewards += step.rewards[np.arange(4000), seats] * playing
        playing &= ~step.terminated
    assert np.polyfit(values, rewards, 1)[0] == pytest.approx(1, abs=0.15)


def test_an_sb3_model_tells_its_own():
    decisions, model = table(30).decisions(), MaskablePPO("MlpPolicy", GolfVecEnv(2), seed=0)
    seen, agent = torch.tensor(decisions.observe()), from_sb3(model)
    with torch.no_grad():
        chances = model.policy.get_distribution(seen, decisions.action_masks()).distribution.probs
        values = model.policy.predict_values(seen)[:, 0]
    np.testing.assert_allclose(agent.probabilities(decisions), chances, atol=1e-6)
    np.testing.assert_allclose(agent.values(decisions), values, atol=1e-6)


@pytest.mark.parametrize("method", ["probabilities", "values"])
def test_what_has_none_or_does_not_fit_is_refused(method):
    learner = from_sb3(DQN("MlpPolicy", GolfVecEnv(1), buffer_size=1))
    for agent in (load("greedy"), load("champion"), learner):
        with pytest.raises(ValueError, match="only a trained policy has"):
            getattr(agent, method)(table(0, 2).decisions())
    with pytest.raises(ValueError, match="no weights for these house rules"):
        getattr(load("ppo"), method)(table(0, 2, jokers=1).decisions())

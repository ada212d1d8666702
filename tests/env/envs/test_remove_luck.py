"""`remove_luck=True` on `BatchEnv` and the AEC environment."""

import numpy as np
import pytest

import golf_agents
from golf_env import golf_v0


@pytest.mark.parametrize("rules", [{}, {"num_players": 3, "cards": 9, "jokers": 2}])
def test_removing_luck_keeps_the_games_and_the_mean_reward_and_lowers_its_variance(rules):
    tables, greedy = 3000, golf_agents.load("greedy")
    plain, calm = (
        golf_v0.BatchEnv(tables, 0, num_rounds=1, remove_luck=on, **rules) for on in (False, True)
    )
    plain.reset(), calm.reset()
    returns, playing = np.zeros((2, tables, plain.rules.num_players)), np.ones(tables, bool)
    while playing.any():
        actions = greedy.act_batch(plain)
        steps = plain.step(actions), calm.step(actions)
        for field in set(steps[0]._fields) - {"rewards"}:
            assert np.array_equal(*(getattr(step, field) for step in steps)), field
        returns += np.stack([step.rewards for step in steps]) * playing[:, None]
        playing &= ~steps[0].terminated
    luck = returns[0] - returns[1]
    assert (abs(luck.mean(axis=0)) < 3.5 * luck.std(axis=0) / np.sqrt(tables)).all()
    assert returns[1].std() < 0.8 * returns[0].std()
    assert np.allclose(returns[1].sum(axis=1), 0, atol=1e-4)


@pytest.mark.parametrize("options", [{"threads": 2}, {"record": True}, {"copy": False}])
def test_the_rewards_without_luck_do_not_depend_on_how_the_batch_steps(options):
    usual = golf_v0.BatchEnv(9, 0, num_rounds=1, remove_luck=True)
    other = golf_v0.BatchEnv(9, 0, num_rounds=1, remove_luck=True, **options)
    step, _ = usual.reset(), other.reset()
    for _ in range(80):
        actions = step.action_mask.shape[1] - 1 - step.action_mask[:, ::-1].argmax(axis=1)
        step = usual.step(actions)
        assert np.array_equal(step.rewards, other.step(actions).rewards)


@pytest.mark.parametrize("reward", ["score", "win"])
def test_luck_is_removed_from_the_margin_only(reward):
    with pytest.raises(ValueError, match=f'remove_luck needs reward="margin", not "{reward}"'):
        golf_v0.BatchEnv(1, reward=reward, remove_luck=True)


def test_remove_luck_is_a_flag():
    with pytest.raises(TypeError, match="remove_luck must be true or false"):
        golf_v0.BatchEnv(1, remove_luck="no")


@pytest.mark.parametrize("remove_luck", [False, True])
def test_the_aec_environment_pays_as_a_batch_does(remove_luck):
    settings = {"num_rounds": 2, "num_players": 3, "remove_luck": remove_luck}
    env, batch = golf_v0.env(**settings), golf_v0.BatchEnv(1, 5, **settings)
    env.reset(seed=5), batch.reset()
    greedy, paid, received = golf_agents.load("greedy"), np.zeros(3), np.zeros(3)
    for agent in env.agent_iter():
        _, reward, over, *_ = env.last()
        received[env.possible_agents.index(agent)] += reward
        actions = None if over else greedy.act_batch(batch)
        env.step(None if over else actions[0])
        if not over:
            paid += (rewards := batch.step(actions).rewards[0])
            assert list(env.rewards.values()) == pytest.approx(rewards, abs=1e-6)
    assert received == pytest.approx(paid, abs=1e-5)

"""Every observation of the environment passes for true, and changed ones do not."""

import numpy as np
import pytest

from golf_agents import load
from golf_env import Rules, golf_v0
from golf_env.envs import are_true

KINDS = ["full", "raw", "glimpse"]


def observations(rules, kind, steps=160):
    """Return what every seat sees, on turn and off, while tables play at random."""
    batch, player = golf_v0.BatchEnv(16, 0, rules=rules, observation=kind), load("random", seed=0)
    batch.reset()
    seen = []
    for _ in range(steps):
        batch.step(player.act_batch(batch))
        seen += [batch.observe(seat) for seat in range(rules.num_players)]
    return np.concatenate(seen)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(num_rounds=1, max_turns=3, initial_flips=0),
        Rules(num_rounds=1000, max_turns=10_000, cards=9, jokers=8, flip_on_discard=True),
        Rules(num_players=4, ranks="A 2 3 4 5 6 7", final_turn=True),  # It reshuffles often.
        Rules(ranks="A 2 3 4", card_values={"3": -100}),
        Rules(endless=True, ranks="5 K", jokers=1),
    ],
)
def test_true_observations_pass(rules, kind):
    seen = observations(rules, kind)
    assert are_true(seen, rules, kind, True)
    assert are_true(seen.astype(np.float16), rules, kind, False)


@pytest.mark.parametrize("kind", KINDS)
def test_the_end_of_a_game_passes(kind):
    env, player = golf_v0.env(num_rounds=2, observation=kind), load("greedy")
    env.reset(seed=0)
    while not env.terminations["player_0"]:
        env.step(player.act(env.view(env.agent_selection)))
    last = np.stack([env.observe(agent)["observation"] for agent in env.agents])
    assert are_true(last, env.rules, kind, True)


@pytest.mark.parametrize("factor", [0, 0.5, 10])
@pytest.mark.parametrize("kind", ["full", "raw"])
def test_a_change_to_any_block_is_seen(kind, factor):
    seen = observations(Rules(), kind)[::40]
    for name, block in golf_v0.observation_layout(Rules(), kind).items():
        changed = seen.copy()
        changed[:, block] *= factor
        # Without the rounds left, these are true observations of the last round of a game.
        assert not are_true(changed, Rules(), kind, True) or (name, factor) == ("rounds_left", 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("scale", [1, 1e30, np.inf])
def test_noise_is_refused_without_harm(kind, scale):
    shape = observations(Rules(), kind, 8).shape
    noise = np.random.default_rng(0).normal(size=shape) * scale
    assert not are_true(noise, Rules(), kind, True)

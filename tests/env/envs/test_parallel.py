"""The parallel environment plays the AEC environment's games."""

import copy
import pickle
import random
from dataclasses import replace

import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from pettingzoo.test import parallel_api_test, parallel_seed_test
from referee import random_rules

from golf_env import DOWN, IllegalAction, Phase, golf_v0


def mover_of(infos):
    (mover,) = (agent for agent, info in infos.items() if info["to_move"])
    return mover


@pytest.mark.parametrize("players", [2, 3, 4])
def test_pettingzoos_own_tests_pass(players, recwarn):
    # Before PettingZoo 1.28, its test does not look for masks in the infos.
    old = tuple(map(int, pettingzoo.__version__.split(".")[:2])) < (1, 28)
    on_illegal = "substitute" if old else "raise"
    parallel_api_test(golf_v0.parallel_env(num_players=players, on_illegal=on_illegal), 3000)
    parallel_seed_test(lambda: golf_v0.parallel_env(num_players=players, on_illegal="substitute"))
    assert not recwarn.list


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="PettingZoo has no registry yet")
def test_the_registry_has_it():
    env = pettingzoo.make("parallel", "golf/golf-v0", num_players=3)
    assert isinstance(env, golf_v0.parallel_env) and len(env.possible_agents) == 3
    assert isinstance(env.observation_space("player_0"), spaces.Box)


@pytest.mark.parametrize("seed", range(24))
def test_it_has_the_aec_forms_games_and_rewards_and_hides_a_stock_card(seed):
    rng, rules = random.Random(seed), random_rules(seed)
    rules = replace(rules, num_rounds=min(rules.num_rounds, 2))
    reward = ("margin", "score", "win", "margin")[seed % 4]
    settings = {"rules": rules, "reward": reward, "remove_luck": seed % 4 == 3}
    aec, parallel = golf_v0.env(**settings), golf_v0.parallel_env(**settings)
    aec.reset(seed=seed)
    observations, infos = parallel.reset(seed=seed)
    from_aec, from_parallel = (dict.fromkeys(aec.agents, 0.0) for _ in range(2))
    held = golf_v0.observation_layout(rules)["held"]

    for agent in aec.agent_iter():
        seen, earned, terminated, _, _ = aec.last()
        from_aec[agent] += earned
        if terminated:
            aec.step(None)
            continue
        assert mover_of(infos) == agent and np.array_equal(aec.state(), parallel.state())
        assert np.array_equal(infos[agent]["action_mask"], seen["action_mask"])
        for other in parallel.agents:
            assert np.array_equal(observations[other], aec.observe(other)["observation"])
            if other != agent:
                assert infos[other]["action_mask"].sum() == 1
                if parallel.view(other).phase is Phase.HOLD_STOCK:
                    assert parallel.view(other).held == DOWN and observations[other][held][-1] == 1
        action = rng.choice(np.flatnonzero(seen["action_mask"]))
        ignored = {other: rng.randrange(-5, 99) for other in aec.agents if rng.random() < 0.5}
        aec.step(action)
        observations, rewards, ends, cuts, infos = parallel.step(ignored | {agent: action})
        for other, paid in rewards.items():
            from_parallel[other] += paid

    assert parallel.agents == [] and all(ends.values()) and not any(cuts.values())
    assert not any(info["to_move"] for info in infos.values())
    assert from_parallel == pytest.approx(from_aec) and parallel.record() == aec.record()
    *nothing, after = parallel.step({})
    assert nothing == [{}] * 4 and not after["player_0"]["round_ended"]
    assert np.array_equal(after["player_0"]["totals"], infos["player_0"]["totals"])
    with pytest.raises(RuntimeError, match="call reset"):
        parallel.step({"player_0": 0})


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (0, IllegalAction, r'{}: action 0 is illegal.*action_mask.*on_illegal="substitute"'),
        (None, ValueError, r'{} is to move, but actions has none.*"to_move"'),
        (3.0, TypeError, "{}: action must be an integer"),
    ],
)
def test_a_movers_bad_action_names_it_and_changes_nothing(action, error, message):
    env = golf_v0.parallel_env()
    mover = mover_of(env.reset(seed=0)[1])
    before, others = env.state(), {agent: 3 for agent in env.agents if agent != mover}
    with pytest.raises(error, match=message.format(mover)):
        env.step(others if action is None else others | {mover: action})
    assert np.array_equal(env.state(), before) and not env.record().actions


def test_a_substitute_is_flagged_for_the_mover_alone():
    env = golf_v0.parallel_env(on_illegal="substitute")
    mover = mover_of(env.reset(seed=0)[1])
    infos = env.step(dict.fromkeys(env.agents, 0))[4]
    assert [agent for agent, info in infos.items() if info["illegal"]] == [mover]


def test_a_reset_hides_nothing_of_the_last_step_when_their_infos_are_merged():
    env = golf_v0.parallel_env(num_rounds=1, on_illegal="substitute")
    first = env.reset(seed=0)[1]["player_0"]
    while env.agents:
        last = env.step(dict.fromkeys(env.agents, -1))[4]["player_0"]
    totals = env.view("player_0").totals
    restart = env.reset()[1]["player_0"]

    assert restart.keys() == {"action_mask", "to_move"}
    merged = last | restart
    assert merged["round_ended"] and tuple(merged["totals"]) == totals != (0, 0)
    assert first.keys() == last.keys()


def test_a_step_needs_a_game():
    with pytest.raises(RuntimeError, match="call reset"):
        golf_v0.parallel_env().step({})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_keep_the_arguments_and_deal_other_cards(clone):
    env = golf_v0.parallel_env(num_players=3, reward="win", render_mode="ansi")
    env.reset(seed=0)
    copies = [clone(env) for _ in range(4)]
    for twin in copies:
        twin.reset()
        assert (twin.rules, twin.settings) == (env.rules, env.settings) and "stock" in twin.render()
    assert len({twin.state().tobytes() for twin in copies}) == 4

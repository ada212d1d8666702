"""What each library stores as a seat's rewards adds up to its score card, and its workers differ.

With three players, two of them are paid off turn at the end of every round.
"""

import numpy as np
import pytest

from golf_env import Rules

pytestmark = pytest.mark.pipelines

DRAW, DISCARD = 0, 2


def margins(totals):
    totals = np.asarray(totals, np.float64)
    return ((totals.sum() - totals) / (len(totals) - 1) - totals) / 10


def test_torchrl_credits_each_player_with_its_score_card(example):
    torchrl_ppo = example("torchrl_ppo")
    env = torchrl_ppo.make_env(seed=0, num_players=3, num_rounds=2)
    rows = torchrl_ppo.by_player(env.rollout(10_000))
    rewards = rows["next", "reward"][..., 0]
    assert rows["next", "terminated"][:, -1].all()
    assert rewards.sum(1).tolist() == pytest.approx(margins(env.record().totals), abs=1e-5)
    assert rewards[~rows["mask"]].any()


def test_torchrl_workers_deal_different_cards(example):
    from torchrl.envs import ParallelEnv

    make_env = example("torchrl_ppo").make_env
    envs = ParallelEnv(2, lambda: make_env(seed=0), mp_start_method="spawn")
    try:
        envs.set_seed(0)
        envs.reset()
        first, second = envs.record()
    finally:
        envs.close()
    assert first.rounds[0].deck != second.rounds[0].deck


def test_tianshou_credits_rounds_that_others_end_and_its_workers_deal_differently(example):
    import torch
    from tianshou.data import Collector, VectorReplayBuffer

    tianshou_ppo = example("tianshou_ppo")
    envs = tianshou_ppo.make_envs(2, num_players=3, num_rounds=2, seat=1, record=True)
    policy, buffer = tianshou_ppo.make_policy(envs), VectorReplayBuffer(2000, 2)
    with torch.no_grad():  # It only draws and discards, so others end all the rounds.
        policy.actor[-1].bias[[DRAW, DISCARD]] = 50
    Collector(policy, envs, buffer).collect(n_episode=2, reset_before_collect=True)

    records = [take()[0] for take in envs.get_env_attr("take_records")]
    for stored, record in zip(buffer.buffers, records, strict=True):
        rewards = stored.rew[: stored.done.argmax() + 1]
        assert rewards.sum() == pytest.approx(margins(record.totals)[1], abs=1e-5)
    assert records[0].rounds[0].deck != records[1].rounds[0].deck


def test_rllib_credits_each_player_and_its_workers_deal_differently(example, loopback):
    from golf_train.rllib.cluster import ray_session

    def sample(worker):
        decks = [env.unwrapped.env for env in worker.env.envs]
        episodes = worker.sample(num_episodes=2)
        return episodes, [table.record().rounds[0].deck for table in decks]

    with ray_session(cpus=2):
        ppo = (
            example("rllib_ppo").make_config(Rules(num_players=3, num_rounds=2), 2, 1).build_algo()
        )
        results = ppo.env_runner_group.foreach_env_runner(sample, local_env_runner=False)
        ppo.stop()

    decks = [deck for _, dealt in results for deck in dealt]
    assert len(set(decks)) == len(decks) == 16
    episodes = [episode for finished, _ in results for episode in finished]
    assert len(episodes) == 4
    for episode in episodes:
        players = [episode.agent_episodes[f"player_{seat}"] for seat in range(3)]
        expected = margins(players[0].get_infos(-1)["totals"])
        assert [player.get_return() for player in players] == pytest.approx(expected, abs=1e-5)


def test_sb3_subprocesses_survive_spawn_deal_differently_and_take_a_pool():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    from golf_agents import Pool, from_sb3

    envs = make_vec_env(
        "golf_agents:Golf-v0",
        n_envs=2,
        seed=0,
        env_kwargs={"num_rounds": 1, "seat": 0, "record": True, "render_mode": None},
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    try:
        model = MaskablePPO("MlpPolicy", envs, n_steps=256, n_epochs=1, seed=0)
        envs.env_method("set_opponents", Pool([from_sb3(model), "greedy"]))
        model.learn(1)
        records = [record for taken in envs.env_method("take_records") for record in taken]
    finally:
        envs.close()
    assert len({record.rounds[0].deck for record in records}) == len(records) > 2
    expected = sum(margins(record.totals)[0] for record in records)
    assert model.rollout_buffer.rewards.sum() == pytest.approx(expected, abs=1e-4)

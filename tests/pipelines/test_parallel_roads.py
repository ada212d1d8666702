"""The parallel environment, as PettingZoo's tutorials hand it to other libraries."""

import numpy as np
import pytest

from golf_agents import evaluate, from_sb3, load
from golf_env import golf_v0

pytestmark = pytest.mark.pipelines

TINY = {"n_steps": 32, "batch_size": 64, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}


def copies_of(env, count, base_class, black_death=True):
    import supersuit

    env.reset(seed=0)  # as the tutorials do
    if black_death:
        env = supersuit.black_death_v3(env)
    env = supersuit.pettingzoo_env_to_vec_env_v1(env)
    return supersuit.concat_vec_envs_v1(env, count, num_cpus=1, base_class=base_class)


def test_supersuits_copies_deal_different_cards_and_give_masks_to_a_cleanrl_loop():
    envs = copies_of(golf_v0.parallel_env(num_rounds=1), 8, "gymnasium")
    observations, infos = envs.reset()
    games, rng = 0, np.random.default_rng(0)
    for step in range(200):
        masks = np.array([info["action_mask"] for info in infos])
        actions = (masks * rng.random(masks.shape) if step > 4 else masks).argmax(axis=1)
        observations, rewards, terminated, _, infos = envs.step(actions)
        if step == 4:  # All have made the same moves.
            assert len({row.tobytes() for row in observations[::2]}) == 8
        assert rewards.sum() == pytest.approx(0, abs=1e-5)
        games += terminated.sum() // 2
    assert games > 8


@pytest.mark.parametrize("black_death", [False, True])
def test_supersuit_logs_the_final_totals_of_a_game(black_death):
    from stable_baselines3.common.vec_env import VecMonitor

    env = golf_v0.parallel_env(num_rounds=1, on_illegal="substitute")
    copies = copies_of(env, 2, "stable_baselines3", black_death)
    envs = VecMonitor(copies, info_keywords=("totals",))
    envs.reset()
    episodes = []
    while len(episodes) < 8:
        infos = envs.step(np.full(4, -1))[3]
        episodes += [info["episode"] for info in infos[::2] if "episode" in info]
    margins = [(episode["totals"][1] - episode["totals"][0]) / 10 for episode in episodes]
    assert any(margins) and margins == pytest.approx([episode["r"] for episode in episodes])


def test_torchrl_plays_several_games_on_it():
    from torchrl.envs import PettingZooWrapper

    env = PettingZooWrapper(golf_v0.parallel_env(num_rounds=1, max_turns=2), use_mask=True)
    steps = env.rollout(40, break_when_any_done=False)["next"]
    ends = steps["done"][:, 0]
    assert ends.sum() > 1 and steps["player", "info", "totals"][ends].any()


def test_a_model_from_supersuit_is_measured_under_its_rules_live_and_from_its_file(tmp_path):
    from stable_baselines3 import PPO

    env = golf_v0.parallel_env(num_rounds=1, final_turn=True, on_illegal="substitute")
    model = PPO("MlpPolicy", copies_of(env, 4, "stable_baselines3"), **TINY).learn(256)
    model.save(tmp_path / "model.zip")
    agents = from_sb3(model), load(f"sb3:{tmp_path}/model.zip")
    live, stored = (evaluate([agent, "greedy"], 4, max_turns=8) for agent in agents)
    assert live.setup.rules.final_turn and live.agents[0].score == stored.agents[0].score


@pytest.mark.parametrize("wrapper", ["frame_stack_v1", "agent_indicator_v0", "normalize_obs_v0"])
def test_a_model_that_saw_other_observations_is_refused(wrapper):
    import supersuit
    from stable_baselines3 import PPO

    env = getattr(supersuit, wrapper)(golf_v0.parallel_env(on_illegal="substitute"))
    model = PPO("MlpPolicy", copies_of(env, 4, "stable_baselines3"), **TINY).learn(256)
    with pytest.raises(ValueError, match=r"wrong observation size|a wrapper had changed"):
        evaluate([from_sb3(model), "greedy"], 2)


def test_rllib_trains_on_it(loopback):
    import ray
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune.registry import register_env

    ray.init(num_cpus=1, include_dashboard=False, object_store_memory=2**28)
    try:
        table = {"num_rounds": 1, "on_illegal": "substitute"}
        register_env("golf", lambda _: ParallelPettingZooEnv(golf_v0.parallel_env(**table)))
        config = (
            PPOConfig()
            .environment("golf", disable_env_checking=True)
            .env_runners(num_env_runners=0)
            .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
            .training(train_batch_size_per_learner=256, num_epochs=1)
        )
        returns = config.build_algo().train()["env_runners"]["agent_episode_returns_mean"]
    finally:
        ray.shutdown()
    assert len(returns) == 2 and sum(returns.values()) == pytest.approx(0, abs=1e-5)

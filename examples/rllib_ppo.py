"""Stock RLlib PPO on the AEC environment itself, with one policy for all players.

`golf train rllib` is much faster, because its workers step whole batches of tables.
"""

import argparse

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune.registry import register_env

import golf_agents
from golf_agents.models import Network
from golf_env import Rules, golf_v0
from golf_train.rllib.cluster import ray_session
from golf_train.rllib.module import MaskedModule

ROLLOUT = 1024


class Table(PettingZooEnv):
    """RLlib's seeds add the worker's number to the table's, so they overlap between workers."""

    def __init__(self, rules: Rules, worker: int) -> None:
        super().__init__(golf_v0.env(rules=rules))
        self.first_seed = worker << 32

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        return super().reset(seed=None if seed is None else self.first_seed + seed, options=options)


def make_config(rules: Rules, workers: int, steps: int) -> PPOConfig:
    register_env("golf", lambda context: Table(rules, context.worker_index))
    shape = {"network": Network(hidden=[64]), "rules": rules, "observation": "full"}
    return (
        PPOConfig()
        # RLlib's check plays illegal actions, and leaves every worker dealing the same cards.
        .environment("golf", disable_env_checking=True)
        .env_runners(num_env_runners=workers, num_envs_per_env_runner=8)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config=shape))
        .training(
            train_batch_size_per_learner=ROLLOUT,
            minibatch_size=256,
            num_epochs=3,
            lr=[[0, 4e-3], [steps, 0]],
            gamma=1.0,
            lambda_=0.5,
            entropy_coeff=0.01,
            grad_clip=0.5,
            use_kl_loss=False,
        )
        .debugging(seed=0)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--workers", type=int, default=0, help="0 samples in this process")
    args = parser.parse_args()

    with ray_session(cpus=max(args.workers, 1)):  # a local Ray that keeps to this machine
        ppo = make_config(Rules(num_rounds=1), args.workers, args.steps).build_algo()
        for _ in range(0, args.steps, ROLLOUT):
            ppo.train()
        module = ppo.get_module("shared")
        ppo.stop()

    @torch.no_grad()
    def rllib_ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits, _ = module.rate({"observation": observations, "action_mask": masks})
        return logits.argmax(dim=1).numpy()

    agent = golf_agents.from_policy(rllib_ppo, single_round=True)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()

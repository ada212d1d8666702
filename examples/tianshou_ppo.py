"""Tianshou's PPO on `Golf-v0`.

Tianshou's multi-agent path drops rewards that arrive off turn, so this uses the one-seat
environment. Its PPO ignores masks, so the actor applies them.
"""

import argparse

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from torch import nn

import golf_agents

ENVS, ROLLOUT = 16, 1024


class WithMask(gymnasium.ObservationWrapper):
    """Gives observations as Tianshou likes them: `obs` and `mask`."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        mask = spaces.Box(0, 1, (env.action_space.n,), np.bool_)
        self.observation_space = spaces.Dict(obs=env.observation_space, mask=mask)

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


class Layers(nn.Sequential):
    def __init__(self, features: int, outputs: int) -> None:
        super().__init__(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, outputs))

    def forward(self, seen: Batch) -> torch.Tensor:
        return super().forward(torch.as_tensor(seen.obs))


class Actor(Layers):
    def forward(self, seen: Batch, state: None = None, info: None = None) -> tuple:
        return super().forward(seen).masked_fill(~torch.as_tensor(seen.mask), -1e8), state


def make_envs(count: int, **rules: int) -> DummyVectorEnv:
    def make() -> gymnasium.Env:
        return WithMask(gymnasium.make("golf_agents:Golf-v0", opponents="greedy", **rules))

    envs = DummyVectorEnv([make] * count)
    envs.seed(0)  # Each environment gets a seed of its own.
    return envs


def make_policy(envs: DummyVectorEnv) -> ProbabilisticActorPolicy:
    features, actions = envs.observation_space[0].shape[0], envs.action_space[0]
    return ProbabilisticActorPolicy(
        actor=Actor(features, actions.n),
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=actions,
        action_scaling=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    torch.manual_seed(0)
    np.random.seed(0)  # Tianshou shuffles with the global generator.
    envs = make_envs(ENVS, num_rounds=1)
    policy = make_policy(envs)
    length = {"max_epochs": 1, "epoch_num_steps": args.steps}
    length["collection_step_num_env_steps"] = ROLLOUT
    optimizer = AdamOptimizerFactory(lr=4e-3)
    optimizer.with_lr_scheduler_factory(LRSchedulerFactoryLinear(**length))
    ppo = PPO(
        policy=policy,
        critic=Layers(envs.observation_space[0].shape[0], 1),
        optim=optimizer,
        gamma=1.0,
        gae_lambda=0.5,
        max_grad_norm=0.5,
    )
    ppo.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(ppo, envs, VectorReplayBuffer(ROLLOUT, ENVS)),
            batch_size=256,
            update_step_num_repetitions=3,
            show_progress=False,
            **length,
        )
    )

    @torch.no_grad()
    def tianshou_ppo(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        logits, _ = policy.actor(Batch(obs=observations, mask=masks))
        return logits.argmax(dim=1).numpy()

    agent = golf_agents.from_policy(tianshou_ppo, single_round=True)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()

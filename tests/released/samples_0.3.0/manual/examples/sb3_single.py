"""Stock MaskablePPO on one `Golf-v0`: the smallest change to an existing script."""

import argparse

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import golf_agents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    env = gymnasium.make("golf_agents:Golf-v0", opponents="greedy", num_rounds=1)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=1024,
        batch_size=256,
        n_epochs=3,
        learning_rate=LinearSchedule(4e-3, 0, 1),
        gamma=1.0,
        gae_lambda=0.5,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [64], "activation_fn": torch.nn.ReLU},
        seed=0,
    )
    model.learn(args.steps)
    print(golf_agents.evaluate([golf_agents.from_sb3(model), "greedy"], games=args.games))


if __name__ == "__main__":
    main()

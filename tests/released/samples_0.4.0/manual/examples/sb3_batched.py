"""Stock MaskablePPO against `greedy` on `GolfVecEnv`, which steps all its tables at once."""

import argparse

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import golf_agents
from golf_train.sb3 import GolfVecEnv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--save", help="keep the model here, for: golf eval sb3:model.zip greedy")
    args = parser.parse_args()

    # Rounds are independent, so episodes of one round teach most of the game.
    env = GolfVecEnv(512, seed=0, opponents="greedy", num_rounds=1)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=32,
        batch_size=1024,
        n_epochs=2,
        learning_rate=LinearSchedule(2e-3, 0, 1),
        gamma=1.0,
        gae_lambda=0.6,
        ent_coef=0.01,
        policy_kwargs={"net_arch": {"pi": [128, 128], "vf": [64]}, "activation_fn": torch.nn.ReLU},
        seed=0,
    )
    model.learn(args.steps)
    if args.save:
        model.save(args.save)
    print(golf_agents.evaluate([golf_agents.from_sb3(model), "greedy"], games=args.games))


if __name__ == "__main__":
    main()

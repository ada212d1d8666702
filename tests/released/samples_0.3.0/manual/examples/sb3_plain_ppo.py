"""Plain PPO, which knows no masks. The table plays a random legal action for an illegal one."""

import argparse

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule

import golf_agents
from golf_train.sb3 import GolfVecEnv


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    env = GolfVecEnv(256, seed=0, opponents="greedy", num_rounds=1, on_illegal="substitute")
    model = PPO(
        "MlpPolicy",
        env,
        n_steps=32,
        batch_size=512,
        n_epochs=2,
        learning_rate=LinearSchedule(3e-3, 0, 1),
        gamma=1.0,
        gae_lambda=0.6,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
        seed=0,
    )
    model.learn(args.steps)
    # As an agent, the model plays the legal action that it rates highest.
    print(golf_agents.evaluate([golf_agents.from_sb3(model), "greedy"], games=args.games))


if __name__ == "__main__":
    main()

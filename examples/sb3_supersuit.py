"""Plain PPO in every seat, by SuperSuit and the parallel environment. It needs no masks."""

import argparse

import supersuit
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule, set_random_seed

import golf_agents
from golf_env import golf_v0


def make_env(copies: int):
    # PPO knows no masks, so the table plays a random legal action for an illegal one.
    env = golf_v0.parallel_env(num_rounds=1, on_illegal="substitute")
    env = supersuit.pettingzoo_env_to_vec_env_v1(env)
    env = supersuit.concat_vec_envs_v1(env, copies, base_class="stable_baselines3")
    env.venv.reset(seed=0)  # PPO's own `seed` fails on this environment.
    return env


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000, help="half of them off turn")
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    set_random_seed(0)
    model = PPO(
        "MlpPolicy",
        make_env(64),
        n_steps=32,
        batch_size=512,
        n_epochs=3,
        learning_rate=LinearSchedule(3e-3, 0, 1),
        gamma=1.0,
        gae_lambda=0.75,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
    )
    model.learn(args.steps)
    # As an agent, the model plays the legal action that it rates highest.
    print(golf_agents.evaluate([golf_agents.from_sb3(model), "greedy"], games=args.games))


if __name__ == "__main__":
    main()

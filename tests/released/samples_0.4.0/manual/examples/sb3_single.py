"""Stock MaskablePPO on `Golf-v0`: the smallest change to an existing script."""

import argparse

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import SubprocVecEnv

import golf_agents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--processes", type=int, help="for a SubprocVecEnv of so many tables")
    args = parser.parse_args()

    # With the module in the id, each process registers it for itself.
    name, table = "golf_agents:Golf-v0", {"opponents": "greedy", "num_rounds": 1}
    if args.processes:
        env = make_vec_env(name, args.processes, env_kwargs=table, vec_env_cls=SubprocVecEnv)
    else:
        env = gymnasium.make(name, **table)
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
    env.close()
    print(golf_agents.evaluate([golf_agents.from_sb3(model), "greedy"], games=args.games))


if __name__ == "__main__":
    main()

"""Stock MaskablePPO against its own past selves, which a callback puts in a `Pool`."""

import argparse
from collections import deque

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

import golf_agents
from golf_train.sb3 import GolfVecEnv


class SelfPlay(BaseCallback):
    """Before each rollout, freezes a copy of the model, and seats the last three copies."""

    def __init__(self) -> None:
        super().__init__()
        self.selves = deque(maxlen=3)

    def _on_rollout_start(self) -> None:
        self.selves.append(golf_agents.from_sb3(self.model))
        self.training_env.env_method("set_opponents", golf_agents.Pool(list(self.selves)))

    def _on_step(self) -> bool:
        return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    args = parser.parse_args()

    env = GolfVecEnv(512, seed=0, opponents="random", num_rounds=1)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=16,
        batch_size=512,
        n_epochs=2,
        learning_rate=LinearSchedule(3e-3, 0, 1),
        gamma=1.0,
        gae_lambda=0.6,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [64, 64], "activation_fn": torch.nn.ReLU},
        seed=0,
    )
    model.learn(args.steps, SelfPlay())
    print(golf_agents.evaluate([golf_agents.from_sb3(model), "greedy"], games=args.games))


if __name__ == "__main__":
    main()

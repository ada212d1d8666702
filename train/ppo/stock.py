"""`ppo.implementation = "stock"`: an unmodified `MaskablePPO`, which collects its own rollouts."""

import sys

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from golf_env.support import Array
from golf_train.rollouts.one_seat import OneSeat
from golf_train.runs.run import Run
from golf_train.sb3 import GolfVecEnv


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config, ppo = run.config, run.config.ppo
    tables = OneSeat(config, ppo.tables, run.potential)
    activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[config.network.activation]

    def anneal(start: float, end: float) -> float:
        return float(np.interp(run.steps, (0, config.steps), (start, end)))

    model = MaskablePPO(
        "MlpPolicy",
        _TrainersEnv._around(tables),
        learning_rate=lambda _: anneal(ppo.learning_rate, ppo.final_learning_rate),
        n_steps=ppo.rollout_steps,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip_range,
        vf_coef=ppo.value_weight,
        max_grad_norm=ppo.max_grad_norm,
        policy_kwargs={"net_arch": config.network.hidden, "activation_fn": activation},
        device=run.device,
    )
    model.set_logger(Logger(None, []))
    # The policy trains the run's own weights: the two networks share their memory.
    for name, parameter in model.policy.named_parameters():
        parameter.data = run.network.get_parameter(_name_in_checkpoints(name)).data
    run.keep("optimizer", model.policy.optimizer)

    for segment in run.segments():
        opponents, seed = run.opponents(segment.rng), int(segment.rng.integers(2**63))
        if segment.games:
            tables.restore(segment.games, seed, opponents)
        else:
            tables.start(seed, opponents)
        while run.steps < segment.end:
            model.ent_coef = anneal(ppo.entropy, ppo.final_entropy)
            model.learn(ppo.rollout, log_interval=sys.maxsize)
            run.add_steps(ppo.rollout)
            figures = model.logger.name_to_value
            run.log(**{name: x for name, x in figures.items() if name != "train/n_updates"})
        segment.games = tables.state()
        segment.episodes.update(tables.episodes.take_sums())


def _name_in_checkpoints(name: str) -> str:
    """Rename a parameter of SB3's `MlpPolicy`, whose critic has layers of its own."""
    match name.split("."):
        case ["mlp_extractor", "policy_net", layer, part]:
            return f"hidden{int(layer) // 2}.{part}"
        case ["action_net", part]:
            return f"logits.{part}"
    return f"critic.{name}"


class _TrainersEnv(GolfVecEnv):
    """Shows SB3 the run's tables, whose games play on from one call of `learn` to the next."""

    def reset(self) -> Array:
        """Return the observations as they stand."""
        return self.core.observe()

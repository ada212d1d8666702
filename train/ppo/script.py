"""Self-play PPO on Stable-Baselines3. Also runs as `python -m golf_train.ppo CONFIG --out DIR`."""

import sys
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from golf_agents.play import expected_margins
from golf_train.ppo.collector import FastPPO, FlatBuffer, GolfPolicy
from golf_train.ppo.networks import (
    export_optimizer,
    export_weights,
    import_optimizer,
    import_weights,
    torch_threads,
)
from golf_train.ppo.self_play import draw_opponents
from golf_train.runs.run import Run
from golf_train.sb3 import GolfVecEnv


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config = run.config
    env = GolfVecEnv(
        config.ppo.tables,
        rules=config.episode,
        reward=config.reward,
        observation=config.observation,
    )
    if config.ppo.remove_luck and config.reward == "margin":
        env.core.luck = expected_margins

    with torch_threads(config.threads):
        model, parameters = build_model(run, env)
        import_weights(parameters, run.weights)
        import_optimizer(model.policy.optimizer, run.optimizer)
        model.num_timesteps = run.steps

        while not run.finished:
            steps, rng = run.next_segment()
            env.set_opponents(draw_opponents(run, export_weights(parameters), rng))
            model.set_random_seed(int(rng.integers(2**32)))
            env.seed(int(rng.integers(2**63)))
            model.set_env(env, force_reset=True)

            model.learn(steps, Schedules(run), log_interval=sys.maxsize, reset_num_timesteps=False)

            run.save(
                model.num_timesteps,
                export_weights(parameters),
                export_optimizer(model.policy.optimizer),
                {k: v for k, v in model.logger.name_to_value.items() if k != "train/n_updates"},
            )


def build_model(run: Run, env: GolfVecEnv) -> tuple[MaskablePPO, dict[str, torch.nn.Parameter]]:
    """Return a fresh model, and its parameters by the names that they have in a checkpoint."""
    config, ppo, network = run.config, run.config.ppo, run.config.network
    settings: dict[str, Any] = {
        "n_steps": ppo.rollout_steps,
        "batch_size": ppo.minibatch,
        "n_epochs": ppo.epochs,
        "gamma": ppo.gamma,
        "gae_lambda": ppo.gae_lambda,
        "clip_range": ppo.clip_range,
        "vf_coef": ppo.value_weight,
        "max_grad_norm": ppo.max_grad_norm,
        "seed": (config.seed ^ config.seed >> 32) % 2**32,
        "device": run.device,
    }
    model: MaskablePPO
    if ppo.implementation == "fast":
        shape = {"shape": (network, config.game_rules, config.observation)}
        model = FastPPO(
            GolfPolicy, env, policy_kwargs=shape, rollout_buffer_class=FlatBuffer, **settings
        )
        parameters = dict(model.policy.get_submodule("network").named_parameters())
    else:
        activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[network.activation]
        layers = {"net_arch": network.hidden, "activation_fn": activation}
        model = MaskablePPO("MlpPolicy", env, policy_kwargs=layers, **settings)
        parameters = {_checkpoint_name(name): p for name, p in model.policy.named_parameters()}
    model.set_logger(Logger(None, []))
    return model, parameters


def _checkpoint_name(name: str) -> str:
    """Rename a parameter of SB3's `MlpPolicy`, whose critic has layers of its own."""
    match name.split("."):
        case ["mlp_extractor", "policy_net", layer, part]:
            return f"hidden{int(layer) // 2}.{part}"
        case ["action_net", part]:
            return f"logits.{part}"
    return f"critic.{name}"


class Schedules(BaseCallback):
    """Lowers the learning rate and the entropy bonus over the whole run, and moves the bar."""

    model: MaskablePPO

    def __init__(self, run: Run) -> None:
        super().__init__()
        self.run = run

    def _on_rollout_start(self) -> None:
        ppo, steps = self.run.config.ppo, self.model.num_timesteps
        rate = self.run.schedule(ppo.learning_rate, ppo.final_learning_rate, steps)
        self.model.lr_schedule = lambda _: rate
        self.model.ent_coef = self.run.schedule(ppo.entropy, ppo.final_entropy, steps)
        self.run.logs.advance(steps)

    def _on_step(self) -> bool:
        return True

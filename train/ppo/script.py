"""Self-play PPO on Stable-Baselines3. Also runs as `python -m golf_train.ppo CONFIG --out DIR`."""

import sys
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from golf_agents.players import load_arrays, saved_arrays
from golf_env.support import Array
from golf_train.optimizers import export_optimizer, import_optimizer
from golf_train.ppo.collector import collect
from golf_train.ppo.networks import (
    BuiltInNetwork,
    CheckedNetwork,
    export_weights,
    import_weights,
    torch_threads,
)
from golf_train.ppo.policy import GolfPolicy
from golf_train.ppo.seat_buffer import SeatBuffer
from golf_train.ppo.self_play import begin_segment, open_tables, saved_part, under_way
from golf_train.runs.episodes import episode_figures
from golf_train.runs.run import Run
from golf_train.sb3 import GolfVecEnv


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config, tables = run.config, open_tables(run)
    env = TablesEnv(tables, config.observation)

    with torch_threads(config.threads):
        model = build_model(run, env)
        own = model.policy.get_submodule("network.module") if config.network.is_own else None
        if own is None:
            import_weights(parameters_of(model), run.weights)
        elif run.weights:
            load_arrays(own, run.weights, str(run.path))
        import_optimizer(model.policy.optimizer, run.optimizer)
        model.num_timesteps = run.steps

        def weights() -> dict[str, Array]:
            return export_weights(parameters_of(model)) if own is None else saved_arrays(own)

        while not run.finished:
            steps = begin_segment(run, tables, weights(), model.set_random_seed)
            if isinstance(model, GolfPPO):
                model.rollout_buffer.begin(saved_part(run, "open"))
            model.set_env(env, force_reset=True)

            model.learn(steps, Schedules(run), log_interval=sys.maxsize, reset_num_timesteps=False)

            losses = {k: v for k, v in model.logger.name_to_value.items() if k != "train/n_updates"}
            still_open = model.rollout_buffer.carry_over() if isinstance(model, GolfPPO) else {}
            run.save(
                model.num_timesteps,
                weights(),
                export_optimizer(model.policy.optimizer),
                episode_figures(tables.episodes.take_sums()) | losses,
                under_way(run, tables, open=still_open),
                own,
            )


def build_model(run: Run, env: GolfVecEnv) -> MaskablePPO:
    """Return a fresh model."""
    config, ppo, network = run.config, run.config.ppo, run.config.network
    shape = network, config.game_rules, config.observation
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

    def make_network() -> BuiltInNetwork | CheckedNetwork:
        own = run.own_code.network
        if own is None:
            return BuiltInNetwork(*shape)
        return CheckedNetwork(own, config.header(), config.game_rules.num_actions)

    def make_buffer(steps: int, *_: Any, n_envs: int, **rates: float) -> SeatBuffer:
        learners = config.game_rules.num_players if ppo.seats == "all" else 1
        return SeatBuffer(steps, n_envs, learners, device=run.device, **rates)

    model: MaskablePPO
    if ppo.implementation == "stock":
        activation = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}[network.activation]
        layers = {"net_arch": network.hidden, "activation_fn": activation}
        model = MaskablePPO("MlpPolicy", env, policy_kwargs=layers, **settings)
    else:
        settings["policy_kwargs"] = {
            "make_network": make_network,
            "settings": ppo,
            "version": run.version,
        }
        model = GolfPPO(GolfPolicy, env, rollout_buffer_class=make_buffer, **settings)  # type: ignore[arg-type]
    model.set_logger(Logger(None, []))
    return model


def parameters_of(model: MaskablePPO) -> dict[str, torch.Tensor]:
    """Return a built-in network's weights by the names that they have in a checkpoint."""
    if not isinstance(model.policy, GolfPolicy):
        return {_checkpoint_name(name): p for name, p in model.policy.named_parameters()}
    return dict(model.policy.network.named_parameters())


def _checkpoint_name(name: str) -> str:
    """Rename a parameter of SB3's `MlpPolicy`, whose critic has layers of its own."""
    match name.split("."):
        case ["mlp_extractor", "policy_net", layer, part]:
            return f"hidden{int(layer) // 2}.{part}"
        case ["action_net", part]:
            return f"logits.{part}"
    return f"critic.{name}"


class GolfPPO(MaskablePPO):
    """Collects whole arrays into a `SeatBuffer`. The loss and the update are SB3's own."""

    policy: Any
    rollout_buffer: Any

    def collect_rollouts(self, env: Any, callback: BaseCallback, *_: Any, **__: Any) -> bool:
        """Play on at every table, and work out the advantages."""
        self.policy.set_training_mode(False)
        callback.on_rollout_start()
        self.rollout_buffer.begin(self.rollout_buffer.carry_over())
        collect(env.core, self.policy.act, self.policy.estimate, self.rollout_buffer)
        self.num_timesteps += self.n_steps * self.n_envs
        return True

    def train(self) -> None:
        """Update, unless a tiny rollout closed too few decisions to compare."""
        if len(self.rollout_buffer.values) > 1:
            super().train()


class TablesEnv(GolfVecEnv):
    """Shows SB3 the trainer's tables. Only the trainer restarts them."""

    def __init__(self, tables: Any, observation: str) -> None:
        super().__init__(tables.count, 0, rules=tables.rules, observation=observation)
        self.core = tables

    def reset(self) -> Array:
        """Return the observations as they stand."""
        return self.core.observe()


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
        self.run.logs.bar.move(steps)

    def _on_step(self) -> bool:
        return True

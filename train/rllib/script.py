"""Self-play PPO on Ray RLlib: workers play batches of tables, and RLlib's learner updates."""

import logging
import tempfile
import time
from collections import Counter
from typing import Any

import numpy as np
from ray import cloudpickle
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.policy.sample_batch import SampleBatch
from ray.rllib.utils.metrics import LEARNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME

from golf_env.support import Array
from golf_train.config import Config
from golf_train.networks import export_weights, import_weights
from golf_train.optimizers import load_optimizer
from golf_train.rllib.cluster import training_session
from golf_train.rllib.module import MaskedModule
from golf_train.rllib.worker import Order, TablesRunner
from golf_train.runs.logs import Row
from golf_train.runs.run import Run

_FIGURES = ("policy_loss", "vf_loss", "vf_explained_var", "entropy")


def learn(run: Run) -> None:
    """Train until the run's budget of steps is spent."""
    config, parameters = run.config, dict(run.network.named_parameters())
    logging.getLogger("ray.rllib.algorithms.algorithm_config").setLevel(logging.ERROR)
    wanted = config.device if config.rllib.learners else run.device
    with training_session(config.rllib, config.threads, wanted) as device:
        algorithm = TablesPPO(build_config(config, device))
        try:
            algorithm.start_from(run.steps, export_weights(parameters))
            run.keep("optimizer", LearnersOptimizer(algorithm))
            for segment in run.segments():
                algorithm.begin_segment(run.opponents(segment.rng), segment.rng)
                while run.steps < segment.end:
                    result = algorithm.train()
                    run.add_steps(algorithm.steps - run.steps)
                import_weights(parameters, algorithm.weights())
                run.log(**_figures(result))
                segment.episodes.update(algorithm.episode_sums())
        except ValueError:  # If the weights have become NaN, the run can then say so.
            import_weights(parameters, algorithm.weights())
            raise
        finally:
            algorithm.stop()


def build_config(config: Config, device: str) -> Any:
    """Put a run's settings in RLlib's terms."""
    ppo, rllib = config.ppo, config.rllib
    shape = {
        "network": config.network,
        "rules": config.game_rules,
        "observation": config.observation,
    }
    learners = max(rllib.learners, 1)
    return (
        PPOConfig(TablesPPO)
        .environment(env_config=config.model_dump())
        .env_runners(
            env_runner_cls=TablesRunner,
            num_env_runners=rllib.workers,
            create_local_env_runner=False,
            sample_timeout_s=rllib.timeout,
            merge_env_runner_states=False,
            broadcast_env_runner_states=False,
        )
        .fault_tolerance(
            restart_failed_env_runners=True,
            delay_between_env_runner_restarts_s=0,
            # Every iteration waits this long for a lost worker, which may never come back.
            env_runner_health_probe_timeout_s=0.05,
        )
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config=shape))
        .learners(
            num_learners=rllib.learners,
            num_cpus_per_learner=config.threads * (device == "cpu"),
            num_gpus_per_learner=int(device == "cuda"),
        )
        .training(
            train_batch_size_per_learner=-(-ppo.rollout // learners),
            minibatch_size=-(-min(ppo.minibatch, ppo.rollout) // learners),
            num_epochs=ppo.epochs,
            lr=[[0, ppo.learning_rate], [config.steps, ppo.final_learning_rate]],
            entropy_coeff=[[0, ppo.entropy], [config.steps, ppo.final_entropy]],
            gamma=ppo.gamma,
            lambda_=ppo.gae_lambda,
            clip_param=ppo.clip_range,
            vf_loss_coeff=ppo.value_weight,
            vf_clip_param=float("inf"),
            grad_clip=ppo.max_grad_norm,
            use_kl_loss=False,
        )
        .debugging(seed=(config.seed ^ config.seed >> 32) % 2**31)
    )


class TablesPPO(PPO):  # type: ignore[misc]
    """RLlib's PPO, fed with arrays from `TablesRunner`s in place of episodes."""

    steps = 0

    def start_from(self, steps: int, weights: dict[str, Array]) -> None:
        """Give the learners these weights, and move their schedules to these steps."""

        def load(learner: Any) -> None:
            import_weights(_parameters(learner), weights)
            learner.after_gradient_based_update(timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: steps})

        self.steps = steps
        self.ask_learners(load)

    def begin_segment(self, opponents: Any, rng: np.random.Generator) -> None:
        """Have the workers start new games against these opponents."""
        self._rng, self._segment = rng, (int(rng.integers(2**63)), cloudpickle.dumps(opponents))

    def weights(self) -> dict[str, Array]:
        """Return the network's weights, by their names in a checkpoint."""
        return self.ask_learners(lambda learner: export_weights(_parameters(learner)))

    def episode_sums(self) -> Counter[str]:
        """Return the sums over the episodes that the workers have finished since the last call."""
        sums: Counter[str] = Counter()
        for part in self.env_runner_group.foreach_env_runner(
            lambda worker: worker.take_sums(), timeout_seconds=self.config.sample_timeout_s
        ):
            sums.update(part)
        return sums

    def training_step(self) -> None:
        """Collect a rollout from every worker that is alive, and learn from it."""
        start = time.monotonic()
        rollouts = self._collect(Order(self.steps, self.weights(), *self._segment))
        played = time.monotonic()
        batch = _shuffled(rollouts, self._rng)
        self.steps += len(batch)
        results = self.learner_group.update(
            batch=batch.as_multi_agent(DEFAULT_MODULE_ID),
            timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: self.steps},
            num_epochs=self.config.num_epochs,
            minibatch_size=self.config.minibatch_size,
        )
        self.metrics.aggregate(results, key=LEARNER_RESULTS)
        share = (played - start) / (time.monotonic() - start)
        self.metrics.log_value("playing_share", share, window=8)

    def cleanup(self) -> None:
        """End the workers outright: RLlib would wait for ever for one that is stuck or lost."""
        self.env_runner_group._worker_manager.clear()
        super().cleanup()

    def _collect(self, order: Order) -> list[dict[str, Array]]:
        timeout, workers = self.config.sample_timeout_s, self.env_runner_group
        deadline = time.monotonic() + timeout
        while not (
            rollouts := workers.foreach_env_runner(
                lambda worker: worker.sample(order=order), timeout_seconds=timeout
            )
        ):
            if time.monotonic() > deadline:
                raise ConnectionError(
                    f"no Ray worker has answered for rllib.timeout = {timeout:g} seconds; "
                    "once the cluster is back, go on with --resume"
                )
            self.restore_env_runners(workers)
        for rollout in rollouts:
            if isinstance(rollout, Exception):
                raise rollout
        return list(rollouts)

    def ask_learners(self, question: Any) -> dict[Any, Any]:
        """Call a function with every learner. They are alike, so return the first's answer."""
        answers = [answer.get() for answer in self.learner_group.foreach_learner(question)]
        return answers[0] or {}

    def _setup_logdir(self) -> None:
        # Nothing is logged there, and RLlib would leave an empty folder in ~/ray_results.
        self._logdir = tempfile.gettempdir()


class LearnersOptimizer:
    """The optimizer that every learner has, as a thing for `run.keep`. RLlib sets its rate."""

    def __init__(self, algorithm: TablesPPO) -> None:
        self._algorithm = algorithm

    def state_dict(self) -> dict[str, Any]:
        """Return its moments, on the CPU."""

        def moments(learner: Any) -> dict[int, Any]:
            state = learner.get_optimizer().state_dict()["state"]
            return {n: {key: x.cpu() for key, x in part.items()} for n, part in state.items()}

        return {"state": self._algorithm.ask_learners(moments)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Give every learner these moments."""
        self._algorithm.ask_learners(lambda learner: load_optimizer(learner.get_optimizer(), state))


def _parameters(learner: Any) -> dict[str, Any]:
    return dict(learner.module[DEFAULT_MODULE_ID].unwrapped().network.named_parameters())


def _shuffled(rollouts: list[dict[str, Array]], rng: np.random.Generator) -> Any:
    """Join the workers' rollouts in a random order, with standardised advantages."""
    columns = {key: np.concatenate([rollout[key] for rollout in rollouts]) for key in rollouts[0]}
    advantages = columns[Columns.ADVANTAGES]
    columns[Columns.ADVANTAGES] = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    order = rng.permutation(len(advantages))
    columns = {key: column[order] for key, column in columns.items()}
    seen = {key: columns.pop(key) for key in ("observation", "action_mask")}
    return SampleBatch(columns | {Columns.OBS: seen})


def _figures(result: dict[str, Any]) -> Row:
    learned, health = result[LEARNER_RESULTS][DEFAULT_MODULE_ID], result["fault_tolerance"]
    return {f"train/{name}": learned[name] for name in _FIGURES} | {
        "ray/playing_share": result["playing_share"],
        "ray/workers": health["num_healthy_workers"],
        "ray/restarts": health["num_remote_worker_restarts"],
    }

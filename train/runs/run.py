"""What every trainer shares: the folder, the saved state, evaluations and logs.

A trainer works in segments. It seeds itself at the start of each and calls `save` at the end, so
a run that is resumed from its last save goes on exactly as if it had never stopped.
"""

import math
import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from golf_agents import Agent, CheckpointError, evaluate, load
from golf_agents.models import Checkpoint, check_fit
from golf_agents.players import CHECKPOINT_FOLDER, POLICY_FILE, from_checkpoint, run_checkpoints
from golf_env import IllegalAction
from golf_env.support import Array
from golf_train.config import Config
from golf_train.runs import folder
from golf_train.runs.logs import Logs, Row
from golf_train.runs.sizes import check_sizes

_OPTIMIZER = "optimizer/"
_NOT_A_DISTRIBUTION = "to satisfy the constraint"  # what torch says of logits that are NaN


class Run:
    """An open training run.

    Attributes:
        config: Its settings.
        path: Its folder.
        device: `"cpu"` or `"cuda"`; for remote RLlib learners, the config's, which may be `"auto"`.
        steps: The steps done at the last save.
        weights: The weights to start from: the last saved, those of `init`, or none.
        optimizer: The optimizer's state at the last save, or nothing.
        bots: The agents in `opponents.bots`, by their names there.
    """

    def __init__(
        self,
        config: Config,
        path: Path,
        resume: bool,
        overwrite: bool,
        progress: bool,
        agents: Mapping[str, Agent],
    ) -> None:
        self.config, self.path, self._agents = config, path, agents
        self.steps = 0
        self.weights: dict[str, Array] = {}
        self.optimizer: dict[str, Array] = {}
        self._history: list[Row] = []

        # Whatever can be refused is refused before the folder is touched.
        folder.check(path, config, resume, overwrite)
        check_sizes(config)
        self.device = _device(config)
        self.bots = {name: self._agent(name) for name in config.opponents.bots}
        self._yardstick = self._agent(config.eval.against)
        resuming = resume and (path / folder.STATE_FILE).exists()
        if config.init and not resuming:
            self.weights = self._initial_weights()

        with ExitStack() as stack:
            stack.callback(folder.lock(path).release)
            folder.check(path, config, resume, overwrite)
            if resuming:
                self._restore()
            # An old run stays whole until the new one has something to put in its place.
            self._replacing = overwrite and bool(folder.own_files(path))
            if not self._replacing:
                folder.prepare(path, config, resume)
                self._remove_orphans()
            self.logs = Logs(path, self.steps, config.steps, self._yardstick.name, progress)
            stack.callback(self.logs.close)
            if resuming:  # The last save may have been cut short after it wrote the state.
                self._publish(self.checkpoint(self.weights), draw=True)
            self._cleanup = stack.pop_all()
        self._clock = time.monotonic() - (self._history[-1]["seconds"] if self._history else 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._cleanup.close()
        if isinstance(error, KeyboardInterrupt) and self._replacing:
            warnings.warn(
                f"the new run had not saved yet, so {self.path} still holds the old one, and "
                "--resume would go on with that; use --overwrite to begin again",
                stacklevel=2,
            )
        # The learner's actions are masked, so only logits that have blown up make one illegal.
        if isinstance(error, IllegalAction | FloatingPointError) or (
            isinstance(error, ValueError) and _NOT_A_DISTRIBUTION in str(error)
        ):
            raise self._divergence() from error

    @property
    def finished(self) -> bool:
        """Whether the budget of steps is spent."""
        return self.steps >= self.config.steps

    def next_segment(self) -> tuple[int, np.random.Generator]:
        """Return how many steps to do before the next save, and the randomness to do them with."""
        config = self.config
        ends = [(self.steps // n + 1) * n for n in (config.save_every, config.eval.every)]
        sequence = np.random.SeedSequence(config.seed, spawn_key=(self.steps,))
        return min(*ends, config.steps) - self.steps, np.random.default_rng(sequence)

    def schedule(self, start: float, end: float, steps: int) -> float:
        """Return a value that goes linearly from `start` to `end` over the run."""
        return start + (end - start) * min(steps / self.config.steps, 1.0)

    def earlier_checkpoints(self) -> list[Path]:
        """Return this run's checkpoints, oldest first."""
        return [path for steps, path in run_checkpoints(self.path).items() if steps <= self.steps]

    def check_finite(self, arrays: Iterable[Array]) -> None:
        """Raise if training has diverged."""
        if not all(np.isfinite(array).all() for array in arrays):
            raise self._divergence()

    def checkpoint(self, weights: dict[str, Array]) -> Checkpoint:
        """Describe the learner's weights."""
        config = self.config
        return Checkpoint.of(
            weights,
            config.game_rules,
            config.network,
            observation=config.observation,
            episode_rounds=config.episode_rounds,
            steps=self.steps,
        )

    def save(
        self, steps: int, weights: dict[str, Array], optimizer: dict[str, Array], figures: Row
    ) -> None:
        """End a segment: evaluate and keep a checkpoint if one is due, and save the state."""
        self.check_finite([*weights.values(), *optimizer.values()])
        every, before, self.steps = self.config.eval.every, self.steps, steps
        due = self.finished or steps // every > before // every
        policy = self.checkpoint(weights)
        if due:
            figures = figures | self._evaluate(policy)
        if self._replacing:
            self._replacing = False
            folder.prepare(self.path, self.config, resume=False)
        if due:
            policy.save(self.path / CHECKPOINT_FOLDER / f"step_{steps:012}.safetensors")
        row = {"steps": steps, "seconds": round(time.monotonic() - self._clock, 2)}
        row |= {name: float(value) for name, value in figures.items() if math.isfinite(value)}
        self._history.append(row)

        header = policy.header.model_copy(update={"training": {"history": self._history}})
        tensors = weights | {_OPTIMIZER + name: array for name, array in optimizer.items()}
        replace(policy, header=header, tensors=tensors).save(self.path / folder.STATE_FILE)
        self._publish(policy, draw=due)
        self.logs.advance(steps)
        self.logs.add(row)

    def _divergence(self) -> ValueError:
        table = "champion" if self.config.algorithm == "champion" else "ppo"
        others = ", ppo.entropy or ppo.value_weight" * (table == "ppo")
        return ValueError(
            f"training diverged after step {self.steps:,}; lower {table}.learning_rate{others}"
        )

    def _publish(self, policy: Checkpoint, draw: bool) -> None:
        policy.save(self.path / POLICY_FILE)
        self.logs.write(self._history, draw)

    def _evaluate(self, policy: Checkpoint) -> Row:
        config, game_rules = self.config, self.config.game_rules
        players = [
            from_checkpoint(policy, "learner"),
            *[self._yardstick] * (game_rules.num_players - 1),
        ]
        match = evaluate(
            players,
            config.eval.games,
            config.eval.seed,
            game_rules,
            luck=False,
            threads=config.threads,
        )
        learner = match.agents[0]
        return {
            "eval/margin": learner.margin.value,
            "eval/margin_low": learner.margin.low,
            "eval/margin_high": learner.margin.high,
            "eval/win_rate": learner.win_rate.value,
            "eval/score": learner.score.value,
        }

    def _agent(self, name: str) -> Agent:
        agent = load(self._agents.get(name, name))
        agent.check(self.config.game_rules)
        return agent

    def _initial_weights(self) -> dict[str, Array]:
        config = self.config
        start = self._agent(config.init).checkpoint_for(config.game_rules)
        if start is None:
            raise ValueError(f"init must be a trained agent, but {config.init} has no weights")
        for key in ("network", "observation"):
            if (theirs := getattr(start.header, key)) != getattr(config, key):
                raise ValueError(
                    f"init: the config's {key} must be that of {config.init}: {theirs}"
                )
        return start.tensors

    def _restore(self) -> None:
        path = self.path / folder.STATE_FILE
        state = Checkpoint.load(path)
        check_fit(str(path), state.rules, self.config.game_rules)
        if not state.header.training or state.header.network != self.config.network:
            raise CheckpointError(f"{path}: not the saved state of this run")
        self.steps, self._history = state.header.steps, state.header.training["history"]
        for name, array in state.tensors.items():
            part = self.optimizer if name.startswith(_OPTIMIZER) else self.weights
            part[name.removeprefix(_OPTIMIZER)] = array

    def _remove_orphans(self) -> None:
        for steps, later in run_checkpoints(self.path).items():
            if steps > self.steps:  # from a save that was cut short, and will be made again
                later.unlink()


def _device(config: Config) -> str:
    wanted = config.device
    # Remote learners use the cluster's GPUs, which this machine knows nothing of.
    if wanted == "cpu" or (config.algorithm == "rllib" and config.rllib.learners):
        return wanted
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise ValueError('device is "cuda", but torch finds no CUDA GPU; use "cpu" or "auto"')
    return "cuda" if torch.cuda.is_available() else "cpu"

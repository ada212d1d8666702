"""What every trainer shares: the folder, the saved state, evaluations and logs.

A trainer works in segments. It seeds itself at the start of each and calls `save` at the end, so
a run that is resumed from its last save goes on exactly as if it had never stopped.
"""

import math
import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from golf_agents import Agent, evaluate, load
from golf_agents.grading import regret_of
from golf_agents.models import Checkpoint, Network
from golf_agents.players import (
    CHECKPOINT_FOLDER,
    POLICY_FILE,
    NeedsNetwork,
    TorchAgent,
    best_judge,
    check_agents,
    class_of,
    from_checkpoint,
    is_as_saved,
    network_from,
    probe_outputs,
    run_checkpoints,
)
from golf_agents.solver import is_solvable, solution_of
from golf_env import IllegalAction
from golf_env.support import VERSION, Array, BadValue
from golf_train.config import Config, with_network_of
from golf_train.runs import folder
from golf_train.runs.logs import Logs, Row, columns
from golf_train.runs.own_code import OwnCode
from golf_train.runs.sizes import check_sizes
from golf_train.runs.state import State

_NOT_A_DISTRIBUTION = "to satisfy the constraint"  # what torch says of logits that are NaN
# For each game of the match, so that grading costs about as much: by a champion, and by `optimal`.
_GRADED_ROUNDS = 0.25, 10
_MOST_GRADED_ROUNDS = 4000


class Run:
    """An open training run.

    Attributes:
        config: Its settings.
        path: Its folder.
        version: The release that began it.
        device: `"cpu"` or `"cuda"`; for remote RLlib learners, the config's, which may be `"auto"`.
        steps: The steps done at the last save.
        weights: The weights to start from: the last saved, those of `init`, or none.
        optimizer: The optimizer's state at the last save, or nothing.
        tables: The games under way at the last save, or nothing.
        own_code: The user's network, potential and callbacks.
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
        own_code: OwnCode | None = None,
    ) -> None:
        self.own_code, self._stopped, self._warned = own_code or OwnCode(), False, False
        self.config, self.path, self._agents = config, path, agents
        self.steps, self._state_file = 0, path / folder.STATE_FILE
        self.weights: dict[str, Array] = {}
        self.optimizer: dict[str, Array] = {}
        self.tables: dict[str, Array] = {}
        self._history: list[Row] = []
        self._outputs: list[list[float]] | None = None  # of a user's network, at the last save

        # Whatever can be refused is refused before the folder is touched.
        folder.check(path, config, resume, overwrite)
        check_sizes(config)
        self.version = folder.begun_by(path) if resume else VERSION
        self.device = _device(config)
        self.bots = {name: self.named_agent(name) for name in config.opponents.bots}
        self._yardstick = self.named_agent(config.eval.against)
        resuming = resume and self._state_file.exists()
        if config.init and not resuming:
            self.weights = self._initial_weights()
            config = self.config
        if self.own_code.network is not None:
            from golf_train.runs.own_network import try_network

            try_network(self.own_code.network, config)
            if self.weights:
                self.agent(self.checkpoint(self.weights), f"init {config.init}")
        if is_solvable(config.game_rules):  # for `eval/regret`
            solution_of(config.game_rules, config.threads, progress)

        with ExitStack() as stack:
            stack.callback(folder.lock(path).release)
            folder.check(path, config, resume, overwrite)
            if resuming:
                self._restore()
            # An old run stays whole until the new one has something to put in its place.
            self._replacing = overwrite and bool(folder.own_files(path))
            if not self._replacing:
                folder.prepare(path, config, resume, self.version)
                self._remove_orphans()
            self.logs = Logs(path, self.steps, config, self._yardstick.name, progress)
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
        blown_up = isinstance(error, ValueError) and _NOT_A_DISTRIBUTION in str(error)
        blown_up |= isinstance(error, IllegalAction | FloatingPointError)
        if blown_up and not self.config.is_own:
            raise self._divergence() from error

    @property
    def finished(self) -> bool:
        """Whether the budget of steps is spent, or the user's code has ended the run."""
        return self._stopped or self.steps >= self.config.steps

    def stop(self) -> None:
        """Make the next save the last, whatever is left of the budget."""
        self._stopped = True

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
        return Checkpoint(self.config.header(steps=self.steps, outputs=self._outputs), weights)

    def save(
        self,
        steps: int,
        weights: dict[str, Array],
        optimizer: dict[str, Array],
        figures: Row,
        tables: dict[str, Array] | None = None,
        own_network: Any = None,
    ) -> None:
        """End a segment: evaluate and keep a checkpoint if one is due, and save the state.

        `own_network` is the user's module that has these weights, if the network is not built in.
        """
        self.check_finite(optimizer.values())
        if own_network is None:
            self.check_finite(weights.values())
        else:
            self._keep_outputs(own_network, weights)
        every, before, self.steps = self.config.eval.every, self.steps, steps
        due = self.finished or steps // every > before // every
        policy = self.checkpoint(weights)
        if due:
            figures = figures | self._evaluate(policy)
        if self._replacing:
            self._replacing = False
            folder.prepare(self.path, self.config, False, self.version)
        if due:
            policy.save(self.path / CHECKPOINT_FOLDER / f"step_{steps:012}.safetensors")
        row = {"steps": steps, "seconds": round(time.monotonic() - self._clock, 2)}
        row |= {name: float(value) for name, value in figures.items() if math.isfinite(value)}
        self._history.append(row)

        self.tables = tables or {}
        state = State(steps, weights, optimizer, self.tables, self._history)
        state.save(policy, self._state_file, self.own_code.potentials)
        self._publish(policy, draw=due)
        self.logs.bar.move(steps)
        self.logs.add(row)
        if row.get("rollout/capped_rounds", 0) > 0.5 and not self._warned:
            self._warned = True
            warnings.warn(
                f"{row['rollout/capped_rounds']:.0%} of the rounds before step {steps:,} reached "
                "the turn cap: the learner is not going out. Check the reward, the shaping and "
                "rules.max_turns",
                stacklevel=2,
            )
        self._stopped |= not self.own_code.report(row)

    def agent(self, policy: Checkpoint, name: str, sample: bool = False) -> Agent:
        """Return the agent that plays a checkpoint of this run."""
        return from_checkpoint(policy, name, sample, network=self.own_code.network)

    def _keep_outputs(self, module: Any, weights: dict[str, Array]) -> None:
        """Note what the network in training gives, and raise unless its checkpoint will too."""
        from golf_train.runs.own_network import unsaved_state

        self._outputs = probe_outputs(module.eval(), self.config.header()).tolist()
        policy = self.checkpoint(weights)
        if not is_as_saved(network_from(policy, class_of(module), "the new save"), policy.header):
            raise unsaved_state(self.config.network.kind)

    def _divergence(self) -> ValueError:
        if self.config.is_own:
            return BadValue(f"made the weights NaN or infinite after step {self.steps:,}")
        table = "champion" if self.config.algorithm == "champion" else "ppo"
        others = ", ppo.entropy or ppo.value_weight" * (table == "ppo")
        network = self.config.network
        others += f", or look for NaN in the network {network.kind}" * network.is_own
        return BadValue(
            f"training diverged after step {self.steps:,}; lower {table}.learning_rate{others}"
        )

    def _publish(self, policy: Checkpoint, draw: bool) -> None:
        policy.save(self.path / POLICY_FILE)
        self.logs.write(self._history, draw)

    def _evaluate(self, policy: Checkpoint) -> Row:
        config, game_rules = self.config, self.config.game_rules
        learner, seed = self.agent(policy, "learner"), config.eval.seed
        players = [learner, *[self._yardstick] * (game_rules.num_players - 1)]
        match = evaluate(
            players, config.eval.games, seed, game_rules, luck=False, threads=config.threads
        )
        found = match.agents[0]
        row = columns("eval/margin", found.margin) | columns("eval/win_rate", found.win_rate)
        row["eval/score"] = found.score.value
        if best_judge(game_rules):
            rounds = math.ceil(config.eval.games * _GRADED_ROUNDS[is_solvable(game_rules)])
            regret = regret_of(learner, min(rounds, _MOST_GRADED_ROUNDS), seed, game_rules)
            row |= columns("eval/regret", regret)
        return row

    def named_agent(self, name: str) -> Agent:
        """Load an agent that the config names, if it fits the rules."""
        try:
            agent = load(self._agents.get(name, name))
        except NeedsNetwork as refusal:
            if refusal.kind.partition(":")[2] != self.config.network.kind.partition(":")[2]:
                raise
            agent = load(name, network=self.own_code.network)
        check_agents([agent], self.config.game_rules)
        return agent

    def _initial_weights(self) -> dict[str, Array]:
        config = self.config
        agent = self.named_agent(config.init)
        start = agent.checkpoint_for(config.game_rules)
        if start is None:
            raise BadValue(f"init must be a trained agent, but {config.init} has no weights")
        if config.init == "ppo" and not _agrees(config.network, start):
            # A config from when the bare name meant the older version may describe its network.
            with suppress(BadValue):  # That has no weights for jokers or nine cards.
                older = load("ppo-v0").checkpoint_for(config.game_rules)
                start = older if older and _agrees(config.network, older) else start
        theirs = start.header.network
        if theirs.is_own and config.network.is_own:  # The weights say whether the classes agree.
            theirs = theirs.model_copy(update={"kind": config.network.kind})
        if start.header.observation != config.observation:
            raise BadValue(
                f"init: the config's observation must be that of {config.init}: "
                f"{start.header.observation}"
            )
        if theirs.kind != "afterstates" or config.algorithm == "champion":
            self.config = with_network_of(config, theirs)
        if self.config.network != theirs:
            raise BadValue(f"init: the config's network must be that of {config.init}: {theirs}")
        if isinstance(agent, TorchAgent) and self.own_code.network is None:
            self.own_code = replace(self.own_code, network=class_of(agent.module))
        return {name: array for name, array in start.tensors.items() if "/" not in name}

    def _restore(self) -> None:
        file = Checkpoint.load(self._state_file)
        state, self._outputs = State.of(file, self._state_file, self.config), file.header.outputs
        self.steps, self.weights, self.optimizer, self.tables, self._history = state
        self.own_code.check_unchanged(file, self._state_file)

    def _remove_orphans(self) -> None:
        for steps, later in run_checkpoints(self.path).items():
            if steps > self.steps:  # from a save that was cut short, and will be made again
                later.unlink()


def _agrees(network: Network, start: Checkpoint) -> bool:
    theirs = start.header.network
    return all(getattr(network, key) == getattr(theirs, key) for key in network.model_fields_set)


def _device(config: Config) -> str:
    wanted = config.device
    # Remote learners use the cluster's GPUs, which this machine knows nothing of.
    if wanted == "cpu" or (config.algorithm == "rllib" and config.rllib.learners):
        return wanted
    import torch

    if wanted == "cuda" and not torch.cuda.is_available():
        raise BadValue('device is "cuda", but torch finds no CUDA GPU; use "cpu" or "auto"')
    return "cuda" if torch.cuda.is_available() else "cpu"

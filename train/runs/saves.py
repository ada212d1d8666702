"""Holds a run's folder while it trains, and evaluates, saves and logs into it."""

import math
import time
import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from golf_agents import CheckpointError
from golf_agents.models import Checkpoint, Header
from golf_agents.players import class_of, is_as_saved, network_from, probe_outputs, saved_arrays
from golf_agents.run_folders import (
    DONE_FILE,
    POLICY_FILE,
    STATE_FILE,
    checkpoint_path,
    own_files,
    read_state,
    run_checkpoints,
)
from golf_env.support import BadValue
from golf_train.runs import folder
from golf_train.runs.evaluation import evaluate_policy
from golf_train.runs.logs import Logs, Row
from golf_train.runs.own_network import unsaved_state
from golf_train.runs.setup import Setup
from golf_train.runs.sources import keep_sources
from golf_train.runs.state import State


class Saves:
    """The folder of a run that is open. As a context manager, it holds the folder's lock.

    Attributes:
        state: The last save. A run that has none starts from one of no steps.
        logs: The progress bar and the logs.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup, self._config, self._path = setup, setup.config, setup.path
        self.state = State(weights=setup.initial_weights)
        self._header = setup.config.header()  # of the weights in `state`
        self._sources_kept = False
        self._warned_of_cap = False

    def __enter__(self) -> Self:
        setup, path = self._setup, self._path
        with ExitStack() as stack:
            stack.callback(folder.lock(path).release)
            folder.check(path, self._config, setup.resume, setup.overwrite)  # now under the lock
            resuming = setup.resume and (path / STATE_FILE).exists()
            if resuming:
                self._restore()
            self._first_step = self.state.steps
            # An old run stays whole until the new one has something to put in its place.
            self._replacing = setup.overwrite and bool(own_files(path))
            if not self._replacing:
                if self.state.steps < self._config.steps:
                    (path / DONE_FILE).unlink(missing_ok=True)
                folder.prepare(path, self._config)
                self._remove_orphans()
            against = setup.agents[self._config.eval.against].name
            self.logs = Logs(path, self.state.steps, self._config, against, setup.progress)
            stack.callback(self.logs.close)
            if resuming:
                self._finish_last_save()
            self._cleanup = stack.pop_all()
        seconds = self.state.history[-1]["seconds"] if self.state.history else 0
        self._clock = time.monotonic() - seconds
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._cleanup.close()
        if isinstance(error, KeyboardInterrupt) and self._replacing:
            warnings.warn(
                f"the new run had not saved yet, so {self._path} still holds the old one, and "
                "--resume would go on with that; use --overwrite to begin again",
                stacklevel=2,
            )

    def earlier_checkpoints(self) -> list[Path]:
        """Return this run's checkpoints, oldest first."""
        found = run_checkpoints(self._path).items()
        return [path for steps, path in found if steps <= self.state.steps]

    def policy(self) -> Checkpoint:
        """Return the weights of the last save as a checkpoint."""
        return Checkpoint(self._header, self.state.weights)

    def save(self, state: State, network: torch.nn.Module, figures: Row, last: bool) -> bool:
        """Evaluate and keep a checkpoint if one is due, and save. Tell whether the run may go on.

        Args:
            state: What to save, but for the history.
            network: The one that has its weights.
            figures: The algorithm's part of the new row.
            last: Whether the run ends here.
        """
        state.check_size()
        every = self._config.eval.every
        due = last or state.steps // every > self.state.steps // every
        policy = self._checked_policy(network, state)
        if due:
            figures = figures | evaluate_policy(self._setup, policy)
        row = self._row(state.steps, figures)
        self.state, self._header = replace(state, history=[*self.state.history, row]), policy.header
        if self._replacing:
            with folder.replacing(self._path) as staging:
                folder.prepare(staging, self._config)
                self._write_save(staging, policy, due)
                self._replacing = False
        else:
            self._write_save(self._path, policy, due)
        self._warn_of_capped_rounds(row)
        return self._report(row, draw=due)

    def adopt(self, network: torch.nn.Module) -> None:
        """Make weights that were changed after the last save the policy, and evaluate those.

        The state keeps the weights that were in training, which a resumed run goes on from.
        """
        state, weights = self.state, saved_arrays(network)
        if all(np.array_equal(state.weights[name], x) for name, x in weights.items()):
            return
        policy = self._checked_policy(network, replace(state, weights=weights))
        row = self._row(state.steps, state.history[-1] | evaluate_policy(self._setup, policy))
        if (checkpoint := checkpoint_path(self._path, state.steps)).exists():
            policy.save(checkpoint)
        policy.save(self._path / POLICY_FILE)
        self.state = replace(state, history=[*state.history[:-1], row])
        self._write_state(self._path)
        self._report(row, draw=True)

    def mark_ended(self) -> None:
        """Note that the run is finished, by its budget or because it was stopped on purpose."""
        if self.state.steps:
            folder.mark_ended(self._path)

    def _checked_policy(self, network: torch.nn.Module, state: State) -> Checkpoint:
        """Describe weights. A user's network must give the same outputs once it is built anew."""
        header: Header = self._config.header(steps=state.steps)
        if not header.network.is_own:
            return Checkpoint(header, state.weights)
        outputs = probe_outputs(network.eval(), header).tolist()
        policy = Checkpoint(header.model_copy(update={"outputs": outputs}), state.weights)
        if not is_as_saved(network_from(policy, class_of(network), "the new save"), policy.header):
            raise unsaved_state(header.network.kind)
        return policy

    def _row(self, steps: int, figures: Row) -> Row:
        clock = {"steps": steps, "seconds": round(time.monotonic() - self._clock, 2)}
        finite = {name: float(value) for name, value in figures.items() if math.isfinite(value)}
        return clock | {name: value for name, value in finite.items() if name not in clock}

    def _write_save(self, path: Path, policy: Checkpoint, as_checkpoint: bool) -> None:
        if not self._sources_kept:
            keep_sources(path, self._first_step, self._setup.own_code.sources)
            self._sources_kept = True
        if as_checkpoint:
            policy.save(checkpoint_path(path, self.state.steps))
        self._write_state(path)
        policy.save(path / POLICY_FILE)

    def _write_state(self, path: Path) -> None:
        file = self.state.file(self._header, self._setup.own_code.potentials)
        file.save(path / STATE_FILE)

    def _report(self, row: Row, draw: bool) -> bool:
        self.logs.write(self.state.history, draw)
        self.logs.add(row)
        return self._setup.own_code.report(row)

    def _warn_of_capped_rounds(self, row: Row) -> None:
        share = row.get("rollout/capped_rounds", 0)
        if share > 0.5 and not self._warned_of_cap:
            self._warned_of_cap = True
            warnings.warn(
                f"{share:.0%} of the rounds before step {row['steps']:,} reached the turn cap: "
                "the learner is not going out. Check the reward, the shaping and rules.max_turns",
                stacklevel=2,
            )

    def _restore(self) -> None:
        file, path = read_state(self._path), self._path / STATE_FILE
        self.state = State.of(file, path, self._config)
        self._header = self._config.header(steps=self.state.steps, outputs=file.header.outputs)
        self._setup.own_code.check_unchanged(file, path)
        if self.state.steps < self._config.steps and not self._setup.own_code.resumable:
            raise BadValue(
                f"cannot resume {self._path}: the algorithm {self._config.algorithm} is not marked "
                "as resumable. If it hands all that outlasts a rollout to run.keep, put @resumable "
                "from golf_train.algorithms above it; or else train in another folder with "
                f"--set init={self._path}"
            )

    def _finish_last_save(self) -> None:
        """Write the policy and the logs, in case the last save was cut short after the state."""
        published = None
        with suppress(OSError, CheckpointError):
            published = Checkpoint.load(self._path / POLICY_FILE).header.steps
        if published != self.state.steps:
            self.policy().save(self._path / POLICY_FILE)
        self.logs.write(self.state.history, draw=True)

    def _remove_orphans(self) -> None:
        for steps, later in run_checkpoints(self._path).items():
            if steps > self.state.steps:  # from a save that was cut short, and will be made again
                later.unlink()

"""The object that a user's algorithm is given."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from stable_baselines3.common.utils import set_random_seed

from golf_agents.players import NetworkSpec, build_network, first_states, load_arrays, saved_arrays
from golf_env import Decisions
from golf_env.support import Array, BadType, BadValue, brief, check_type, flag
from golf_train.algorithms.actor import Act, Actor
from golf_train.algorithms.kept import Kept
from golf_train.algorithms.options import Options
from golf_train.algorithms.rollouts import Rollout, closed_decisions, whole_episodes
from golf_train.ppo.collector import collect
from golf_train.ppo.networks import BuiltInNetwork, import_weights
from golf_train.ppo.seat_buffer import SeatBuffer
from golf_train.ppo.self_play import begin_segment, open_tables, saved_part, under_way
from golf_train.runs import run as folders
from golf_train.runs.episodes import episode_figures

Thing = TypeVar("Thing")


class Run:
    """A training run, from the side of its algorithm.

    Attributes:
        network: The one that `[network]` describes. It plays, and it is what checkpoints hold.
        options: The config's `[options]`.
        config: The whole config.
        spec: What a network is built from.
        device: Where the network and the rollouts are.
        steps: The decisions made so far.
    """

    def __init__(self, folder: folders.Run) -> None:
        self.config = config = folder.config
        self.device, self.steps = folder.device, folder.steps
        self.options, self.spec = Options(config.options), NetworkSpec.of(config.header())
        self._folder, self._kept = folder, Kept(folder.optimizer, self.device)
        set_random_seed((config.seed ^ config.seed >> 32) % 2**32)
        if folder.own_code.network is None:
            self._network: torch.nn.Module = BuiltInNetwork(
                config.network, config.game_rules, config.observation
            )
        else:
            self._network = build_network(folder.own_code.network, config.header())
        self._network.to(self.device).train()
        self._load_weights()

        ppo, self._tables = config.ppo, open_tables(folder)
        learners = config.game_rules.num_players if ppo.seats == "all" else 1
        self._buffer = SeatBuffer(
            ppo.rollout_steps, ppo.tables, learners, ppo.gamma, ppo.gae_lambda
        )
        self._actor = Actor(self._network, config, self._tables.tables, self.device)
        self._waiting: dict[str, Array] = {}  # the decisions of episodes that have not ended
        self._figures: dict[str, list[float]] = defaultdict(list)
        self._next_save: int | None = None
        self._episodes: bool | None = None
        self._stopping = self._saving = False

    @property
    def network(self) -> torch.nn.Module:
        """The network. Change its weights; it cannot be replaced."""
        return self._network

    @property
    def progress(self) -> float:
        """The share of the budget that was spent before the latest rollout, for schedules."""
        return max(self.steps - self.config.ppo.rollout, 0) / self.config.steps

    def keep(self, name: str, thing: Thing) -> Thing:
        """Save a thing with the run, and on resuming restore it in place. Return it.

        It may be anything with `state_dict` and `load_state_dict`, a NumPy `Generator`, or a dict
        of tensors, arrays and numbers.
        """
        self._kept.add(name, thing)
        return thing

    def log(self, **figures: Any) -> None:
        """Note numbers for `progress.csv`. Its next row has the mean of each, under its name."""
        for name, value in figures.items():
            if not re.fullmatch(r"(?!(steps|seconds|eval/.*|rollout/.*)\Z)\w[\w/.-]*", name):
                raise BadValue(f"cannot log {brief(name)}: that name is taken, or is no plain word")
            try:
                self._figures[name].append(float(value.item() if hasattr(value, "item") else value))
            except (TypeError, ValueError, RuntimeError):
                raise BadType(f"cannot log {name}: {brief(value)} is not one number") from None

    def decisions(self) -> Decisions:
        """Return a copy of the tables as their movers see them, for an `act` that searches."""
        if self._next_save is None:
            raise BadValue("no game has begun; decisions() is for an act of self_play")
        return self._tables.tables.decisions(self._tables.tables.everyone)

    def stop(self) -> None:
        """End the run before its budget: it is evaluated and saved, and `self_play` ends."""
        self._stopping = True

    def self_play(self, act: Act | None = None, episodes: bool = False) -> Iterator[Rollout]:
        """Yield rollouts until the budget is spent. Between them, the run evaluates and saves.

        Args:
            act: Chooses in place of sampling from the network. It gets tensors of observations
                (N, D) and masks (N, A), and returns N legal actions.
            episodes: Give each seat's whole episodes, once they have ended.
        """
        check_type("act", act, Callable | None, "a function of observations and masks")
        if not flag("episodes", episodes) and first_states(self._network, 1) is not None:
            raise BadValue("a recurrent network needs self_play(episodes=True)")
        if episodes and self.config.ppo.restart_tables:
            raise BadValue("ppo.restart_tables would cut episodes short; leave it out")
        if self._episodes == (not episodes):
            raise BadValue("every self_play of a run must have the same episodes=")
        self._episodes = episodes
        while self._go_on():
            self._network.eval()
            self._buffer.begin(self._buffer.carry_over())
            actor, buffer = self._actor, self._buffer
            observations, masks = collect(
                self._tables, partial(actor.act, act), actor.estimate, buffer
            )
            buffer.set_last_inputs([masks, observations, np.full((len(masks), 2), actor.time)])
            self._network.train()
            self.steps += self.config.ppo.rollout
            self._folder.logs.bar.move(self.steps)

            found = closed_decisions(buffer, self.config.ppo.gamma)
            if episodes:
                found, self._waiting = whole_episodes(self._waiting, found)
            if len(found["action"]):
                yield Rollout(**{k: torch.from_numpy(x).to(self.device) for k, x in found.items()})

    def _go_on(self) -> bool:
        """Save if that is due, and begin the next segment. Tell whether there is more to play."""
        folder = self._folder
        if self._next_save is None and self.steps:  # The algorithm's set-up was for a fresh run.
            self._load_weights()
            self._kept.restore()
        folder.check_finite(p.detach().cpu().numpy() for p in self._network.parameters())
        if self._stopping:
            folder.stop()
        if self.steps > folder.steps and (folder.finished or self.steps >= (self._next_save or 0)):
            self._save()
        if self.steps == folder.steps and not folder.finished:
            weights = saved_arrays(self._network)
            self._next_save = self.steps + begin_segment(
                folder, self._tables, weights, set_random_seed
            )
            self._buffer.begin(saved_part(folder, "open"))
            self._actor.begin(self.steps // self.config.ppo.tables, saved_part(folder, "memory"))
            self._waiting = saved_part(folder, "waiting")
        return not folder.finished

    def _save(self) -> None:
        figures = episode_figures(self._tables.episodes.take_sums())
        figures |= {name: sum(values) / len(values) for name, values in self._figures.items()}
        self._figures.clear()
        parts = {"open": self._buffer.carry_over(), "memory": self._actor.memory}
        games = under_way(self._folder, self._tables, **parts, waiting=self._waiting)
        own = self._network if self.config.network.is_own else None
        weights, kept, self._saving = saved_arrays(self._network), self._kept.arrays(), True
        self._folder.save(self.steps, weights, kept, figures, games, own)
        self._saving = False

    def _conclude(self) -> None:
        """Make the last save of a function that has left its loop, if it had the right to."""
        if self._next_save is None:
            raise BadValue("it returned with no loop over run.self_play(), so nothing was trained")
        if not (self._folder.finished or self._stopping or self.steps >= self.config.steps):
            raise BadValue(
                f"it returned after {self.steps:,} of {self.config.steps:,} steps; "
                "to end a run early, call run.stop() first"
            )
        self._go_on()

    def _load_weights(self) -> None:
        if not self.config.network.is_own:
            import_weights(dict(self._network.named_parameters()), self._folder.weights)
        elif self._folder.weights:
            load_arrays(self._network, self._folder.weights, str(self._folder.path))

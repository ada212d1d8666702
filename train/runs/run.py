"""The object that every algorithm is given, built in or a user's own.

A run is cut into segments, each of which ends in a save. Everything is seeded afresh at the start
of a segment, so a run that is resumed from its last save goes on as if it had never stopped.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import torch
from stable_baselines3.common.utils import set_random_seed

from golf_agents import Pool
from golf_agents.models import Checkpoint
from golf_agents.players import NetworkSpec, first_states, load_arrays, saved_arrays
from golf_env import Decisions
from golf_env.support import Array, BadType, BadValue, brief, check_type, flag
from golf_train.networks import Diverged, import_weights, new_network, outputs_of
from golf_train.rollouts.actor import Act
from golf_train.rollouts.episode_log import episode_figures
from golf_train.rollouts.opponents import opponent_pool
from golf_train.rollouts.rollout import Rollout
from golf_train.rollouts.training_games import TrainingGames
from golf_train.runs.interrupts import LostInterrupts
from golf_train.runs.kept import Kept
from golf_train.runs.own_algorithm import all_options
from golf_train.runs.saves import Saves
from golf_train.runs.setup import Setup
from golf_train.runs.state import State

Thing = TypeVar("Thing")


@dataclass
class Segment:
    """The training between two saves.

    Attributes:
        end: The run's steps at which it is over.
        rng: Its randomness.
        games: Those that were under way at the last save. What is here at the end is saved.
        episodes: Sums over the episodes that have ended in it, for the `rollout/` columns.
    """

    end: int
    rng: np.random.Generator
    games: dict[str, Array]
    episodes: Counter[str] = field(default_factory=Counter)


class Run:
    """A training run, from the side of its algorithm.

    Attributes:
        network: The one that `[network]` describes. It plays, and it is what checkpoints hold.
        options: The config's `[options]`, with the defaults of the algorithm's keywords.
        config: The whole config.
        spec: What a network is built from.
        device: Where the network and the rollouts are.
        steps: The decisions made so far.
        agents: Those that the config names as opponents, by their names there.
        potential: The function that shapes the reward, if there is one.
    """

    def __init__(self, setup: Setup, saves: Saves, interrupts: LostInterrupts) -> None:
        self._setup, self._saves, self._interrupts = setup, saves, interrupts
        self.config = config = setup.config
        self.options = all_options(config, setup.own_code.algorithm) if config.is_own else {}
        self.spec = NetworkSpec.of(config.header())
        self.device, self.agents = setup.device, setup.agents
        self.potential = setup.own_code.potential
        self.steps = self._steps_before = self._resumed_at = saves.state.steps

        set_random_seed((config.seed ^ config.seed >> 32) % 2**32)
        self._network = new_network(config, setup.own_code.network).to(self.device).train()
        self._load_weights()
        self._kept = Kept(saves.state.kept, self.device)
        self._figures: dict[str, list[float]] = defaultdict(list)
        self._segment: Segment | None = None
        self._games: TrainingGames | None = None
        self._stopping = False
        self.is_saving = False

    @property
    def network(self) -> torch.nn.Module:
        """The network. Change its weights; it cannot be replaced."""
        return self._network

    @property
    def progress(self) -> float:
        """The share of the budget that is spent, for schedules.

        Under `self_play`, the latest rollout does not count yet.
        """
        return min(self._steps_before / self.config.steps, 1.0)

    def keep(self, name: str, thing: Thing) -> Thing:
        """Save a thing with the run, and on resuming restore it in place. Return it.

        It may be anything with `state_dict` and `load_state_dict`, a NumPy `Generator`, a
        rollout, or a dict, list or deque of tensors, arrays, numbers, texts and rollouts.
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

    def stop(self) -> None:
        """End the run before its budget: it is evaluated and saved, and `self_play` ends."""
        self._stopping = True

    def self_play(
        self, act: Act | None = None, episodes: bool = False, scale_by_stakes: bool = False
    ) -> Iterator[Rollout]:
        """Yield rollouts until the budget is spent. Between them, the run evaluates and saves.

        Args:
            act: Chooses in place of sampling from the network. It gets tensors of observations
                (N, D) and masks (N, A), and returns N legal actions.
            episodes: Give each seat's whole episodes, once they have ended.
            scale_by_stakes: When all seats learn to win with `shaping = "win_chance"`, measure
                values and advantages in what a round's points are worth to the chance of winning.
        """
        check_type("act", act, Callable | None, "a function of observations and masks")
        games = self._open_games(
            flag("episodes", episodes), flag("scale_by_stakes", scale_by_stakes)
        )
        while self._go_on():
            self._steps_before = self.steps
            columns = games.collect(act, self.steps)
            self._count(self.config.ppo.rollout)
            if len(columns["action"]):
                yield Rollout.of(columns, self.device)

    def forward(self, inputs: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the network's logits and values for `rollout.inputs(rows)`.

        They are those of `network(rollout.observation[rows])`. But the default network is faster
        this way, and a network of your own has its outputs checked.
        """
        shape, actions = self.config.network, self.spec.num_actions
        logits, values, *_ = outputs_of(self._network, shape, actions, inputs)
        return logits, values

    def decisions(self) -> Decisions:
        """Return a copy of the tables as their movers see them, for an `act` that searches."""
        if self._games is None or self._segment is None:
            raise BadValue("no game has begun; decisions() is for the loop over self_play")
        tables = self._games.seats.tables
        return tables.decisions(tables.everyone)

    def segments(self) -> Iterator[Segment]:
        """Yield segments until the budget is spent, for an algorithm that plays its own games.

        It trains, and calls `add_steps`, until the run's steps reach the segment's end.
        """
        while self._go_on():
            assert self._segment is not None
            yield self._segment

    def add_steps(self, count: int) -> None:
        """Count decisions towards the budget."""
        self._count(count)
        self._steps_before = self.steps

    def opponents(self, rng: np.random.Generator) -> Pool:
        """Return whom one learning seat meets until the next save, as `[opponents]` describes."""
        setup, paths = self._setup, self._saves.earlier_checkpoints()
        now = Checkpoint(self._saves.policy().header, saved_arrays(self._network))
        recent = older = setup.player(now, "recent", sample=True)
        # A single older one keeps the opponents' batches large; the next segment draws another.
        if paths and self.config.opponents.older:
            earlier = Checkpoint.load(paths[rng.integers(len(paths))])
            older = setup.player(earlier, "older", sample=True)
        return opponent_pool(self.config, recent, older, self.agents)

    def check_finite(self) -> None:
        """Raise `Diverged` if a weight is NaN or infinite."""
        if not all(parameter.isfinite().all() for parameter in self._network.parameters()):
            raise Diverged

    def conclude(self) -> None:
        """Make the last save, once the algorithm has returned. `train` calls this."""
        if self._segment is None:
            raise BadValue("it returned with no loop over run.self_play(), so nothing was trained")
        if not self._finished:
            raise BadValue(
                f"it returned after {self.steps:,} of {self.config.steps:,} steps; "
                "to end a run early, call run.stop() first"
            )
        self._go_on()
        if self.steps:
            self.is_saving = True
            self._saves.adopt(self._network)

    @property
    def _finished(self) -> bool:
        return self._stopping or self.steps >= self.config.steps

    def _count(self, steps: int) -> None:
        self._interrupts.check()
        self.steps += steps
        self._saves.logs.bar.move(self.steps)

    def _open_games(self, episodes: bool, scale_by_stakes: bool) -> TrainingGames:
        if not episodes and first_states(self._network, 1) is not None:
            raise BadValue("a recurrent network needs self_play(episodes=True)")
        if self._games is None:
            self._games = TrainingGames(
                self.config, self._network, self.potential, self.device, episodes, scale_by_stakes
            )
        if (self._games.episodes, self._games.scale_by_stakes) != (episodes, scale_by_stakes):
            raise BadValue("every self_play of a run must have the same episodes= and scaling")
        return self._games

    def _go_on(self) -> bool:
        """Save and begin the next segment if that is due. Tell whether there is more to play."""
        self._interrupts.check()
        if self._segment is None:
            self._end_set_up()
        self.check_finite()
        unsaved = self.steps > self._saves.state.steps
        if unsaved and self._segment and (self._finished or self.steps >= self._segment.end):
            self._save(self._segment)
        if self._finished:
            return False
        if self._segment is None or self.steps >= self._segment.end:
            self._begin_segment()
        return True

    def _end_set_up(self) -> None:
        """Undo what the algorithm's set-up, which was for a fresh run, did to a resumed one."""
        self._kept.restore()
        if self._resumed_at:
            self._load_weights()
            if self.config.is_own and (names := self._kept.never_saved()):
                self.is_saving = True
                raise BadValue(
                    f"cannot resume {self._setup.path}: its last save has no {names[0]!r}, so that "
                    f"would begin again; train in another folder with --set init={self._setup.path}"
                )

    def _begin_segment(self) -> None:
        config = self.config
        ends = [(self.steps // n + 1) * n for n in (config.save_every, config.eval.every)]
        rng = np.random.default_rng(np.random.SeedSequence(config.seed, spawn_key=(self.steps,)))
        self._segment = Segment(min(*ends, config.steps), rng, self._saves.state.games)
        set_random_seed(int(rng.integers(2**32)))
        if self._games:
            opponents = self.opponents(rng) if config.ppo.seats == "one" else None
            self._games.begin(self._segment.games, int(rng.integers(2**63)), opponents)

    def _save(self, segment: Segment) -> None:
        if self._games:
            segment.games = self._games.state()
            segment.episodes.update(self._games.seats.episodes.take_sums())
        figures = episode_figures(segment.episodes)
        figures |= {name: sum(values) / len(values) for name, values in self._figures.items()}
        self._figures.clear()
        kept = self._kept.arrays()

        self.is_saving = True
        state = State(self.steps, saved_arrays(self._network), kept, segment.games)
        if not self._saves.save(state, self._network, figures, last=self._finished):
            self._stopping = True
        self.is_saving = False

    def _load_weights(self) -> None:
        weights = self._saves.state.weights
        if not self.config.network.is_own:
            import_weights(dict(self._network.named_parameters()), weights)
        elif weights:
            load_arrays(self._network, weights, str(self._setup.path))

"""What every agent is, once it has been loaded."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Self

import numpy as np

from golf_agents.models.checkpoints import Checkpoint, check_fit
from golf_agents.models.compiled_policy import CompiledPolicy
from golf_env import Decisions, Record, Rules, View
from golf_env.envs import BatchEnv
from golf_env.kernel import MOVER
from golf_env.support import (
    Array,
    BadType,
    BadValue,
    UserError,
    brief,
    check_type,
    seed_or_random,
    users_code,
)


class AgentError(UserError, RuntimeError):
    """An agent raised an exception or played an illegal action.

    Attributes:
        agent: Its name.
        view: What it was looking at, if that is known.
        record: The game up to that move, if it was being recorded.
        record_path: Where that record was saved, if it was.
        standard_error: The end of what it wrote there, if it has a process of its own.
    """

    agent: str = ""
    view: View | None = None
    record: Record | None = None
    record_path: Path | None = None
    standard_error: str = ""


class Agent(ABC):
    """A player. Subclass it and write `choose` for an agent that decides many tables at once.

    Attributes:
        name: How results call it.
        rules: The rules that it was trained on, if it is tied to any.
        sha256: The hash of the file that it came from, if any.
        thread_safe: Whether copies from `seeded` may choose at the same time.
        worker_safe: Whether copies may play in worker processes. Set it if all its randomness comes
            from generators in its attributes, or from the global ones of Python, NumPy and torch.
        remembers: Whether it keeps anything between decisions. If you set this, `load` gives each
            seat of each game a copy of its own.
        rng: The source of any randomness in its play.
        event_counts: Set it to a `Counter`, and results give the sums of what it counts there.
        takes_batches: Whether it decides many tables about as fast as one.
        one_game_at_a_time: Whether it must be shown one game from start to end, and then the next.
        one_turn_at_a_time: Whether, in an environment, it must finish its turn at one table before
            it is asked about another.
        pool_members: The agents that it draws from, if it is a pool.
        has_process: Whether it plays in a process of its own, which `end_matches` ends.
    """

    name: str = "agent"
    rules: Rules | None = None
    sha256: str | None = None
    thread_safe: bool = False
    worker_safe: bool = False
    remembers: bool | None = None
    event_counts: Counter[str] | None = None
    takes_batches: bool = True
    one_game_at_a_time: bool = False
    one_turn_at_a_time: bool = False
    pool_members: tuple[Agent, ...] = ()
    has_process: bool = False

    def __init__(self, seed: int | None = None) -> None:
        self.rng = np.random.default_rng(seed_or_random(seed))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"

    @abstractmethod
    def choose(self, decisions: Decisions) -> Array:
        """Return an int64 action for the mover at each table."""

    def check(self, rules: Rules) -> None:  # noqa: B027
        """Raise a `ValueError` if this agent cannot play under these rules."""

    def checkpoint_for(self, rules: Rules) -> Checkpoint | None:
        """Return the weights that this agent plays with under these rules, if it has any."""
        return None

    def compiled_policy(self, rules: Rules) -> CompiledPolicy | None:
        """Return its network, if that is a built-in policy and these are its own rules."""
        return None

    def prepare_for(self, rules: Rules, threads: int) -> None:  # noqa: B027
        """Do any long work that play under these rules needs, once, before workers start."""

    def seeded(self, seed: int) -> Self:
        """Return a copy whose randomness starts from this seed, and which has counted nothing."""
        other = copy.copy(self)
        other.rng = np.random.default_rng(seed)
        if self.event_counts is not None:
            other.event_counts = Counter()
        return other

    def in_person(self) -> Self:
        """Return the agent to seat where games come one after another."""
        return self

    def for_environment(self, tables: int) -> Self:
        """Return the agent to seat in an environment of so many tables, or raise if none can."""
        return self

    def for_match(self, match: Hashable, move_time: float | None) -> Self:
        """Return the agent to seat in a match, whose key is `None` unless there are several.

        What it learns in one of several matches must not reach another.
        """
        return self

    def end_matches(self) -> None:  # noqa: B027
        """Let go of all that `for_match` has made."""

    def standard_error(self) -> str:
        """Return the end of what it has written there, if it has a process."""
        return ""

    def act(self, view: View) -> int:
        """Return the action for a view whose seat is to move."""
        return int(self.choose(self.on_turn(view))[0])

    def act_batch(self, batch: BatchEnv) -> Array:
        """Return an action for the mover at each table of a `BatchEnv`."""
        check_type("batch", batch, BatchEnv, "a golf_v0.BatchEnv")
        self.check(batch.rules)
        return self.choose(batch.decisions())

    def on_turn(self, view: View) -> Decisions:
        """Return the decision in a view, after checking that this agent can make it."""
        return _admit(self, Decisions.of(view))


class CheckedAgent(Agent):
    """The base of the project's own agents. Their compiled code checks no bounds, so this does."""

    remembers: bool = False
    event_counts: Counter[str] | None = Counter()  # noqa: RUF012 (One that counts has its own.)
    can_sample = sample = False  # whether it has probabilities, and whether it draws from them
    can_transfer = transfer = False  # whether it is a policy, and whether other rules will do

    def __copy__(self) -> Self:
        other = object.__new__(type(self))  # A copy shares what a pickle would have to build anew.
        vars(other).update(vars(self))
        return other

    def choose(self, decisions: Decisions) -> Array:
        """Return an action for the mover at each table, or raise if there is none to give."""
        return self._choose(decisions) if len(_admit(self, decisions)) else np.empty(0, np.int64)

    @abstractmethod
    def _choose(self, decisions: Decisions) -> Array:
        """Decide at tables that fit this agent, each seen from its mover's seat."""

    def probabilities(self, decisions: Decisions) -> Array:
        """Return a trained policy's chance of each action, as (N, A): 0 where it is illegal."""
        from scipy.special import softmax

        if not len(_admit(self, decisions)):
            return np.empty((0, decisions.rules.num_actions))
        logits = self._logits_of(decisions).astype(np.float64)
        logits[~decisions.action_masks()] = -np.inf
        refuse_unless_finite(self.name, logits.max(axis=1))
        return np.asarray(softmax(logits, axis=1))

    def values(self, decisions: Decisions) -> Array:
        """Return a trained policy's guess of each mover's return, as (N,)."""
        values = self._values_of(decisions) if len(_admit(self, decisions)) else np.empty(0)
        refuse_unless_finite(self.name, values)
        return values

    def _logits_of(self, decisions: Decisions) -> Array:
        raise BadValue(f"only a trained policy has probabilities and values, not {self.name}")

    _values_of = _logits_of


class CheckpointAgent(CheckedAgent):
    """An agent that plays a checkpoint's weights, under the rules that those are for."""

    rules: Rules
    thread_safe = can_sample = True

    def __init__(
        self, checkpoint: Checkpoint, name: str, sample: bool = False, seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self.checkpoint, self.name, self.sample = checkpoint, name, sample
        self.rules, self.sha256 = checkpoint.rules, checkpoint.sha256

    def check(self, rules: Rules) -> None:
        """Raise unless the checkpoint was trained for this kind of table."""
        observation = self.checkpoint.header.observation if self.transfer else None
        check_fit(self.name, self.rules, rules, observation)

    def checkpoint_for(self, rules: Rules) -> Checkpoint:
        """Return the checkpoint."""
        self.check(rules)
        return self.checkpoint


def without_pools(agents: Iterable[Agent]) -> list[Agent]:
    """Return the agents, with its members in the place of each pool."""
    found: list[Agent] = []
    for agent in agents:
        found += without_pools(agent.pool_members) or [agent]
    return found


def is_transferred(agent: Agent) -> bool:
    """Tell whether an agent was loaded with `transfer`, and so is not tied to its own rules."""
    return isinstance(agent, CheckedAgent) and agent.transfer


def check_agents(agents: Iterable[Agent], rules: Rules) -> None:
    """Let each agent refuse the rules."""
    with users_code():
        for agent in agents:
            agent.check(rules)


def _admit(agent: Agent, decisions: Decisions) -> Decisions:
    """Return the decisions if the agent can make them. Every question to an agent passes here."""
    if not isinstance(decisions, Decisions):
        raise BadType(
            f"decisions must be a golf_env.Decisions, not {brief(decisions)}; "
            "give a view to act, and a BatchEnv to act_batch"
        )
    movers, seats = decisions.movers, decisions.seats
    off_turn = ((movers < 0) | ((seats != MOVER) & (seats != movers))).nonzero()[0]
    if off_turn.size:
        row = off_turn[0]
        reason = "the game is over" if movers[row] < 0 else f"seat {movers[row]} is"
        which, seat = "view" if len(movers) == 1 else f"row {row}", max(seats[row], 0)
        raise BadValue(f"{which} is from seat {seat}, which is not to move: {reason}")
    agent.check(decisions.rules)
    return decisions


def refuse_unless_finite(name: str, ratings: Array) -> None:
    """Raise if a network's ratings cannot pick an action: `argmax` would pick one all the same."""
    if not np.isfinite(ratings).all():
        raise BadValue(
            f"{name} cannot choose: its network gave NaN or infinity, as after training has "
            "diverged; use an earlier checkpoint"
        )

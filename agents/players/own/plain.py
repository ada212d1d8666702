"""A user's object with `act(view)`, as an agent.

Such an object may keep anything in its attributes, so it is shown one game from start to end, and
then the next. Where tables run side by side, each has a copy. Its `remembers` changes that: `True`
asks for a fresh copy for each seat of each game, and `False` says that it keeps nothing.
"""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.memory import RememberingAgent
from golf_agents.players.own.generators import is_generator, parts_of
from golf_env import Decisions, Rules, View
from golf_env.core import as_action
from golf_env.engine import Tables
from golf_env.envs import BatchEnv
from golf_env.support import Array, BadValue, failing_as, flag


class ViewFunction:
    """A function of a view, as an object with `act(view)`."""

    def __init__(self, function: Callable[[View], int]) -> None:
        self.act = function
        self.name = getattr(function, "__name__", type(function).__name__)
        owner = getattr(function, "__self__", function)  # A method's object speaks for it.
        self.remembers = getattr(owner, "remembers", None)
        self.worker_safe = getattr(owner, "worker_safe", False)


def declared_memory(player: Any) -> Any:
    """Return what a user's object says as `remembers`, or `None` if it does not say."""
    if isinstance(player, Agent):
        owners = [player, *(cls for cls in type(player).__mro__ if cls is not Agent)]
        if not any("remembers" in vars(owner) for owner in owners):
            return None
    return getattr(player, "remembers", None)


class _Seating:
    """The objects that play for one agent at one table. Each keeps its seat for a whole game.

    Attributes:
        first: The object that gets the first seat, if that is not to be a new copy.
        refusal: Why the table can no longer be played at, if it cannot.
    """

    def __init__(self, first: Any = None) -> None:
        self.first = first
        self.refusal: str | None = None
        self.players: dict[int, Any] = {}  # by seat
        self._last_moves: dict[int, tuple[int, int]] = {}  # by seat: the round and the turn

    def player(self, view: View, another: Callable[[Self], Any]) -> Any:
        """Return the object in the view's seat. `another` gives one if none is free."""
        if self.refusal:
            raise BadValue(self.refusal)
        now = len(view.round_scores), view.turns
        if view.seat not in self.players:
            # An object that last moved at a later point did so in an earlier game, and is free.
            free = [seat for seat, last in self._last_moves.items() if last > now]
            if free:
                del self._last_moves[free[0]]
                self.players[view.seat] = self.players.pop(free[0])
            else:
                self.players[view.seat] = another(self)
        self._last_moves[view.seat] = now
        return self.players[view.seat]

    def replace_first(self, stand_in: Any) -> None:
        """Let another object take over all the seats of the first."""
        for seat, player in self.players.items():
            if player is self.first:
                self.players[seat] = stand_in
        self.first = stand_in


class ViewAgent(RememberingAgent):
    """Any object with `act(view) -> int`, asked about one table at a time.

    Args:
        player: The user's object.
        name: How results call it.
        maker: The class or function that made it, if any. It makes one for each further seat.
    """

    _maker: Callable[[], Any] | None = None
    _own_seating: _Seating | None = None  # of the object itself, from one match to the next
    _only_table: _Seating | None = None  # in a twin whose games come one after another
    _seatings: dict[int, _Seating] | None = None  # of copies, by the table's number

    def __init__(self, player: Any, name: str, maker: Callable[[], Any] | None = None) -> None:
        super().__init__(0)
        self.player, self.name, self._maker = player, name, maker
        self._own_seating = _Seating(player)
        self.worker_safe = flag(f"{name}.worker_safe", getattr(player, "worker_safe", False))
        if isinstance(player, Agent):
            self.rules, self.sha256 = player.rules, player.sha256
        if not self.one_game_at_a_time:
            self.remembers = flag(f"{name}.remembers", player.remembers)
        if self.remembers:
            self._copy()  # to refuse at once an object that cannot be copied

    @cached_property
    def one_game_at_a_time(self) -> bool:
        """Whether the object does not say if it remembers."""
        return declared_memory(self.player) is None

    def check(self, rules: Rules) -> None:
        """Let a player that is an `Agent` refuse the rules."""
        if isinstance(self.player, Agent):
            self.player.check(rules)

    def seeded(self, seed: int) -> Self:
        """Return a twin that has made no copies yet, around the twin of an `Agent`."""
        if isinstance(self.player, Agent):
            twin = type(self)(self.player.seeded(seed), self.name)
            twin.worker_safe = self.worker_safe
            return twin.in_person() if self._only_table else twin
        twin = super().seeded(seed)
        twin._seatings = None
        return twin

    def in_person(self, seating: _Seating | None = None) -> Self:
        """Return a twin for games that come one after another, in which the object itself plays."""
        twin = copy.copy(self)
        twin._only_table = seating or self._own_seating or _Seating(self.player)
        return twin

    def act(self, view: View) -> int:
        """Ask the user's object."""
        return super().act(view) if self.remembers else as_action(self.player.act(view))

    def act_batch(self, batch: BatchEnv) -> Array:
        """Ask about each table of a `BatchEnv`. The tables of another batch have other copies."""
        if not (self.one_game_at_a_time and isinstance(batch, BatchEnv)):
            return super().act_batch(batch)
        twins = _TWINS_BY_BATCH.setdefault(batch, {})
        if self not in twins:
            twins[self] = copy.copy(self)
            twins[self]._seatings = None
        return twins[self].choose(batch.decisions())

    def _choose(self, decisions: Decisions) -> Array:
        """Ask the user's object, or its copies, about each table in turn."""
        players = [self.player] * len(decisions)
        if self.remembers:
            players = self._recall(decisions, self._copy)
            self._keep(decisions, players)
        actions = np.empty(len(players), np.int64)
        for row, player in enumerate(players):
            try:
                view = decisions.view(row)
                if self.one_game_at_a_time:
                    player = self._player_at(int(decisions.tables[row]), view)
                actions[row] = as_action(player.act(view))
            except (Exception, SystemExit) as error:
                error.__dict__["golf_row"] = row  # so that the failure's report finds the table
                raise
        return actions

    def _player_at(self, table: int, view: View) -> Any:
        if self._only_table:
            return self._only_table.player(view, self._for_another_seat)
        if self._seatings is None:
            self._seatings = {}
        if table not in self._seatings:
            self._seatings[table] = _Seating()
        return self._seatings[table].player(view, lambda _: self._copy())

    def _for_another_seat(self, seating: _Seating) -> Any:
        if self._maker is None or not seating.players:
            return seating.first
        return self._maker()

    @cached_property
    def _shared_parts(self) -> list[Any]:
        """What copies share: random generators, and our agents that keep nothing but one."""
        return [
            part
            for part in parts_of(self.player)
            if is_generator(part) or (isinstance(part, CheckedAgent) and part.thread_safe)
        ]

    def _copy(self) -> Any:
        problem = f"{self.name} remembers, so each game needs a copy of it"
        advice = "; give it a __deepcopy__ method"
        if not self.remembers:
            problem = f"{self.name} plays at tables side by side, so each needs a copy of it"
            advice += ", or set remembers = False if it keeps nothing between moves"
        with failing_as(f"{problem}, but copy.deepcopy failed:", advice):
            return copy.deepcopy(self.player, {id(part): part for part in self._shared_parts})


_TWINS_BY_BATCH: WeakKeyDictionary[BatchEnv, dict[ViewAgent, ViewAgent]] = WeakKeyDictionary()
# For each environment of one table: the users' objects that it was given, by their ids.
_SINGLE_TABLES: WeakKeyDictionary[Tables, dict[int, tuple[Any, _Seating]]] = WeakKeyDictionary()


def plays_one_game_at_a_time(agent: Agent) -> bool:
    """Tell whether an agent is, or holds, a user's object that does not say if it remembers."""
    return isinstance(agent, CheckedAgent) and agent.one_game_at_a_time


def in_person(agent: Agent) -> Agent:
    """Return the agent to seat where games come one after another."""
    return agent.in_person() if isinstance(agent, CheckedAgent) else agent


def opponent_at(tables: Tables, agent: Agent) -> Agent:
    """Return the agent to seat at an environment's tables, or raise if it cannot play there.

    A user's object itself plays at a single table. Vector environments are also made of single
    ones, so when another of those is given the object, the earlier one goes on with a copy.
    """
    if not (isinstance(agent, ViewAgent) and agent.one_game_at_a_time):
        return agent
    if len(tables.everyone) > 1 or isinstance(agent.player, Agent):
        agent._copy()
        return agent
    given, key = _SINGLE_TABLES.setdefault(tables, {}), id(agent.player)
    if key not in given:
        earlier = [others[key][1] for others in _SINGLE_TABLES.values() if key in others]
        for seating in earlier:
            if seating.first is agent.player:
                try:
                    seating.replace_first(agent._copy())
                except BadValue as error:  # It matters only if that environment is used again.
                    seating.refusal = str(error)
        given[key] = agent.player, _Seating(agent.player)
    return agent.in_person(given[key][1])

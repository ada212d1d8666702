"""A user's object with `act(view)`, as an agent.

Such an object may keep anything in its attributes, so it is shown one game from start to end, and
then the next. In an environment, each table has objects of its own. Its `remembers` changes that:
`True` asks for a fresh copy for each seat of each game, and `False` says that it keeps nothing.
"""

import copy
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.faults import NoAction
from golf_agents.players.memory import ByEnvironment, Memory
from golf_agents.players.own.generators import is_generator, is_torch_parameter, parts_of
from golf_env import Decisions, Rules, View
from golf_env.core import as_action
from golf_env.engine import Origin
from golf_env.support import Array, BadType, BadValue, failing_as, flag


class ViewFunction:
    """A function of a view, as an object with `act(view)`."""

    def __init__(self, function: Callable[[View], int]) -> None:
        self.act = function
        self.name = getattr(function, "__name__", type(function).__name__)
        owner = getattr(function, "__self__", function)  # A method's object speaks for it.
        self.remembers = getattr(owner, "remembers", None)
        self.worker_safe = getattr(owner, "worker_safe", False)


class Seating:
    """The objects that play for one agent at one table. Each keeps its seat for a whole game."""

    def __init__(self, players: Iterable[Any] = ()) -> None:
        self.players = list(players)
        self.by_seat: dict[int, Any] = {}
        self._game: Hashable = None

    def player(self, game: Hashable, seat: int, another: Callable[[], Any]) -> Any:
        """Return the object in a seat of a game. `another` makes one if all have a seat."""
        if self._game is not None and game != self._game:
            self.by_seat = {}
        self._game = game
        if seat not in self.by_seat:
            if len(self.by_seat) == len(self.players):
                self.players.append(another())
            self.by_seat[seat] = self.players[len(self.by_seat)]
        return self.by_seat[seat]


class ViewAgent(CheckedAgent):
    """Any object with `act(view) -> int`, asked about one table at a time.

    Args:
        player: The user's object.
        name: How results call it.
        maker: The class or function that made it, if any. It makes one for each further seat.

    Attributes:
        memory: If the object remembers, its copy for each seat of each game.
        seatings: If it does not say, the `Seating` of each table of each environment.
        own_seating: That of the object itself, which lasts from one match to the next.
    """

    takes_batches = False

    def __init__(self, player: Any, name: str, maker: Callable[[], Any] | None = None) -> None:
        super().__init__(0)
        self.player, self.name, self._maker = player, name, maker
        self.worker_safe = flag(f"{name}.worker_safe", getattr(player, "worker_safe", False))
        declared = getattr(player, "remembers", None)
        self.remembers = declared is not None and flag(f"{name}.remembers", declared)
        self.one_game_at_a_time = declared is None
        # No copy can hold what a function keeps in a closure or a global.
        self.one_turn_at_a_time = declared is None and isinstance(player, ViewFunction)
        self.event_counts = None
        if isinstance(player, Agent):
            self.rules, self.sha256 = player.rules, player.sha256
            self.event_counts = player.event_counts
        self.memory, self.seatings, self.own_seating = Memory(), ByEnvironment(), Seating([player])
        self._match_seatings: dict[Hashable, Seating] = {}
        self._in_person = self._keeps_its_objects = False
        if self.remembers:
            self._fresh_player()  # to refuse at once an object that cannot be copied

    def check(self, rules: Rules) -> None:
        """Let a player that is an `Agent` refuse the rules."""
        if isinstance(self.player, Agent):
            self.player.check(rules)

    def seeded(self, seed: int) -> Self:
        """Return an agent that has played no game yet, around a seeded copy of an `Agent`."""
        if isinstance(self.player, Agent):
            other = type(self)(self.player.seeded(seed), self.name)
            other.worker_safe, other._in_person = self.worker_safe, self._in_person
            return other
        other = super().seeded(seed)
        other.memory = Memory()
        if not self._keeps_its_objects:
            other.seatings = ByEnvironment()
        return other

    def in_person(self) -> Self:
        """Return an agent for games that come one after another, where the object itself plays."""
        other = copy.copy(self)
        other._in_person = True
        return other

    def for_environment(self, tables: int) -> Self:
        """Return an environment's own agent. A single table keeps its objects through any reset."""
        if not self.one_game_at_a_time:
            return self
        if self._maker is None:
            self._copy()  # to refuse at once an object that cannot be copied
        other = copy.copy(self)
        other.seatings, other._in_person = ByEnvironment(), False
        other._keeps_its_objects = tables == 1
        return other

    def for_match(self, match: Hashable, move_time: float | None) -> Self:
        """Return an agent with new objects for one of several matches, if a maker can give them."""
        if match is None or self._maker is None or not self.one_game_at_a_time:
            return self
        if match not in self._match_seatings:
            with failing_as(f"{self.name} must make an agent for each match, but raised"):
                self._match_seatings[match] = Seating([self._maker()])
        other = copy.copy(self)
        other.own_seating = self._match_seatings[match]
        return other

    def end_matches(self) -> None:
        """Drop the objects of those matches."""
        self._match_seatings.clear()

    def act(self, view: View) -> int:
        """Ask the user's object."""
        return super().act(view) if self.remembers else as_action(self.player.act(view))

    def _choose(self, decisions: Decisions) -> Array:
        """Ask the user's object, or its copies, about each table in turn."""
        if self.remembers:
            players = self.memory.recall(decisions, self._fresh_player)
            self.memory.keep(decisions, players)
        actions = np.empty(len(decisions), np.int64)
        for row in range(len(decisions)):
            table = decisions.tables.item(row)
            game = None if decisions.games is None else decisions.games.item(row)
            try:
                view = decisions.view(row)
                if self.remembers:
                    actions[row] = _action_of(players[row], view)
                else:
                    actions[row] = self.act_at(view, decisions.origin, table, game)
            except (Exception, SystemExit) as error:
                # The failure's report shows this table's game.
                vars(error)["golf_table"] = decisions.origin, table
                raise
        return actions

    def act_at(self, view: View, origin: Origin | None, table: int, game: int | None) -> int:
        """Ask the object that has the view's seat in a game, unless it `remembers`."""
        if not self.one_game_at_a_time or (self._in_person and self._maker is None):
            return _action_of(self.player, view)
        seating = self.own_seating
        if not self._in_person:
            seating = self.seatings.at(origin).setdefault(table, Seating())
        return _action_of(seating.player((origin, game), view.seat, self._another_player), view)

    def _another_player(self) -> Any:
        """Return a new object from the maker, or else a copy."""
        if self._maker is not None and (made := self._maker()) is not self.player:
            return made
        return self._copy()

    def _fresh_player(self) -> Any:
        """Return the object for a seat of one game. Copying is cheap, and repeats no draws."""
        try:
            return self._copy()
        except BadValue:
            if self._maker is None:
                raise
        return self._another_player()

    @cached_property
    def _shared_parts(self) -> list[Any]:
        """What copies share: generators, torch parameters, counts, and our stateless agents."""
        return [
            part
            for part in parts_of(self.player)
            if is_generator(part)
            or is_torch_parameter(part)
            or part is self.event_counts
            or (isinstance(part, CheckedAgent) and part.thread_safe)
        ]

    def _copy(self) -> Any:
        problem = f"{self.name} remembers, so each game needs a copy of it"
        advice = "; give its class in place of the object"
        if not self.remembers:
            problem = f"each table of an environment needs its own {self.name}"
            advice += ", or set remembers = False if it keeps nothing between moves"
        with failing_as(f"{problem}, but copy.deepcopy failed:", advice):
            return copy.deepcopy(self.player, {id(part): part for part in self._shared_parts})


def _action_of(player: Any, view: View) -> int:
    answer = player.act(view)
    try:
        return as_action(answer)
    except BadType as error:
        raise NoAction(str(error)) from None

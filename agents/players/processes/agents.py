"""The agents that stand for a program, or for a Python file in a host."""

import copy
import itertools
import json
import os
import re
import shutil
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from golf_agents.players.base import CheckedAgent
from golf_agents.players.faults import START, TIMEOUT, UNREADABLE, Fault
from golf_agents.players.loading.folders import shared_import_path
from golf_agents.players.memory import ByEnvironment
from golf_agents.players.own.view_agent import Seating
from golf_agents.players.processes.process import Process, shared_launcher, words_of
from golf_agents.players.processes.protocol import as_line, plain_view
from golf_env import Decisions, Rules, View
from golf_env.support import Array, BadValue, brief, concerning

TIME_TO_START = 20.0  # seconds, if moves have a time limit
MAX_PROGRAM_TABLES = 64
# The attributes that a hosted agent's stand-in takes over, so that it is asked in the same order.
MIRRORED = ("one_game_at_a_time", "one_turn_at_a_time", "takes_batches", "remembers", "sha256")

_NUMBER = re.compile(rb"\s*-?\d{1,18}\s*")
_GAME_KEYS = 2**53  # JavaScript reads whole numbers below this exactly.
_serial_numbers = itertools.count()


class CannotStart(BadValue):
    """A bot cannot be started. `agent` can still be seated, to be withdrawn at its first move."""

    def __init__(self, message: str, agent: "ProcessAgent") -> None:
        super().__init__(message)
        self.agent = agent


class _Table(NamedTuple):
    """A table's number and its game's key as a bot knows them, and what tells a new game there."""

    number: int
    key: int
    game: int | None
    moment: tuple[int, int]


class _Connection:
    """A bot's process, if one runs, and how long the first one took to reply."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self.start_seconds: float | None = None


class _Session:
    """The processes that the copies of an agent share: for one match, or for one environment."""

    def __init__(self) -> None:
        self.launcher = shared_launcher()  # Holding it spares each match the supervisor's start.
        self.connections: list[_Connection] = []
        self.tables, self.seatings, self.own_seating = ByEnvironment(), ByEnvironment(), Seating()
        self.rng: np.random.Generator | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Session, ()  # A pickle or a deep copy starts processes of its own.

    def connect(self) -> _Connection:
        self.connections.append(_Connection())
        return self.connections[-1]


class ProcessAgent(CheckedAgent):
    """An agent that is asked through a pipe. Its processes start when they are first needed."""

    has_process = True
    takes_batches = False

    def __init__(self, name: str, seed: int | None) -> None:
        super().__init__(seed)
        self.name, self.event_counts, self._folder = name, None, os.getcwd()
        self._session, self._match_sessions = _Session(), list[_Session]()
        self._move_time: float | None = None
        self._in_person = False
        self._start_failure: tuple[str, str] | None = None  # the problem, and the standard error

    def for_match(self, match: Hashable, move_time: float | None) -> Self:
        """Return an agent with the processes of the match under way, which is the only one."""
        if not self._match_sessions:
            self._match_sessions.append(_Session())
        other = copy.copy(self)
        other._session, other._move_time = self._match_sessions[0], move_time
        return other

    def end_matches(self) -> None:
        """End the processes of the match."""
        while self._match_sessions:
            for connection in self._match_sessions.pop().connections:
                if connection.process:
                    connection.process.close()

    def in_person(self) -> Self:
        """Return an agent for games that come one after another."""
        other = copy.copy(self)
        other._in_person = True
        return other

    def for_environment(self, tables: int) -> Self:
        """Return an agent with processes of its own."""
        other = copy.copy(self)
        other._session, other._in_person = _Session(), False
        return other

    def act(self, view: View) -> int:
        """Ask the bot, in a loop that plays one game after another."""
        return int(self.in_person().choose(self.on_turn(view))[0])

    def standard_error(self) -> str:
        """Return the end of the standard error of each of its processes."""
        processes = [connection.process for connection in self._session.connections]
        return "".join(process.errors() for process in processes if process)

    def _choose(self, decisions: Decisions) -> Array:
        """Ask about each table in turn."""
        actions = np.empty(len(decisions), np.int64)
        for row in range(len(decisions)):
            try:
                if self._start_failure:
                    problem, errors = self._start_failure
                    raise Fault(START, f"cannot start: {problem}", partial(str, errors))
                view = decisions.view(row)
                actions[row] = self._ask(view, self._table(decisions, row, view), decisions, row)
            except Fault as fault:
                # The failure's report shows this table's game.
                vars(fault)["golf_table"] = decisions.origin, decisions.tables.item(row)
                raise
        return actions

    @abstractmethod
    def _ask(self, view: View, table: _Table, decisions: Decisions, row: int) -> int:
        """Return the bot's action, or raise a `Fault`."""

    def _draw(self) -> int:
        """Return a key or a seed. No reset repeats one, and the same match has the same ones."""
        if self._session.rng is None:
            self._session.rng = np.random.default_rng(self.rng.integers(2**63))
        return int(self._session.rng.integers(_GAME_KEYS))

    def _table(self, decisions: Decisions, row: int, view: View) -> _Table:
        """Give each game a random key: the engine's would link the two sides of a deal."""
        tables, place = self._session.tables.at(decisions.origin), decisions.tables.item(row)
        game = None if decisions.games is None else decisions.games.item(row)
        moment, last = (len(view.round_scores), view.turns), tables.get(place)
        if last is None:
            number, key = next(_serial_numbers), self._draw()
        elif game != last.game or (game is None and moment < last.moment):
            number, key = last.number, self._draw()
        else:
            number, key = last.number, last.key
        table = tables[place] = _Table(number, key, game, moment)
        return table

    def _start(self, command: str | None) -> Process:
        try:
            return Process(command, self._folder)
        except OSError as error:
            raise Fault(START, f"cannot start: {error}") from None

    def _refuse_to_start(self, problem: str, errors: str = "") -> CannotStart:
        self._start_failure = problem.removeprefix(f"{self.name}: "), errors
        return CannotStart(f"{self.name}: {self._start_failure[0]}", self)


class Program(ProcessAgent):
    """`exec:COMMAND`. Each process plays one seat, one game at a time."""

    one_game_at_a_time = True

    def __init__(self, command: str, name: str, seed: int | None = None) -> None:
        super().__init__(name, seed)
        self._command = command
        with concerning(brief(name)):
            words = words_of(command)
        if not words:
            raise BadValue('exec: needs a command, as in "exec:node bot.js"')
        if shutil.which(words[0]) is None:
            raise self._refuse_to_start(f"there is no program {brief(words[0])} that can be run")

    def for_environment(self, tables: int) -> Self:
        """Return an agent with a process for each seat of each table."""
        self._check_tables(tables)
        return super().for_environment(tables)

    def _check_tables(self, tables: int) -> None:
        if tables > MAX_PROGRAM_TABLES:
            raise BadValue(
                f"{self.name} needs a process for each table, so it plays at most "
                f"{MAX_PROGRAM_TABLES} tables at once, not {tables:,}; use fewer, as with "
                f"--set ppo.tables={MAX_PROGRAM_TABLES} in training"
            )

    def _ask(self, view: View, table: _Table, decisions: Decisions, row: int) -> int:
        seating = self._session.own_seating
        if not self._in_person:
            seatings = self._session.seatings.at(decisions.origin)
            seating = seatings.setdefault(table.number, Seating())
            self._check_tables(max(len(decisions), len(seatings)))
        connection = seating.player(table.key, view.seat, self._session.connect)
        line = as_line({"game": table.key, "view": plain_view(view)})
        if connection.process and connection.process.running:
            reply = connection.process.ask(line, self._move_time)
        else:
            reply = self._ask_new_process(connection, line)
        return _action_in(reply, connection.process)

    def _ask_new_process(self, connection: _Connection, line: bytes) -> bytes:
        """A program cannot say when it has started, so its first reply may take longer."""
        began, known = time.monotonic(), connection.start_seconds
        # A bot that hangs again and again would otherwise take minutes to be withdrawn.
        extra = TIME_TO_START if known is None else min(TIME_TO_START, 1 + 4 * known)
        connection.process = self._start(self._command)
        try:
            reply = connection.process.ask(line, self._move_time and self._move_time + extra)
        except Fault as fault:
            fault.fatal = fault.kind == TIMEOUT and known is None
            raise
        if known is None:
            connection.start_seconds = time.monotonic() - began
        return reply


class Hosted(ProcessAgent):
    """An agent from a Python file or module. One host plays all its seats, as our process would.

    Args:
        name: What the host imports.
        folder: Where the host looks first for modules.
        options: Those of `load`.
        move_time: If there is one, the start has a time limit too.
    """

    def __init__(
        self,
        name: str,
        folder: str | None,
        options: Mapping[str, Any],
        seed: int,
        move_time: float | None = None,
    ) -> None:
        super().__init__(name, seed)
        path = [folder, *shared_import_path()] if folder else shared_import_path()
        self._order: dict[str, Any] = {"name": name, "path": path, "options": dict(options)}
        self._copy: tuple[int, int | None] = next(_serial_numbers), None  # its number and seed
        try:
            process, description = self._start_host(seed, move_time)
        except Fault as fault:
            problem = fault.problem.removeprefix("cannot start: ")
            raise self._refuse_to_start(problem, fault.errors()) from None
        process.close()
        vars(self).update({name: description[name] for name in MIRRORED})
        self.rules = description["rules"] and Rules(**description["rules"])
        self.event_counts = Counter() if description["counts"] else None

    def seeded(self, seed: int) -> Self:
        """Return an agent for which the host makes a copy with this seed."""
        other = super().seeded(seed)
        other._copy = next(_serial_numbers), seed
        return other

    def for_environment(self, tables: int) -> Self:
        """Return an agent whose host has objects for each table."""
        other = super().for_environment(tables)
        other._order = self._order | {"tables": tables}
        return other

    def _ask(self, view: View, table: _Table, decisions: Decisions, row: int) -> int:
        connection = (self._session.connections or [self._session.connect()])[0]
        if not (connection.process and connection.process.running):
            connection.process, _ = self._start_host(self._draw(), self._move_time)
        request = {"game": table.key, "view": plain_view(view)}
        request |= {"table": table.number, "copy": (*self._copy, self._in_person)}
        reply = connection.process.ask(as_line(request), self._move_time)
        with suppress(ValueError, KeyError):
            if reply.startswith(b"{"):
                return self._action_in_object(json.loads(reply), connection.process)
        return _action_in(reply, connection.process)

    def _action_in_object(self, reply: dict[str, Any], process: Process) -> int:
        if "fault" in reply:
            raise Fault(reply["fault"], reply["problem"], process.errors)
        if self.event_counts is not None:
            self.event_counts.update(reply["counts"])
        return _action_in(as_line(reply["action"]), process)

    def _start_host(self, seed: int, move_time: float | None) -> tuple[Process, dict[str, Any]]:
        process = self._start(None)
        try:
            process.ask(b"\n", None)
            reply = process.ask(as_line(self._order | {"seed": seed}), move_time and TIME_TO_START)
        except Fault as fault:
            raise Fault(START, f"cannot start: it {fault.problem}", fault.errors) from None
        description = json.loads(reply)
        if "problem" in description:
            process.close()
            raise Fault(START, f"cannot start: {description['problem']}", process.errors)
        return process, description


def _action_in(reply: bytes, process: Process | None) -> int:
    if _NUMBER.fullmatch(reply):
        return int(reply)
    problem = f"replied {reply.strip()[:60]!r}, which is no action's number"
    raise Fault(UNREADABLE, problem, process.errors if process else str)

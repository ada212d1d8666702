"""Times the agents of a match or a tournament, counts their faults, and withdraws broken ones."""

import copy
import secrets
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from golf_agents.evaluation.options import positive
from golf_agents.play.turns import illegal
from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.faults import FAULT_KINDS, ILLEGAL, TIMEOUT, Fault, as_fault
from golf_agents.players.loading.loader import Hosting
from golf_agents.players.processes.process import KEPT_ERRORS
from golf_env import Decisions, Record, RecordError, View
from golf_env.core import as_actions
from golf_env.recording import Recorder, walk
from golf_env.rendering import describe_position
from golf_env.support import Array, StrPath, one_of, printable, write_atomically

MAX_RESTARTS = 20
OTHER_CHOICE = " (eval and tournament play on with --on-fault random, or on_fault in Python)"
# The key of each kind of fault among an agent's counts.
FAULT_COUNTS = {kind: f"fault: {kind}" for kind in FAULT_KINDS}


def failure_path(folder: StrPath | None) -> Path:
    """Return a new name for the record of a game in which an agent failed."""
    place = tempfile.gettempdir() if folder is None else folder
    return Path(place, f"golf-failure-{secrets.token_hex(6)}.json")


def printable_lines(text: str) -> str:
    """Return a bot's text for a file that will be read in a terminal."""
    return "".join(f"{printable(line)}\n" for line in text.splitlines())


@dataclass(frozen=True)
class FaultReport:
    """An agent's first fault, for its author.

    Attributes:
        kind: Its key in `faults`.
        problem: What the agent did.
        position: Where it was to move, in words.
        standard_error: The end of what it wrote there, or its traceback.
        record: The game up to that move.
        record_path: Where that record was saved, if it could be.
        report_path: A text file with all of this, beside the record.
    """

    kind: str
    problem: str
    position: str
    standard_error: str
    record: Record | None = field(default=None, compare=False, repr=False)
    record_path: Path | None = field(default=None, compare=False)
    report_path: Path | None = field(default=None, compare=False)

    def saved(self, name: str, folder: StrPath | None) -> Self:
        """Write the record and the report. Standings do not depend on whether that works."""
        assert self.record is not None
        path = failure_path(folder)
        lines = [
            f"{name} {self.problem}.",
            f"Position: {self.position}.",
            f"The game up to that move: {path}",
            "The end of its standard error:",
            self.standard_error,
        ]
        text = printable_lines("\n".join(lines))
        try:
            self.record.save(path)
            write_atomically(path.with_suffix(".txt"), text.encode())
        except (OSError, RecordError):
            return self
        return replace(self, record_path=path, report_path=path.with_suffix(".txt"))

    def to_dict(self) -> dict[str, Any]:
        """Return the report as plain values."""
        return {key: value and str(value) for key, value in vars(self).items() if key != "record"}


class Seat(NamedTuple):
    """An entry, and all the entries of its match."""

    entry: Agent
    lineup: Sequence[Agent]


class Referee:
    """The rules of a contest, and what each entry has done against them in all its matches."""

    def __init__(self, move_time: float | None, on_fault: str, folder: StrPath | None) -> None:
        self.move_time = positive("move_time", move_time, "seconds")
        self.plays_on = one_of("on_fault", on_fault, ("stop", "random")) == "random"
        self._folder = folder  # for reports
        # These go by an entry's `id`, as agents that compare equal may differ.
        self._restarts: dict[int, list[set[int]]] = {}  # for each one, who was at the table
        self._withdrawn: dict[int, str] = {}
        self._saved: dict[int, FaultReport] = {}

    @property
    def hosting(self) -> Hosting:
        """How entries are loaded. Only in its own process can a bot be stopped, or die alone."""
        always = self.move_time is not None or self.plays_on
        return Hosting(
            always, move_time=self.move_time, keep_broken=self.plays_on, advice=OTHER_CHOICE
        )

    def words(self) -> list[str]:
        """Return the options of the `golf` command that has these rules."""
        words = [] if self.move_time is None else ["--move-time", str(self.move_time)]
        return [*words, "--on-fault", "random"] if self.plays_on else words

    def watch(self, agent: Agent, seat: Seat, stand_ins: np.random.SeedSequence) -> Agent:
        """Return what to seat for an entry's seeded copy. Built-in agents need no watching."""
        if agent.thread_safe or not (self.plays_on or self.is_timed_here(agent)):
            return agent
        return Refereed(agent, seat, self, np.random.default_rng(stand_ins))

    def is_timed_here(self, agent: Agent) -> bool:
        """Tell whether an agent is a plain object in our process, which has a time limit."""
        return self.move_time is not None and not (agent.has_process or agent.takes_batches)

    def note(self, seat: Seat, fault: Fault) -> None:
        """Withdraw an entry if this fault is its last. Those in void matches do not count."""
        restarts = self._restarts.setdefault(id(seat.entry), [])
        if fault.ended:
            restarts.append(set(map(id, seat.lineup)))
        if fault.fatal:
            self._withdrawn[id(seat.entry)] = "it cannot start"
        elif sum(table.isdisjoint(self._withdrawn) for table in restarts) >= MAX_RESTARTS:
            self._withdrawn[id(seat.entry)] = f"it had to be started again {MAX_RESTARTS} times"

    def is_void(self, lineup: Sequence[Agent]) -> bool:
        """Tell whether a match counts for nobody, because one of its agents is withdrawn."""
        return any(id(entry) in self._withdrawn for entry in lineup)

    def why_withdrawn(self, entry: Agent) -> str | None:
        """Return the reason, or `None` for an entry that still plays."""
        return self._withdrawn.get(id(entry))

    def saved(self, entry: Agent, report: FaultReport) -> FaultReport:
        """Return an entry's report with its files, which are written only once."""
        if self._saved.get(id(entry)) != report:
            self._saved[id(entry)] = report.saved(entry.name, self._folder)
        return self._saved[id(entry)]


class FaultLog:
    """An agent's faults in one job."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: FaultReport | None = None
        self.table = 0  # of the first fault
        self._view: View | None = None

    def add(self, fault: Fault, view: View, table: int) -> None:
        """Count a fault, and describe it if it is the first."""
        self.counts[FAULT_COUNTS[fault.kind]] += 1
        if self.first is None:
            problem, errors = fault.problem[:KEPT_ERRORS], fault.errors()[-KEPT_ERRORS:]
            self.first = FaultReport(fault.kind, problem, describe_position(view), errors)
            self.table, self._view = table, view

    def add_record(self, recorder: Recorder, players: Sequence[str]) -> None:
        """Give the first fault its game up to that move, once all games have been played."""
        assert self.first is not None and self._view is not None
        game = recorder.current(self.table)
        views = (position.view(self._view.seat) for position in walk(game.record()))
        moves = next(count for count, view in enumerate(views) if view == self._view)
        record = game._replace(actions=game.actions[:moves]).record(players)
        self.first = replace(self.first, record=record)


class Refereed(CheckedAgent):
    """An agent that is asked about one table at a time, so that each fault has its position."""

    def __init__(
        self, agent: Agent, seat: Seat, referee: Referee, stand_ins: np.random.Generator
    ) -> None:
        self.name, self.one_game_at_a_time = agent.name, agent.one_game_at_a_time
        self.pool_members = (agent,)
        self.rng, self.log = stand_ins, FaultLog()
        self._seat, self._referee = seat, referee
        self._has_moved = False

    def in_person(self) -> Self:
        """Return the same for games that come one after another."""
        other = copy.copy(self)
        other.pool_members = (self.pool_members[0].in_person(),)
        return other

    def standard_error(self) -> str:
        """Return that of the agent."""
        return self.pool_members[0].standard_error()

    def _choose(self, decisions: Decisions) -> Array:
        masks, actions = decisions.action_masks(), np.empty(len(decisions), np.int64)
        for row, mask in enumerate(masks):
            action = None
            if not self._referee.is_void(self._seat.lineup):  # Such games only need an end.
                action = self._action(decisions.take(np.array([row])), mask)
            actions[row] = self.rng.choice(mask.nonzero()[0]) if action is None else action
        return actions

    def _action(self, at: Decisions, mask: Array) -> int | None:
        """Return the agent's legal action, or `None` after a fault that play goes on from."""
        try:
            return self._checked_action(at, mask)
        except (Exception, SystemExit) as error:
            if not self._referee.plays_on:
                vars(error)["golf_table"] = at.origin, at.tables.item()
                raise
            fault = as_fault(error)
        self.log.add(fault, at.view(0), at.tables.item())
        self._referee.note(self._seat, fault)
        return None

    def _checked_action(self, at: Decisions, mask: Array) -> int:
        (agent,), limit = self.pool_members, self._referee.move_time
        # The first move may load compiled code, which is part of the start.
        is_timed, self._has_moved = self._has_moved and self._referee.is_timed_here(agent), True
        began = time.monotonic()
        action: int = as_actions(agent.choose(at), 1).item()
        if limit and is_timed and time.monotonic() - began > limit:
            raise Fault(TIMEOUT, f"gave no reply within {limit:.3g} s")
        if not (0 <= action < len(mask) and mask[action]):
            raise Fault(ILLEGAL, illegal(at.view(0), action), agent.standard_error)
        return action

"""Many tables that step together, with observations and masks written by compiled code."""

from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from golf_env.core.actions import as_actions
from golf_env.core.observation import new_odds, pack_layout
from golf_env.core.rules import RuleFields, Rules, resolve_rules
from golf_env.core.view import View
from golf_env.engine.decisions import Decisions
from golf_env.engine.luck import play_with_luck
from golf_env.engine.tables import MAX_TABLES, StepResult, Tables
from golf_env.envs.global_state import global_state
from golf_env.envs.settings import REWARDS, Settings
from golf_env.kernel import POINTS_PER_REWARD, loops
from golf_env.recording.recorder import Recorder, required
from golf_env.recording.records import Record
from golf_env.rendering.notebook import tables_html
from golf_env.support import (
    MAX_THREADS,
    Array,
    BadValue,
    Locked,
    brief,
    check_type,
    flag,
    locked,
    run_all,
    seed_or_random,
    whole_number,
)

# Threads share the tables in runs, whose scratch space stays small.
_LONGEST_RUN = 4096
_NO_ACTIONS = np.zeros(0, np.int64)


class Step(NamedTuple):
    """What `BatchEnv` returns, with a row for each table.

    Attributes:
        observation: (N, D) float32, for whoever decides next.
        action_mask: (N, A) bool, for the same decision.
        to_move: (N,) the seat that decides next.
        rewards: (N, players) float32, by seat, for the game just stepped.
        round_scores: (N, players) the scores of the round that this step ended, else 0.
        totals: (N, players) the totals of the game just stepped.
        round_ended: (N,) bool.
        terminated: (N,) bool. The game ended, and the observation is from the next one.
        illegal: (N,) bool. The action was illegal, and a legal one was played instead.
    """

    observation: Array
    action_mask: Array
    to_move: Array
    rewards: Array
    round_scores: Array
    totals: Array
    round_ended: Array
    terminated: Array
    illegal: Array


class _Run(NamedTuple):
    """Some neighbouring tables, with their rows of a step's arrays."""

    rows: slice
    tables: Array
    outcome: StepResult
    shown: tuple[Any, ...]


class BatchEnv(Locked):
    """Many tables, each of which takes one action a step, from whoever is to move there.

    A finished table starts its next game in the same step. Table 0 deals the same games as the
    AEC environment with the same seed.

    Args:
        num_tables: 1 to 16,777,216.
        seed: Decides every deal. `None` takes one from the operating system.
        copy: If false, the next step overwrites the arrays that this one returns.
        threads: How many threads share a step. The results do not depend on it.
        record: Keep the actions, for `record` and `take_records`.
        remove_luck: Take the luck of each card out of the margin reward, as a control variate.
            The mean stays the same, and most steps then have a reward.
        rules: A `Rules`; or give its fields as keywords.
    """

    def __init__(
        self,
        num_tables: int,
        seed: int | None = None,
        *,
        copy: bool = True,
        threads: int = 1,
        record: bool = False,
        remove_luck: bool = False,
        reward: str = "margin",
        observation: str = "full",
        on_illegal: str = "raise",
        rules: Rules | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        self.num_tables = whole_number("num_tables", num_tables, 1, MAX_TABLES)
        self.rules = resolve_rules(rules, rule_fields)
        self.settings = Settings(reward, observation, on_illegal, remove_luck)
        self._copy = flag("copy", copy)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._offsets, self.observation_size = pack_layout(self.rules, observation)
        self._tables = Tables(self.rules, np.arange(self.num_tables), seed_or_random(seed))
        self._recorder = Recorder(self._tables) if flag("record", record) else None
        self._reused: tuple[Step, list[_Run]] | None = None
        self._begun = False
        self._new_lock()

    @classmethod
    def from_decisions(
        cls, decisions: Decisions, copies: int = 64, seed: int | None = 0, **settings: Any
    ) -> Self:
        """Return a batch to search in, which is ready to step.

        Table `copies * row + k` shows the seat of that row the same view. The cards that it cannot
        see are drawn uniformly from all that it cannot rule out, and later rounds are dealt afresh.
        `settings` are those of `BatchEnv`, but for the rules and `record`.
        """
        check_type("decisions", decisions, Decisions, "a golf_env.Decisions")
        if not len(decisions) or decisions.movers.min() < 0:
            raise BadValue("decisions must have at least one table, and no game that is over")
        copies = whole_number("copies", copies, 1, MAX_TABLES // len(decisions))
        batch = cls(1, 0, rules=decisions.rules, **settings)
        if batch._recorder:
            raise BadValue("a game that was built from decisions has no history to record")
        return batch._seat_at(Tables.imagined(decisions, copies, seed_or_random(seed)))

    @locked
    def select(self, index: Any) -> Self:
        """Return a batch of exact copies of some tables, by their numbers, which may repeat.

        Each goes on as its original does, with the same hidden cards and the same later deals.
        """
        tables, index = self._playing(), np.asarray(index)
        if index.ndim != 1 or not 1 <= index.size <= MAX_TABLES or index.dtype.kind not in "iu":
            raise BadValue(
                f"index must list 1 to {MAX_TABLES:,} numbers of tables, not {brief(index)}"
            )
        for table in index.min(), index.max():
            self._table(table)
        other = object.__new__(type(self))
        other.__setstate__(super().__getstate__())
        other._seat_at(tables.snapshot(index := index.astype(np.int64)))
        other._recorder = self._recorder and self._recorder.follow(other._tables, index)
        return other

    def _seat_at(self, tables: Tables) -> Self:
        self._tables, self.num_tables = tables, len(tables.everyone)
        self._begun, self._reused = True, None
        return self

    def __len__(self) -> int:
        return self.num_tables

    @locked
    def __getstate__(self) -> dict[str, Any]:
        # Copies, because another thread may step before the pickler reaches the arrays.
        tables = self._tables.snapshot()
        recorder = deepcopy(self._recorder, {id(self._tables): tables})
        changes = {"_tables": tables, "_recorder": recorder, "_reused": None}
        return super().__getstate__() | changes

    @locked
    def reset(self, seed: int | None = None) -> Step:
        """Start a game at every table: the first of `seed`, or else each table's next."""
        if seed is not None:
            self._tables.reseed(seed_or_random(seed))
        self._tables.begin(self._tables.everyone)
        if self._recorder:
            self._recorder.clear(self._tables.everyone)
        self._begun = True
        step, runs = self._new_step()
        run_all(self._show, runs, self._threads)
        return step

    @locked
    def step(self, actions: Any) -> Step:
        """Play one action at each table. If one is refused, no table changes."""
        tables, recorder = self._playing(), self._recorder
        actions = as_actions(actions, self.num_tables)
        illegal = tables.validate_actions(tables.everyone, actions, self.settings.on_illegal)
        step, runs = buffer = self._reused or self._new_step()
        self._reused = None if self._copy else buffer
        step.illegal[...] = illegal
        if recorder is None and not self.settings.remove_luck:
            run_all(partial(self._show, actions=actions), runs, self._threads)
            return step
        run_all(partial(self._play, actions=actions), runs, self._threads)
        if recorder is not None:  # It must see finished games before they restart.
            recorder.add(tables.everyone, actions, step.terminated)
            recorder.clear(step.terminated)
        run_all(self._show, runs, self._threads)
        return step

    @locked
    def decisions(self) -> Decisions:
        """Return a copy of every table's public side, from its mover's seat, as agents take it."""
        return self._playing().decisions(self._tables.everyone)

    @locked
    def observe(self, seat: int) -> Array:
        """Return one seat's observation at every table, on turn or not."""
        seats = np.full(self.num_tables, self._seat(seat))
        return self._playing().look(seats).observe(self.settings.observation)

    @locked
    def view(self, table: int, seat: int) -> View:
        """Return what one seat at one table knows."""
        index, seats = np.array([self._table(table)]), np.array([self._seat(seat)])
        return self._playing().decisions(index, seats).view(0)

    @locked
    def state(self) -> Array:
        """Return each table's state for a centralised critic. It holds hidden cards."""
        return global_state(self._playing(), self.settings.observation)

    @locked
    def record(self, table: int) -> Record:
        """Return the record of a table's current game. Needs `record=True`."""
        self._playing()
        return required(self._recorder).current(self._table(table)).record()

    @locked
    def take_records(self) -> list[Record]:
        """Return the games finished since the last call. Needs `record=True`."""
        return required(self._recorder).take()

    @locked
    def _repr_html_(self) -> str:
        return tables_html(self._tables if self._begun else None)

    def _table(self, table: int) -> int:
        return whole_number("table", table, 0, self.num_tables - 1)

    def _seat(self, seat: int) -> int:
        return whole_number("seat", seat, 0, self.rules.num_players - 1)

    def _playing(self) -> Tables:
        if not self._begun:
            raise RuntimeError("no game has begun; call reset() first")
        return self._tables

    def _new_step(self) -> tuple[Step, list[_Run]]:
        count = self.num_tables
        decision = (
            np.empty((count, self.observation_size), np.float32),
            np.empty((count, self.rules.num_actions), np.bool_),
            np.empty(count, np.int64),
        )
        result = StepResult.empty(count, self.rules.num_players)
        size, runs = min(_LONGEST_RUN, -(-count // self._threads)), []
        for first in range(0, count, size):
            rows = slice(first, first + size)
            played = StepResult(*[array[rows] for array in result])
            shown = (first, new_odds(self.rules), *[array[rows] for array in decision])
            runs.append(_Run(rows, self._tables.everyone[rows], played, shown))
        return Step(*decision, *result, np.zeros(count, np.bool_)), runs

    def _play(self, run: _Run, actions: Array) -> None:
        move = run.tables, actions[run.rows], REWARDS[self.settings.reward], run.outcome
        if self.settings.remove_luck:
            luck = play_with_luck(self._tables, *move)
            run.outcome.rewards[...] -= luck / POINTS_PER_REWARD
        else:
            self._tables.play(*move)

    def _show(self, run: _Run, actions: Array = _NO_ACTIONS) -> None:
        """Write the next decisions, after playing the actions if there are any."""
        t, reward = self._tables, REWARDS[self.settings.reward]
        state = t.packed_rules, self._offsets, t.public, t.hidden, t.hands, t.score_cards
        loops.step_movers(*state, actions, reward, *run.shown, *run.outcome)

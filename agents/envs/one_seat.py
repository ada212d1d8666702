"""Many tables with a learner in one seat of each: the core of the Gymnasium and SB3 forms."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, Unpack

import numpy as np
from gymnasium import spaces

from golf_agents.envs.fast_steps import NO_ACTION, FastSteps, GymnasiumStep
from golf_agents.envs.opponents import Opponents, pools_by_seat
from golf_agents.play.turns import gather_actions, play_actions
from golf_agents.players.base import Agent
from golf_agents.players.built_in.bots import GreedyBot
from golf_env import Decisions, Rules, View
from golf_env.core import RuleFields, observation_bounds, resolve_rules
from golf_env.engine import MAX_TABLES, Tables, expected_margins
from golf_env.envs import REWARDS, Settings, marked
from golf_env.kernel import POINTS_PER_REWARD
from golf_env.recording import Recorder
from golf_env.support import Array, flag, seed_or_random, whole_number


class SeatStep(NamedTuple):
    """What happened at each table since the learner's action, in the game that it was made in."""

    reward: Array
    terminated: Array
    illegal: Array
    round_ended: Array
    round_scores: Array
    totals: Array
    seat: Array
    opponents: Array  # indexes into the opponents' names, clockwise from the learner

    def info(self) -> dict[str, Array]:
        """Return the fields that belong in an `info`."""
        return dict(zip(self._fields[2:], self[2:], strict=True))


class OneSeatTables:
    """Tables at which the opponents play on until the learner is to move.

    Attributes:
        last_observations: The final observation of each game that restarted in the last step.
    """

    _greedy = False  # whether `greedy` is the only opponent at any table
    _own_rngs: Mapping[int, np.random.Generator] = {}  # of the tables that were seeded one by one

    def __init__(
        self,
        count: int,
        seed: int | None,
        opponents: Opponents = "greedy-v0",
        seat: int | None = None,
        record: bool = False,
        reward: str = "margin",
        observation: str = "full",
        on_illegal: str = "raise",
        rules: Rules | None = None,
        remove_luck: bool = False,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        self.count = whole_number("num_envs", count, 1, MAX_TABLES)
        self.rules = resolve_rules(rules, rule_fields)
        self.settings = Settings(reward, observation, on_illegal, remove_luck)
        players = self.rules.num_players
        self._seat = None if seat is None else whole_number("seat", seat, 0, players - 1)
        bounds, actions = observation_bounds(self.rules, observation), self.rules.num_actions
        self.observation_space = marked(spaces.Box(*bounds), self.rules, self.settings)
        self.action_space = marked(spaces.Discrete(actions), self.rules, self.settings)
        self.tables = Tables(self.rules, np.arange(self.count), 0)
        self.recorder = Recorder(self.tables) if flag("record", record) else None
        self.last_observations: dict[int, Array] = {}
        self.seats = np.zeros(self.count, np.int64)
        self._seated = np.full((self.count, players), -1)  # keys into `_agents`
        self._agents: dict[int, Agent] = {}
        self._next_key = 0
        self._ready = False
        self._pools = pools_by_seat(opponents, self.rules, self.count)
        self._reseed(seed_or_random(seed))

    @property
    def opponent_names(self) -> tuple[str, ...]:
        """The name of every opponent that was ever given. A name keeps its index."""
        return tuple(self._name_indexes)

    def set_opponents(self, opponents: Opponents) -> None:
        """Seat these opponents from each table's next game on."""
        self._pools = pools_by_seat(opponents, self.rules, self.count)
        self._register_agents()

    def reset(self, seed: int | None = None) -> SeatStep:
        """Start a game at every table, and play up to the learner's first decision."""
        if seed is not None:
            self._reseed(seed_or_random(seed))
        return self.restart(self.tables.everyone)

    def seed_each(self, seeds: Mapping[int, int], others: int | None) -> None:
        """Make some tables deal and seat as a single one does. The rest may get a common seed."""
        if others is not None:
            self._reseed(others)
        if seeds:
            self._reseed_opponents(np.random.default_rng(list(seeds.values())))
        own = {table: np.random.default_rng(seed) for table, seed in seeds.items()}
        self._own_rngs = {**self._own_rngs, **own}
        agents = len({id(agent) for pool in self._pools for agent in pool.agents})
        for table, seed in seeds.items():
            self.tables.reseed(seed, table=table)
            self.tables.hidden["stream"][table] = 0
            # Skip the draws that a single table uses to seed its agents.
            self._own_rngs[table].integers(2**63, size=agents)

    def step(self, actions: Array, restart_at_once: bool, cut: Array | None = None) -> SeatStep:
        """Play the learner's actions. A game that ends restarts at once, or in the next step.

        Where `cut` is true, the game is given up and the next one starts.
        """
        self.require_game()
        over = self.tables.public["to_move"] < 0
        if cut is not None:
            over |= cut
        index = (~over).nonzero()[0]
        return self._advance(index, actions[index], over.nonzero()[0], restart_at_once)

    def restart(self, index: Array) -> SeatStep:
        """Start the next game at some tables, and play up to the learner's first decision there."""
        return self._advance(index[:0], None, index, False)

    def reset_one(self, seed: int | None) -> GymnasiumStep | None:
        """Reset the only table by the fast path. Without one, do nothing and return `None`."""
        if self.recorder:  # It has to see each move.
            return None
        if seed is not None:
            self._reseed(seed)
        self._begin(self.tables.everyone)
        return self._reply(NO_ACTION)

    def step_one(self, action: int) -> GymnasiumStep | None:
        """Step the only table by the fast path. If it cannot, do nothing and return `None`."""
        if not (self._ready and 0 <= action < 256) or self.recorder:
            return None
        if self._greedy:  # One compiled call, which nothing can cut short.
            return self._replies.step_one(self.tables, self.seats, self._opponents, action, None)
        return self._reply(action)

    def require_game(self) -> None:
        """Raise unless the learner can be asked for an action."""
        if not self._ready:
            raise RuntimeError("no game is under way; call reset() first")

    def decisions(self) -> Decisions:
        """Return every table as the learner sees it."""
        self.require_game()
        return self.tables.look(self.seats)

    def observe(self) -> Array:
        """Return the learner's observation at every table."""
        return self.decisions().observe(self.settings.observation)

    def view(self, table: int) -> View:
        """Return what the learner knows at one table."""
        return self.decisions().view(whole_number("table", table, 0, self.count - 1))

    def _reseed(self, seed: int) -> None:
        self.tables.reseed(seed)
        self.tables.hidden["stream"], self._own_rngs = self.tables.everyone, {}
        self._reseed_opponents(np.random.default_rng(seed))

    def _reseed_opponents(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._register_agents()

    def _register_agents(self) -> None:
        """Give each pool's agents a key and a seed, and forget those that no table has."""
        self._agents = {key: self._agents[key] for key in np.unique(self._seated) if key >= 0}
        keys: dict[int, int] = {}
        for agent in (agent for pool in self._pools for agent in pool.agents):
            if id(agent) not in keys:
                keys[id(agent)] = self._next_key
                seed = int(self._rng.integers(2**63))
                self._agents[self._next_key] = agent.seeded(seed)
                self._name_indexes.setdefault(agent.name, len(self._name_indexes))
                self._next_key += 1
        self._choices = [
            (np.array([keys[id(agent)] for agent in pool.agents]), np.cumsum(pool.weights)[:-1])
            for pool in self._pools
        ]
        self._greedy = all(type(agent) is GreedyBot for agent in self._agents.values())
        self._replies.forget_opponents()

    def _reply(self, action: int) -> GymnasiumStep | None:
        self._ready = False  # An opponent may fail, and it or the compiler be interrupted.
        ask = None if self._greedy else self._opponents_move
        step = self._replies.step_one(self.tables, self.seats, self._opponents, action, ask)
        self._ready = True
        return step

    def _opponents_move(self) -> int:
        """Return the action of the opponent who is to move at the only table."""
        key = self._seated.item(self.tables.public["to_move"].item())
        move = self._replies.policy_move(self.tables, key, self._agents[key])
        return self._ask_opponents(self.tables.everyone).item() if move is None else move

    def _ask_opponents(self, index: Array) -> Array:
        keys = self._seated[index, self.tables.public["to_move"][index]]
        return gather_actions(self.tables, index, keys, self._agents, self.recorder)

    def _begin(self, index: Array) -> None:
        players = self.rules.num_players
        self.tables.begin(index)
        if self.recorder:
            self.recorder.clear(index)
        draws = self._rng.random((players, index.size))
        for column, table in enumerate(index.tolist() if self._own_rngs else ()):
            if table in self._own_rngs:
                draws[:, column] = self._own_rngs[table].random(players)
        seats = (draws[0] * players).astype(np.int64) if self._seat is None else self._seat
        self.seats[index] = seats
        self._seated[index, seats] = -1
        for place, (keys, edges) in enumerate(self._choices, 1):
            drawn = keys[edges.searchsorted(draws[place], "right")]
            self._seated[index, (seats + place) % players] = drawn
        self._opponents[index] = self._opponents_at(index)

    @cached_property
    def _replies(self) -> FastSteps:
        return FastSteps(self.rules, self.settings)

    @cached_property
    def _name_indexes(self) -> dict[str, int]:
        names = dict.fromkeys(agent.name for agent in self._agents.values())
        return {name: index for index, name in enumerate(names)}

    @cached_property
    def _opponents(self) -> Array:
        return self._opponents_at(self.tables.everyone)

    def _opponents_at(self, index: Array) -> Array:
        """Return the indexes of the opponents' names at each table, clockwise from the learner."""
        players, keys = self.rules.num_players, list(self._agents)  # The keys are in rising order.
        names = np.array([self._name_indexes[agent.name] for agent in self._agents.values()])
        seats = (self.seats[index, None] + np.arange(1, players)) % players
        return np.asarray(names[np.searchsorted(keys, self._seated[index[:, None], seats])])

    def _advance(
        self, index: Array, actions: Array | None, starting: Array, restart_at_once: bool
    ) -> SeatStep:
        tables, players = self.tables, self.rules.num_players
        illegal = np.zeros(self.count, np.bool_)
        if actions is not None:
            illegal[index] = tables.validate_actions(index, actions, self.settings.on_illegal)
        self._ready = False  # until the opponents have all moved without failing
        self.last_observations = {}
        if starting.size:
            self._begin(starting)
        step = SeatStep(
            reward=np.zeros(self.count),
            terminated=np.zeros(self.count, np.bool_),
            illegal=illegal,
            round_ended=np.zeros(self.count, np.bool_),
            round_scores=np.zeros((self.count, players), np.int32),
            totals=tables.public["totals"][:, :players].copy(),
            seat=self.seats.copy(),
            opponents=self._opponents.copy(),
        )
        if self._greedy and not self.recorder:
            self._play_with_greedy(index, actions, starting, step, restart_at_once)
        else:
            self._play_move_by_move(index, actions, step, restart_at_once)
        step.reward[starting] = 0  # Luck before its first action is not the learner's.
        self._ready = True
        return step

    def _play_move_by_move(
        self, index: Array, actions: Array | None, step: SeatStep, restart_at_once: bool
    ) -> None:
        """Play the actions, and then ask the opponents for one move at a time."""
        if actions is not None:
            self._play(index, actions, step, restart_at_once)
        by_turns = [key for key, agent in self._agents.items() if agent.one_turn_at_a_time]
        while True:
            movers = self.tables.public["to_move"]
            index = ((movers != self.seats) & (movers >= 0)).nonzero()[0]
            if not index.size:
                return
            if by_turns:
                alone = np.isin(self._seated[index, movers[index]], by_turns)
                for table in index[alone].tolist():
                    self._play_turn(table, step, restart_at_once)
                index = index[~alone]
            if index.size:
                self._play(index, self._ask_opponents(index), step, restart_at_once)

    def _play_turn(self, table: int, step: SeatStep, restart_at_once: bool) -> None:
        """Let the opponent who is to move at one table play on until another seat is."""
        index, movers = np.array([table]), self.tables.public["to_move"]
        seat = movers[table]
        while movers[table] == seat != self.seats[table]:
            self._play(index, self._ask_opponents(index), step, restart_at_once)

    def _play_with_greedy(
        self,
        index: Array,
        actions: Array | None,
        starting: Array,
        step: SeatStep,
        restart_at_once: bool,
    ) -> None:
        """Do as `_play_move_by_move`, with all moves at a table in one compiled call."""
        results = step.reward, step.terminated, step.round_ended, step.round_scores, step.totals
        moves = self._replies.step_many(self.tables, self.seats, index, actions, *results)
        if restart_at_once and (rows := step.terminated[index].nonzero()[0]).size:
            over, moves = index[rows], moves[rows]
            self._keep_last_observations(over)
            for count in sorted(set(moves.tolist())):  # Seats are drawn as the games end.
                self._begin(over[moves == count])
            starting = np.concatenate([starting, over])
        if starting.size:
            self._replies.step_many(self.tables, self.seats, starting, None, *results)

    def _play(self, index: Array, actions: Array, step: SeatStep, restart_at_once: bool) -> None:
        kind = REWARDS[self.settings.reward]
        value = expected_margins if self.settings.remove_luck else None
        result, luck = play_actions(self.tables, index, actions, self.recorder, value, kind)
        if luck is not None:
            own = luck[np.arange(index.size), self.seats[index]] * ~step.terminated[index]
            step.reward[index] -= own / POINTS_PER_REWARD

        # The learner has a decision in every round, so no table ends two rounds in one step.
        rows = result.round_ended.nonzero()[0]
        if not rows.size:
            return
        ended, over = index[rows], index[result.terminated]
        step.reward[ended] += result.rewards[rows, self.seats[ended]]
        step.round_scores[ended] = result.round_scores[rows]
        step.totals[ended] = result.totals[rows]
        step.round_ended[ended] = step.terminated[over] = True
        if restart_at_once and over.size:
            self._keep_last_observations(over)
            self._begin(over)

    def _keep_last_observations(self, over: Array) -> None:
        last = self.tables.decisions(over, self.seats[over]).observe(self.settings.observation)
        self.last_observations.update(zip(over.tolist(), last, strict=True))

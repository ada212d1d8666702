"""The one-seat environments' fast paths, for a single table or for `greedy` opponents."""

from collections.abc import Callable
from typing import Any

import numpy as np

from golf_agents.compiled.seat_steps import NO_ACTION, reply_many, reply_one
from golf_agents.play.single_table import SingleTable
from golf_agents.players.base import Agent
from golf_env import Rules
from golf_env.core import new_odds, pack_layout
from golf_env.engine import Tables, luck_scratch
from golf_env.envs import REWARDS, Settings
from golf_env.kernel import GAME_ENDED, REFUSED, ROUND_ENDED, SameTypes
from golf_env.support import Array

GymnasiumStep = tuple[Array, float, bool, bool, dict[str, Any]]


class FastSteps:
    """Plays the same games as asking for each move would. `greedy` moves in compiled code."""

    def __init__(self, rules: Rules, settings: Settings) -> None:
        self._arguments = rules, settings
        self._offsets, self._size = pack_layout(rules, settings.observation)
        self._actions, self._players = rules.num_actions, rules.num_players
        self._reward_kind, self._odds = REWARDS[settings.reward], new_odds(rules)
        self._luck = luck_scratch(rules) if settings.remove_luck else None
        self._opponents: dict[int, SingleTable] = {}
        self._reply_one = SameTypes(reply_one)

    def __reduce__(self) -> tuple[Any, ...]:
        return FastSteps, self._arguments  # Scratch space is not for keeping.

    def step_many(
        self, tables: Tables, seats: Array, index: Array, actions: Array | None, *results: Array
    ) -> Array:
        """Play legal actions, if any, and `greedy`'s replies. Return each table's moves.

        `results` are the reward, terminated, round_ended, round_scores and totals of a `SeatStep`.
        """
        played = np.empty(index.size, np.int64)
        actions = np.full(index.size, NO_ACTION) if actions is None else actions
        scratch = self._odds, self._luck
        reply_many(
            *tables.state, seats, index, actions, self._reward_kind, *scratch, played, *results
        )
        return played

    def forget_opponents(self) -> None:
        """Let go of the agents that `policy_move` was given."""
        self._opponents.clear()

    def policy_move(self, tables: Tables, key: int, agent: Agent) -> int | None:
        """Return the action of a built-in policy at the only table. Any other must be asked."""
        opponent = self._opponents.get(key)
        if opponent is None or opponent.agent is not agent:
            opponent = self._opponents[key] = SingleTable(agent, tables.rules)
        action = opponent.compiled_choice(tables.public, tables.hands)
        return None if action is None else int(action[0])

    def step_one(
        self,
        tables: Tables,
        seats: Array,
        opponents: Array,
        action: int,
        ask: Callable[[], int] | None,
    ) -> GymnasiumStep | None:
        """Step the only table. Return `None`, and change nothing, if the action is illegal.

        `ask` gives the legal action of an opponent who is to move. Without it, `greedy` does.
        `seats` has the learner's, and `opponents` a row for the info.
        """
        observation, mask = np.empty(self._size, np.float32), np.empty(self._actions, np.int8)
        scores, totals = np.zeros(self._players, np.int32), np.empty(self._players, np.int32)
        seat, events, reward = seats.item(), 0, 0.0
        while True:
            more, paid, waiting = self._reply_one.call(
                tables.packed_rules,
                tables.public,
                tables.hidden,
                tables.hands,
                tables.score_cards,
                self._offsets,
                seat,
                ask is None,
                self._reward_kind,
                self._odds,
                self._luck,
                observation,
                mask,
                scores,
                totals,
                action,
            )
            if more == REFUSED:
                return None
            events, reward = events | more, reward + paid
            if not (waiting and ask):
                break
            action = ask()
        info = {
            "illegal": False,
            "round_ended": events & ROUND_ENDED != 0,
            "round_scores": scores,
            "totals": totals,
            "seat": seat,
            "opponents": opponents.flatten(),
            "action_mask": mask,
        }
        return observation, reward, events & GAME_ENDED != 0, False, info

"""The one-seat environments' fast path: if every opponent is `greedy`, no move needs Python."""

from typing import Any

import numpy as np

from golf_agents.compiled.replies import NO_ACTION, reply_many, reply_one
from golf_env import Rules
from golf_env.core import new_odds, pack_layout
from golf_env.engine import Tables
from golf_env.envs import REWARDS, Settings
from golf_env.kernel import GAME_ENDED, REFUSED, ROUND_ENDED
from golf_env.support import Array

GymnasiumStep = tuple[Array, float, bool, bool, dict[str, Any]]


class GreedyReplies:
    """Plays the same games as asking a `GreedyBot` for each move would."""

    def __init__(self, rules: Rules, settings: Settings) -> None:
        self._arguments = rules, settings
        self._offsets, self._size = pack_layout(rules, settings.observation)
        self._actions, self._players = rules.num_actions, rules.num_players
        self._reward_kind, self._odds = REWARDS[settings.reward], new_odds(rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return GreedyReplies, self._arguments  # Scratch space is not for keeping.

    def step_many(
        self, tables: Tables, seats: Array, index: Array, actions: Array | None, *results: Array
    ) -> Array:
        """Play legal actions, if any, and the replies. Return how many moves each table made.

        `results` are the reward, terminated, round_ended, round_scores and totals of a `SeatStep`.
        """
        t, played = tables, np.empty(index.size, np.int64)
        actions = np.full(index.size, NO_ACTION) if actions is None else actions
        state = t.packed_rules, t.public, t.hidden, t.hands, t.score_cards, seats
        reply_many(*state, index, actions, self._reward_kind, self._odds, played, *results)
        return played

    def step_one(self, tables: Tables, seat: int, action: int = NO_ACTION) -> GymnasiumStep | None:
        """Step the only table. Return `None`, and change nothing, if the action is illegal."""
        observation, mask = np.empty(self._size, np.float32), np.empty(self._actions, np.int8)
        scores, totals = np.zeros(self._players, np.int32), np.empty(self._players, np.int32)
        events, reward = reply_one(
            tables.packed_rules,
            self._offsets,
            tables.public,
            tables.hidden,
            tables.hands,
            tables.score_cards,
            seat,
            action,
            self._reward_kind,
            self._odds,
            observation,
            mask,
            scores,
            totals,
        )
        if events == REFUSED:
            return None
        info = {
            "illegal": False,
            "round_ended": events & ROUND_ENDED != 0,
            "round_scores": scores,
            "totals": totals,
            "seat": seat,
            "action_mask": mask,
        }
        return observation, reward, events & GAME_ENDED != 0, False, info

"""The one-seat environments' fast paths, for a single table or for `greedy` opponents."""

from collections.abc import Callable
from typing import Any

import numpy as np

from golf_agents.compiled.replies import NO_ACTION, reply_many, reply_one
from golf_agents.models.tracing import TracedPolicy
from golf_agents.players.built_in.shipped import Shipped, ShippedV1
from golf_agents.players.policy import TIE, PolicyAgent, pick_actions
from golf_env import Rules
from golf_env.core import new_odds, pack_layout
from golf_env.engine import Tables, luck_scratch
from golf_env.envs import REWARDS, Settings
from golf_env.kernel import GAME_ENDED, REFUSED, ROUND_ENDED
from golf_env.support import Array

GymnasiumStep = tuple[Array, float, bool, bool, dict[str, Any]]


class Replies:
    """Plays the same games as asking for each move would. `greedy` moves in compiled code."""

    def __init__(self, rules: Rules, settings: Settings) -> None:
        self._arguments = rules, settings
        self._offsets, self._size = pack_layout(rules, settings.observation)
        self._actions, self._players = rules.num_actions, rules.num_players
        self._reward_kind, self._odds = REWARDS[settings.reward], new_odds(rules)
        self._luck = luck_scratch(rules) if settings.remove_luck else None
        self._traced: dict[int, TracedPolicy | None] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Replies, self._arguments  # Scratch space is not for keeping.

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

    def policy_move(self, tables: Tables, key: int, agent: Any) -> int | None:
        """Return the action of a built-in policy at the only table. Any other must be asked."""
        if key not in self._traced:
            usual = type(agent) in (PolicyAgent, Shipped, ShippedV1) and not agent.transfer
            checkpoint = agent.checkpoint_for(tables.rules) if usual else None
            self._traced[key] = checkpoint and TracedPolicy(checkpoint, tables.rules)
        if (traced := self._traced[key]) is None:
            return None
        logits, masks = traced(tables.public, tables.hands)
        if not np.isfinite(logits).all():  # Asked, it says so.
            return None
        return int(pick_actions(agent, logits, masks, agent.sample, TIE)[0])

    def step_one(
        self,
        tables: Tables,
        seat: int,
        opponents: tuple[str, ...],
        action: int,
        ask: Callable[[], int] | None,
    ) -> GymnasiumStep | None:
        """Step the only table. Return `None`, and change nothing, if the action is illegal.

        `ask` gives the legal action of an opponent who is to move. Without it, `greedy` does.
        """
        observation, mask = np.empty(self._size, np.float32), np.empty(self._actions, np.int8)
        scores, totals = np.zeros(self._players, np.int32), np.empty(self._players, np.int32)
        events, reward = 0, 0.0
        while True:
            more, paid, waiting = reply_one(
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
            "opponents": opponents,
            "action_mask": mask,
        }
        return observation, reward, events & GAME_ENDED != 0, False, info

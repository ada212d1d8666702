"""Asks an agent about a single table, without the overhead of a batch."""

import numpy as np

from golf_agents.models.compiled_policy import CompiledPolicy
from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.policy_agent import TIE, pick_actions
from golf_env import Decisions, Rules
from golf_env.core import game_features, new_odds, pack_layout, pack_rules
from golf_env.kernel import MOVER, mask_many, observe_many
from golf_env.support import Array


class SingleTable:
    """An agent that has accepted the rules, for tables where it is to move, one in each call."""

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self.agent = agent
        network = agent.compiled_policy(rules)
        self._policy = None if network is None else _PolicyAtOneTable(network, rules)

    def choose(self, at: Decisions) -> Array:
        """Return the action. `at` may hold the table's own arrays: users' code gets a copy."""
        if not isinstance(self.agent, CheckedAgent):
            return self.agent.choose(at.take(np.array([0])))
        action = self.compiled_choice(at.public, at.hands)
        return self.agent._choose(at) if action is None else action

    def compiled_choice(self, public: Array, hands: Array) -> Array | None:
        """Return a built-in network's action, or `None` if the agent must be asked."""
        if self._policy is None or not isinstance(self.agent, CheckedAgent):
            return None
        logits, masks = self._policy(public, hands)
        if not np.isfinite(logits).all():  # When it is asked, the agent says what is wrong.
            return None
        return pick_actions(self.agent, logits, masks, self.agent.sample, TIE)


class _PolicyAtOneTable:
    """A built-in network with all the arrays that it needs, which it uses again for each move."""

    def __init__(self, network: CompiledPolicy, rules: Rules) -> None:
        self._network, header = network, network.header
        self._rules, self._odds, self._seats = pack_rules(rules), new_odds(rules), np.array([MOVER])
        self._offsets, size = pack_layout(rules, header.observation)
        self._observations = np.empty((1, size), np.float32)
        self._masks = np.empty((1, rules.num_actions), np.bool_)
        self._hidden = game_features(rules, header.observation)  # as in `PolicyAgent`
        if header.episode_rounds != 1:
            self._hidden = self._hidden[:0]

    def __call__(self, public: Array, hands: Array) -> tuple[Array, Array]:
        """Return the mover's logits and its mask."""
        rules, seats, seen = self._rules, self._seats, self._observations
        observe_many(rules, self._offsets, public, hands, seats, self._odds, seen)
        mask_many(rules, public, seats, self._masks)
        seen.put(self._hidden, 0)
        return self._network.logits(seen), self._masks

"""Asks an agent about a single table, without the overhead of a batch."""

import numpy as np

from golf_agents.models.tracing import TracedPolicy
from golf_agents.players.base import Agent, CheckedAgent
from golf_agents.players.policy_agent import TIE, pick_actions
from golf_env import Decisions, Rules
from golf_env.support import Array


class SingleTable:
    """An agent that has accepted the rules, for tables where it is to move, one in each call."""

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self.agent = agent
        checkpoint = agent.built_in_checkpoint(rules)
        self._traced = None if checkpoint is None else TracedPolicy(checkpoint, rules)

    def choose(self, at: Decisions) -> Array:
        """Return the action. `at` may hold the table's own arrays: users' code gets a copy."""
        if not isinstance(self.agent, CheckedAgent):
            return self.agent.choose(at.take(np.array([0])))
        action = self.traced_choice(at.public, at.hands)
        return self.agent._choose(at) if action is None else action

    def traced_choice(self, public: Array, hands: Array) -> Array | None:
        """Return a built-in network's action, from compiled code, or `None` if it must be asked."""
        if self._traced is None or not isinstance(self.agent, CheckedAgent):
            return None
        logits, masks = self._traced(public, hands)
        if not np.isfinite(logits).all():  # When it is asked, the agent says what is wrong.
            return None
        return pick_actions(self.agent, logits, masks, self.agent.sample, TIE)

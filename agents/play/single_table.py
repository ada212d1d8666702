"""Asks an agent about a single table, without the overhead of a batch."""

import numpy as np

from golf_agents.models.tracing import TracedPolicy
from golf_agents.players.base import Agent, CheckedAgent, is_transferred, refuse_unless_finite
from golf_agents.players.built_in.shipped import Shipped, ShippedV1
from golf_agents.players.policy import TIE, PolicyAgent, pick_actions
from golf_env import Decisions, Rules
from golf_env.support import Array


class SingleTable:
    """An agent that has accepted the rules, for tables where it is to move, one in each call."""

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self.agent = agent
        self._traced: TracedPolicy | None = None
        if type(agent) in (PolicyAgent, Shipped, ShippedV1) and not is_transferred(agent):
            checkpoint = agent.checkpoint_for(rules)
            assert checkpoint is not None
            self._traced = TracedPolicy(checkpoint, rules)

    def choose(self, at: Decisions) -> Array:
        """Return the action. `at` may hold the table's own arrays: users' code gets a copy."""
        agent = self.agent
        if not isinstance(agent, CheckedAgent):
            return agent.choose(at.take(np.array([0])))
        if self._traced is None:
            return agent._choose(at)
        logits, masks = self._traced(at.public, at.hands)
        refuse_unless_finite(agent.name, logits)
        return pick_actions(agent, logits, masks, agent.sample, TIE)

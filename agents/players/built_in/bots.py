"""The scripted bots, which play under any rules."""

import numpy as np

from golf_agents.compiled.bots import choose_greedily, choose_randomly
from golf_agents.players.base import CheckedAgent
from golf_env import Decisions
from golf_env.core import new_odds, pack_rules
from golf_env.support import Array


class RandomBot(CheckedAgent):
    """Draws uniformly from the legal actions."""

    name = "random-v0"
    thread_safe = sample = True

    def _choose(self, decisions: Decisions) -> Array:
        """Return a random legal action for each table."""
        d, actions = decisions, np.empty(len(decisions), np.int64)
        choose_randomly(pack_rules(d.rules), d.public, self.rng.random(len(d)), actions)
        return actions


class GreedyBot(CheckedAgent):
    """Minimises its own expected score after this turn, and ignores the other players."""

    name = "greedy-v0"
    thread_safe = True

    def _choose(self, decisions: Decisions) -> Array:
        """Return the greedy action for each table."""
        d, actions = decisions, np.empty(len(decisions), np.int64)
        choose_greedily(pack_rules(d.rules), d.public, d.hands, new_odds(d.rules), actions)
        return actions

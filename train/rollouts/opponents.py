"""The opponents of a learner that has one seat: copies of itself, and the config's bots."""

import copy
from collections.abc import Mapping
from typing import Self

from golf_agents import Agent, Pool
from golf_env import Decisions, Rules
from golf_env.support import Array
from golf_train.config import Config


class InWholeGame(Agent):
    """An agent that takes a short training episode for the first rounds of a whole game.

    Otherwise one that plays for the win would treat every round as the last.
    """

    def __init__(self, agent: Agent, game: Rules) -> None:
        super().__init__(0)
        self._agent, self._game, self.name = agent, game, agent.name
        self.one_turn_at_a_time = agent.one_turn_at_a_time

    def seeded(self, seed: int) -> Self:
        """Return a copy around a seeded copy of the agent."""
        return type(self)(self._agent.seeded(seed), self._game)

    def for_environment(self, tables: int) -> Self:
        """Return a copy around the agent that the environment is to seat."""
        return type(self)(self._agent.for_environment(tables), self._game)

    def choose(self, decisions: Decisions) -> Array:
        """Ask the agent."""
        seen = copy.copy(decisions)
        seen.rules = max(self._game, decisions.rules, key=lambda rules: rules.num_rounds)
        return self._agent.choose(seen)


def opponent_pool(config: Config, recent: Agent, older: Agent, bots: Mapping[str, Agent]) -> Pool:
    """Mix the learner as it is now, an older copy of it, and the bots, in the config's shares."""
    shares = config.opponents
    mix = [(recent, shares.recent), (older, shares.older)]
    for name, share in sorted(shares.bots.items()):
        mix.append((InWholeGame(bots[name], config.game_rules), share))
    drawn = [(agent, share) for agent, share in mix if share]
    return Pool([agent for agent, _ in drawn], [share for _, share in drawn])

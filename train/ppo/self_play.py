"""Chooses the learner's opponents for a segment of training."""

import copy
from typing import Self

import numpy as np

from golf_agents import Agent, Pool
from golf_agents.models import Checkpoint
from golf_env import Decisions, Rules
from golf_env.support import Array
from golf_train.runs.run import Run


class InWholeGame(Agent):
    """An agent that takes a short training episode for the first rounds of a whole game.

    Otherwise one that plays for the win would treat every round as the last.
    """

    def __init__(self, agent: Agent, game: Rules) -> None:
        super().__init__(0)
        self._agent, self._game, self.name = agent, game, agent.name

    def seeded(self, seed: int) -> Self:
        """Return a twin around the agent's twin."""
        return type(self)(self._agent.seeded(seed), self._game)

    def choose(self, decisions: Decisions) -> Array:
        """Ask the agent."""
        seen = copy.copy(decisions)
        seen.rules = max(self._game, decisions.rules, key=lambda rules: rules.num_rounds)
        return self._agent.choose(seen)


def draw_opponents(run: Run, weights: dict[str, Array], rng: np.random.Generator) -> Pool:
    """Mix the learner as it is now, one older checkpoint of it, and the config's bots."""
    shares = run.config.opponents
    recent = run.agent(run.checkpoint(weights), "recent", sample=True)
    # A single older one keeps the opponents' batches large; the next segment draws another.
    paths = run.earlier_checkpoints()
    older = recent
    if paths and shares.older:
        older = run.agent(Checkpoint.load(paths[rng.integers(len(paths))]), "older", sample=True)
    mix = [(recent, shares.recent), (older, shares.older)]
    for name, share in sorted(shares.bots.items()):
        mix.append((InWholeGame(run.bots[name], run.config.game_rules), share))
    return Pool(*zip(*[(agent, share) for agent, share in mix if share], strict=True))

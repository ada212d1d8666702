"""Sets up the tables for a segment of training: opponents, and the games under way."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from golf_agents import Agent, Pool
from golf_agents.models import Checkpoint
from golf_env import Decisions, Rules
from golf_env.support import Array
from golf_train.ppo.all_seats import AllSeats
from golf_train.ppo.one_seat import OneSeat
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


def open_tables(run: Run) -> AllSeats | OneSeat:
    """Return the tables that a run's config describes."""
    config, potential = run.config, run.own_code.potential
    if config.ppo.seats == "one":
        return OneSeat(config, config.ppo.tables, potential)
    return AllSeats(config, potential)


def begin_segment(
    run: Run, tables: AllSeats | OneSeat, weights: dict[str, Array], reseed: Callable[[int], None]
) -> int:
    """Begin from what was saved, as a resumed run must. Return the steps until the next save."""
    steps, rng = run.next_segment()
    opponents: Any = draw_opponents(run, weights, rng) if isinstance(tables, OneSeat) else None
    reseed(int(rng.integers(2**32)))
    if run.tables:
        tables.restore(run.tables, int(rng.integers(2**63)), opponents)
    else:
        tables.start(int(rng.integers(2**63)), opponents)
    return steps


def under_way(
    run: Run, tables: AllSeats | OneSeat, **parts: Mapping[str, Array]
) -> dict[str, Array]:
    """Return what to save of the games, with more arrays that `saved_part` finds by their part."""
    more = {f"{part}/{key}": x for part, arrays in parts.items() for key, x in arrays.items()}
    return {} if run.config.ppo.restart_tables else tables.state() | more


def saved_part(run: Run, part: str) -> dict[str, Array]:
    """Return the arrays that `under_way` had under this name at the last save."""
    return {k.partition("/")[2]: x for k, x in run.tables.items() if k.startswith(f"{part}/")}

"""A short match against a champion, by which a user's own judge is tried before it is believed."""

import numpy as np

from golf_agents.play.turns import play_out
from golf_agents.players.base import Agent
from golf_agents.players.built_in.champion import Champion
from golf_env import Rules
from golf_env.engine import Tables, margins
from golf_env.support import Array


def margins_against(agent: Agent, champion: Champion, rules: Rules, rounds: int) -> Array:
    """Return an agent's luck-adjusted margin in each round, with the champion in the other seats.

    The deals and the seats are those of a grade with the seed 0.
    """
    deals = np.arange(rounds)
    tables = Tables.for_measuring(rules, deals, 0)
    seats = (tables.public["to_move"] + deals) % rules.num_players
    seated = (np.arange(rules.num_players) != seats[:, None]).astype(np.int64)
    agents, value = {0: agent, 1: champion}, champion.network.evaluate_cards
    # The seat and the first discard are luck too, as the agent has each seat equally often.
    all_luck = champion.network.margins(tables.look())
    for index, _, luck in play_out(tables, seated, agents, value=value, one_round=True):
        assert luck is not None
        all_luck[index] += luck
    return np.asarray((margins(tables.score_cards[:, 0]) - all_luck)[deals, seats])

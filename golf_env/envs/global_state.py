"""The whole table as one vector, hidden cards included, for centralised critics."""

import numpy as np

from golf_env.core.observation import observation_bounds
from golf_env.core.rules import Rules
from golf_env.engine.tables import Tables
from golf_env.kernel.state import DOWN, STOCK_DEPTH
from golf_env.support import Array


def state_bounds(rules: Rules, observation: str) -> tuple[Array, Array]:
    """Return the lowest and highest value of each feature of the state."""
    low, high = observation_bounds(rules, observation)
    cards = rules.num_players * rules.cards + 1 + STOCK_DEPTH
    hidden = np.zeros(cards * rules.num_ranks, np.float32)
    return np.concatenate([low, hidden]), np.concatenate([high, hidden + 1])


def global_state(tables: Tables, observation: str) -> Array:
    """Return seat 0's observation, then one-hot: every slot, the held card, the stock's top."""
    rules, count = tables.rules, len(tables.everyone)
    deck = tables.hidden["deck"][:, : tables.packed_rules["laid_out"][0]]
    grids = tables.public["grids"][:, : rules.num_players, : rules.cards].reshape(count, -1)
    grids = np.where(grids == DOWN, deck[:, : grids.shape[1]], grids)
    from_end = deck.shape[1] - tables.stock_tops()[:, None] - np.arange(STOCK_DEPTH)
    stock = np.where(from_end > 0, np.take_along_axis(deck, -np.maximum(from_end, 1), 1), DOWN)
    cards = np.concatenate([grids, tables.hands[:, None], stock], axis=1)
    one_hot = cards[:, :, None] == np.arange(rules.num_ranks)
    seen = tables.look(np.zeros(count, np.int64)).observe(observation)
    return np.concatenate([seen, one_hot.reshape(count, -1)], axis=1, dtype=np.float32)

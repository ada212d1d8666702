"""A seat's observation. `golf_env.core.observation` says what its blocks mean."""

from functools import lru_cache, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from golf_env.core.observation import observation_layout
from golf_env.core.rules import Rules
from golf_env.jax_v0.table import (
    CARD,
    COUNT,
    Table,
    add_up,
    entry,
    first_round,
    over_ranks,
    stock_counts,
    times,
    top_discard,
)
from golf_env.kernel.features import PER_POINT, PER_TOTAL, ROUNDS_AT_HALF
from golf_env.kernel.state import COLUMNS, DOWN, OVER, SUITS
from golf_env.support import Array

Blocks = dict[str, jax.Array]


def observe(rules: Rules, observation: str, table: Table, seat: jax.Array) -> jax.Array:
    """Return a seat's observation, from the table as that seat knows it."""
    seats = jnp.arange(rules.num_players) + seat
    seats = jnp.where(seats < rules.num_players, seats, seats - rules.num_players)
    grids = table.grids[seats]
    blocks = _cards(rules, table, grids) | _progress(rules, table, seats)
    if observation == "full":
        blocks |= _relations(rules, table, grids)
    layout = observation_layout(rules, observation)
    return jnp.concatenate([blocks[name].astype(jnp.float32).ravel() for name in layout])


@lru_cache(maxsize=64)
def first_observations(rules: Rules, observation: str) -> Array:
    """Return the observation with which a game begins, for each rank of the upcard.

    `auto_reset` begins a game at every table in every step, so this is worked out only once.
    """

    def first(upcard: jax.Array) -> jax.Array:
        table = first_round(rules, COUNT(0), upcard)
        return observe(rules, observation, table, table.to_move)

    return np.asarray(jax.jit(jax.vmap(first))(np.arange(rules.num_ranks, dtype=CARD)))


def _cards(rules: Rules, table: Table, grids: jax.Array) -> Blocks:
    ranks = np.arange(rules.num_ranks, dtype=CARD)
    symbols = np.array([*ranks, DOWN], CARD)
    stock = stock_counts(table).astype(jnp.float32)
    return {
        "grids": jnp.eye(len(symbols), dtype=jnp.float32)[grids],  # DOWN is -1, and comes last.
        "held": table.held == symbols,
        "top_discard": top_discard(table) == ranks,
        "unseen": table.unseen / (SUITS * rules.decks),
        "stock_odds": stock * ((table.stock_size > 0) / over_ranks(stock).clip(min=1)),
        "stock_size": table.stock_size / sum(rules.copies),
    }


def _progress(rules: Rules, table: Table, seats: jax.Array) -> Blocks:
    players, playing = rules.num_players, table.phase != OVER
    rounds_left = (rules.num_rounds - table.round - 1).clip(min=0)
    turns_left = (rules.max_turns * players - table.turns) * playing
    return {
        "phase": table.phase == jnp.arange(OVER + 1),
        "to_move": (seats == table.to_move) & playing,
        "dealer": seats == table.dealer,
        "totals": table.totals[seats] * PER_TOTAL,
        "rounds_left": rounds_left / (rounds_left + ROUNDS_AT_HALF),
        "turns_left": players / (players + turns_left),
    }


class _Odds(NamedTuple):
    """The unseen cards, from which the face-down ones come."""

    rules: Rules
    total: jax.Array

    def all_of_a_rank(self, copies: jax.Array, downs: jax.Array | int) -> jax.Array:
        """Return the chance that so many face-down cards all have a rank with these copies."""
        chance = jnp.float32(1)
        for drawn in range(self.rules.num_rows):
            gone = 0 if self.rules.endless else drawn
            chance *= jnp.where(drawn < downs, (copies - gone) / (self.total - gone).clip(min=1), 1)
        return chance


def _relations(rules: Rules, table: Table, grids: jax.Array) -> Blocks:
    """Work out what the columns are expected to score. Arrays are by seat, row and column."""
    rows, unseen = rules.num_rows, times(table.unseen, np.eye(rules.num_ranks))
    points = jnp.array(rules.points[: rules.num_ranks], jnp.float32)
    odds = _Odds(rules, over_ranks(unseen))
    cards = grids.reshape(rules.num_players, rows, COLUMNS)
    down = cards == DOWN
    copies = entry(unseen, cards)
    mean = over_ranks(unseen * points) / odds.total.clip(min=1)
    values = jnp.where(down, mean, entry(points, cards))

    # A column can cancel only if its face-up cards share a rank. It then saves their points.
    downs, column_values = _over_rows(down), _over_rows(values)
    shared = reduce(jnp.maximum, jnp.unstack(cards, axis=1))[:, None]
    can_cancel = _over_rows(down | (cards == shared)) == rows
    by_card = jnp.where(down, 0, values * odds.all_of_a_rank(copies, downs))
    saved = _over_rows(by_card) * rows / (rows - downs).clip(min=1)
    saved_blind = over_ranks(points * rows * odds.all_of_a_rank(unseen, rows))
    expected = column_values - jnp.where(downs == rows, saved_blind, can_cancel * saved)
    paired = jnp.broadcast_to(can_cancel & (downs == 0), cards.shape)

    blocks = {
        "slot_value": values * PER_POINT,
        "slot_paired": paired,
        "slot_outs": jnp.where(paired, 0, copies) / (SUITS * rules.decks),
        "expected_score": add_up(expected) * PER_POINT,
        "face_down": add_up(downs) / rules.cards,
    }
    for name, card in ("held", table.held), ("top", top_discard(table)):
        # What the column would be with this card in each slot, beside its other cards.
        other_downs, other_matches = downs - down, _over_rows(cards == card) - (cards == card)
        fits = other_downs + other_matches == rows - 1
        worth, cancels = entry(points, card), odds.all_of_a_rank(entry(unseen, card), other_downs)
        after = column_values - values + worth - fits * cancels * worth * rows
        blocks[f"{name}_matches"] = (card >= 0) & fits & (other_matches > 0)
        blocks[f"{name}_gain"] = (card >= 0) * (expected - after) * PER_POINT
    return blocks


def _over_rows(by_slot: jax.Array) -> jax.Array:
    """Sum over each column's rows, and keep that axis."""
    return add_up(by_slot.astype(jnp.float32), axis=1)[:, None]

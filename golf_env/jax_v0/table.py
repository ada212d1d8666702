"""What the mover knows of one game, and how a card is drawn with its true odds.

No card is dealt in advance. The deck is kept as counts by rank, and a card is drawn from those when
it is first seen. So there is nothing to shuffle, which under `vmap` every step would pay for.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from golf_env.core.rules import Rules
from golf_env.kernel.state import DOWN, DRAW, HOLD_STOCK, NO_CARD, OPENING
from golf_env.support import Array

CARD = jnp.int8
COUNT = jnp.int32


class Table(NamedTuple):
    """A position. Counts by rank have `rules.num_ranks` entries."""

    grids: jax.Array  # (players, cards): a rank, or DOWN
    held: jax.Array  # the rank in the mover's hand, or NO_CARD
    pile: jax.Array  # the discards, bottom first; with an endless deck only the top one
    pile_size: jax.Array
    unseen: jax.Array  # by rank: the cards that the mover has not seen in this round
    reshuffled: jax.Array  # whether the stock has been made of discards in this round
    recycled: jax.Array  # by rank: the stock, if it has been reshuffled
    discarded: jax.Array  # by rank: the pile
    stock_size: jax.Array
    phase: jax.Array
    to_move: jax.Array
    dealer: jax.Array
    turns: jax.Array
    round: jax.Array  # how many rounds are finished
    round_scores: jax.Array  # (rounds, players)
    totals: jax.Array
    last_grids: jax.Array


def pile_room(rules: Rules) -> int:
    """Return the most cards that the discard pile can hold."""
    return 1 if rules.endless else sum(rules.copies) - rules.num_players * rules.cards


def entry(values: jax.Array, index: jax.Array) -> jax.Array:
    """Return the entry of a rank, or 0 for DOWN and NO_CARD."""
    return jnp.where(index < 0, 0, jnp.take(values, index.clip(min=0), mode="clip"))


def add_up(array: jax.Array, axis: int = -1) -> jax.Array:
    """Sum over a short axis. On a processor, plain additions are far faster than a reduction."""
    if array.dtype == jnp.bool_:
        array = array.astype(COUNT)
    return reduce(jnp.add, jnp.unstack(array, axis=axis))


def times(vector: jax.Array, constant: Array) -> jax.Array:
    """Return a matrix product in full float32.

    XLA works out a product once and stores it. Most other results it computes anew for each use.
    """
    return jnp.dot(vector.astype(jnp.float32), constant.astype(np.float32), precision="highest")


def over_ranks(by_rank: jax.Array) -> jax.Array:
    """Sum over the ranks."""
    return times(by_rank, np.ones(len(by_rank)))


def top_discard(table: Table) -> jax.Array:
    """Return the card on top of the discard pile, or NO_CARD."""
    return jnp.where(table.pile_size > 0, table.pile[table.pile_size - 1], NO_CARD)


def stock_counts(table: Table) -> jax.Array:
    """Return, by rank, the cards that the next stock card could be."""
    return jnp.where(over_ranks(table.recycled) > 0, table.recycled, table.unseen)


def below(limit: jax.Array | int, bits: jax.Array) -> jax.Array:
    """Turn 32 random bits into a whole number below a limit of at most 256."""
    return ((bits >> 8) * jnp.asarray(limit, jnp.uint32) >> 24).astype(COUNT)


def running_totals(counts: jax.Array) -> jax.Array:
    """Return `counts.cumsum()`, which XLA makes slow for so few numbers."""
    return times(counts, np.tri(len(counts)).T).astype(COUNT)


def draw(ends: jax.Array, bits: jax.Array) -> jax.Array:
    """Draw an index in proportion to some counts, given their running totals."""
    return add_up(ends <= below(ends[-1], bits).astype(ends.dtype)).astype(CARD)


def one_card(rules: Rules, rank: jax.Array) -> jax.Array:
    """Return what a card takes from counts by rank. From an endless deck it takes nothing."""
    if rules.endless:
        return jnp.zeros(rules.num_ranks, COUNT)
    return (jnp.arange(rules.num_ranks) == rank).astype(COUNT)


def known_to(rules: Rules, table: Table, seat: jax.Array) -> Table:
    """Return what any seat knows. Only the mover has seen a card that it holds from the stock."""
    hidden = (seat != table.to_move) & (table.phase == HOLD_STOCK)
    card = one_card(rules, table.held) * hidden
    return table._replace(
        held=jnp.where(hidden, DOWN, table.held),
        unseen=table.unseen + card * ~table.reshuffled,
        recycled=table.recycled + card * table.reshuffled,
    )


def draw_upcard(rules: Rules, bits: jax.Array) -> jax.Array:
    """Draw a card from the whole deck."""
    return draw(jnp.asarray(np.cumsum(rules.copies), COUNT), bits)


def first_round(rules: Rules, dealer: jax.Array, upcard: jax.Array) -> Table:
    """Begin a game."""
    players = rules.num_players
    return Table(
        **fresh_deal(rules, dealer, upcard),
        round=COUNT(0),
        round_scores=jnp.zeros((rules.num_rounds, players), jnp.int16),
        totals=jnp.zeros(players, COUNT),
        last_grids=jnp.zeros((players, rules.cards), CARD),
    )


def fresh_deal(rules: Rules, dealer: jax.Array, upcard: jax.Array) -> dict[str, jax.Array]:
    """Return the fields of a table that a new round sets."""
    deck = np.array(rules.copies[: rules.num_ranks], COUNT)
    laid_out = 0 if rules.endless else rules.num_players * rules.cards + 1
    return {
        "grids": jnp.full((rules.num_players, rules.cards), DOWN, CARD),
        "held": CARD(NO_CARD),
        "pile": jnp.full(pile_room(rules), upcard, CARD),
        "pile_size": COUNT(1),
        "unseen": deck - one_card(rules, upcard),
        "reshuffled": jnp.bool_(False),
        "recycled": jnp.zeros_like(deck),
        "discarded": one_card(rules, upcard),
        "stock_size": COUNT(deck.sum() - laid_out),
        "phase": COUNT(OPENING if rules.initial_flips else DRAW),
        "to_move": left_of(rules, dealer),
        "dealer": dealer,
        "turns": COUNT(0),
    }


def left_of(rules: Rules, seat: jax.Array) -> jax.Array:
    """Return the next seat clockwise."""
    return jnp.where(seat + 1 < rules.num_players, seat + 1, 0)


def either(condition: jax.Array, table: Table, otherwise: Table) -> Table:
    """Return the first table if the condition holds, and else the second."""
    return Table(*(jnp.where(condition, a, b) for a, b in zip(table, otherwise, strict=True)))

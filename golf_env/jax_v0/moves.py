"""The course of a round: legal actions, and what each does to a table."""

import jax
import jax.numpy as jnp

from golf_env.core.rules import Rules
from golf_env.jax_v0.table import (
    COUNT,
    Table,
    add_up,
    draw,
    left_of,
    one_card,
    over_ranks,
    running_totals,
    top_discard,
)
from golf_env.kernel.state import (
    DISCARD_HELD,
    DOWN,
    DRAW,
    DRAW_STOCK,
    FIRST_SLOT,
    FLIP,
    HOLD_DISCARD,
    HOLD_STOCK,
    NO_CARD,
    OPENING,
    TAKE_DISCARD,
)


def legal_actions(rules: Rules, table: Table) -> jax.Array:
    """Return which actions the mover may take."""
    phase, face_down = table.phase, table.grids[table.to_move] == DOWN
    anywhere = (table.held != NO_CARD) & rules.replace_face_up
    may_decline = (phase == FLIP) & (rules.flip_on_discard == "optional")
    piles = jnp.stack([phase == DRAW, phase == DRAW, (phase == HOLD_STOCK) | may_decline])
    slots = ((phase != DRAW) | rules.flip_as_turn) & (face_down | anywhere)
    return jnp.concatenate([piles, slots])


def move(rules: Rules, table: Table, action: jax.Array, bits: jax.Array) -> tuple[Table, jax.Array]:
    """Play a legal action, with a random word for any card it shows. Tell if the round ends."""
    moved = _move_cards(rules, table, action, bits)
    return _pass_on(rules, moved, action)


def reshuffle_if_due(rules: Rules, table: Table) -> Table:
    """If a turn is to begin with no stock, make all discards but the top one the new stock."""
    due = (table.stock_size == 0) & (table.phase == DRAW)
    top = top_discard(table)
    kept = one_card(rules, top)
    return table._replace(
        reshuffled=table.reshuffled | due,
        recycled=jnp.where(due, table.discarded - kept, table.recycled),
        stock_size=jnp.where(due, table.pile_size - 1, table.stock_size),
        discarded=jnp.where(due, kept, table.discarded),
        pile=jnp.where(due, top, table.pile),
        pile_size=jnp.where(due, 1, table.pile_size),
    )


def _move_cards(rules: Rules, table: Table, action: jax.Array, bits: jax.Array) -> Table:
    drawing, taking, holding = action == DRAW_STOCK, action == TAKE_DISCARD, table.held != NO_CARD
    own_grid = jnp.arange(rules.num_players)[:, None] == table.to_move
    in_slot = own_grid & (jnp.arange(rules.cards) == action - FIRST_SLOT)
    covered = table.grids[table.to_move, (action - FIRST_SLOT).clip(min=0)]
    blind = (action >= FIRST_SLOT) & (covered == DOWN)

    # An action shows at most one card: from the stock, or from face down.
    recycling = drawing & (over_ranks(table.recycled) > 0)
    card = draw(running_totals(jnp.where(recycling, table.recycled, table.unseen)), bits)
    uncovered = jnp.where(blind, card, covered)

    top = top_discard(table)
    discard = jnp.where(action == DISCARD_HELD, table.held, uncovered)
    # With an endless deck, the cards under the top one never come back.
    place = COUNT(0) if rules.endless else table.pile_size
    return table._replace(
        grids=jnp.where(in_slot, jnp.where(holding, table.held, uncovered), table.grids),
        held=jnp.where(drawing, card, jnp.where(taking, top, NO_CARD)),
        pile=jnp.where(holding & (jnp.arange(len(table.pile)) == place), discard, table.pile),
        pile_size=jnp.where(holding, place + 1, table.pile_size - taking),
        unseen=table.unseen - one_card(rules, card) * (blind | (drawing & ~recycling)),
        recycled=table.recycled - one_card(rules, card) * recycling,
        discarded=table.discarded
        + one_card(rules, discard) * holding
        - one_card(rules, top) * taking,
        stock_size=table.stock_size - (drawing & (not rules.endless)),
    )


def _pass_on(rules: Rules, table: Table, action: jax.Array) -> tuple[Table, jax.Array]:
    """Find the next phase and mover, once the cards have moved. Tell if the round ends."""
    mover, following = table.to_move, left_of(rules, table.to_move)
    face_down = add_up(table.grids == DOWN)
    opening = table.phase == OPENING
    has_opened = opening & (face_down[mover] == rules.cards - rules.initial_flips)
    discarded = (action == DISCARD_HELD) & (table.phase == HOLD_STOCK)
    flip_follows = discarded & bool(rules.flip_on_discard)
    ends_turn = ~opening & (action >= DISCARD_HELD) & ~flip_follows

    phase = jnp.where(opening & ~(has_opened & (mover == table.dealer)), OPENING, DRAW)
    phase = jnp.where(action == DRAW_STOCK, HOLD_STOCK, phase)
    phase = jnp.where(action == TAKE_DISCARD, HOLD_DISCARD, phase)
    table = table._replace(
        phase=jnp.where(flip_follows, FLIP, phase).astype(COUNT),
        to_move=jnp.where(has_opened | ends_turn, following, mover),
        turns=table.turns + ends_turn,
    )
    # With a final turn, the round lasts until play comes back to the player who went out.
    is_out = face_down[following if rules.final_turn else mover] == 0
    return table, ends_turn & (is_out | (table.turns == rules.max_turns * rules.num_players))

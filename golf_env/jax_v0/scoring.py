"""The end of a round: the final reveal, the scores, the rewards and the next deal."""

import jax
import jax.numpy as jnp

from golf_env.core.rules import Rules
from golf_env.jax_v0.table import (
    COUNT,
    Table,
    add_up,
    draw,
    draw_upcard,
    either,
    entry,
    fresh_deal,
    left_of,
    running_totals,
)
from golf_env.kernel.scoring import POINTS_PER_REWARD
from golf_env.kernel.state import COLUMNS, DOWN, OVER


def end_round(rules: Rules, table: Table, bits: jax.Array) -> tuple[Table, jax.Array]:
    """Turn all cards up, score them, and deal again unless the game is over. Return the scores too.

    `bits` has a random word for the next upcard, and one for each slot.
    """
    table = _reveal(rules, table, bits[1:])
    scores = grid_scores(rules, table.grids)
    this_round = jnp.arange(rules.num_rounds)[:, None] == table.round
    table = table._replace(
        round=table.round + 1,
        round_scores=jnp.where(this_round, scores.astype(jnp.int16), table.round_scores),
        totals=table.totals + scores,
        last_grids=table.grids,
    )
    over = table._replace(phase=COUNT(OVER))
    dealer, upcard = left_of(rules, table.dealer), draw_upcard(rules, bits[0])
    dealt = table._replace(**fresh_deal(rules, dealer, upcard))
    return either(table.round == rules.num_rounds, over, dealt), scores


def grid_scores(rules: Rules, grids: jax.Array) -> jax.Array:
    """Return the score of each face-up grid. A column of one rank scores 0."""
    columns = grids.reshape(rules.num_players, rules.num_rows, COLUMNS)
    points = entry(jnp.array(rules.points, COUNT), columns)
    cancels = add_up(columns == columns[:, :1], axis=1) == rules.num_rows
    return add_up(jnp.where(cancels, 0, add_up(points, axis=1)))


def round_rewards(kind: str, table: Table, scores: jax.Array) -> jax.Array:
    """Return what each seat earns for the round that has just ended with these scores."""
    players, scores = len(scores), scores.astype(jnp.float32)
    if kind == "margin":
        return (add_up(scores) - players * scores) / ((players - 1) * POINTS_PER_REWARD)
    if kind == "score":
        return -scores / POINTS_PER_REWARD
    wins = (table.totals == table.totals.min()).astype(jnp.float32)
    return jnp.where(table.phase == OVER, (wins / wins.sum() * players - 1) / (players - 1), 0)


def _reveal(rules: Rules, table: Table, bits: jax.Array) -> Table:
    """Draw the face-down cards from the unseen ones, one after another."""

    def turn_up(ends: jax.Array, slot: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        card, word = slot
        drawn = draw(ends, word)
        if not rules.endless:
            ends -= (card == DOWN) & (jnp.arange(len(ends)) >= drawn)
        return ends, jnp.where(card == DOWN, drawn, card)

    ends = running_totals(table.unseen).astype(jnp.uint8)
    ends, cards = jax.lax.scan(turn_up, ends, (table.grids.ravel(), bits))
    unseen = jnp.diff(ends, prepend=ends.dtype.type(0)).astype(COUNT)
    return table._replace(grids=cards.reshape(table.grids.shape), unseen=unseen)

"""Turns a table into a `View` and back, so that judges, agents and pictures work on this form."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from golf_env.core.rules import Rules
from golf_env.core.view import Phase, View
from golf_env.core.view_packing import pack_view
from golf_env.engine.decisions import Decisions
from golf_env.jax_v0.table import CARD, COUNT, Table, pile_room
from golf_env.kernel.state import DOWN, NO_CARD, RANKS
from golf_env.support import BadValue


def view_of(rules: Rules, table: Table) -> View:
    """Return the mover's view of one table."""
    if table.grids.ndim != 2:
        raise BadValue("view takes one table; pick it by jax.tree.map(lambda x: x[i], state)")
    plain: Any = Table(*(array.tolist() for array in jax.device_get(table)))
    view = View(
        rules=rules,
        seat=plain.to_move,
        dealer=plain.dealer,
        to_move=None if plain.phase == Phase.OVER else plain.to_move,
        phase=Phase(plain.phase),
        turns=plain.turns,
        grids=plain.grids,
        held=None if plain.held == NO_CARD else plain.held,
        discards=plain.pile[: plain.pile_size],
        stock_size=plain.stock_size,
        unseen=plain.unseen + [0] * (RANKS - rules.num_ranks),
        stock_odds=(),
        round_scores=plain.round_scores[: plain.round],
        totals=plain.totals,
        last_grids=plain.last_grids if plain.round else None,
        legal_actions=(),
    )
    return Decisions.of(view).view(0)  # The kernel fills in the odds and the legal actions.


def table_of(rules: Rules, view: View) -> Table:
    """Return the table that a view shows."""
    (public,), (held,), (round_scores,) = pack_view(view)
    if view.rules != rules:
        raise BadValue("the view has other rules; build the environment with rules=view.rules")
    if held == DOWN:
        raise BadValue(f"the view does not show the card in hand; give that of seat {view.to_move}")
    players, ranks = rules.num_players, rules.num_ranks
    recycled = public["recycled"][:ranks].copy()
    if view.phase == Phase.HOLD_STOCK and public["reshuffled"]:
        recycled[held] -= 1  # The kernel counts it until it is played.
    discarded = np.bincount(np.array(() if rules.endless else view.discards, int), minlength=ranks)
    return Table(
        grids=jnp.array(view.grids, CARD),
        held=CARD(held),
        pile=jnp.array(public["pile"][: pile_room(rules)], CARD),
        pile_size=COUNT(len(view.discards)),
        unseen=jnp.array(view.unseen[:ranks], COUNT),
        reshuffled=jnp.bool_(public["reshuffled"]),
        recycled=jnp.array(recycled, COUNT),
        discarded=jnp.array(discarded, COUNT),
        stock_size=COUNT(view.stock_size),
        phase=COUNT(int(view.phase)),
        to_move=COUNT(view.seat if view.to_move is None else view.to_move),
        dealer=COUNT(view.dealer),
        turns=COUNT(view.turns),
        round=COUNT(len(view.round_scores)),
        round_scores=jnp.array(round_scores, jnp.int16),
        totals=jnp.array(view.totals, COUNT),
        last_grids=jnp.array(public["last_grids"][:players, : rules.cards], CARD),
    )

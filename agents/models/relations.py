"""The inputs of the `relations` network, worked out from a full observation.

A card is described by what it does and never by its rank: what it scores, what it could pair, and
what the next player would gain from it. Here the batch is the last axis of every array, so that
each operation runs along it. This form is for torch, JAX and exports. For play,
`golf_agents.compiled.relations` has the same features in the same order.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from golf_agents.models.backend import Backend
from golf_env import Rules
from golf_env.core import matched_scores, observation_layout
from golf_env.kernel import COLUMNS
from golf_env.support import Array


class Relations(NamedTuple):
    """A batch of N decisions."""

    own: Any  # (slots, N, features)
    others: Any  # (the other players' slots, N, features)
    table: Any  # (N, features)


@lru_cache(maxsize=64)
def scores_by_rank(rules: Rules) -> tuple[Array, Array]:
    """Return what a card scores, and a column of such cards. Both are in tens, as (ranks, 1)."""
    scores = np.array([rules.points, matched_scores(rules)], np.float32) / 10
    return scores[0, : rules.num_ranks, None], scores[1, : rules.num_ranks, None]


def relations_of(ops: Backend, rules: Rules, observations: Any) -> Relations:
    """Describe each slot and the table. Points are in tens, as in the observation."""
    layout, (points, matched) = observation_layout(rules), scores_by_rank(rules)
    players, slots, ranks = rules.num_players, rules.cards, len(points)
    rows = slots // COLUMNS
    everything, points = ops.transpose(observations), ops.constant(points, observations)
    seen = {name: everything[block] for name, block in layout.items()}

    def by_slot(name: str) -> Any:
        return seen[name].reshape(players, rows, COLUMNS, -1)

    def over_slots(x: Any) -> Any:
        return x.reshape(players, slots, -1)

    grids = seen["grids"].reshape(players, rows, COLUMNS, ranks + 1, -1)
    # `join` copies. Reshaping a mere slice would tie an export to the size of its example.
    faces, down = grids[:, :, :, :ranks], ops.join([grids[:, :, :, ranks]], 0)
    value, paired, outs = by_slot("slot_value"), by_slot("slot_paired"), by_slot("slot_outs")
    column_faces, column_down, column_value = faces.sum(1), down.sum(1), value.sum(1)
    downs = column_down.sum(1)

    # The card in play is the one in hand, or else the top discard.
    empty_handed = 1 - seen["held"].sum(0)
    card = seen["held"][:ranks] + seen["top_discard"] * empty_handed
    gain = by_slot("held_gain") + by_slot("top_gain") * empty_handed
    matches = by_slot("held_matches") + by_slot("top_matches") * empty_handed

    # Roughly what each player would gain from each rank, and from a card off the stock.
    completes = column_faces * (column_faces == rows - 1)
    if not rules.replace_face_up:
        completes = completes * column_down[:, :, None]
    saved = column_value[:, :, None] - ops.constant(matched, observations)
    pairing = ops.largest(completes * (saved / (rows - 1)), 1)
    worst = ops.largest(over_slots(value * (1 - paired if rules.replace_face_up else down)), 1)
    use = ops.relu(ops.maximum(pairing, worst[:, None] - points))
    prospect = (use * seen["stock_odds"]).sum(1)

    # What becomes of a card that the mover gives up: each of its own, and the one in play.
    loose = (column_faces * (column_faces < rows)).sum(1)
    fates = {
        "gift": ops.relu(use[1] - prospect[1]) * 2,  # its use to the next player, over a draw
        "pairing": pairing[1],
        "blind_pairs": (completes[1] * column_down[1][:, None]).sum(0),
        "loose_for_next": loose[1],
        "loose_for_mover": loose[0],
        **({"loose_for_last": loose[-1]} if players > 2 else {}),
    }
    fate = ops.join([x[None] for x in fates.values()], 0)
    unseen = seen["unseen"] / (seen["unseen"].sum(0) + 1e-6)
    known_fate = (fate[:, None, None] * faces[0]).sum(3)
    slot_fate = known_fate + (fate * unseen).sum(1)[:, None, None] * down[0]
    partner_fate = known_fate.sum(1)[:, None] - known_fate
    slot_fate, partner_fate = (x.reshape(len(fates), slots, -1) for x in (slot_fate, partner_fate))
    card_fate = (fate * card).sum(1)
    gift, loose_for_next = (list(fates).index(name) for name in ("gift", "loose_for_next"))

    # How the mover stands in the round, and in the game: the lead over the best of the others.
    scores = seen["expected_score"]
    lead = (scores[1:].sum(0) / (players - 1) - scores[0])[None]
    totals, later = seen["totals"] * 10, seen["rounds_left"]
    urgency = ((1 - later) / (1 + 7 * later)) ** 0.5  # 1 / sqrt(rounds to play)
    standing = ops.tanh((-ops.largest(-totals[1:], 0) - totals[0]) * urgency / 2) * 2
    last = down * (downs == 1)[:, None, None]

    def beside(x: Any) -> Any:
        """Sum over the other cards of each slot's column."""
        return x.sum(1)[:, None] - x

    every_slot = {
        "value": value,
        "down": down,
        "paired": paired,
        "outs": outs,
        "gain": gain,
        "matches": matches,
        "last": last,  # its owner's only face-down card
        "value_beside": beside(value),
        "downs_beside": beside(down),
        "outs_beside": beside(outs),
        "low": (value - 0.2).clip(max=0) * 3,
        "high": (value - 0.5).clip(min=0) * 2,
        "loose_elsewhere": (faces * (loose.sum(0) - loose)[:, None, None]).sum(3),
    }
    if rows > 2:
        every_slot["copies_beside"] = (faces * (column_faces[:, None] - 1)).sum(3)

    card_outs, card_value = ((x * card).sum(0)[None] for x in (seen["unseen"], points))
    own_gain, own_last, own_down = (over_slots(x)[0] for x in (gain, last, down))
    net_gain = own_gain - slot_fate[gift] / 2
    downs_beside = (column_down[0] - down[0]).reshape(slots, -1)
    own_slot = {
        "lead_on_going_out": own_last * (lead + own_gain),
        "net_gain": net_gain,
        "outs_for_a_pair": downs_beside * card_outs,
        "value_for_a_pair": downs_beside * card_value,
        "rivals_for_a_pair": downs_beside * card_fate[loose_for_next],
        "value_if_blind": own_down * card_value,
        "gift_if_blind": own_down * card_fate[gift],
    }

    table = {
        **{name: seen[name] for name in ("phase", "stock_size", "turns_left", "rounds_left")},
        "card": card,
        "card_fate": card_fate,
        "card_outs": card_outs,
        "card_value": card_value,
        "best_net_gain": ops.largest(net_gain, 0)[None] * 2,
        "scores": scores - 2,  # This and the next six are by player.
        "face_down": seen["face_down"] * 2,
        "worst": worst,
        "prospect": prospect * 3,
        "card_use": (use * card).sum(1) * 2,
        "one_down": (1 - abs(downs - 1)).clip(min=0),
        "two_down": (1 - abs(downs - 2)).clip(min=0),
        "lead": lead,
        "standing": standing,
        "stock_value": (seen["stock_odds"] * points).sum(0)[None] * 5 - 2.5,
    }

    def batch_first(x: Any, count: int) -> Any:
        return ops.transpose(x.reshape(x.shape[0], -1)).reshape(count, -1, x.shape[0])

    own = [x[0].reshape(1, slots, -1) for x in every_slot.values()]
    own += [slot_fate, partner_fate, *[x[None] for x in own_slot.values()]]
    others = [x[1:].reshape(1, (players - 1) * slots, -1) for x in every_slot.values()]
    return Relations(
        batch_first(ops.join(own, 0), slots),
        batch_first(ops.join(others, 0), (players - 1) * slots),
        ops.transpose(ops.join(list(table.values()), 0)),
    )

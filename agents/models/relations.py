"""The inputs of the `relations` network, worked out from a full observation.

A card is described by what it does and never by its rank: what it scores, what it could pair, and
what the next player would gain from it. Here the batch is the last axis of every array, so that
each operation runs along it.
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
def _constants(rules: Rules) -> tuple[dict[str, slice], Array, Array]:
    layout = observation_layout(rules)
    ranks = layout["unseen"].stop - layout["unseen"].start
    by_rank = np.array([rules.points, matched_scores(rules)], np.float32)[:, :ranks, None] / 10
    return layout, by_rank[0], by_rank[1]


def relations_of(ops: Backend, rules: Rules, observations: Any) -> Relations:
    """Describe each slot and the table. Points are in tens, as in the observation."""
    layout, points, matched = _constants(rules)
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
    fates = [
        ops.relu(use[1] - prospect[1]) * 2,
        pairing[1],
        (completes[1] * column_down[1][:, None]).sum(0),
        loose[1],
        loose[0],
        *([loose[-1]] if players > 2 else []),
    ]
    fate = ops.join([x[None] for x in fates], 0)
    unseen = seen["unseen"] / (seen["unseen"].sum(0) + 1e-6)
    known_fate = (fate[:, None, None] * faces[0]).sum(3)
    slot_fate = known_fate + (fate * unseen).sum(1)[:, None, None] * down[0]
    partner_fate = known_fate.sum(1)[:, None] - known_fate
    slot_fate, partner_fate = (x.reshape(len(fates), slots, -1) for x in (slot_fate, partner_fate))
    card_fate = (fate * card).sum(1)

    # How the mover stands in the round, and in the game: the lead over the best of the others.
    scores = seen["expected_score"]
    lead = (scores[1:].sum(0) / (players - 1) - scores[0])[None]
    totals, later = seen["totals"] * 10, seen["rounds_left"]
    urgency = ((1 - later) / (1 + 7 * later)) ** 0.5  # 1 / sqrt(rounds to play)
    standing = ops.tanh((-ops.largest(-totals[1:], 0) - totals[0]) * urgency / 2) * 2
    last = down * (downs == 1)[:, None, None]

    shared = [value, down, paired, outs, gain, matches, last]
    shared += [x.sum(1)[:, None] - x for x in (value, down, outs)]
    shared += [(value - 0.2).clip(max=0) * 3, (value - 0.5).clip(min=0) * 2]
    shared += [(faces * (loose.sum(0) - loose)[:, None, None]).sum(3)]
    if rows > 2:
        shared += [(faces * (column_faces[:, None] - 1)).sum(3)]
    card_outs, card_value = ((x * card).sum(0)[None] for x in (seen["unseen"], points))
    own_gain, own_last = over_slots(gain)[0], over_slots(last)[0]
    net_gain = own_gain - slot_fate[0] / 2
    beside_down = (column_down[0] - down[0]).reshape(slots, -1)
    extras = [own_last * (lead + own_gain), net_gain]
    extras += [beside_down * x for x in (card_outs, card_value, card_fate[3])]
    extras += [over_slots(down)[0] * x for x in (card_value, card_fate[0])]
    own = [x[0].reshape(1, slots, -1) for x in shared]
    own = ops.join([*own, slot_fate, partner_fate, *[x[None] for x in extras]], 0)

    table = [seen[name] for name in ("phase", "stock_size", "turns_left", "rounds_left")]
    table += [card, card_fate, card_outs, card_value, ops.largest(net_gain, 0)[None] * 2]
    table += [scores - 2, seen["face_down"] * 2, worst, prospect * 3, (use * card).sum(1) * 2]
    table += [(1 - abs(downs - count)).clip(min=0) for count in (1, 2)]
    table += [lead, standing, (seen["stock_odds"] * points).sum(0)[None] * 5 - 2.5]

    def batch_first(x: Any, count: int) -> Any:
        return ops.transpose(x.reshape(x.shape[0], -1)).reshape(count, -1, x.shape[0])

    others = ops.join([x[1:].reshape(1, (players - 1) * slots, -1) for x in shared], 0)
    return Relations(
        batch_first(own, slots),
        batch_first(others, (players - 1) * slots),
        ops.transpose(ops.join(table, 0)),
    )

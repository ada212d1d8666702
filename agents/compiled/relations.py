"""The inputs of the `relations` network, from observations that the engine has written.

This is `golf_agents.models.relations`, which explains each feature, for one table after another.
Tests hold the two to the same numbers. `at` has the offset of each block of the observation `seen`.
"""

import math
from typing import Any

import numpy as np

from golf_env.kernel.jit import compiled, entry
from golf_env.kernel.lanes import load, pick, positive_bits
from golf_env.kernel.moves import count_bits
from golf_env.kernel.odds import SYMBOLS
from golf_env.kernel.state import (
    COLUMNS,
    MAX_PLAYERS,
    MAX_SLOTS,
    OVER,
    RANKS,
    Array,
    Struct,
    widen,
)

_NO_RANK = RANKS  # of a face-down card, or of none. Every table by rank has a 0 there.
_GIFT, _PAIRING, _BLIND_PAIRS, _LOOSE_FOR_NEXT, _LOOSE_FOR_MOVER, _LOOSE_FOR_LAST = range(6)
_FATES = 6
_BY_RANK = MAX_PLAYERS, RANKS + 1

# What is worked out about one table on the way. Players count from the mover.
NOTES = np.dtype(
    [
        ("points", "f8", (RANKS + 1,)),
        ("matched", "f8", (RANKS + 1,)),  # what a column of one rank scores
        ("ranks", "i8", (MAX_PLAYERS, MAX_SLOTS)),
        ("copies", "i8", (MAX_PLAYERS, MAX_SLOTS)),  # of a slot's rank in its column
        ("downs", "f8", (MAX_PLAYERS,)),
        ("worst", "f8", (MAX_PLAYERS,)),
        ("prospect", "f8", (MAX_PLAYERS,)),
        ("loose", "f8", _BY_RANK),
        ("pairing", "f8", _BY_RANK),
        ("blind_pairs", "f8", _BY_RANK),
        ("use", "f8", _BY_RANK),
        ("nearly_paired", "i8", (RANKS + 1,)),  # how many of one player's columns are
        ("fates", "f8", (RANKS + 1, _FATES)),
        ("blind_fates", "f8", (_FATES,)),
        ("card", "i8"),  # the rank of the card in play
        ("card_outs", "f8"),
        ("gains_at", "i8"),  # where the observation has that card's gains,
        ("matches_at", "i8"),  # and its matches
        ("lead", "f8"),
    ],
    align=True,
)


@entry
def write_relations(
    rules: Array,
    offsets: Array,
    notes: Array,
    observations: Array,
    own: Array,
    others: Array,
    table: Array,
) -> None:
    """Fill in the three parts of `Relations`. The notes bring the points and the matched scores."""
    game, at, known = rules[0], offsets[0], notes[0]
    for n in range(len(observations)):
        seen = observations[n]
        _note_card_in_play(game, at, seen, known)
        for player in range(game.players):
            _note_ranks(game, at, seen, known, player)
            _note_uses(game, at, seen, known, player)
        _note_fates(game, at, seen, known)

        best_net_gain = -math.inf
        for slot in range(game.slots):
            count = _write_slot(game, at, seen, known, 0, slot, own[slot, n])
            net_gain = _write_own_slot(game, at, seen, known, slot, own[slot, n], count)
            best_net_gain = max(best_net_gain, net_gain)
            for player in range(1, game.players):
                out = others[(player - 1) * game.slots + slot, n]
                _write_slot(game, at, seen, known, player, slot, out)
        _write_table(game, at, seen, known, best_net_gain, table[n])


@compiled
def _rank_at(rules: Struct, seen: Array, start: int) -> int:
    """Read a one-hot card."""
    ones = positive_bits(load(seen, start, SYMBOLS)) & (1 << rules.num_ranks) - 1 | 1 << _NO_RANK
    return count_bits((ones & -ones) - 1)


@compiled
def _append(out: Array, count: int, features: Any) -> int:
    for n, feature in enumerate(features):
        out[count + n] = feature
    return count + len(features)


@compiled
def _note_card_in_play(rules: Struct, at: Struct, seen: Array, notes: Struct) -> None:
    notes.card = _rank_at(rules, seen, widen(at.held))
    notes.gains_at, notes.matches_at = at.held_gain, at.held_matches
    if notes.card == _NO_RANK and not pick(seen, at.held + rules.num_ranks):
        notes.card = _rank_at(rules, seen, widen(at.top_discard))
        notes.gains_at, notes.matches_at = at.top_gain, at.top_matches
    notes.card_outs = 0.0 if notes.card == _NO_RANK else pick(seen, at.unseen + notes.card)


@compiled
def _note_ranks(rules: Struct, at: Struct, seen: Array, notes: Struct, player: int) -> None:
    ranks, first = notes.ranks[player], player * rules.slots
    for slot in range(rules.slots):
        ranks[slot] = _rank_at(rules, seen, at.grids + (first + slot) * (rules.num_ranks + 1))
    for rank in range(RANKS):
        notes.loose[player, rank] = notes.pairing[player, rank] = 0.0
        notes.blind_pairs[player, rank], notes.nearly_paired[rank] = 0.0, 0
    notes.downs[player], notes.worst[player] = 0.0, -math.inf

    for column in range(COLUMNS):
        column_value, column_downs = 0.0, 0
        for slot in range(column, rules.slots, COLUMNS):
            column_value += pick(seen, at.slot_value + first + slot)
            column_downs += ranks[slot] == _NO_RANK
        notes.downs[player] += column_downs
        for slot in range(column, rules.slots, COLUMNS):
            rank, copies = ranks[slot], 0
            for other in range(column, rules.slots, COLUMNS):
                copies += ranks[other] == rank
            notes.copies[player, slot] = copies
            paired = pick(seen, at.slot_paired + first + slot)
            replaceable = not paired if rules.replace_face_up else rank == _NO_RANK
            value = pick(seen, at.slot_value + first + slot) * replaceable
            notes.worst[player] = max(notes.worst[player], value)
            if rank == _NO_RANK or copies == rules.rows:
                continue
            notes.loose[player, rank] += 1
            if copies == rules.rows - 1 and (rules.replace_face_up or column_downs):
                saved = column_value - notes.matched[rank]
                best = notes.pairing[player, rank] if notes.nearly_paired[rank] else saved
                notes.pairing[player, rank] = max(best, saved)
                notes.blind_pairs[player, rank] += column_downs
                notes.nearly_paired[rank] += 1


@compiled
def _note_uses(rules: Struct, at: Struct, seen: Array, notes: Struct, player: int) -> None:
    prospect = 0.0
    for rank in range(rules.num_ranks):
        # Unless the rank would complete every column, it can go to one where it saves nothing.
        if notes.nearly_paired[rank] < COLUMNS * (rules.rows - 1):
            notes.pairing[player, rank] = max(notes.pairing[player, rank], 0.0)
        replacing = notes.worst[player] - notes.points[rank]
        notes.use[player, rank] = use = max(notes.pairing[player, rank], replacing, 0.0)
        prospect += use * pick(seen, at.stock_odds + rank)
    notes.prospect[player] = prospect


@compiled
def _note_fates(rules: Struct, at: Struct, seen: Array, notes: Struct) -> None:
    all_unseen = 1e-6
    for rank in range(rules.num_ranks):
        all_unseen += pick(seen, at.unseen + rank)
        fates = notes.fates[rank]
        fates[_GIFT] = max(notes.use[1, rank] - notes.prospect[1], 0.0) * 2
        fates[_PAIRING] = notes.pairing[1, rank]
        fates[_BLIND_PAIRS] = notes.blind_pairs[1, rank]
        fates[_LOOSE_FOR_NEXT] = notes.loose[1, rank]
        fates[_LOOSE_FOR_MOVER] = notes.loose[0, rank]
        fates[_LOOSE_FOR_LAST] = notes.loose[rules.players - 1, rank]
    for fate in range(_FATES):
        total = 0.0
        for rank in range(rules.num_ranks):
            total += notes.fates[rank, fate] * pick(seen, at.unseen + rank)
        notes.blind_fates[fate] = total / all_unseen

    others = 0.0
    for player in range(1, rules.players):
        others += pick(seen, at.expected_score + player)
    notes.lead = others / (rules.players - 1) - pick(seen, at.expected_score)


@compiled
def _fate_count(rules: Struct) -> int:
    return _FATES if rules.players > 2 else _LOOSE_FOR_LAST


@compiled
def _write_slot(
    rules: Struct, at: Struct, seen: Array, notes: Struct, player: int, slot: int, out: Array
) -> int:
    """Write what every player's slots have, and return how many features that is."""
    first, rank = player * rules.slots, notes.ranks[player, slot]
    value_beside = downs_beside = outs_beside = 0.0
    for other in range(slot % COLUMNS, rules.slots, COLUMNS):
        if other != slot:
            value_beside += pick(seen, at.slot_value + first + other)
            downs_beside += notes.ranks[player, other] == _NO_RANK
            outs_beside += pick(seen, at.slot_outs + first + other)
    loose_elsewhere = -notes.loose[player, rank]
    for other in range(rules.players):
        loose_elsewhere += notes.loose[other, rank]

    value, down = np.float64(pick(seen, at.slot_value + first + slot)), 1.0 * (rank == _NO_RANK)
    paired = np.float64(pick(seen, at.slot_paired + first + slot))
    outs = np.float64(pick(seen, at.slot_outs + first + slot))
    gain = np.float64(pick(seen, notes.gains_at + first + slot))
    matches = np.float64(pick(seen, notes.matches_at + first + slot))
    last = down * (notes.downs[player] == 1)
    low, high = min(value - 0.2, 0.0) * 3, max(value - 0.5, 0.0) * 2
    count = _append(out, 0, (value, down, paired, outs, gain, matches, last))
    count = _append(out, count, (value_beside, downs_beside, outs_beside))
    count = _append(out, count, (low, high, loose_elsewhere))
    if rules.rows > 2:
        out[count] = (notes.copies[player, slot] - 1) * (1 - down)
        count += 1
    return count


@compiled
def _write_own_slot(
    rules: Struct, at: Struct, seen: Array, notes: Struct, slot: int, out: Array, count: int
) -> float:
    """Add what only the mover's slots have, and return the slot's net gain."""
    rank, fates = notes.ranks[0, slot], _fate_count(rules)
    down, downs_beside = 1.0 * (rank == _NO_RANK), 0.0
    for fate in range(fates):
        out[count + fate] = notes.fates[rank, fate] + notes.blind_fates[fate] * down
        out[count + fates + fate] = 0
    for other in range(slot % COLUMNS, rules.slots, COLUMNS):
        if other != slot:
            downs_beside += notes.ranks[0, other] == _NO_RANK
            for fate in range(fates):
                out[count + fates + fate] += notes.fates[notes.ranks[0, other], fate]

    gain = np.float64(pick(seen, notes.gains_at + slot))
    net_gain: float = gain - out[count + _GIFT] / 2
    card_value, card_fates = notes.points[notes.card], notes.fates[notes.card]
    extras = (
        down * (notes.downs[0] == 1) * (notes.lead + gain),
        net_gain,
        downs_beside * notes.card_outs,
        downs_beside * card_value,
        downs_beside * card_fates[_LOOSE_FOR_NEXT],
        down * card_value,
        down * card_fates[_GIFT],
    )
    _append(out, count + 2 * fates, extras)
    return net_gain


@compiled
def _write_table(
    rules: Struct, at: Struct, seen: Array, notes: Struct, best_net_gain: float, out: Array
) -> None:
    card, players, later = notes.card, rules.players, np.float64(pick(seen, at.rounds_left))
    for phase in range(OVER + 1):
        out[phase] = pick(seen, at.phase + phase)
    progress = np.float64(pick(seen, at.stock_size)), np.float64(pick(seen, at.turns_left)), later
    count, stock_value = _append(out, OVER + 1, progress), 0.0
    for rank in range(rules.num_ranks):
        out[count + rank] = rank == card
        stock_value += pick(seen, at.stock_odds + rank) * notes.points[rank]
    count += rules.num_ranks
    for fate in range(_fate_count(rules)):
        out[count + fate] = notes.fates[card, fate]
    count += _fate_count(rules)
    count = _append(out, count, (notes.card_outs, notes.points[card], best_net_gain * 2))

    best_total = math.inf
    for player in range(players):
        features = (
            pick(seen, at.expected_score + player) - 2.0,
            pick(seen, at.face_down + player) * 2.0,
            notes.worst[player],
            notes.prospect[player] * 3,
            notes.use[player, card] * 2,
            1.0 * (notes.downs[player] == 1),
            1.0 * (notes.downs[player] == 2),
        )
        for n, feature in enumerate(features):
            out[count + n * players + player] = feature
        if player:
            best_total = min(best_total, pick(seen, at.totals + player))
    count += len(features) * players

    urgency = math.sqrt((1 - later) / (1 + 7 * later))
    standing = math.tanh((best_total - pick(seen, at.totals)) * 10 * urgency / 2) * 2
    _append(out, count, (notes.lead, standing, stock_value * 5 - 2.5))

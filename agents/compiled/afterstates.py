"""The champion's value network: what it is told about a position, and its forward pass.

It rates positions in which nobody holds a card, from the mover's seat. The top discard may be
DOWN: a card that was replaced blind, and is yet to be turned up. A grid is described by the
types of its columns, so the order of columns and of rows cannot matter.
"""

from typing import NamedTuple

import numpy as np

from golf_agents.compiled.bots import best_placement, weigh
from golf_env.kernel.jit import compiled, entry, inlined, vectorised
from golf_env.kernel.moves import count_bits, left_of
from golf_env.kernel.odds import ANY, MIXED, SYMBOLS, expected_column, symbol, with_card
from golf_env.kernel.state import COLUMNS, DRAW, FLIP, NO_CARD, Array, Struct, widen

LANES = 4  # Features and neurons are worked through this many at a time.
SEAT_FEATURES = COLUMNS + 4
TABLE_FEATURES = 6
TABLE_INPUTS = 3 * SYMBOLS + TABLE_FEATURES - 1
LOW_CARD = 1  # points


class Workspace(NamedTuple):
    """A network's weights, and one thread's room to compute in."""

    column_types: Array  # a number for each unordered set of up to three symbols
    seat_inputs: int  # how many inputs each seat has
    embedding: Array  # the first layer: a row for each input, and then the bias
    layers: Array  # the other layers: for each neuron, its weights and then its bias
    widths: Array
    inputs: Array  # the features that are not 0: which they are,
    amounts: Array  # and their values
    scores: Array  # each grid's expected score as it lies, from the mover on
    neurons: Array  # two rows, which layers read and write in turn
    odds: Array


@inlined
def summarise_column(rows: int, grid: Array, column: int, odds: Struct) -> tuple[float, int, int]:
    """Sum up a whole column, as `golf_env.kernel.odds` does."""
    summary = with_card(odds, (0.0, 0, ANY), grid[column])
    for row in range(1, rows):
        summary = with_card(odds, summary, grid[row * COLUMNS + column])
    return summary


@compiled
def describe(rules: Struct, table: Struct, work: Workspace) -> None:
    """Fill in the workspace's inputs, amounts and scores."""
    odds, inputs, amounts = work.odds[0], work.inputs, work.amounts
    weigh(rules, table, NO_CARD, odds)
    pool = table.recycled if table.reshuffled else table.unseen
    per_card = 1.0 / max(table.stock_size if table.reshuffled else odds.total, 1.0)
    seat = widen(table.to_move)
    for place in range(rules.players):
        grid, at, first = table.grids[seat], place * SEAT_FEATURES, place * work.seat_inputs
        score = open_outs = shown_outs = 0.0
        for column in range(COLUMNS):
            summary = summarise_column(rules.rows, grid, column, odds)
            points, outs = expected_column(odds, summary), 0
            for slot in range(column, rules.slots, COLUMNS):
                outs += pool[grid[slot]] if grid[slot] >= 0 else 0
            score += points
            open_outs += outs * points * (summary[1] > 0)
            shown_outs += outs * points * (summary[1] == 0)
            third = symbol(grid[column + 2 * COLUMNS]) if rules.rows == 3 else MIXED
            kind = work.column_types[symbol(grid[column]), symbol(grid[column + COLUMNS]), third]
            inputs[at + column], amounts[at + column] = first + 4 + rules.slots + kind, 1.0
        work.scores[place] = score
        at += COLUMNS
        inputs[at], amounts[at] = first, score * 0.1 - 1.5
        inputs[at + 1], amounts[at + 1] = first + 1, open_outs * per_card
        inputs[at + 2], amounts[at + 2] = first + 2, shown_outs * per_card
        inputs[at + 3], amounts[at + 3] = first + 3 + count_bits(table.face_down[seat]), 1.0
        seat = left_of(rules, seat)

    top, gain = table.pile[table.pile_size - 1], 0.0
    if top >= 0:
        _, gain = best_placement(rules, table, table.to_move, top, odds)
    stock_points = low_cards = 0
    for rank in range(rules.ranks):
        stock_points += pool[rank] * rules.points[rank]
        low_cards += pool[rank] * (rules.points[rank] <= LOW_CARD)
    at, first = rules.players * SEAT_FEATURES, rules.players * work.seat_inputs
    for number in range(TABLE_FEATURES):
        inputs[at + number] = first + number
    amounts[at] = max(gain, 0.0) * 0.2
    amounts[at + 1] = (stock_points * per_card - 5.5) * 0.5
    amounts[at + 2] = low_cards * per_card * 4.0 - 1.0
    amounts[at + 3] = (odds.points[ANY] - 5.5) * 0.25
    amounts[at + 4] = table.stock_size / rules.deck_size
    stage = 0 if table.phase == DRAW else 1 if table.phase == FLIP else 2
    inputs[at + 5] += stage * SYMBOLS + symbol(top)
    amounts[at + 5] = 1.0


@compiled
def run_network(work: Workspace) -> int:
    """Rate the position that was last described. Return the row of neurons with the outputs."""
    _embed(work.embedding, work.inputs, work.amounts, work.neurons[0])
    start = 0
    for layer in range(1, work.widths.size):
        fan_in, fan_out = work.widths[layer - 1], work.widths[layer]
        below, above = work.neurons[(layer - 1) % 2], work.neurons[layer % 2]
        _dense(work.layers[start:], fan_in, fan_out, below, above)
        start += (fan_in + LANES * 2) * fan_out
    return int((work.widths.size - 1) % 2)


@vectorised
def _embed(embedding: Array, inputs: Array, amounts: Array, out: Array) -> None:
    bias = embedding[embedding.shape[0] - 1]
    for n in range(bias.size):
        out[n] = bias[n]
    for k in range(0, inputs.size, LANES):
        a, b = embedding[inputs[k]], embedding[inputs[k + 1]]
        c, d = embedding[inputs[k + 2]], embedding[inputs[k + 3]]
        wa, wb, wc, wd = amounts[k], amounts[k + 1], amounts[k + 2], amounts[k + 3]
        for n in range(bias.size):
            out[n] += wa * a[n] + wb * b[n] + wc * c[n] + wd * d[n]


@vectorised
def _dense(weights: Array, fan_in: int, fan_out: int, below: Array, out: Array) -> None:
    """Apply ReLU to `below`, and then a layer."""
    for n in range(fan_in):
        below[n] = max(below[n], np.float32(0))
    stride = fan_in + LANES * 2  # The bias is padded, so that rows stay aligned.
    for k in range(0, fan_out, LANES):
        a, b = weights[k * stride :], weights[(k + 1) * stride :]
        c, d = weights[(k + 2) * stride :], weights[(k + 3) * stride :]
        sa, sb, sc, sd = a[fan_in], b[fan_in], c[fan_in], d[fan_in]
        for n in range(fan_in):
            sa += a[n] * below[n]
            sb += b[n] * below[n]
            sc += c[n] * below[n]
            sd += d[n] * below[n]
        out[k], out[k + 1], out[k + 2], out[k + 3] = sa, sb, sc, sd


@entry
def describe_many(
    rules: Array, positions: Array, work: Workspace, inputs: Array, amounts: Array, scores: Array
) -> None:
    """Write each position's features and expected scores, for training."""
    for row in range(positions.size):
        describe(rules[0], positions[row], work)
        for k in range(work.inputs.size):
            inputs[row, k], amounts[row, k] = work.inputs[k], work.amounts[k]
        for place in range(work.scores.size):
            scores[row, place] = work.scores[place]

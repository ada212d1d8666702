"""The layers of the built-in policy networks, for a few tables at a time.

This is `apply_layers` of `golf_agents.models.policy_network`, and tests hold the two to the same
logits. It skips every input that is 0, as half of them are, and needs no arrays of a batch's size.
"""

import math
from typing import NamedTuple

from golf_agents.compiled.layers import BLOCK
from golf_env.kernel.jit import compiled, entry, inlined
from golf_env.kernel.lanes import Lanes, add_product, load, pick, store, where, zeros
from golf_env.kernel.state import FIRST_SLOT, Array, Index, widen

TILE = 16  # tables that go through a block of weights while it is in the fastest cache
LINEAR, RELU, TANH = range(3)
# A network lists its layers in this order, with empty ones for those that its kind lacks.
HEADS = ("slot", "own_slot", "slot_logits", "context", "slot_logit", "logits")
_SLOT, _OWN_SLOT, _SLOT_LOGITS, _CONTEXT, _SLOT_LOGIT, _LOGITS, _HIDDEN = range(len(HEADS) + 1)
# The sets of neurons. The trunk's layers take turns in the first two.
_TRUNK, _HEAD, OWN_SLOTS = 0, 2, 3


class Policy(NamedTuple):
    """A network's weights, and one thread's scratch space with a row for each table of a tile."""

    weights: Array  # as `Layers.weights`
    layers: Array  # for each: its first row of weights, its inputs and its outputs
    activation: int
    counts: Array  # a layer's inputs that are not 0: how many they are,
    places: Array  # where their weights are in a block,
    amounts: Array  # and their values
    neurons: Array  # by set and table, with room for the widest layer and one more block


@entry
def rate_mlp(policy: Policy, observations: Array, all_logits: Array) -> None:
    """Write the logits of an `mlp` network."""
    for first in range(0, len(all_logits), TILE):
        _apply_trunk(policy, observations[first:], all_logits[first : first + TILE])


@entry
def rate_relations(
    policy: Policy, own: Array, others: Array, table: Array, all_logits: Array
) -> None:
    """Write the logits of a `relations` network."""
    slots, width, activation = len(own), policy.layers[_SLOT, 2], policy.activation
    joined, head = policy.neurons[_TRUNK], policy.neurons[_HEAD]
    table_at = (2 + len(others) // slots) * width
    for first in range(0, len(all_logits), TILE):
        logits = all_logits[first : first + TILE]
        tables = len(logits)
        _clear(joined, tables, table_at)
        for slot in range(slots):
            read = policy.neurons[OWN_SLOTS + slot]
            _apply(policy, _OWN_SLOT, activation, tables, own[slot][first:], read)
            _add_share(joined, tables, 0, read, 2 * width, slots)
        for slot in range(len(others)):
            _apply(policy, _SLOT, activation, tables, others[slot][first:], head)
            _add_share(joined, tables, (2 + slot // slots) * width, head, width, slots)
        for n in range(tables):
            for k in range(table.shape[1]):
                joined[n, Index(table_at + k)] = table[Index(first + n), k]

        features = policy.neurons[_apply_trunk(policy, joined, logits)]
        _apply(policy, _SLOT_LOGITS, widen(LINEAR), tables, features, head)
        for n in range(tables):
            for slot in range(slots):
                product = _dot(policy.neurons[OWN_SLOTS + slot, n], head[n], 2 * width)
                logits[n, FIRST_SLOT + slot] = product / 4


@entry
def rate_slots(
    policy: Policy, by_slot: Array, rest: Array, observations: Array, all_logits: Array
) -> None:
    """Write the logits of a `slots` network. `by_slot` and `rest` are places in an observation."""
    (players, slots, _), width = by_slot.shape, policy.layers[_SLOT, 2]
    joined, head = policy.neurons[_TRUNK], policy.neurons[_HEAD]
    card, own = policy.neurons[OWN_SLOTS], policy.neurons[OWN_SLOTS + 1]
    for first in range(0, len(all_logits), TILE):
        seen, logits = observations[first : first + TILE], all_logits[first : first + TILE]
        tables = len(logits)
        _clear(joined, tables, players * width)
        for player in range(players):
            for slot in range(slots):
                _gather(seen, by_slot[player, slot], card, 0)
                _apply(policy, _SLOT, policy.activation, tables, card, head)
                _add_share(joined, tables, player * width, head, width, slots)
        _gather(seen, rest, joined, players * width)

        features = policy.neurons[_apply_trunk(policy, joined, logits)]
        _apply(policy, _CONTEXT, widen(LINEAR), tables, features, head)
        for slot in range(slots):
            _gather(seen, by_slot[0, slot], card, 0)
            _apply(policy, _OWN_SLOT, widen(LINEAR), tables, card, own)
            for n in range(tables):
                for block in range(0, 2 * width, BLOCK):
                    totals = load(own[n], block, BLOCK) + load(head[n], block, BLOCK)
                    _activate(policy.activation, totals, own[n], block)
            _apply(policy, _SLOT_LOGIT, widen(LINEAR), tables, own, card)
            for n in range(tables):
                logits[n, FIRST_SLOT + slot] = card[n, 0]


@compiled
def _apply_trunk(policy: Policy, inputs: Array, logits: Array) -> int:
    """Write the logits of the layer `logits`, and return the set of neurons that it has read."""
    last, tables, head = _TRUNK, len(logits), policy.neurons[_HEAD]
    for layer in range(_HIDDEN, len(policy.layers)):
        last = 1 - last
        _apply(policy, layer, policy.activation, tables, inputs, policy.neurons[last])
        inputs = policy.neurons[last]
    _apply(policy, _LOGITS, widen(LINEAR), tables, inputs, head)
    for n in range(tables):
        for action in range(policy.layers[_LOGITS, 2]):
            logits[n, action] = head[n, action]
    return last


@compiled
def _apply(
    policy: Policy, layer: int, activation: int, tables: int, inputs: Array, outputs: Array
) -> None:
    """Work out a layer. Its outputs are filled up with zeros to a whole block."""
    weights, fan_in, width = policy.weights, policy.layers[layer, 1], policy.layers[layer, 2]
    for n in range(tables):
        row, places, amounts, count = inputs[n], policy.places[n], policy.amounts[n], 0
        for k in range(fan_in):
            amount = pick(row, k)
            places[Index(count)], amounts[Index(count)] = k * BLOCK, amount
            count += amount != 0
        policy.counts[n] = count

    # Two blocks at once, so that each addition need not wait for the one before.
    start, stride = policy.layers[layer, 0] * BLOCK, (fan_in + 1) * BLOCK
    for first in range(0, width, 2 * BLOCK):
        for n in range(tables):
            places, amounts, count = policy.places[n], policy.amounts[n], policy.counts[n]
            low = load(weights, start + fan_in * BLOCK, BLOCK)
            if width - first > BLOCK:
                high = load(weights, start + stride + fan_in * BLOCK, BLOCK)
                for k in range(count):
                    at, amount = start + pick(places, k), pick(amounts, k)
                    low = add_product(low, load(weights, at, BLOCK), amount)
                    high = add_product(high, load(weights, at + stride, BLOCK), amount)
                _activate(activation, high, outputs[n], first + BLOCK)
            else:
                for k in range(count):
                    at, amount = start + pick(places, k), pick(amounts, k)
                    low = add_product(low, load(weights, at, BLOCK), amount)
            _activate(activation, low, outputs[n], first)
        start += 2 * stride


@inlined
def _activate(activation: int, totals: Lanes, outputs: Array, first: int) -> None:
    """Write a block of neurons. A NaN stays one."""
    if activation == RELU:
        nothing = zeros(outputs, BLOCK)
        totals = where(totals < nothing, nothing, totals)
    store(outputs, first, totals, BLOCK)
    if activation == TANH:
        for k in range(first, first + BLOCK):
            outputs[Index(k)] = math.tanh(outputs[Index(k)])


@compiled
def _clear(neurons: Array, tables: int, width: int) -> None:
    for n in range(tables):
        for first in range(0, width, BLOCK):
            store(neurons[n], first, zeros(neurons, BLOCK), BLOCK)


@compiled
def _add_share(means: Array, tables: int, start: int, read: Array, width: int, slots: int) -> None:
    """Add a slot's neurons to the mean of its grid, and the zeros after them to what follows."""
    share = 1 / slots
    for n in range(tables):
        for first in range(0, width, BLOCK):
            mean = load(means[n], start + first, BLOCK)
            mean = add_product(mean, load(read[n], first, BLOCK), share)
            store(means[n], start + first, mean, BLOCK)


@compiled
def _dot(these: Array, those: Array, width: int) -> float:
    products = zeros(these, BLOCK)
    for first in range(0, width, BLOCK):
        products = products + load(these, first, BLOCK) * load(those, first, BLOCK)
    total = 0.0
    for lane in range(0, BLOCK, 4):
        front = pick(products, lane) + pick(products, lane + 1)
        total += front + (pick(products, lane + 2) + pick(products, lane + 3))
    return total


@compiled
def _gather(observations: Array, places: Array, out: Array, start: int) -> None:
    for n in range(len(observations)):
        for k in range(places.size):
            out[n, Index(start + k)] = pick(observations[n], places[k])

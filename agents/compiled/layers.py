"""The forward pass of a ReLU network, which skips every input that is 0.

A position has few features, and most neurons are silent. So each layer is a weighted sum of the
rows of its matrix that belong to the others. The order of that sum decides how it is rounded, and
so how the champion plays: it must stay as it is.
"""

from typing import NamedTuple

import numpy as np

from golf_env.kernel.jit import inlined
from golf_env.kernel.lanes import add_product, load, pick, positive_bits, store, zeros
from golf_env.kernel.moves import count_bits
from golf_env.kernel.state import Array, Index

BLOCK = 32  # neurons whose weights lie side by side
GROUP = 8  # neurons that are checked for silence at once
# Positions go through each layer together. Those of one search are alike, so they find most of
# their rows in the fastest cache, which is too small for one position's rows of all the layers.
BATCH = 12
# For each pattern of bits, the places of its ones come first.
_ONES = np.array(
    [sorted(range(GROUP), key=lambda n: ~bits >> n & 1) for bits in range(1 << GROUP)], np.int8
)


class Layers(NamedTuple):
    """A network's weights, and one thread's scratch space with a row for each position."""

    weights: Array  # for each block of each layer: a row for each input, and then the bias
    fan_ins: Array
    blocks: Array
    counts: Array  # a layer's inputs that are not 0: how many they are,
    inputs: Array  # which,
    amounts: Array  # and their values
    neurons: Array


def in_blocks(weight: Array, bias: Array) -> Array:
    """Lay a layer out as `Layers.weights` has it. The last block is filled up with zeros."""
    neurons = np.pad(np.column_stack([weight, bias]), [(0, -len(bias) % BLOCK), (0, 0)])
    return neurons.reshape(-1, BLOCK, neurons.shape[1]).transpose(0, 2, 1).reshape(-1, BLOCK)


@inlined
def run_layers(layers: Layers, positions: int) -> None:
    """Turn the inputs of so many positions into outputs, which are left in their first neurons."""
    first = 0
    for layer in range(layers.fan_ins.size):
        fan_in, blocks, done = layers.fan_ins[layer], layers.blocks[layer], 0
        for n in range(positions):
            count = _list_active(layers, n, fan_in) if layer else layers.counts[n]
            layers.inputs[n, Index(count)], layers.amounts[n, Index(count)] = fan_in, 1.0
            layers.counts[n] = count + 1
        # The more blocks are summed at once, the less each addition waits for the one before.
        stride = (fan_in + 1) * BLOCK
        while done < blocks:
            if blocks - done >= 4:
                done += _sum_rows(4, layers, positions, first, stride, done)
            elif blocks - done >= 2:
                done += _sum_rows(2, layers, positions, first, stride, done)
            else:
                done += _sum_rows(1, layers, positions, first, stride, done)
        first += blocks * stride


@inlined
def _list_active(layers: Layers, n: int, width: int) -> int:
    """Make the neurons above 0 the next layer's inputs, and count them."""
    neurons, inputs, amounts, count = layers.neurons[n], layers.inputs[n], layers.amounts[n], 0
    for group in range((width + GROUP - 1) // GROUP):
        levels = load(neurons, group * GROUP, GROUP)
        active = positive_bits(levels)
        places = load(_ONES, active * GROUP, GROUP)
        store(inputs, count, places + group * GROUP, GROUP)
        store(amounts, count, pick(levels, places), GROUP)
        count += count_bits(active)
    return count


@inlined
def _sum_rows(
    blocks: int, layers: Layers, positions: int, first: int, stride: int, done: int
) -> int:
    """Work out the next one, two or four blocks of neurons, in registers. Return how many."""
    weights = layers.weights
    for n in range(positions):
        inputs, amounts, out = layers.inputs[n], layers.amounts[n], layers.neurons[n]
        a = b = c = d = zeros(weights, BLOCK)
        for k in range(layers.counts[n]):
            at, amount = first + done * stride + pick(inputs, k) * BLOCK, pick(amounts, k)
            a = add_product(a, load(weights, at, BLOCK), amount)
            if blocks >= 2:
                b = add_product(b, load(weights, at + stride, BLOCK), amount)
            if blocks == 4:
                c = add_product(c, load(weights, at + 2 * stride, BLOCK), amount)
                d = add_product(d, load(weights, at + 3 * stride, BLOCK), amount)
        store(out, done * BLOCK, a, BLOCK)
        if blocks >= 2:
            store(out, (done + 1) * BLOCK, b, BLOCK)
        if blocks == 4:
            store(out, (done + 2) * BLOCK, c, BLOCK)
            store(out, (done + 3) * BLOCK, d, BLOCK)
    return blocks

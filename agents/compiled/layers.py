"""The forward pass of a ReLU network on one position, which skips every input that is 0.

A position has few features, and most neurons are silent. So each layer is a weighted sum of the
rows of its matrix that belong to the others. The order of that sum decides how it is rounded, and
so how the champion plays: it must stay as it is.
"""

from typing import NamedTuple

import numpy as np

from golf_env.kernel.jit import inlined
from golf_env.kernel.lanes import add_product, count_bits, load, pick, positive_bits, store, zeros
from golf_env.kernel.state import Array

BLOCK = 32  # neurons whose weights lie side by side
GROUP = 8  # neurons that are checked for silence at once
# For each pattern of bits, the places of its ones come first.
_ONES = np.array(
    [sorted(range(GROUP), key=lambda n: ~bits >> n & 1) for bits in range(1 << GROUP)], np.int32
)


class Layers(NamedTuple):
    """A network's weights, and one thread's scratch space to compute in."""

    weights: Array  # for each block of each layer: a row for each input, and then the bias
    fan_ins: Array
    blocks: Array
    inputs: Array  # which of a layer's inputs are not 0
    levels: Array  # a row with the values of each layer's inputs, and one for the outputs


@inlined
def run_layers(layers: Layers, count: int) -> None:
    """Turn the first `count` inputs into outputs, which are left in the last row of levels."""
    weights, inputs, first = layers.weights, layers.inputs, 0
    for layer in range(layers.fan_ins.size):
        levels, out = layers.levels[layer], layers.levels[layer + 1]
        fan_in, blocks, done = layers.fan_ins[layer], layers.blocks[layer], 0
        if layer:
            count = _list_active(levels, layers.blocks[layer - 1] * BLOCK, inputs)
        inputs[count], levels[fan_in], stride = fan_in, 1.0, (fan_in + 1) * BLOCK
        # The more blocks are summed at once, the less each addition waits for the one before.
        while done < blocks:
            terms = inputs, levels, count + 1
            if blocks - done >= 4:
                done += _sum_rows(4, weights, first + done * stride, stride, *terms, out, done)
            elif blocks - done >= 2:
                done += _sum_rows(2, weights, first + done * stride, stride, *terms, out, done)
            else:
                done += _sum_rows(1, weights, first + done * stride, stride, *terms, out, done)
        first += blocks * stride


@inlined
def _list_active(levels: Array, width: int, inputs: Array) -> int:
    count = 0
    for group in range(width // GROUP):
        active = positive_bits(load(levels, group * GROUP, GROUP))
        store(inputs, count, load(_ONES, active * GROUP, GROUP) + group * GROUP, GROUP)
        count += count_bits(active)
    return count


@inlined
def _sum_rows(
    blocks: int,
    weights: Array,
    first: int,
    stride: int,
    inputs: Array,
    levels: Array,
    count: int,
    out: Array,
    done: int,
) -> int:
    """Work out one, two or four blocks of neurons in vector registers. Return how many."""
    a = b = c = d = zeros(weights, BLOCK)
    for n in range(count):
        row = pick(inputs, n)
        level, at = pick(levels, row), first + row * BLOCK
        a = add_product(a, load(weights, at, BLOCK), level)
        if blocks >= 2:
            b = add_product(b, load(weights, at + stride, BLOCK), level)
        if blocks == 4:
            c = add_product(c, load(weights, at + 2 * stride, BLOCK), level)
            d = add_product(d, load(weights, at + 3 * stride, BLOCK), level)
    store(out, done * BLOCK, a, BLOCK)
    if blocks >= 2:
        store(out, (done + 1) * BLOCK, b, BLOCK)
    if blocks == 4:
        store(out, (done + 2) * BLOCK, c, BLOCK)
        store(out, (done + 3) * BLOCK, d, BLOCK)
    return blocks

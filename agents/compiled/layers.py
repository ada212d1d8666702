"""The forward pass of a ReLU network on one position, which skips every input that is 0.

A position has few features, and most neurons are silent. So each layer is a weighted sum of the
rows of its matrix that belong to the others.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from golf_env.kernel.jit import compiled
from golf_env.kernel.state import Array

BLOCK = 32  # neurons that are summed at once, in the processor's vector registers


class Layers(NamedTuple):
    """A network's weights, and one thread's scratch space to compute in."""

    weights: Array  # for each block of each layer: a row for each input, and then the bias
    fan_ins: Array
    blocks: Array
    inputs: Array  # a layer's inputs that are not 0: which they are,
    amounts: Array  # and their values
    neurons: Array


@compiled
def run_layers(layers: Layers, count: int) -> None:
    """Turn the first `count` inputs into outputs, which are left in the first neurons."""
    inputs, amounts, neurons, first = layers.inputs, layers.amounts, layers.neurons, 0
    for layer in range(layers.fan_ins.size):
        fan_in = layers.fan_ins[layer]
        if layer:
            count = 0
            for n in range(fan_in):
                at, level = np.uint64(count), neurons[n]  # Unsigned, it needs no wrapping around.
                inputs[at], amounts[at] = n, level
                count += level > 0
        inputs[count], amounts[count] = fan_in, 1.0
        for block in range(layers.blocks[layer]):
            _sum_rows(layers.weights[first:], inputs, amounts, count + 1, neurons[block * BLOCK :])
            first += fan_in + 1


def _typed_sum_rows(_: Any, weights: Any, rows: Any, amounts: Any, count: Any, out: Any) -> Any:
    """Compile `out[:BLOCK] = amounts[:count] @ weights[rows[:count]]`, for float32.

    Numba has no vector type, and as a plain loop the sum would go through memory at every row.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def data(number: int) -> Any:
            array = context.make_array(signature.args[number])
            return array(context, builder, arguments[number]).data

        block = ir.VectorType(ir.FloatType(), BLOCK)
        lanes = ir.VectorType(ir.IntType(32), BLOCK)(None)
        matrix, target = (builder.bitcast(data(n), block.as_pointer()) for n in (0, 4))
        total = cgutils.alloca_once_value(builder, block(None))
        with cgutils.for_range(builder, arguments[3]) as loop:
            row, amount = (builder.load(builder.gep(data(n), [loop.index])) for n in (1, 2))
            amount = builder.insert_element(block(None), amount, ir.IntType(32)(0))
            amount = builder.shuffle_vector(amount, amount, lanes)
            values = builder.load(builder.gep(matrix, [row]), align=4)
            term = builder.fmul(amount, values, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), target, align=4)

    return types.void(weights, rows, amounts, types.intp, out), generate


_sum_rows = intrinsic(_typed_sum_rows)

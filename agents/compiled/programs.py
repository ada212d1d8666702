"""Runs the operations that `golf_agents.models.tracing` has noted."""

from typing import Any

import numpy as np

from golf_env.kernel.features import observe, write_mask
from golf_env.kernel.jit import entry, inlined
from golf_env.kernel.state import Array, widen

# A line has the number of its operation, the cell of its result, and the cells of two inputs.
# With -n for its operation, it adds to n cells its first input times n weights from its second on.
UFUNCS = (
    np.add,
    np.multiply,
    np.subtract,
    np.maximum,
    np.equal,
    np.less,
    np.divide,
    np.power,
    np.tanh,
)
_ADD, _MULTIPLY, _SUBTRACT, _MAXIMUM, _EQUAL, _LESS, _DIVIDE, _POWER, _TANH = range(len(UFUNCS))


@entry
def run_program(
    public: Array,
    hands: Array,
    rules: Array,
    offsets: Array,
    odds: Array,
    program: Array,
    weights: Array,
    cells: Array,
    observation: Array,
    mask: Array,
) -> None:
    """Write the mover's observation, which is the first cells, and its mask. Then run the lines."""
    seat = widen(public[0].to_move)
    observe(rules[0], offsets[0], public[0], widen(hands[0]), seat, odds[0], observation)
    write_mask(rules[0], public[0], seat, mask)
    for line in range(len(program)):
        operation, out, second = program[line, 0], program[line, 1], program[line, 3]
        a = cells[program[line, 2]]
        if operation < 0:
            sums, factors = cells[out : out - operation], weights[second : second - operation]
            for n in range(sums.size):
                sums[n] += a * factors[n]
        else:
            cells[out] = _apply(operation, a, cells[second])


@inlined
def _apply(operation: int, a: Any, b: Any) -> Any:
    if operation == _ADD:
        return a + b
    if operation == _MULTIPLY:
        return a * b
    if operation == _SUBTRACT:
        return a - b
    if operation == _MAXIMUM:
        return np.maximum(a, b)
    if operation <= _LESS:
        return np.float32(a == b if operation == _EQUAL else a < b)
    if operation == _DIVIDE:
        return a / b
    return a**b if operation == _POWER else np.tanh(a)

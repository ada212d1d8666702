"""A policy's logits at a single table, without NumPy's hundreds of small calls.

`forward` runs once, on arrays that hold the numbers of memory cells and note what is done to them.
Compiled code then repeats that. So each network is still written only once.
"""

from functools import lru_cache, reduce
from typing import Any

import numpy as np

from golf_agents.compiled.programs import UFUNCS, run_program
from golf_agents.models.backend import NUMPY
from golf_agents.models.checkpoints import Checkpoint, Network
from golf_agents.models.policy_network import forward, layer_sizes
from golf_env import Rules
from golf_env.core import game_features, new_odds, observation_size, pack_layout, pack_rules
from golf_env.support import Array

_REWRITTEN: dict[Any, Any] = {
    np.negative: lambda x: 0 - x,
    np.absolute: lambda x: np.maximum(x, -x),
    np.minimum: lambda x, y: -np.maximum(-x, -y),
}


class TracedPolicy:
    """A built-in network under the rules that it was trained for, for one thread."""

    def __init__(self, checkpoint: Checkpoint, rules: Rules) -> None:
        header = checkpoint.header
        shape = header.network.model_dump_json(), rules, header.observation, header.episode_rounds
        program, self._start, self._logits, names = _trace(*shape)
        parts = [checkpoint.tensors[name].T for name in names]
        weights = np.concatenate(parts, axis=None, dtype=np.float32)
        offsets, self._size = pack_layout(rules, header.observation)
        self._given = pack_rules(rules), offsets, new_odds(rules), program, weights

    def __call__(self, public: Array, hands: Array) -> tuple[Array, Array]:
        """Return the mover's logits, as `forward` does but for rounding, and its mask."""
        cells, mask = self._start.copy(), np.empty(self._logits.shape, np.bool_)
        run_program(public, hands, *self._given, cells, cells[: self._size], mask[0])
        return cells.take(self._logits), mask


@lru_cache(maxsize=64)
def _trace(shape: str, rules: Rules, observation: str, rounds: int) -> tuple[Any, ...]:
    """Return the program, its first cells, those of the logits, and the order of the weights."""
    network, lines = Network.model_validate_json(shape), []
    memory: list[float] = []

    def new(values: Any) -> Array:
        memory.extend((values := np.asarray(values)).flat)
        return np.arange(len(memory) - values.size, len(memory)).reshape(values.shape)

    def note(*columns: Any) -> None:
        lines.append(np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, 4))

    class Cells(np.ndarray[Any, Any]):
        def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
            if method == "reduce":
                return reduce(ufunc, np.moveaxis(self, options["axis"], 0))
            if ufunc in _REWRITTEN:
                return _REWRITTEN[ufunc](*inputs)
            cells = [x if isinstance(x, Cells) else new(x) for x in inputs]
            out = new(np.zeros(np.broadcast(*cells).shape))
            note(UFUNCS.index(ufunc), out, cells[0], cells[-1])
            return out.view(Cells)

    def linear(inputs: Array, first: int, width: int) -> Array:
        inputs = np.hstack([np.asarray(inputs), new(np.ones((len(inputs), 1)))])
        out = new(np.zeros((len(inputs), width)))
        note(-width, out[:, :1], inputs, first + width * np.arange(inputs.shape[1]))
        return out.view(Cells)

    # In place of a layer's two arrays, `linear` gets their start and their width.
    places, first = dict[str, int](), 0
    for name, (width, inputs) in layer_sizes(network, rules, observation).items():
        if name != "value":
            places |= {f"{name}.weight": first, f"{name}.bias": width}
            first += width * (inputs + 1)
    backend = NUMPY._replace(
        linear=linear,
        join=lambda parts, axis: np.concatenate(parts, axis).view(Cells),
        transpose=np.transpose,
        dot=lambda x, y: (x * y).sum(2).T,
    )
    seen = new(np.zeros((1, observation_size(rules, observation))))
    if rounds == 1:  # as in `PolicyAgent`
        seen[:, game_features(rules, observation)] = new(0.0)
    logits = np.array(forward(backend, network, rules, observation, places, seen.view(Cells))[0])
    return np.concatenate(lines).astype(np.int32), np.array(memory, np.float32), logits, [*places]

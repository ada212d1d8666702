"""The policy networks, written once for NumPy, which plays, and torch, which trains.

`mlp` is a stack of layers over the observation. `slots` shares weights: one small layer reads
every slot of every grid, the trunk reads their sums, and one head rates each own slot. So it
learns a lesson once for all columns and rows.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from golf_agents.models.checkpoints import Network
from golf_env import Rules
from golf_env.core import RELATION_BLOCKS, observation_layout, observation_size
from golf_env.kernel import COLUMNS, FIRST_SLOT
from golf_env.support import Array


class Backend(NamedTuple):
    """The few operations in which array libraries differ."""

    linear: Callable[[Any, Any, Any], Any]  # inputs, a weight of shape (out, in), a bias
    relu: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    columns: Callable[[Any, Array], Any]  # picks columns of a matrix
    join: Callable[[list[Any]], Any]  # puts matrices side by side


def _linear(inputs: Array, weight: Array, bias: Array) -> Array:
    outputs: Array = inputs @ weight.T
    outputs += bias
    return outputs


NUMPY = Backend(
    linear=_linear,
    relu=lambda x: np.maximum(x, 0, out=x),
    tanh=np.tanh,
    columns=lambda x, index: x.take(index, axis=1, mode="clip"),
    join=lambda parts: np.concatenate(parts, axis=1),
)


@lru_cache(maxsize=64)
def _slot_inputs(rules: Rules, observation: str) -> tuple[Array, Array]:
    """Return where each slot's features are, as (players, slots, n), and where the others are."""
    layout, shape = observation_layout(rules, observation), (rules.num_players, rules.cards, -1)
    positions = np.arange(observation_size(rules, observation))
    cards = positions[layout["grids"]].reshape(shape)
    parts = [np.roll(cards, -first, axis=1) for first in range(0, rules.cards, COLUMNS)]
    for block in RELATION_BLOCKS:
        if block.name in layout and block.shape == "players * slots":
            parts.append(positions[layout[block.name]].reshape(shape))
    by_slot = np.concatenate(parts, axis=2)
    return by_slot, np.setdiff1d(positions, by_slot)


def layer_sizes(network: Network, rules: Rules, observation: str) -> dict[str, tuple[int, int]]:
    """Map each layer's name to its outputs and inputs. Only training needs the layer `value`."""
    sizes, width, actions = {}, observation_size(rules, observation), rules.num_actions
    if network.kind == "slots":
        by_slot, rest = _slot_inputs(rules, observation)
        head = 2 * network.slot_width
        sizes["slot"] = network.slot_width, by_slot.shape[2]
        sizes["own_slot"] = head, by_slot.shape[2]
        sizes["context"] = head, network.hidden[-1]
        sizes["slot_logit"] = 1, head
        width, actions = rules.num_players * network.slot_width + rest.size, FIRST_SLOT
    for number, outputs in enumerate(network.hidden):
        sizes[f"hidden{number}"], width = (outputs, width), outputs
    return sizes | {"logits": (actions, width), "value": (1, width)}


def forward(
    backend: Backend,
    network: Network,
    rules: Rules,
    observation: str,
    weights: Mapping[str, Any],
    inputs: Any,
) -> tuple[Any, Any]:
    """Return the logits of a batch of observations, and the features that a critic reads."""
    activation = getattr(backend, network.activation)

    def layer(name: str, x: Any) -> Any:
        return backend.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def trunk(x: Any) -> Any:
        for number in range(len(network.hidden)):
            x = activation(layer(f"hidden{number}", x))
        return x

    if network.kind == "mlp":
        features = trunk(inputs)
        return layer("logits", features), features

    by_slot, rest = _slot_inputs(rules, observation)
    # Tracing follows `shape`, but would freeze `len` at the size of its example.
    count, (players, slots, width) = inputs.shape[0], by_slot.shape
    cards = backend.columns(inputs, by_slot.ravel()).reshape(count, players, slots, width)
    read = activation(layer("slot", cards.reshape(-1, width))).reshape(count, players, slots, -1)
    grids = read.sum(2).reshape(count, -1) / slots
    features = trunk(backend.join([grids, backend.columns(inputs, rest)]))
    # `join` copies. The slice is contiguous in a batch of one only, and an export would rely on it.
    own_cards = backend.join([cards[:, 0]]).reshape(-1, width)
    own = layer("own_slot", own_cards).reshape(count, slots, -1)
    own = activation(own + layer("context", features)[:, None])
    slot_logits = layer("slot_logit", own.reshape(count * slots, -1)).reshape(count, slots)
    return backend.join([layer("logits", features), slot_logits]), features

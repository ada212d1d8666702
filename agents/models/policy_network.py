"""The policy networks, written once for NumPy, torch and JAX.

`mlp` is a stack of layers over the observation. `slots` shares weights: one small layer reads
every slot of every grid, the trunk reads their sums, and one head rates each own slot. So it
learns a lesson once for all columns and rows. `relations` shares them too, but reads the inputs of
`golf_agents.models.relations`, and its trunk says what to look for in an own slot.

In play, `golf_agents.compiled.policies` gives the same logits.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from golf_agents.models.backend import NUMPY, Backend
from golf_agents.models.checkpoints import Network, check_shapes
from golf_agents.models.relations import relations_of
from golf_env import Rules
from golf_env.core import RELATION_BLOCKS, observation_layout, observation_size
from golf_env.kernel import COLUMNS, FIRST_SLOT
from golf_env.support import Array

_STOCK_HEAD, _STOCK_TRUNK = "critic.value_net", "critic.mlp_extractor.value_net"


@lru_cache(maxsize=64)
def slot_inputs(rules: Rules, observation: str) -> tuple[Array, Array]:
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
        by_slot, rest = slot_inputs(rules, observation)
        head = 2 * network.slot_width
        sizes["slot"] = network.slot_width, by_slot.shape[2]
        sizes["own_slot"] = head, by_slot.shape[2]
        sizes["context"] = head, network.hidden[-1]
        sizes["slot_logit"] = 1, head
        width, actions = rules.num_players * network.slot_width + rest.size, FIRST_SLOT
    if network.kind == "relations":
        sample = relations_of(NUMPY, rules, np.zeros((1, width), np.float32))
        own, others, table = (part.shape[-1] for part in sample)
        head = 2 * network.slot_width
        sizes["slot"] = network.slot_width, others
        sizes["own_slot"] = head, own
        sizes["slot_logits"] = head, network.hidden[-1]
        width, actions = (rules.num_players + 1) * network.slot_width + table, FIRST_SLOT
    for number, outputs in enumerate(network.hidden):
        sizes[f"hidden{number}"], width = (outputs, width), outputs
    return sizes | {"logits": (actions, width), "value": (1, width)}


def inputs_of(backend: Backend, network: Network, rules: Rules, observations: Any) -> Sequence[Any]:
    """Do the part of `forward` that needs no weights. The batch is the last axis but one."""
    if network.kind == "relations":
        return relations_of(backend, rules, observations)
    return (observations,)


def forward(
    backend: Backend,
    network: Network,
    rules: Rules,
    observation: str,
    weights: Mapping[str, Any],
    observations: Any,
) -> tuple[Any, Any]:
    """Return the logits of a batch of observations, and the features that a critic reads."""
    inputs = inputs_of(backend, network, rules, observations)
    return apply_layers(backend, network, rules, observation, weights, inputs)


def values_of(
    backend: Backend,
    network: Network,
    rules: Rules,
    observation: str,
    weights: Mapping[str, Any],
    observations: Any,
) -> Any:
    """Return the critic's values of a batch of observations, as (N,)."""
    weights, head = dict(weights), "value"
    if f"{_STOCK_HEAD}.weight" in weights:  # SB3's own policy has a trunk for its critic.
        head = _STOCK_HEAD
        for n, part in product(range(len(network.hidden)), ("weight", "bias")):
            weights[f"hidden{n}.{part}"] = weights[f"{_STOCK_TRUNK}.{2 * n}.{part}"]
    check_shapes("the policy", weights, {head: (1, network.hidden[-1])})
    _, features = forward(backend, network, rules, observation, weights, observations)
    return features @ weights[f"{head}.weight"][0] + weights[f"{head}.bias"]


def apply_layers(
    backend: Backend,
    network: Network,
    rules: Rules,
    observation: str,
    weights: Mapping[str, Any],
    inputs: Sequence[Any],
) -> tuple[Any, Any]:
    """Do the rest of `forward`, from what `inputs_of` returns."""
    activation = getattr(backend, network.activation)
    players, slots = rules.num_players, rules.cards

    def layer(name: str, x: Any) -> Any:
        return backend.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def trunk(*parts: Any) -> Any:
        x = backend.join(list(parts), 1) if len(parts) > 1 else parts[0]
        for number in range(len(network.hidden)):
            x = activation(layer(f"hidden{number}", x))
        return x

    def read(name: str, cards: Any) -> Any:
        return activation(layer(name, cards.reshape(-1, cards.shape[-1])))

    if network.kind == "mlp":
        features = trunk(*inputs)
        return layer("logits", features), features

    width = network.slot_width
    if network.kind == "relations":
        own, others, table = inputs
        own = read("own_slot", own).reshape(slots, -1, 2 * width)
        others = read("slot", others).reshape(players - 1, slots, -1, width).sum(1) / slots
        features = trunk(own.sum(0) / slots, *[others[n] for n in range(players - 1)], table)
        slot_logits = backend.dot(own, layer("slot_logits", features)) / 4
        return backend.join([layer("logits", features), slot_logits], 1), features

    by_slot, rest = slot_inputs(rules, observation)
    cards = backend.columns(inputs[0], by_slot.ravel()).reshape(-1, *by_slot.shape)
    grids = read("slot", cards).reshape(-1, players, slots, width).sum(2)
    features = trunk(grids.reshape(-1, players * width) / slots, backend.columns(inputs[0], rest))
    # `join` copies. The slice is contiguous in a batch of one only, and an export would rely on it.
    own_cards = backend.join([cards[:, 0]], 1).reshape(-1, by_slot.shape[2])
    own = layer("own_slot", own_cards).reshape(-1, slots, 2 * width)
    own = activation(own + layer("context", features)[:, None])
    slot_logits = layer("slot_logit", own.reshape(-1, 2 * width)).reshape(-1, slots)
    return backend.join([layer("logits", features), slot_logits], 1), features

"""Lays a built-in policy out for compiled code, and calls that code."""

import threading
from functools import lru_cache

import numpy as np

from golf_agents.compiled.layers import BLOCK, in_blocks
from golf_agents.compiled.policies import (
    HEADS,
    OWN_SLOTS,
    RELU,
    TANH,
    TILE,
    Policy,
    rate_mlp,
    rate_relations,
    rate_slots,
)
from golf_agents.compiled.relations import NOTES, write_relations
from golf_agents.models.backend import NUMPY
from golf_agents.models.checkpoints import Checkpoint, check_shapes
from golf_agents.models.policy_network import layer_sizes, slot_inputs
from golf_agents.models.relations import Relations, relations_of, scores_by_rank
from golf_env import Rules
from golf_env.core import aligned_empty, observation_size, pack_layout, pack_rules
from golf_env.support import Array, BadValue

_TABLES_AT_ONCE = 256  # Their relations stay in the processor's cache.
_MOST_WEIGHTS = 500_000


class _RelationsWriter:
    """Writes the relations of up to so many tables, into the same arrays each time."""

    def __init__(self, rules: Rules, tables: int) -> None:
        notes, of_one = _blank(rules)
        self._given = pack_rules(rules), pack_layout(rules, "full")[0], notes.copy()
        shapes = [(*part.shape[:-2], tables, part.shape[-1]) for part in of_one]
        self._out = Relations(*[np.empty(shape, np.float32) for shape in shapes])

    def write(self, observations: Array) -> Relations:
        write_relations(*self._given, observations, *self._out)
        return self._out


def compiled_relations(rules: Rules, observations: Array) -> Relations:
    """Return what `relations_of` does, for observations that the engine wrote."""
    _check_shape(observations, observation_size(rules, "full"))
    observations = np.require(observations, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
    return _RelationsWriter(rules, len(observations)).write(observations)


@lru_cache(maxsize=64)
def _blank(rules: Rules) -> tuple[Array, Relations]:
    """Return the notes that the rules settle, and the relations of one table, for their shapes."""
    notes = np.zeros(1, NOTES)
    for name, scores in zip(("points", "matched"), scores_by_rank(rules), strict=True):
        notes[name][0, : len(scores)] = scores[:, 0]
    nothing = np.zeros((1, observation_size(rules, "full")), np.float32)
    return notes, relations_of(NUMPY, rules, nothing)


def _check_shape(observations: Array, size: int) -> None:
    if observations.shape[1:] != (size,):  # Compiled code checks no bounds.
        raise BadValue(f"observations must have the shape (N, {size}), not {observations.shape}")


class CompiledPolicy:
    """A checkpoint's built-in network. Several threads may use one at once."""

    def __init__(self, checkpoint: Checkpoint, name: str) -> None:
        self.header, self.rules = header, rules = checkpoint.header, checkpoint.rules
        sizes, tensors = layer_sizes(header.network, rules, header.observation), checkpoint.tensors
        del sizes["value"]
        check_shapes(name, tensors, sizes)

        layers, blocks, rows = [], [], 0
        for layer in (*HEADS, *(f"hidden{n}" for n in range(len(header.network.hidden)))):
            outputs, inputs = sizes.get(layer, (0, 0))
            layers.append((rows, inputs, outputs))
            if layer in sizes:
                blocks.append(in_blocks(tensors[f"{layer}.weight"], tensors[f"{layer}.bias"]))
                rows += len(blocks[-1])
        self.layers, self.weights = np.array(layers), aligned_empty((rows, BLOCK), np.float32)
        np.concatenate(blocks, out=self.weights)
        if not np.isfinite(self.weights).all():  # Skipping an input of 0 must not hide that.
            self.weights[:] = np.nan
        self.widest = -(-max(map(max, sizes.values())) // BLOCK) * BLOCK
        self._of_thread = threading.local()

    def is_faster_for(self, tables: int) -> bool:
        """Tell whether it beats NumPy, which has a faster tanh and is better at large matrices."""
        is_light = self.header.network.activation == "relu" and self.weights.size <= _MOST_WEIGHTS
        return is_light or tables <= TILE

    def logits(self, observations: Array) -> Array:
        """Return what `forward` does but for rounding, for observations that the engine wrote."""
        if not hasattr(self._of_thread, "rater"):
            self._of_thread.rater = _Rater(self)
        rater: _Rater = self._of_thread.rater
        return rater.logits(observations)


class _Rater:
    """One thread's scratch space for a policy."""

    def __init__(self, policy: CompiledPolicy) -> None:
        header, rules = policy.header, policy.rules
        activation = {"relu": RELU, "tanh": TANH}[header.network.activation]
        counts, shape = np.empty(TILE, np.int64), (TILE, policy.widest + BLOCK)
        inputs = counts, np.empty(shape, np.int32), np.empty(shape, np.float32)
        neurons = aligned_empty((OWN_SLOTS + rules.cards, *shape), np.float32)
        self._policy = Policy(policy.weights, policy.layers, activation, *inputs, neurons)
        self._kind, self._actions = header.network.kind, rules.num_actions
        self._size = observation_size(rules, header.observation)
        if self._kind == "slots":
            self._places = slot_inputs(rules, header.observation)
        if self._kind == "relations":
            self._relations = _RelationsWriter(rules, _TABLES_AT_ONCE)

    def logits(self, observations: Array) -> Array:
        _check_shape(observations, self._size)
        logits = np.empty((len(observations), self._actions), np.float32)
        if self._kind == "mlp":
            rate_mlp(self._policy, observations, logits)
        elif self._kind == "slots":
            rate_slots(self._policy, *self._places, observations, logits)
        else:
            for first in range(0, len(observations), _TABLES_AT_ONCE):
                rows = slice(first, first + _TABLES_AT_ONCE)
                relations = self._relations.write(observations[rows])
                rate_relations(self._policy, *relations, logits[rows])
        return logits

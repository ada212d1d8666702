"""Lays a value network's weights out for the compiled search, and calls that search."""

import itertools
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from golf_agents.compiled import search as compiled
from golf_agents.compiled.afterstates import (
    COLUMN_INPUTS,
    TABLE_INPUTS,
    Workspace,
    describe_many,
    most_features,
)
from golf_agents.compiled.layers import BATCH, BLOCK, Layers, in_blocks
from golf_agents.compiled.search import BRANCHES, MOST_LEAVES, Search
from golf_agents.compiled.values import SCORE, SQUARE, VALUE_SIZE, Aims
from golf_agents.models.checkpoints import SHARED, Network
from golf_agents.models.shared_inputs import shared_inputs
from golf_env import Decisions, Rules
from golf_env.core import aligned_empty, matched_scores, new_odds, pack_rules
from golf_env.engine import Tables, successor_buffers
from golf_env.kernel import ANY, COLUMNS, MIXED, PUBLIC, RANKS, SYMBOLS, margin
from golf_env.support import Array

# A card that may be drawn is tried in the slots whose immediate gain is within this many points of
# the best, and wherever it ends the round. A card in hand is tried everywhere.
DRAW_WINDOW = 6.0
_QUICK_WINDOW = 1.0  # the same for a card in hand, where a rough value will do
_FOR_SCORES = Aims(True, 0.0, 0.0)


@lru_cache(maxsize=8)
def _column_types(rows: int, ranks: int) -> Array:
    types = np.zeros((SYMBOLS,) * 3, np.int16)
    columns = itertools.combinations_with_replacement([*range(ranks), ANY], rows)
    for number, column in enumerate(columns):
        for order in itertools.permutations(column):
            types[(*order, MIXED)[:3]] = number
    return types


@lru_cache(maxsize=64)
def _extreme_score(rules: Rules) -> int:
    ranks = rules.num_ranks
    columns = [
        *(points * rules.num_rows for points in rules.points[:ranks]),
        *matched_scores(rules),
    ]
    return COLUMNS * max(map(abs, columns))


def _seat_inputs(rules: Rules) -> int:
    types = _column_types(rules.num_rows, rules.num_ranks)
    return COLUMN_INPUTS + int(types.max()) + 1


def value_layer_sizes(network: Network, rules: Rules) -> dict[str, tuple[int, int]]:
    """Map each layer's name to its outputs and inputs."""
    if network.kind == SHARED:
        inputs = len(shared_inputs(rules.num_players, rules.num_rows))
    else:
        inputs = rules.num_players * _seat_inputs(rules) + TABLE_INPUTS
    widths = [inputs, *network.hidden, rules.num_players + 1]
    names = [*(f"hidden{number}" for number in range(len(network.hidden))), "outputs"]
    return {name: (widths[n + 1], widths[n]) for n, name in enumerate(names)}


def largest_outputs(network: Network, rules: Rules, weights: Mapping[str, Array]) -> Array:
    """Bound the outputs for inputs up to 1. The bound is not finite if any layer can overflow."""
    sizes = value_layer_sizes(network, rules)
    bound = np.ones(next(iter(sizes.values()))[1], np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for name in sizes:
            bound = abs(weights[f"{name}.weight"]) @ bound + abs(weights[f"{name}.bias"])
            bound = bound.astype(np.float32)
    return bound


def margins_of(values: Array, players: int) -> Array:
    """Return each seat's margin in points, from the search's values."""
    margins: Array = values[..., SCORE : SCORE + players] * margin(1, 0, players)
    return margins


def movers_margins(values: Array, at: Decisions) -> Array:
    """Return the mover's margin after each action, from the values of `evaluate_actions`."""
    return margins_of(values, at.rules.num_players)[np.arange(len(at)), :, at.movers]


def variance_of(values: Array, players: int) -> Array:
    """Return the variance of the gap between two seats' scores, from the search's values."""
    squares = np.square(values[..., SCORE : SCORE + players]).sum(axis=-1)
    variance: Array = np.maximum(values[..., SQUARE] - squares * 2 / (players - 1), 0)
    return variance


class ValueNetwork:
    """Weights that are ready for search. Several threads may use one at once."""

    def __init__(self, network: Network, rules: Rules, weights: Mapping[str, Array]) -> None:
        self.rules = rules
        sizes = value_layer_sizes(network, rules)
        widths, self._fan_ins = np.array(list(sizes.values()), np.int64).T.copy()
        self._blocks = -(-widths // BLOCK)
        layers = [in_blocks(weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in sizes]
        self._weights = aligned_empty((sum(map(len, layers)), BLOCK), np.float32)
        np.concatenate(layers, out=self._weights)

    def __setstate__(self, state: dict[str, Any]) -> None:
        weights = aligned_empty(state["_weights"].shape, np.float32)
        weights[...] = state["_weights"]
        vars(self).update(state, _weights=weights)

    @cached_property
    def _round_variance(self) -> float:
        """Ask the network itself how much a whole round varies."""
        tables = Tables.dealt(self.rules, range(4 * RANKS), 0)
        values = self._quick_values(tables.look(), Aims(False, 0.0, 0.0))
        return float(variance_of(values.mean(axis=0), self.rules.num_players))

    def evaluate_actions(self, at: Decisions, points_per_win: float = 0.0) -> Array:
        """Return a value for each position and action: NaN where the action is illegal."""
        values = np.full((len(at), at.rules.num_actions, VALUE_SIZE), np.nan)
        search = self._search(Aims(False, points_per_win, self._round_variance), DRAW_WINDOW)
        compiled.evaluate_actions(pack_rules(at.rules), at.public, at.hands, search, values)
        return values

    def evaluate_positions(self, at: Decisions, points_per_win: float = 0.0) -> Array:
        """Return a quick value for each position."""
        return self._quick_values(at, Aims(False, points_per_win, self._round_variance))

    def margins(self, at: Decisions) -> Array:
        """Return each seat's margin in each position, by its quick value."""
        return margins_of(self._quick_values(at, _FOR_SCORES), at.rules.num_players)

    def evaluate_cards(self, at: Decisions, actions: Array) -> tuple[Array, Array]:
        """Do as `by_card` does with `margins`, in one call. This is a `ValueFunction`."""
        out = np.zeros((len(at), RANKS)), np.zeros((len(at), RANKS, at.rules.num_players))
        scratch = self._search(_FOR_SCORES, _QUICK_WINDOW), successor_buffers(RANKS)
        compiled.evaluate_cards(pack_rules(at.rules), at.public, at.hands, actions, *scratch, *out)
        return out

    def describe(self, positions: Array) -> tuple[Array, Array, Array]:
        """Return the inputs that are not 0, their amounts, and the expected scores."""
        players, count = self.rules.num_players, len(positions)
        shape = count, most_features(players, self.rules.cards)
        out = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros((count, players))
        describe_many(pack_rules(self.rules), positions, self._workspace(), *out)
        return out

    def _quick_values(self, at: Decisions, aims: Aims) -> Array:
        values, search = np.empty((len(at), VALUE_SIZE)), self._search(aims, _QUICK_WINDOW)
        compiled.evaluate_positions(pack_rules(at.rules), at.public, at.hands, search, values)
        return values

    def _workspace(self) -> Workspace:
        rules, neurons = self.rules, int(self._blocks.max()) * BLOCK
        # Inputs are listed several at a time, and the bias comes after them.
        shape = BATCH, max(most_features(rules.num_players, rules.cards), neurons) + BLOCK
        inputs = np.empty(BATCH, np.int64), np.empty(shape, np.int32), np.empty(shape, np.float32)
        outputs = aligned_empty((BATCH, neurons), np.float32)
        extreme = _extreme_score(rules)
        return Workspace(
            Layers(self._weights, self._fan_ins, self._blocks, *inputs, outputs),
            column_types=_column_types(rules.num_rows, rules.num_ranks),
            seat_inputs=_seat_inputs(rules),
            rows=np.empty(BATCH, np.int64),
            scores=np.empty((BATCH, rules.num_players)),
            odds=new_odds(rules, BATCH + 1),
            distributions=np.empty((rules.num_players + 1, 2 * extreme + 3)),
        )

    def _search(self, aims: Aims, window: float) -> Search:
        return Search(
            self._workspace(),
            aims,
            window,
            holding=np.empty(1, PUBLIC),
            leaves=np.empty(MOST_LEAVES, PUBLIC),
            values=np.empty((MOST_LEAVES, VALUE_SIZE)),
            leaf_of=np.empty((BRANCHES, self.rules.num_actions), np.int64),
        )

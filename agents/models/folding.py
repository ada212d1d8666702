"""Turns a champion's shared weights into ordinary ones for given rules, and back."""

from dataclasses import replace

import numpy as np

from golf_agents.models.checkpoints import ORDINARY, SHARED, Checkpoint
from golf_agents.models.shared_inputs import (
    Cards,
    mixing_matrix,
    ordinary_inputs,
    shared_inputs,
)
from golf_env import Rules
from golf_env.support import Array


def folded(shared: Checkpoint, rules: Rules) -> Checkpoint:
    """Return the ordinary champion that shared weights are under rules for their size of table.

    It keeps the hash and the path of their file. Only under the usual rules has it been trained.
    """
    tensors = {name: array.astype(np.float32) for name, array in shared.tensors.items()}
    rows = mixing_matrix(rules) @ tensors["hidden0.weight"].T
    tensors["hidden0.weight"] = np.ascontiguousarray(rows[:-1].T)
    tensors["hidden0.bias"] += rows[-1]
    return replace(shared, header=_like(shared, ORDINARY, tensors, rules).header, tensors=tensors)


def unfolded(ordinary: Checkpoint) -> Checkpoint:
    """Return shared weights to start training from, which play much as an ordinary champion does.

    Each card gets the weights of the rank that is nearest in points, and the rules get none.
    """
    rules, known = ordinary.rules, ordinary.tensors["hidden0.weight"]
    numbers = {feature: number for number, feature in enumerate(ordinary_inputs(rules))}
    inputs = shared_inputs(rules.num_players, rules.num_rows)
    weight = np.zeros((len(known), len(inputs)), np.float32)
    for feature, number in inputs.items():
        if not feature.rule:
            like = feature._replace(cards=_nearest_ranks(feature.cards, rules))
            weight[:, number] = known[:, numbers[like]]
    return _like(ordinary, SHARED, {**ordinary.tensors, "hidden0.weight": weight}, rules)


def for_more_players(shared: Checkpoint, table: Rules) -> Checkpoint:
    """Return shared weights to start training from, given those for two players with such cards.

    They take the opponents for their mean.
    """
    players, rows = table.num_players, table.num_rows
    tensors = {name: array.astype(np.float32) for name, array in shared.tensors.items()}
    known, inputs = shared_inputs(2, rows), shared_inputs(players, rows)
    sources = [known[feature._replace(seat=min(feature.seat, 1))] for feature in inputs]
    shares = np.array([1 / (players - 1) if x.seat > 0 else 1 for x in inputs], np.float32)
    tensors["hidden0.weight"] = tensors["hidden0.weight"][:, sources] * shares

    scores_and_variance = [*(min(seat, 1) for seat in range(players)), -1]
    for name in ("outputs.weight", "outputs.bias"):
        tensors[name] = tensors[name][scores_and_variance]
    return _like(shared, SHARED, tensors, table)


def _nearest_ranks(cards: Cards, rules: Rules) -> Cards:
    """Give each group of cards the rank nearest to its points, and no two groups the same rank."""
    free = {rank: points for rank, points in enumerate(rules.points) if rules.copies[rank]}
    if len(free) < len(cards):  # The deck has fewer ranks than a column has cards.
        free = dict(enumerate(rules.points[: rules.num_ranks]))
    groups = []
    for points, count in cards:
        _, rank = min((abs(theirs - points), rank) for rank, theirs in free.items())
        groups.append((rank, count))
        del free[rank]
    return tuple(sorted(groups))


def _like(source: Checkpoint, kind: str, tensors: dict[str, Array], rules: Rules) -> Checkpoint:
    network = source.header.network.model_copy(update={"kind": kind})
    return Checkpoint.of(tensors, rules, network, steps=source.header.steps)

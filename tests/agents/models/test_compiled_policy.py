"""Binds the compiled policies, which play, to their array form, which trains and is exported."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from positions import legal_choices
from referee import random_rules

from golf_agents import CheckpointError, load
from golf_agents.models import Checkpoint, Network, compiled_relations, forward, layer_sizes
from golf_agents.models.backend import NUMPY
from golf_agents.models.compiled_policy import CompiledPolicy
from golf_agents.models.relations import relations_of
from golf_agents.players.checkpoint_policy import policy_of
from golf_env import Rules, golf_v0

# With so few ranks, one of them often nearly pairs every column.
CROWDED = [
    Rules(ranks="2 K", decks=4, jokers=8, num_players=4),
    Rules(ranks="2 5 K", decks=4, jokers=8, cards=9, replace_face_up=False),
]


def decisions(rules, tables=37):
    """Yield positions from all over some games."""
    batch, rng = golf_v0.BatchEnv(tables, 0, rules=rules), np.random.default_rng(0)
    step = batch.reset()
    for number in range(160):
        if number % 9 == 0:
            yield batch.decisions()
        step = batch.step(legal_choices(step.action_mask, rng))


def observations(rules, kind="full"):
    return np.concatenate([at.observe(kind) for at in decisions(rules)])


def untrained(rules, observation="full", **shape):
    network, rng, weights = Network(**shape), np.random.default_rng(0), {}
    for name, size in layer_sizes(network, rules, observation).items():
        weights[f"{name}.weight"] = rng.normal(0, 1.5 / size[1] ** 0.5, size).astype(np.float32)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, size[0]).astype(np.float32)
    return Checkpoint.of(weights, rules, network, observation=observation)


def array_logits(checkpoint, seen):
    shape = checkpoint.header.network, checkpoint.rules, checkpoint.header.observation
    return forward(NUMPY, *shape, checkpoint.tensors, seen)[0]


@pytest.mark.parametrize("rules", [*map(random_rules, range(20)), *CROWDED], ids=range(22))
def test_the_compiled_relations_are_those_of_the_array_form(rules):
    seen = observations(replace(rules, num_rounds=3))
    expected = relations_of(NUMPY, rules, seen)
    for found, part in zip(compiled_relations(rules, seen), expected, strict=True):
        np.testing.assert_allclose(found, part, atol=2e-5, rtol=1e-5)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(
    ("kind", "observation"),
    [("relations", "full"), ("slots", "full"), ("slots", "glimpse"), ("mlp", "raw")],
)
@pytest.mark.parametrize(
    ("rules", "hidden", "slot_width"),
    [
        (Rules(), [1], 1),
        (Rules(jokers=2), [64, 33], 32),
        (Rules(cards=9, num_players=4), [97, 700, 31], 49),
        (Rules(num_players=3, ranks="A 5 K", decks=3), [8, 8], 150),
    ],
    ids=["narrowest", "whole blocks", "ragged blocks", "wide slots"],
)
def test_the_compiled_logits_are_those_of_the_array_form(
    rules, hidden, slot_width, kind, observation, activation
):
    shape = {"kind": kind, "hidden": hidden, "slot_width": slot_width, "activation": activation}
    checkpoint, seen = untrained(rules, observation, **shape), observations(rules, observation)
    policy, expected = CompiledPolicy(checkpoint, "it"), array_logits(checkpoint, seen)
    found = policy.logits(seen)
    np.testing.assert_allclose(found, expected, atol=2e-5 * abs(expected).max())
    assert np.array_equal(policy.logits(seen[5:6]), found[5:6])


def test_threads_may_share_a_policy():
    policy, seen = load("ppo").compiled_policy(Rules()), observations(Rules())
    parts = [np.roll(seen, shift, axis=0) for shift in range(40)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(policy.logits, parts))
    assert all(map(np.array_equal, found, map(policy.logits, parts)))


def test_shapes_are_checked_before_compiled_code_runs():
    checkpoint = untrained(Rules(), kind="relations")
    narrow = checkpoint.tensors | {"hidden0.weight": checkpoint.tensors["hidden0.weight"][:, 1:]}
    with pytest.raises(CheckpointError, match="hidden0"):
        CompiledPolicy(replace(checkpoint, tensors=narrow), "it")
    raw = observations(Rules(), "raw")
    with pytest.raises(ValueError, match=r"the shape \(N, 324\)"):
        CompiledPolicy(checkpoint, "it").logits(raw)
    with pytest.raises(ValueError, match=r"the shape \(N, 324\)"):
        compiled_relations(Rules(), raw)


@pytest.mark.parametrize("kind", ["relations", "slots", "mlp"])
@pytest.mark.parametrize("wild", [np.nan, np.inf, "overflow"])
def test_weights_that_give_no_finite_logits_are_reported(kind, wild):
    checkpoint = untrained(Rules(), kind=kind)
    if wild == "overflow":
        checkpoint = replace(
            checkpoint, tensors={k: x * 1e30 for k, x in checkpoint.tensors.items()}
        )
    else:  # Few positions have this input, and compiled code skips it in the others.
        checkpoint.tensors["hidden0.weight"][0, -20] = wild
    with pytest.raises(ValueError, match="wild cannot choose"):
        policy_of(checkpoint, "wild").choose(next(decisions(Rules())))


def test_the_logits_of_changed_observations_are_the_array_forms():
    checkpoint, seen = untrained(Rules(), kind="relations"), observations(Rules())
    blurred = (seen[1:] + seen[:-1]) / 2
    found = policy_of(checkpoint, "it").logits(blurred)
    assert np.array_equal(found, array_logits(checkpoint, blurred))


def test_a_policy_that_has_played_can_be_pickled():
    agent, at = policy_of(untrained(Rules(), kind="relations"), "it"), next(decisions(Rules()))
    actions = agent.choose(at)
    assert np.array_equal(pickle.loads(pickle.dumps(agent)).choose(at), actions)

"""Refuses a run that would not fit in its state file or in memory, before it begins."""

import math

import numpy as np

from golf_agents.compiled import most_features
from golf_agents.models import (
    MAX_CHECKPOINT_BYTES,
    NUMPY,
    inputs_of,
    layer_sizes,
    value_layer_sizes,
)
from golf_env.core import observation_size
from golf_env.engine import Tables
from golf_env.support import require_memory
from golf_train.config import Config
from golf_train.config_tables import NARROWEST_HIDDEN

_FLOAT = 4
_BOOKKEEPING = 64  # the bytes of counts and rewards that go with a table or a decision
_HEADER = 2**20  # room for the log of a few thousand saves


def check_sizes(config: Config, own_weights: int = 0) -> None:
    """Raise, with the size, if the saved state or a rollout would be too large.

    `own_weights` is the bytes of a user's own network, which only building it can tell.
    """
    size = state_bytes(config) + 3 * own_weights
    if size + _HEADER > MAX_CHECKPOINT_BYTES:
        what = config.network.kind if own_weights else "network.hidden"
        raise ValueError(
            f"this network's saved state would take {size:,} bytes, and the limit is "
            f"{MAX_CHECKPOINT_BYTES:,} with its log; make {what} smaller"
        )
    keys = "ppo.tables, ppo.rollout_steps or ppo.minibatch"
    if config.algorithm == "champion":
        keys = "champion.tables, champion.rollout_steps, champion.memory or champion.minibatch"
    require_memory(size + _rollout_bytes(config), "a rollout and its update", f"lower {keys}")
    if (size := size + tables_bytes(config)) + _HEADER > MAX_CHECKPOINT_BYTES:
        raise ValueError(
            f"with its tables, the saved state could take {size:,} bytes, and the limit is "
            f"{MAX_CHECKPOINT_BYTES:,} with its log; lower ppo.tables"
        )


def state_bytes(config: Config) -> int:
    """Return the size of the weights, with Adam's two moments of each or Muon's one."""
    numbers = 0
    for _, (outputs, inputs) in _layers(config):
        muon = config.ppo.optimizer == "muon" and min(outputs, inputs) >= NARROWEST_HIDDEN
        numbers += (3 - muon) * outputs * inputs + 3 * outputs
    return _FLOAT * numbers


def tables_bytes(config: Config) -> int:
    """Return the most that the games under way take, with the decisions that are open in them."""
    if config.algorithm != "ppo" or config.ppo.restart_tables:
        return 0
    rules = config.episode
    table = Tables(rules, np.arange(1), 0).bytes_per_table + _BOOKKEEPING
    waiting = (rules.num_players - 1) * (config.ppo.seats == "all")
    return config.ppo.tables * (table + waiting * (_FLOAT * _inputs(config) + _BOOKKEEPING))


def _inputs(config: Config) -> int:
    """Count the numbers that a rollout keeps of an observation."""
    size = observation_size(config.game_rules, config.observation)
    if config.ppo.seats == "one":
        return size
    parts = inputs_of(NUMPY, config.network, config.game_rules, np.zeros((1, size), np.float32))
    return sum(part.size for part in parts)


def _layers(config: Config) -> list[tuple[str, tuple[int, int]]]:
    if config.network.is_own:
        return []
    if config.algorithm == "champion":
        return list(value_layer_sizes(config.network, config.game_rules).items())
    layers = list(layer_sizes(config.network, config.game_rules, config.observation).items())
    if config.algorithm == "ppo" and config.ppo.implementation == "stock":  # a critic of its own
        layers += [layer for layer in layers if layer[0].startswith("hidden")]
    return layers


def _rollout_bytes(config: Config) -> int:
    """Count only what is sure to be held at once, so that no run that fits is refused."""
    rules, ppo, champion = config.game_rules, config.ppo, config.champion
    uses = {"slot": rules.num_players * rules.cards, "own_slot": rules.cards}
    activations = sum(outputs * uses.get(name, 1) for name, (outputs, _) in _layers(config))
    if config.algorithm == "champion":
        rollout = champion.tables * champion.rollout_steps
        segment = min(config.steps, config.save_every, config.eval.every)
        kept = rollout * min(champion.memory, math.ceil(segment / rollout))
        # Every other decision is a lesson, with two numbers a feature, and held twice.
        numbers = kept * 2 * most_features(rules.num_players, rules.cards)
        batch = champion.minibatch
    else:
        numbers = ppo.rollout * (_inputs(config) + rules.num_actions)
        if config.algorithm == "rllib" or ppo.implementation == "stock":  # These copy it.
            numbers *= 2
        batch = min(ppo.minibatch, ppo.rollout)
    remote = config.algorithm == "rllib" and config.rllib.learners > 0
    learns_here = config.device == "cpu" and not remote
    return _FLOAT * (numbers + batch * activations * learns_here)

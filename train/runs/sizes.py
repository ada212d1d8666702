"""Refuses a run that would not fit in its state file or in memory, before it begins."""

import math

from golf_agents.compiled import most_features
from golf_agents.models import MAX_CHECKPOINT_BYTES, layer_sizes, value_layer_sizes
from golf_env.core import observation_size
from golf_env.support import require_memory
from golf_train.config import Config

_FLOAT = 4
_HEADER = 2**20  # room for the log of a few thousand saves


def check_sizes(config: Config) -> None:
    """Raise, with the size, if the saved state or a rollout would be too large."""
    if (size := state_bytes(config)) + _HEADER > MAX_CHECKPOINT_BYTES:
        raise ValueError(
            f"this network's saved state would take {size:,} bytes, and the limit is "
            f"{MAX_CHECKPOINT_BYTES:,} with its log; make network.hidden smaller"
        )
    keys = "ppo.tables, ppo.rollout_steps or ppo.minibatch"
    if config.algorithm == "champion":
        keys = "champion.tables, champion.rollout_steps, champion.memory or champion.minibatch"
    require_memory(size + _rollout_bytes(config), "a rollout and its update", f"lower {keys}")


def state_bytes(config: Config) -> int:
    """Return the size of the weights, with the optimizer's two moments of each."""
    return 3 * _FLOAT * sum(outputs * (inputs + 1) for _, (outputs, inputs) in _layers(config))


def _layers(config: Config) -> list[tuple[str, tuple[int, int]]]:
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
        numbers = ppo.rollout * (observation_size(rules, config.observation) + rules.num_actions)
        if config.algorithm == "rllib" or ppo.implementation == "stock":  # These copy it.
            numbers *= 2
        batch = min(ppo.minibatch, ppo.rollout)
    remote = config.algorithm == "rllib" and config.rllib.learners > 0
    learns_here = config.device == "cpu" and not remote
    return _FLOAT * (numbers + batch * activations * learns_here)

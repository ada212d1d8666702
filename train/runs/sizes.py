"""Refuses a run that would not fit in its state file, before it begins."""

from golf_agents.models import (
    MAX_CHECKPOINT_BYTES,
    layer_sizes,
    value_layer_sizes,
)
from golf_env.engine import Tables
from golf_env.support import BadValue
from golf_train.config import NARROWEST_HIDDEN, Config

_FLOAT = 4
_BOOKKEEPING = 64  # the bytes of counts and rewards that go with a table or a decision
_HEADER = 2**20  # room for the log of a few thousand saves


def check_sizes(config: Config, own_weights: int = 0) -> None:
    """Raise, with the size, if the saved state would be too large.

    `own_weights` is the bytes of a user's own network, which only building it can tell.
    """
    size = state_bytes(config) + 3 * own_weights
    if size + _HEADER > MAX_CHECKPOINT_BYTES:
        what = config.network.kind if own_weights else "network.hidden"
        raise BadValue(
            f"this network's saved state would take {size:,} bytes, and the limit is "
            f"{MAX_CHECKPOINT_BYTES:,} with its log; make {what} smaller"
        )
    if (size := size + tables_bytes(config)) + _HEADER > MAX_CHECKPOINT_BYTES:
        raise BadValue(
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
    if not config.collects:
        return 0
    table = Tables.dealt(config.episode, [0], 0)
    logits = _FLOAT * table.rules.num_actions
    decision = table.look().observe(config.observation).nbytes + logits + _BOOKKEEPING
    waiting = table.rules.num_players - 1 if config.ppo.seats == "all" else 0
    return config.ppo.tables * (table.bytes_per_table + _BOOKKEEPING + waiting * decision)


def _layers(config: Config) -> list[tuple[str, tuple[int, int]]]:
    if config.network.is_own:
        return []
    if config.algorithm == "champion":
        return list(value_layer_sizes(config.network, config.game_rules).items())
    layers = list(layer_sizes(config.network, config.game_rules, config.observation).items())
    if config.algorithm == "ppo" and config.ppo.implementation == "stock":  # a critic of its own
        layers += [layer for layer in layers if layer[0].startswith("hidden")]
    return layers

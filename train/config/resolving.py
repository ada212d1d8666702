"""Settles the keys that a config leaves to the agent it starts from, or to the run it resumes."""

from contextlib import suppress
from typing import Any

from golf_agents.models import Header, Network
from golf_env.support import BadValue
from golf_train.config.loading import changed
from golf_train.config.schema import Config, with_defaults


def with_network_of_init(config: Config, start: Header) -> Config:
    """Return a config whose `[network]` is that of `init`, or raise if it says otherwise."""
    if start.observation != config.observation:
        raise BadValue(
            f"init: the config's observation must be that of {config.init}: {start.observation}"
        )
    theirs = start.network
    if theirs.is_own and config.network.is_own:  # The weights say whether the classes agree.
        theirs = theirs.model_copy(update={"kind": config.network.kind})
    if theirs.kind != "afterstates" or config.algorithm == "champion":
        config = changed(config, {"network": _network_like(theirs, config)})
    if config.network != theirs:
        raise BadValue(f"init: the config's network must be that of {config.init}: {theirs}")
    return config


def as_resumed(config: Config, saved: Config) -> Config:
    """Return a config in which the keys that have no fixed default are the run's, if left out."""
    recipe = {"seats": saved.ppo.seats, "optimizer": saved.ppo.optimizer}
    settled = {"ppo": with_defaults(config.ppo, recipe).model_dump()}
    if config.init:
        settled["network"] = _network_like(saved.network, config)
    elif not saved.network.is_own:  # A stored file never decides which class is imported.
        kind = {"kind": saved.network.kind}
        settled["network"] = with_defaults(config.network, kind).model_dump()
    with suppress(BadValue):  # Then the config is not the run's, and comparing them says in what.
        return changed(config, settled)
    return config


def _network_like(other: Network, config: Config) -> dict[str, Any]:
    """Fill in a config's `[network]` from another. A shipped config's `hidden` gives way too."""
    network = with_defaults(config.network, vars(other)).model_dump()
    if "network.hidden" not in config.chosen_keys:
        network["hidden"] = other.hidden
    return network

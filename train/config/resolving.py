"""Settles the keys that a config leaves to the agent it starts from, or to the run it resumes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from golf_agents.models import Header, Network, differences
from golf_agents.players import is_built_in
from golf_agents.run_folders import Overrides, based_on, parse_overrides
from golf_env.support import BadValue
from golf_train.config.loading import Source, changed, config_file, load_config, saved_config
from golf_train.config.schema import Config, with_defaults

# With the rules, these say what a run learns. No release has changed them in a shipped config.
_TASK = ("algorithm", "reward", "observation", "episode_rounds", "shaping")


def with_network_of_init(config: Config, start: Header) -> Config:
    """Return a config whose `[network]` is that of `init`, or raise if it says otherwise."""
    if start.observation != config.observation:
        raise BadValue(
            f"init: the config's observation must be that of {config.init}: {start.observation}"
        )
    theirs = start.network
    if theirs.is_own and config.network.is_own:  # The weights say whether the classes agree.
        theirs = theirs.model_copy(update={"kind": config.network.kind})
    if not theirs.is_champion or config.algorithm == "champion":
        config = changed(config, {"network": _network_like(theirs, config)})
    if config.network != theirs:
        raise BadValue(f"init: the config's network must be that of {config.init}: {theirs}")
    return config


def shipped_name(source: Source) -> str:
    """Return the shipped config that a source which loads is or is based on, or `""` if none."""
    if isinstance(source, Config):
        return source.based_on
    if isinstance(source, str | os.PathLike) and not config_file(source):
        return os.fspath(source).removeprefix("shipped:")
    return ""


def resumed_config(source: Source, overrides: Overrides, folder: Path) -> Config:
    """Load the config with which the run in a folder is to go on.

    The name of the shipped config that the run began with stands for its stored settings, to which
    the overrides are applied. Any other source is loaded as usual. Whether the result may go on
    with the run is for the caller to check.
    """
    overrides = parse_overrides(overrides)
    given, saved = load_config(source, overrides), saved_config(folder)
    if saved is None or isinstance(source, Config) or not shipped_name(source):
        return given
    origin = based_on(folder)
    # Where the run has no record of its origin, any config for its task will do.
    began_with_it = _same_task(given, saved) if origin is None else origin == shipped_name(source)
    # A stored file never decides what code runs, so the user must name theirs again.
    if not began_with_it or not _users_names(saved) <= _users_names(given):
        return given
    return load_config(changed(saved, {"callbacks": given.callbacks}), overrides)


def _same_task(one: Config, other: Config) -> bool:
    same_keys = all(getattr(one, key) == getattr(other, key) for key in _TASK)
    return same_keys and not differences(one.game_rules, other.game_rules)


def _users_names(config: Config) -> set[str]:
    """Return the functions, classes and agents in a config that do not come with the project."""
    code = {config.algorithm, config.network.kind, config.shaping}
    agents = {config.init, config.eval.against, *config.opponents.bots} - {""}
    return {name for name in code if ":" in name} | {x for x in agents if not is_built_in(x)}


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

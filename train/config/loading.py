"""Reads a config from a file, a shipped name or a dict, and applies changes to it."""

import copy
import os
import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, TypeAlias

from golf_agents.run_folders import (
    CONFIG_FILE,
    Overrides,
    key_parts,
    migrate_config,
    parse_overrides,
    plain_value,
    read_settings,
    refuse_removed,
)
from golf_env import Rules
from golf_env.support import BadValue, StrPath, brief, check_type, flatten, suggestion, validated
from golf_train.config.schema import Config, written_keys

Source: TypeAlias = StrPath | Mapping[str, Any] | Config

_SHIPPED = "shipped:"  # before a name, it means the shipped config whatever files there are
_SECTIONS = ("rules", "options", "network", "ppo", "champion", "rllib", "opponents", "eval")


def load_config(source: Source, overrides: Overrides = ()) -> Config:
    """Return a checked config.

    Args:
        source: A TOML file, the name of a shipped config, a dict, or a `Config`.
        overrides: Texts like `"rules.num_players=4"`, or a dict from such keys to values. A
            nested dict changes only the keys that it names.
    """
    settings, chosen = _read(source)
    changes = parse_overrides(overrides)
    refuse_removed(changes)
    for key, value in changes.items():
        if key in _SECTIONS and value == {}:  # It names no key.
            continue
        _set(settings, key, value)
        chosen = frozenset(other for other in chosen if not other.startswith(f"{key}."))
        chosen = chosen.union(flatten({key: value}))
    return validated(Config, settings).with_chosen_keys(chosen)


def changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """Return a config with changes that the project makes, and which no user has chosen.

    Here a dict takes the place of its whole section.
    """
    settings = _settings_of(config)
    for key, value in changes.items():
        _set(settings, key, plain_value(value))
    return validated(Config, settings).with_chosen_keys(config.chosen_keys)


def saved_config(folder: Path) -> Config | None:
    """Return the config of the run in a folder, if there is one."""
    path = folder / CONFIG_FILE
    return load_config(path) if path.is_file() else None


def shipped_configs() -> list[str]:
    """Name the configs that come with the project."""
    names = (file.name for file in resources.files("golf_configs").iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def shipped_config(name: str) -> Config:
    """Return a shipped config, whatever files the user has."""
    return load_config(_SHIPPED + name)


def config_file(source: object) -> Path | None:
    """Return the user's file that `load_config` reads for a source, if it reads one."""
    if isinstance(source, str | os.PathLike) and os.path.exists(source):
        return None if os.path.isdir(source) else Path(source)
    return None


def _read(source: Source) -> tuple[dict[str, Any], frozenset[str]]:
    """Return a copy of a source's settings, and the keys among them that a user has chosen."""
    if isinstance(source, Config):
        return _settings_of(source), source.chosen_keys
    if isinstance(source, Mapping):
        settings = migrate_config(plain_value(source))
        return settings, _chosen_keys(settings)
    check_type("config", source, str | os.PathLike, "a path, a name, a dict or a Config")
    _refuse_namesakes(source)
    if path := config_file(source):
        settings = read_settings(path)
        return settings, _chosen_keys(settings)
    return _shipped_settings(os.fspath(source)), frozenset()


def _chosen_keys(settings: Mapping[str, Any]) -> frozenset[str]:
    """Return the keys that a user has chosen. An exact copy of a shipped config has none."""
    keys = written_keys(settings)
    if keys and any(settings == _shipped_settings(name) for name in shipped_configs()):
        return frozenset()
    return keys


def _settings_of(config: Config) -> dict[str, Any]:
    settings = config.model_dump(exclude_unset=True) | {"rules": copy.deepcopy(config.rules)}
    for name in ("decks", "initial_flips"):  # Left at their defaults, they follow `cards`.
        if settings["rules"][name] == getattr(Rules(cards=config.game_rules.cards), name):
            del settings["rules"][name]
    return settings


def _refuse_namesakes(source: StrPath) -> None:
    if source not in shipped_configs():
        return
    for name in (source, f"{source}.toml"):
        if config_file(name):
            raise BadValue(
                f"{source} could be your file or the shipped config; "
                f"write ./{name} or {_SHIPPED}{source}"
            )


def _shipped_settings(given: str) -> dict[str, Any]:
    name = given.removeprefix(_SHIPPED)
    if name in shipped_configs():
        file = resources.files("golf_configs").joinpath(f"{name}.toml")
        return tomllib.loads(file.read_text("utf-8"))
    refuse_removed([name])
    hint = suggestion(name, shipped_configs())
    raise BadValue(f"there is no config file or shipped config {brief(given)}; {hint}")


def _set(settings: dict[str, Any], key: str, value: Any) -> None:
    if key.startswith("rules.card_values."):  # The config may have them as a text.
        rules, name = _place(settings, "rules.card_values")
        rules[name] = dict(Rules(card_values=rules.get(name, {})).card_values)
    section, name = _place(settings, key)
    section[name] = copy.deepcopy(value)


def _place(settings: dict[str, Any], key: str) -> tuple[dict[str, Any], str]:
    """Return the section that a key is in, made if need be, and the key's name there."""
    *parents, name = key_parts(key)
    for parent in parents:
        settings = settings.setdefault(parent, {})
        if not isinstance(settings, dict):
            raise BadValue(f"cannot set {brief(key)}: {parent} is not a section")
    return settings, name

"""The `golf sweep` command that trains and compares a sweep's runs again."""

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from golf_agents.evaluation import MatchOptions, PythonObject, Word, settings_word
from golf_agents.players import name_of
from golf_agents.run_folders import plain_value
from golf_train.config import Config, Source
from golf_train.sweeps.arms import can_import

_NEW_FOLDER = "reproduced"
_NEW_CONFIG = "reproduced.toml"


def sweep_words(
    config: Source,
    changes: Mapping[str, Any],
    seeds: int,
    varied: Mapping[str, Sequence[Any]],
    arms: Mapping[str, Mapping[str, Any]],
    code: Mapping[str, Any],
    options: MatchOptions,
) -> list[Word]:
    """Return all words but the opponents. `code` has the functions and classes among `changes`."""
    source = os.fspath(config) if isinstance(config, str | os.PathLike) else _NEW_CONFIG
    words: list[Word] = ["sweep", source, "--out", _NEW_FOLDER, "--seeds", str(seeds)]
    for key, value in changes.items():
        words += ["--set", settings_word({key: [value]})]
    for key, values in varied.items():
        words += ["--vary", settings_word({key: values})]
    for name, own in arms.items():
        settings = {key: [value] for key, value in own.items()}
        words += ["--arm", settings_word(settings, f"{name}:") if own else name]
    words += ["--games", str(options.game_limit), "--deal-seed", str(options.seed)]
    words.append("--luck" if options.luck else "--no-luck")
    for thing in code.values():
        if callable(thing) and not can_import(thing):
            words.append(PythonObject(name_of(thing)))
    return words


def config_command(config: Source) -> str:
    """Return a command that writes the file of a config that had none, or else `""`."""
    if isinstance(config, str | os.PathLike):
        return ""
    given = config.model_dump(exclude_unset=True) if isinstance(config, Config) else config
    settings = plain_value(given)
    if "rules" in settings:  # TOML has no `None`, which leaves a rule at its default.
        settings["rules"] = {key: x for key, x in settings["rules"].items() if x is not None}
    lines = [line for line in tomli_w.dumps(settings).split("\n") if line]
    return f"printf '%s\\n' {shlex.join(lines)} > {_NEW_CONFIG}"

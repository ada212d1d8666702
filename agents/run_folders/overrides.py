"""Changes to a config, written as `key=value` or as a dict."""

import ast
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from golf_env import Rules, format_cards, parse_cards
from golf_env.core import CardValueChanges
from golf_env.support import BadValue, brief, check_type, concerning

Overrides: TypeAlias = Mapping[str, Any] | Iterable[str]

QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_DECIMAL = r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_AGENTS = ["opponents", "bots"]  # The rest of such a key is one agent's name, dots and all.
_CARD_VALUES = ["rules", "card_values"]


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Read `key=value` texts, or a dict. A key gets one spelling, and its last value counts.

    A nested dict stands for the keys that it names: `{"ppo": {"epochs": 2}}` is `ppo.epochs=2`.
    """
    if isinstance(overrides, Mapping):
        pairs = [(plain_key(key), plain_value(value)) for key, value in overrides.items()]
    else:
        texts = [overrides] if isinstance(overrides, str) else overrides
        pairs = [(key, parse_value(text)) for key, text in map(split_setting, texts)]
    settings: dict[str, Any] = {}
    for key, value in _single_keys(pairs):
        if key == "rules.ranks" and type(value) is int:  # It is the name of the deck's one card.
            value = str(value)
        settings.pop(key, None)  # Settings are applied in their order.
        settings[key] = value
    return settings


def _single_keys(pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Replace each dict by its entries. An empty one is a value, as in `opponents.bots={}`."""
    for key, value in pairs:
        if isinstance(value, dict) and value:
            yield from _single_keys((_key_inside(key, name), item) for name, item in value.items())
        else:
            yield key, value


def _key_inside(section: str, name: str) -> str:
    check_type(f"a key of {section}", name, str, "a text")
    return plain_key(f"{section}.{json.dumps(name, ensure_ascii=False)}")


def plain_value(value: Any) -> Any:
    """Return a value as a config holds it: without NumPy's types, tuples and `Path`s."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, Mapping):
        return {_path_as_text(key): plain_value(item) for key, item in value.items()}
    return _path_as_text(value)


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def rule_changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of `rules.` as fields of `Rules`.

    `rules.card_values.RANK` adds to the values that are set before it, or else to an agent's own.
    """
    fields: dict[str, Any] = {}
    for key, value in settings.items():
        if (rank := key.removeprefix("rules.card_values.")) != key:
            values = fields.get("card_values", CardValueChanges())
            if not isinstance(values, CardValueChanges):
                values = dict(Rules(card_values=values).card_values)
            values[rank] = value
            fields["card_values"] = values
        elif key.startswith("rules."):
            fields[key.removeprefix("rules.")] = value
    return fields


def split_setting(setting: str) -> tuple[str, str]:
    """Return a setting's key, in which `=` must be in quotes, and the text of its value."""
    found = re.fullmatch(rf"((?:{QUOTED}|[^=])++)=(.*)", str(setting), re.DOTALL)
    if not found or not found[1].strip():
        raise BadValue(f"a setting must look like key=value, not {brief(setting)}")
    return plain_key(found[1]), found[2].strip()


def parse_value(text: str) -> Any:
    """Read a value as TOML, JSON or Python spells it, or else take the text as it is."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if re.fullmatch(_DECIMAL, text):
        return float(text)
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    if text.startswith(("[", "{", "(")):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return json.loads(json.dumps(read(text)))  # Tuples become lists, and keys texts.
    return text


def key_parts(key: str) -> list[str]:
    """Split a key at its dots, as TOML does. A part needs quotes only if it has a dot."""
    words = re.findall(rf"(?:^|\.)\s*({QUOTED}|[^.]*)\s*(?=\.|\Z)", key)
    parts = [parse_value(word) if re.fullmatch(QUOTED, word) else word.strip() for word in words]
    return [*_AGENTS, ".".join(parts[2:])] if parts[:2] == _AGENTS and parts[2:] else parts


def plain_key(key: str) -> str:
    """Spell a key without the quotes that it does not need."""
    check_type("a setting's key", key, str, "a text such as 'ppo.entropy'")
    parts = key_parts(key)
    if parts[:2] == _AGENTS:
        return ".".join(parts)
    if parts[:-1] == _CARD_VALUES:
        with concerning(".".join(_CARD_VALUES)):
            parts[-1] = format_cards(parse_cards([parts[-1]]))
    return ".".join(json.dumps(part) if "." in part else part for part in parts)

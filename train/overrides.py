"""Changes to a config, written as `key=value`."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from golf_env import Rules
from golf_env.support import BadValue, brief, check_type

Overrides: TypeAlias = Mapping[str, Any] | Iterable[str]

QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_AGENTS = ["opponents", "bots"]  # The rest of such a key is one agent's name, dots and all.


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    """Read `key=value` texts. A value is TOML, or else plain text. A key gets one spelling."""
    if isinstance(overrides, Mapping):
        return {plain_key(key): value for key, value in overrides.items()}
    pairs = map(split_setting, [overrides] if isinstance(overrides, str) else overrides)
    return {key: parse_value(text) for key, text in pairs}


def rule_changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of `rules.` as fields of `Rules`. One may set a single card's value."""
    fields: dict[str, Any] = {}
    for key, value in settings.items():
        if (rank := key.removeprefix("rules.card_values.")) != key:
            others = Rules(card_values=fields.get("card_values", {})).card_values
            fields["card_values"] = {**others, rank: value}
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
    """Read a TOML value, or else take the text as it is."""
    toml = text.lower() if text in ("True", "False") else text
    try:
        return tomllib.loads(f"value = {toml}")["value"]
    except (ValueError, RecursionError):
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
    return ".".join(json.dumps(part) if "." in part else part for part in parts)

"""Reads what a sweep is to vary: keys with lists of values, as a dict or as `key=a,b`."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from golf_agents.methods import MAX_RUNS
from golf_agents.run_folders import QUOTED, parse_value, plain_key, plain_value, split_setting
from golf_env.support import BadType, BadValue, brief

Variations: TypeAlias = Mapping[str, Iterable[Any]] | Iterable[str]

_QUOTED_OR_ONE = re.compile(f"{QUOTED}|.", re.DOTALL)


def read_variations(vary: Variations) -> dict[str, list[Any]]:
    """Return the values of each varied key."""
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        pairs = [_parse(text) for text in ([vary] if isinstance(vary, str) else vary)]
    found: dict[str, list[Any]] = {}
    for key, values in pairs:
        if not isinstance(key, str) or not isinstance(values, list | tuple | range | np.ndarray):
            raise BadType(f"vary needs a list of values for {brief(key)}, not {brief(values)}")
        if (key := plain_key(key)) in found:
            raise BadValue(f"{key} is varied twice; give all its values at once")
        if not 1 <= len(values) <= MAX_RUNS:
            raise BadValue(f"{key} must have 1 to {MAX_RUNS:,} values, not {len(values):,}")
        found[key] = [plain_value(value) for value in values]
    return found


def _parse(text: str) -> tuple[str, list[Any]]:
    """Read `key=a,b`."""
    key, rest = split_setting(text) if "=" in str(text)[1:] else ("", "")
    if not rest:
        raise BadValue(f"what to vary must look like key=value,value, not {brief(text)}")
    return key, [parse_value(value) for value in split_at_commas(rest)]


def split_at_commas(text: str) -> list[str]:
    """Split a text at the commas that are not inside brackets, braces or quotes."""
    parts, depth = [""], 0
    for token in _QUOTED_OR_ONE.findall(text):
        depth += (token in ("[", "{", "(")) - (token in ("]", "}", ")"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def value_text(value: Any) -> str:
    """Write a value as the name of a setting has it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

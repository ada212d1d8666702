"""A view as the JSON that a bot's process reads, and back."""

import json
from functools import lru_cache
from typing import Any

from golf_env import Phase, Rules, View
from golf_env.core import plain_rules

_plain_rules = lru_cache(16)(plain_rules)
_encode = json.JSONEncoder(separators=(",", ":")).encode


def as_line(message: object) -> bytes:
    """Return one line of JSON."""
    return _encode(message).encode() + b"\n"


def plain_view(view: View) -> dict[str, Any]:
    """Return a view's fields under their names."""
    return vars(view) | {"rules": _plain_rules(view.rules), "phase": view.phase.name.lower()}


def view_from(plain: dict[str, Any]) -> View:
    """Return the view that `plain_view` was given."""
    fields = {name: _as_tuples(value) for name, value in plain.items()}
    fields |= {
        "rules": _rules_from(_encode(plain["rules"])),
        "phase": Phase[plain["phase"].upper()],
    }
    return View(**fields)


@lru_cache(16)
def _rules_from(text: str) -> Rules:
    return Rules(**json.loads(text))


def _as_tuples(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return tuple(map(tuple, value)) if value and isinstance(value[0], list) else tuple(value)

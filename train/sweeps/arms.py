"""Reads a sweep's arms: named sets of changes, as a dict or as `name:key=value,key=value`."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from golf_agents.players import import_attribute, name_of
from golf_agents.run_folders import Overrides, parse_overrides
from golf_env.support import BadType, BadValue, brief, check_type, concerning
from golf_train.sweeps.variations import split_at_commas

Arms: TypeAlias = Mapping[str, Overrides] | Iterable[str]

_NAME = re.compile(r"\w[\w.+ -]{0,59}")


def read_arms(arms: Arms) -> dict[str, dict[str, Any]]:
    """Return the changes of each arm."""
    if isinstance(arms, Mapping):
        pairs = list(arms.items())
    else:
        pairs = [_parse(text) for text in ([arms] if isinstance(arms, str) else arms)]
    found: dict[str, dict[str, Any]] = {}
    for name, changes in pairs:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise BadValue(
                f"an arm's name must be up to 60 letters, digits, spaces or . + - _, not "
                f"{brief(name)}; write an arm as base, or as mine:key=value,key=value"
            )
        if name in found:
            raise BadValue(
                f"two arms have the name {name}; give each its own, with all its changes"
            )
        with concerning(f"the arm {name}"):
            check_type("its changes", changes, Mapping | list | tuple | str, "a dict, such as {}")
            found[name] = {key: _by_name(value) for key, value in parse_overrides(changes).items()}
    return found


def _parse(text: str) -> tuple[str, list[str]]:
    name, _, changes = check_type("an arm", text, str, "a text such as mine:steps=9").partition(":")
    return name.strip(), split_at_commas(changes) if changes.strip() else []


def _by_name(value: Any) -> Any:
    """Return `module:name` for a function or a class, as a config has it."""
    if not callable(value):
        return value
    if can_import(value):
        return name_of(value)
    raise BadType(f"{name_of(value)} cannot be imported; define it at the top level of a module")


def can_import(code: Any) -> bool:
    """Tell whether the name of a function or a class leads to that very object."""
    with suppress(BadValue):
        return import_attribute(name_of(code)) is code
    return False

"""Checks of users' arguments, with messages that name the argument."""

import difflib
import reprlib
import secrets
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from golf_env.support.errors import BadType, BadValue

MAX_SEED = 2**64 - 1


def brief(value: object) -> str:
    """Show a user's value in a message: escaped, and short whatever its size."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number of over 128 bits"
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 80
    return shortener.repr(value.item() if isinstance(value, np.generic) else value)


def printable(text: object) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, whose plural ends in "s": "1 game", "2,000 games"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """Return the end of a message about an unknown word: the nearest choice, or all of them."""
    choices = list(choices)
    close = difflib.get_close_matches(str(word)[:200].lower(), choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"


def check_type(name: str, value: Any, kind: Any, wanted: str) -> Any:
    """Return `value`, if it is of this kind. `wanted` is the kind in words."""
    if not isinstance(value, kind):
        raise BadType(f"{name} must be {wanted}, not {brief(value)}")
    return value


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, if it is an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise BadType(f"{name} must be an integer, not {brief(value)}")
    if not low <= int(value) <= high:
        raise BadValue(f"{name} must be from {low:,} to {high:,}, not {brief(value)}")
    return int(value)


def int_if_whole(value: Any) -> Any:
    """Return a float such as `1e6` as an int, and any other value as it is."""
    exact = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if exact else value


def check_version(name: str, value: object, oldest: int, newest: int) -> None:
    """Raise unless this release reads a file of this version."""
    if whole_number(name, value, oldest, 2**31) > newest:
        raise BadValue(
            f"{name} is {value}, newer than this release reads ({newest}); upgrade six-card-golf"
        )


def flag(name: str, value: object) -> bool:
    """Return `value` as a bool, if it is one."""
    return bool(check_type(name, value, bool | np.bool_, "true or false"))


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value`, if it is among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise BadValue(f"{name} cannot be {brief(value)}; {suggestion(value, choices)}")
    return value


def seed_or_random(seed: object) -> int:
    """Return a checked seed, or one from the operating system for `None`."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, MAX_SEED)

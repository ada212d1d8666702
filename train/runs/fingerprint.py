"""A fingerprint of a user's algorithm, which an edit changes and a comment does not.

It covers the function's bytecode, the user's own functions and classes that it uses, and the
constants that those read. Installed packages, data files and the rest of the module are left out.
"""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_LAYOUT = ("NOP", "EXTENDED_ARG")  # instructions that depend on where the lines break
_ASSIGNMENTS = ("STORE_GLOBAL", "STORE_DEREF")  # What code assigns to is no constant.
_SCALARS = bool | int | float | complex | str | bytes | None

# The fingerprint that an algorithm began a run with, by the one that it had afterwards.
_BEFORE_RUN: dict[str, str] = {}


def fingerprint(algorithm: Any) -> str:
    """Return `PYTHON:DIGEST`. Only two with the same version of Python can be compared."""
    found = _digest(algorithm)
    return _BEFORE_RUN.get(found, found)


@contextmanager
def keeping_fingerprint(algorithm: Any) -> Iterator[None]:
    """Count as no edit what an algorithm changes itself as it runs, such as a list of losses."""
    before = fingerprint(algorithm)
    try:
        yield
    finally:
        _BEFORE_RUN[_digest(algorithm)] = before


def _digest(algorithm: Any) -> str:
    description = _Reader().describe(algorithm, is_users=True)
    digest = hashlib.sha256(ascii(description).encode()).hexdigest()[:16]
    return f"{sys.implementation.cache_tag}:{digest}"


class _Reader:
    def __init__(self) -> None:
        self._seen: set[Any] = set()

    def describe(self, thing: Any, is_users: bool = False) -> Any:
        """Return plain values that differ if the thing computes something else."""
        if isinstance(thing, _SCALARS):
            return thing
        if isinstance(thing, tuple):
            return [self.describe(item) for item in thing]
        if isinstance(thing, partial):
            keywords = tuple(sorted(thing.keywords.items()))
            return [self.describe(thing.func, is_users), self.describe((thing.args, keywords))]
        if isinstance(thing, property):
            return self.describe(thing.fget)
        if inspect.ismethod(thing):
            return self.describe((thing.__func__, thing.__self__))
        if isinstance(thing, staticmethod | classmethod | FunctionType):
            thing = inspect.unwrap(thing)  # type: ignore[arg-type]
        if not isinstance(thing, FunctionType | type):
            return self.describe(type(thing), is_users)
        if thing in self._seen or not (is_users or _is_users(sys.modules.get(thing.__module__))):
            return None
        self._seen.add(thing)
        return self._class(thing) if isinstance(thing, type) else self._function(thing)

    def _class(self, kind: type) -> Any:
        # Of the special names only methods count: the others have the docstring and the module.
        members = [
            (name, self.describe(member))
            for name, member in sorted(vars(kind).items())
            if not name.startswith("__") or isinstance(member, FunctionType)
        ]
        return members, self.describe(kind.__bases__)

    def _function(self, function: FunctionType) -> Any:
        instructions = _instructions(function.__code__)
        names = {argument for _, argument in instructions if isinstance(argument, str)}
        read = {x for operation, x in instructions if operation == "LOAD_GLOBAL"}
        assigned = {x for operation, x in instructions if operation in _ASSIGNMENTS}
        used = {name: function.__globals__.get(name) for name in read}
        cells = function.__closure__ or ()
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            with suppress(ValueError):  # The cell is still empty.
                used[name] = cell.cell_contents

        described = []
        for name in sorted(used.keys() - assigned):
            thing = used[name]
            if isinstance(thing, ModuleType):
                members = vars(thing) if _is_users(thing) else {}
                thing = tuple(members[key] for key in sorted(names & members.keys()))
            elif name.isupper() and isinstance(thing, dict | list):  # Others may be logs.
                thing = tuple(thing.items() if isinstance(thing, dict) else thing)
            described.append((name, self.describe(thing)))
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        return instructions, described, self.describe(defaults)


def _is_users(module: ModuleType | None) -> bool:
    name = getattr(module, "__name__", "")
    if name.startswith("golf_") or name.partition(".")[0] in sys.stdlib_module_names:
        return False
    return not (getattr(module, "__file__", None) or "").startswith(_INSTALLED)


def _instructions(code: CodeType) -> list[tuple[str, Any]]:
    """List the operations and arguments of some code, with those of the functions inside it."""
    found = [x for x in dis.get_instructions(code) if x.opname not in _LAYOUT]
    listed: list[tuple[str, Any]] = []
    for instruction in found:
        argument = instruction.argval
        if isinstance(argument, CodeType):
            listed += _instructions(argument)
            continue
        if instruction.opcode in dis.hasjrel:
            argument = sum(other.offset < argument for other in found)
        elif isinstance(argument, frozenset):
            argument = sorted(map(ascii, argument))
        listed.append((instruction.opname, argument))
    return listed

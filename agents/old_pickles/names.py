"""How an old name leads to today's class."""

import sys
from abc import ABC
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeAlias

State: TypeAlias = dict[str, Any]


def install(old_names: Mapping[str, type]) -> None:
    """Let pickles find each class under its old name, which is written `module:Class`."""
    for name, today in old_names.items():
        module, _, attribute = name.partition(":")
        setattr(sys.modules.setdefault(module, ModuleType(module)), attribute, today)


def translated(convert: Callable[[State], object], base: type = ABC) -> type:
    """Return a stand-in for an old class, whose objects become what `convert` makes of them.

    `base` is the root of today's class, which for an agent is `ABC`. Python lets an object change
    its class only among those of one root.
    """

    class Old(base):  # type: ignore[misc]
        def __setstate__(self, state: State) -> None:
            today = convert(state)
            # Other parts of the pickle may refer to this object already, so it changes in place.
            self.__class__, self.__dict__ = type(today), vars(today)  # type: ignore[assignment]

    return Old

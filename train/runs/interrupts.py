"""A Ctrl-C that lands in a finalizer or a weakref callback, where Python cannot raise it."""

import sys
from typing import Self


class LostInterrupts:
    """As a context manager, it notes such a Ctrl-C, and raises it at `check` or at its end."""

    def __init__(self) -> None:
        self._pending = False

    def __enter__(self) -> Self:
        self._outer_hook, sys.unraisablehook = sys.unraisablehook, self._note
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        sys.unraisablehook = self._outer_hook
        if kind is None:
            self.check()

    def check(self) -> None:
        """Raise the `KeyboardInterrupt` that was lost, if one was."""
        if self._pending:
            self._pending = False
            raise KeyboardInterrupt

    def _note(self, unraisable: "sys.UnraisableHookArgs") -> None:
        if issubclass(unraisable.exc_type, KeyboardInterrupt):
            self._pending = True
        else:
            self._outer_hook(unraisable)

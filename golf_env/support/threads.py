"""Threads that share work or an environment, in ways that survive `fork` and pickling."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from queue import SimpleQueue
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

Piece = TypeVar("Piece")
Method = TypeVar("Method", bound=Callable[..., Any])

MAX_THREADS = 256

_pools: dict[int, ThreadPoolExecutor] = {}
_locked: WeakValueDictionary[int, "Locked"] = WeakValueDictionary()


class Locked:
    """An environment that threads use one at a time: compiled code trusts what it has checked.

    A subclass calls `_new_lock` when it is built. Each copy gets a lock of its own.
    """

    def _new_lock(self) -> None:
        self._lock = threading.RLock()
        _locked[id(self)] = self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._new_lock()


def locked(method: Method) -> Method:
    """Make a method of a `Locked` wait until no other thread is in such a method."""

    @wraps(method)
    def holding_the_lock(self: Locked, /, *args: Any, **kwargs: Any) -> Any:
        (lock := self._lock).acquire()  # in half the time that `with` takes
        try:
            return method(self, *args, **kwargs)
        finally:
            lock.release()

    return cast(Method, holding_the_lock)


def _forget_threads() -> None:
    _pools.clear()
    for owner in list(_locked.values()):
        owner._new_lock()


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_forget_threads)


def run_all(work: Callable[[Piece], None], pieces: Sequence[Piece], threads: int) -> None:
    """Do all the work, on the calling thread and up to `threads - 1` others."""

    def share(first: int) -> None:
        for piece in pieces[first::threads]:
            work(piece)

    if threads == 1 or len(pieces) == 1:
        for piece in pieces:
            work(piece)
        return
    if threads not in _pools:
        _pools[threads] = ThreadPoolExecutor(threads - 1, "golf")
    # Ctrl-C in a wait for futures can leave one locked, and its thread blocked for ever.
    outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

    def share_and_report(first: int) -> None:
        try:
            share(first)
        except BaseException as error:
            outcomes.put(error)
        else:
            outcomes.put(None)

    for first in range(1, threads):
        _pools[threads].submit(share_and_report, first)
    try:
        share(0)
    finally:
        errors = [outcomes.get() for _ in range(1, threads)]
    for error in errors:
        if error is not None:
            raise error

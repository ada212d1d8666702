"""Runs pieces of work on several threads, in a way that survives `fork` and pickling."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

Piece = TypeVar("Piece")

MAX_THREADS = 256

_pools: dict[int, ThreadPoolExecutor] = {}
if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pools.clear)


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
    futures = [_pools[threads].submit(share, first) for first in range(1, threads)]
    try:
        share(0)
    finally:
        wait(futures)
    for future in futures:
        future.result()

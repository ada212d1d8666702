"""Work on several cores: in threads, or in processes that end when their parent does.

joblib is no substitute: its workers outlive a killed parent, and print tracebacks if Ctrl-C comes
while they start.
"""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, TypeAlias

from threadpoolctl import threadpool_limits

from golf_env.support import failing_as

# Takes a function and its arguments.
Submit: TypeAlias = Callable[..., Future[Any]]

WORKERS_NEED = (
    "Workers need code that can be imported, and a script's calls under "
    '`if __name__ == "__main__":`; or use one worker'
)


class _Workers(SpawnContext):
    """Gives each thread a process of its own, so that one that dies fails only its own task."""

    def __init__(self) -> None:
        self._started: list[SpawnProcess] = []
        self._pools: dict[int, ProcessPoolExecutor] = {}
        self._starting, self._ended = threading.Lock(), False

    def Process(self, **arguments: Any) -> SpawnProcess:  # type: ignore[override]
        self._started.append(SpawnProcess(**arguments))
        return self._started[-1]

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._starting:
            if self._ended:
                return None
            if (thread := threading.get_ident()) not in self._pools:
                self._pools[thread] = ProcessPoolExecutor(1, self, _start_worker)
            if hasattr(signal, "pthread_sigmask"):  # A new process inherits this, for its imports.
                signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            future = self._pools[thread].submit(function, *arguments)
        try:
            return future.result()
        except BrokenProcessPool:
            self._pools.pop(thread).shutdown()
            raise

    def kill(self) -> None:
        with self._starting:
            self._ended = True
        for process in self._started:
            process.kill()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown()


@contextmanager
def open_workers(count: int, processes: bool) -> Iterator[Submit]:
    """Provide threads or processes. A task whose process dies raises `BrokenProcessPool`."""
    with closing(_Workers()) as workers, ThreadPoolExecutor(count) as threads:
        try:
            submit: Submit = threads.submit
            yield partial(submit, workers.call) if processes else submit
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            workers.kill()  # Nobody wants the work under way, which could take hours.
            raise


def sendable(name: str, thing: object) -> bytes:
    """Pickle something of the user's for a worker, or say that it cannot be."""
    with failing_as(f"{name} cannot be sent to another process:", f". {WORKERS_NEED}"):
        return pickle.dumps(thing)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

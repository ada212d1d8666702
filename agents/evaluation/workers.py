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
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager, suppress
from functools import partial
from multiprocessing.context import SpawnContext, SpawnProcess
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from golf_env.support import failing_as

WORKERS_NEED = (
    "Workers need code that can be imported, and a script's calls under "
    '`if __name__ == "__main__":`; or use one worker'
)
# A wait without end could sleep through a Ctrl-C that came just before it began.
_WAIT_SECONDS = 0.2


class _Processes(SpawnContext):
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


class Workers:
    """Threads that take tasks from one queue, and put each into another when it is done.

    The caller touches only those queues. `concurrent.futures.wait` and an executor's `submit` take
    locks that the threads need too, and a Ctrl-C at the wrong moment leaves those locked for ever.
    """

    def __init__(self, count: int, processes: _Processes | None) -> None:
        self._count, self._processes = count, processes
        self._threads: list[threading.Thread] = []
        self._tasks: SimpleQueue[tuple[Any, Callable[[], Any]] | None] = SimpleQueue()
        self._done: SimpleQueue[tuple[Any, Future[Any]]] = SimpleQueue()
        self._closed = False

    def submit(self, key: Any, function: Callable[..., Any], *arguments: Any) -> None:
        """Have a worker call a function. `next_done` gives the key back with the outcome."""
        if self._processes is None:
            self._tasks.put((key, partial(function, *arguments)))
        else:
            self._tasks.put((key, partial(self._processes.call, function, *arguments)))
        if len(self._threads) < self._count:
            thread = threading.Thread(target=self._work, daemon=True)
            thread.start()
            self._threads.append(thread)

    def next_done(self) -> tuple[Any, Future[Any]]:
        """Wait for any task to end. Return its key, and a future that has its result or error."""
        while True:
            with suppress(Empty):
                return self._done.get(timeout=_WAIT_SECONDS)

    def close(self) -> None:
        """Drop the tasks that have not begun, and wait for those under way."""
        self._closed = True
        self._tasks.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        while (task := self._tasks.get()) and not self._closed:
            key, call = task
            outcome: Future[Any] = Future()
            try:
                outcome.set_result(call())
            except BaseException as error:
                outcome.set_exception(error)
            self._done.put((key, outcome))
        self._tasks.put(None)  # It wakes the next thread, which then ends too.


@contextmanager
def open_workers(count: int, processes: bool) -> Iterator[Workers]:
    """Provide threads or processes. A task whose process dies raises `BrokenProcessPool`."""
    with (
        closing(_Processes()) as children,
        closing(Workers(count, children if processes else None)) as workers,
    ):
        try:
            yield workers
        except BaseException:
            children.kill()  # Nobody wants the work under way, which could take hours.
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

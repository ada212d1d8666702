"""Plays pieces of a match on several threads or processes, and hands them back in order.

joblib is no substitute: its workers outlive a killed parent, and print tracebacks if Ctrl-C comes
while they start.
"""

import multiprocessing
import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from threadpoolctl import threadpool_limits

from golf_agents.evaluation.arena import Job, Lineup
from golf_agents.evaluation.generators import reseed_all
from golf_agents.evaluation.options import Options
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.loading import describe
from golf_env.support import Array

# The same deals, for each lineup.
Piece: TypeAlias = list[Job]
Submit: TypeAlias = Callable[[Job], Future[dict[str, Array]]]

_WORKERS_NEED = (
    "Workers need agents that can be imported, and a script's calls under "
    '`if __name__ == "__main__":`; or use one worker'
)


def play_in_order(
    pieces: Iterator[Piece], submit: Submit | None, options: Options
) -> Iterator[list[dict[str, Array]]]:
    """Yield each piece's figures, with only a few pieces under way at a time."""
    if submit is None:
        yield from ([job.play() for job in piece] for piece in pieces)
        return
    waiting: deque[list[Future[dict[str, Array]]]] = deque()
    for piece in pieces:
        with ctrl_c_put_off():
            waiting.append([submit(job) for job in piece])
        if len(waiting) > 2 * max(options.workers, options.threads):
            yield [future.result() for future in waiting.popleft()]
    while waiting:
        yield [future.result() for future in waiting.popleft()]


@contextmanager
def open_cores(agents: Sequence[Agent], options: Options) -> Iterator[Submit | None]:
    """Provide the processes or threads that the options ask for, or `None` to play here."""
    with threadpool_limits(1, "blas"):
        if options.workers > 1:
            with _processes(agents, options.workers) as processes:
                yield processes
        elif options.threads > 1 and all(agent.thread_safe for agent in agents):
            threads = ThreadPoolExecutor(options.threads)
            try:
                yield lambda job: threads.submit(job.play)
            finally:
                threads.shutdown(cancel_futures=True)
        else:
            yield None


@contextmanager
def _processes(agents: Sequence[Agent], count: int) -> Iterator[Submit]:
    parcels: dict[int, tuple[int, bytes]] = {}
    for number, agent in enumerate(agents):
        try:
            parcels[id(agent)] = number, pickle.dumps(agent)
        except Exception as error:
            raise ValueError(
                f"workers: {agent.name} cannot be sent to another process: {describe(error)}"
            ) from error
    executor = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), start_worker)

    def submit(job: Job) -> Future[dict[str, Array]]:
        lineup = [parcels[id(agent)] for agent in job.lineup.agents]
        return executor.submit(_play_in_worker, replace(job, lineup=Lineup(())), lineup)

    try:
        yield submit
    except BrokenProcessPool as error:
        raise AgentError(
            f"a worker process died while {', '.join(agent.name for agent in agents)} played. "
            + _WORKERS_NEED
        ) from error
    except BaseException:
        # Nobody wants the pieces under way, and a slow agent could take minutes over them.
        for process in list(executor._processes.values()):
            process.terminate()
        raise
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def ctrl_c_put_off() -> Iterator[None]:
    """Block Ctrl-C. A worker that starts meanwhile inherits that, so its imports are safe too."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def start_worker() -> None:
    """Make this process a worker: it has one thread of BLAS, and ends when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threadpool_limits(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _play_in_worker(job: Job, parcels: list[tuple[int, bytes]]) -> dict[str, Array]:
    try:
        lineup = Lineup(tuple(_unpack(*parcel) for parcel in parcels))
    except Exception as error:
        raise AgentError(
            f"a worker process could not load an agent: {describe(error)}. {_WORKERS_NEED}"
        ) from error
    reseed_all(job.seed, job.deals.start)
    return replace(job, lineup=lineup).play()


@cache
def _unpack(number: int, pickled: bytes) -> Agent:
    """Load an agent once in each worker, so that its state runs on from piece to piece."""
    agent: Agent = pickle.loads(pickled)
    return agent


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)

"""Plays jobs here, on threads or in worker processes, and hands their outcomes back in order.

All workers start with the same copy of an agent. If its draws repeated from one job to the next,
deals would not be independent, and intervals would be too narrow. So workers play only agents that
are `worker_safe`, all of whose generators each job can seed.
"""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from golf_agents.evaluation.arena import Job, Lineup, Outcome
from golf_agents.evaluation.options import MatchOptions
from golf_agents.evaluation.workers import WORKERS_NEED, Workers, open_workers, sendable
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.own.generators import is_generator, parts_of, reseed
from golf_env.support import failing_as, printable

Parcel: TypeAlias = tuple[int, bytes]  # an agent's number, and its pickle
Player: TypeAlias = Callable[[Iterable[Job]], Iterator[Outcome]]
Sender: TypeAlias = Callable[[int, Job], None]  # hands a job to the workers, under its number


@contextmanager
def open_cores(agents: Sequence[Agent], options: MatchOptions) -> Iterator[Player]:
    """Provide a function that plays jobs, on the cores that the options and the agents allow."""
    count, processes = max(options.workers, options.threads), options.workers > 1
    player: Player = partial(map, lambda job: job.play())
    with threadpool_limits(1, "blas"), open_workers(count, processes) as workers:
        try:
            if processes and _may_leave_the_process(agents):
                player = partial(_in_order, workers, _sender(workers, agents), 2 * count)
            elif options.threads > 1 and all(agent.thread_safe for agent in agents):
                player = partial(_in_order, workers, partial(_send_to_thread, workers), 2 * count)
            yield player
        except BrokenProcessPool as error:
            names = ", ".join(agent.name for agent in agents)
            raise AgentError(
                f"a worker process died while {names} played. {WORKERS_NEED}"
            ) from error


def _in_order(workers: Workers, send: Sender, ahead: int, jobs: Iterable[Job]) -> Iterator[Outcome]:
    """Yield the jobs' outcomes, with up to `ahead` later jobs under way."""
    done: dict[int, Future[Outcome]] = {}

    def outcome_of(number: int) -> Outcome:
        while number not in done:
            ended, future = workers.next_done()
            if isinstance(death := future.exception(), BrokenProcessPool):
                raise death  # Any other error waits its turn, as it would on one core.
            done[ended] = future
        return done.pop(number).result()

    waiting: deque[int] = deque()
    for number, job in enumerate(jobs):
        send(number, job)
        waiting.append(number)
        if len(waiting) > ahead:
            yield outcome_of(waiting.popleft())
    yield from map(outcome_of, waiting)


def _send_to_thread(workers: Workers, number: int, job: Job) -> None:
    workers.submit(number, job.play)


def _may_leave_the_process(agents: Sequence[Agent]) -> bool:
    """Tell whether workers may play these agents, and warn if not."""
    unsafe = [agent for agent in agents if not (agent.thread_safe or agent.worker_safe)]
    if unsafe and unsafe[0].has_process:
        name = printable(unsafe[0].name)
        warnings.warn(f"workers are not used, as {name} has a process of its own", stacklevel=1)
    elif unsafe:
        warnings.warn(
            "one process plays, as each worker could repeat the draws of "
            f"{printable(unsafe[0].name)}. Set worker_safe = True on it if it draws only from "
            "generators in its attributes, or the global ones of random, NumPy and torch",
            stacklevel=1,
        )
    return not unsafe


def _sender(workers: Workers, agents: Sequence[Agent]) -> Sender:
    """Return what sends a job to a worker process."""
    parcels = {id(a): (n, sendable(f"workers: {a.name}", a)) for n, a in enumerate(agents)}

    def send(number: int, job: Job) -> None:
        lineup = [parcels[id(agent)] for agent in job.lineup.agents]
        workers.submit(number, _play, replace(job, lineup=Lineup(())), lineup)

    return send


def _play(job: Job, parcels: list[Parcel]) -> Outcome:
    lineup = Lineup(tuple(_unpack(parcel)[0] for parcel in parcels))
    held = [generator for parcel in dict.fromkeys(parcels) for generator in _unpack(parcel)[1]]
    reseed(held, np.random.SeedSequence(job.seed, spawn_key=(job.deals.start,)))
    return replace(job, lineup=lineup).play()


@cache
def _unpack(parcel: Parcel) -> tuple[Agent, list[Any]]:
    """Load an agent and find its generators, once in each worker."""
    with failing_as("a worker process could not load an agent:", f". {WORKERS_NEED}", AgentError):
        agent = pickle.loads(parcel[1])
        return agent, [] if agent.thread_safe else list(filter(is_generator, parts_of(agent)))

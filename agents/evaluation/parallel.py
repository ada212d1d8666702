"""Plays jobs here, on threads or in worker processes, and hands their outcomes back in order.

All workers start with the same copy of an agent. If its draws repeated from one job to the next,
deals would not be independent, and intervals would be too narrow. So each job gives a new stream to
the generators that the agent holds and to every module's, and an agent that has any other
randomness is found out by its moves.
"""

import pickle
import sys
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from golf_agents.evaluation.arena import Job, Lineup, Outcome
from golf_agents.evaluation.options import MAX_GAMES, Options
from golf_agents.evaluation.workers import WORKERS_NEED, Submit, open_workers, sendable
from golf_agents.play.turns import gather_actions, play_actions
from golf_agents.players.base import Agent, AgentError
from golf_agents.players.memory import generator_kinds, generators_in
from golf_env import Rules
from golf_env.engine import Tables
from golf_env.support import failing_as, printable

Parcel: TypeAlias = tuple[int, bytes]  # an agent's number, and its pickle
Player: TypeAlias = Callable[[Iterable[Job]], Iterator[Outcome]]

_PROBE_TABLES, _PROBE_MOVES = 4, 8


@contextmanager
def open_cores(agents: Sequence[Agent], rules: Rules, options: Options) -> Iterator[Player]:
    """Provide a function that plays jobs, on the cores that the options and the agents allow."""
    count, processes = max(options.workers, options.threads), options.workers > 1
    player: Player = partial(map, lambda job: job.play())
    with threadpool_limits(1, "blas"), open_workers(count, processes) as submit:
        try:
            if processes and (send := _sender(submit, agents, rules)):
                player = partial(_in_order, send, 2 * count)
            elif options.threads > 1 and all(agent.thread_safe for agent in agents):
                player = partial(_in_order, lambda job: submit(job.play), 2 * count)
            yield player
        except BrokenProcessPool as error:
            names = ", ".join(agent.name for agent in agents)
            raise AgentError(
                f"a worker process died while {names} played. {WORKERS_NEED}"
            ) from error


def _in_order(send: Callable[[Job], Future[Any]], ahead: int, jobs: Iterable[Job]) -> Iterator[Any]:
    waiting: deque[Future[Any]] = deque()
    for job in jobs:
        waiting.append(send(job))
        if len(waiting) > ahead:
            yield _first_result(waiting)
    while waiting:
        yield _first_result(waiting)


def _first_result(waiting: deque[Future[Any]]) -> Any:
    """Wait for the first job, unless the process of another dies."""
    pending = set(waiting)
    while waiting[0] in pending:
        done, pending = wait(pending, return_when=FIRST_COMPLETED)
        for death in (future.exception() for future in done):
            if isinstance(death, BrokenProcessPool):
                raise death
    return waiting.popleft().result()


def _sender(submit: Submit, agents: Sequence[Agent], rules: Rules) -> Callable[[Job], Any] | None:
    """Return what sends a job to a worker, or `None` if the agents must play in one process."""
    parcels = {id(a): (n, sendable(f"workers: {a.name}", a)) for n, a in enumerate(agents)}
    for agent in agents:
        if not agent.thread_safe and not submit(_repeats, parcels[id(agent)], rules).result():
            warnings.warn(
                f"{printable(agent.name)} has randomness that workers would repeat, so one process "
                "plays; draw from self.rng, or a generator in an attribute or a module",
                stacklevel=1,
            )
            return None
    return lambda job: submit(
        _play, replace(job, lineup=Lineup(())), [parcels[id(a)] for a in job.lineup.agents]
    )


def _play(job: Job, parcels: list[Parcel]) -> Outcome:
    lineup = Lineup(tuple(_unpack(parcel)[0] for parcel in parcels))
    held = [generator for parcel in dict.fromkeys(parcels) for generator in _unpack(parcel)[1]]
    _reseed(held, job.seed, job.deals.start)
    return replace(job, lineup=lineup).play()


def _repeats(parcel: Parcel, rules: Rules) -> bool:
    """Tell whether two copies of an agent play alike, once all that can be seeded has been."""
    games = []
    for agent, generators in (_unpack.__wrapped__(parcel) for _ in range(2)):
        _reseed(generators, 0, MAX_GAMES)  # No job begins at this deal.
        tables, agent = Tables.dealt(rules, range(_PROBE_TABLES), 0), agent.seeded(0)
        with suppress(Exception, SystemExit):  # The match itself will report a failure.
            for _ in range(_PROBE_MOVES):
                movers = np.zeros_like(tables.everyone)
                actions = gather_actions(tables, tables.everyone, movers, {0: agent}, None)
                play_actions(tables, tables.everyone, actions)
        games.append(tables.public.tobytes())
    return games[0] == games[1]


@cache
def _unpack(parcel: Parcel) -> tuple[Agent, list[Any]]:
    """Load an agent once in each worker, so that its state runs on from job to job."""
    with failing_as("a worker process could not load an agent:", f". {WORKERS_NEED}", AgentError):
        agent = pickle.loads(parcel[1])
        return agent, [] if agent.thread_safe else generators_in(agent)


@lru_cache(maxsize=1)
def _in_modules(count: int) -> dict[str, Any]:
    """Return the generators that are globals of the `count` modules that have been imported."""
    kinds, modules = generator_kinds(), sorted(sys.modules.items())
    return {
        f"{name}.{key}": found
        for name, module in modules
        for key, found in list(getattr(module, "__dict__", {}).items())
        if issubclass(type(found), kinds)
    }


def _reseed(held: list[Any], match: int, deal: int) -> None:
    for name, generator in (*enumerate(held), *_in_modules(len(sys.modules)).items()):
        sequence = np.random.SeedSequence(match, spawn_key=(deal, zlib.crc32(str(name).encode())))
        seed = int(sequence.generate_state(1)[0])
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        else:
            getattr(generator, "manual_seed", generator.seed)(seed)

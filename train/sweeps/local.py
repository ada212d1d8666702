"""Trains a sweep's runs on this machine: in this process, or in several others."""

import multiprocessing
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents import AgentError
from golf_agents.evaluation import ctrl_c_put_off, start_worker
from golf_agents.players import POLICY_FILE, describe, import_attribute
from golf_train.config import Config
from golf_train.runs.folder import STATE_FILE
from golf_train.sweeps.plan import Trial
from golf_train.trainers import train

_WORKERS_NEED = (
    "Workers need code that can be imported, and a script's calls under "
    '`if __name__ == "__main__":`'
)


class Outcome(NamedTuple):
    """How a run ended: its error, if it failed, and what it warned of."""

    error: str | None
    warnings: Sequence[str] = ()


def attempt(config: Config, path: Path, keywords: Mapping[str, Any]) -> Outcome:
    """Train one run to its end, from its last save if it has one."""
    saved = (path / STATE_FILE).exists() or (path / POLICY_FILE).exists()
    error = None
    with warnings.catch_warnings(record=True) as caught:
        try:
            train(config, path, resume=saved, overwrite=not saved, progress=False, **keywords)
        except (ValueError, AgentError) as failure:
            error = str(failure)
        except (Exception, SystemExit) as failure:
            error = describe(failure)
    return Outcome(error, [str(warning.message) for warning in caught])


def train_locally(
    trials: Sequence[Trial], keywords: Mapping[str, Any], begun: Callable[[Trial], None], count: int
) -> Generator[tuple[Trial, Outcome], None, None]:
    """Yield each run as it ends, with `count` of them under way at a time."""
    if count == 1:
        for trial in trials:
            begun(trial)
            yield trial, attempt(trial.config, trial.path, keywords)
        return
    # Each worker has a pool of its own, because a pool fails all its work when one process dies.
    waiting, idle = deque(trials), list[ProcessPoolExecutor]()
    busy: dict[Future[Outcome], tuple[Trial, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                begun(trial := waiting.popleft())
                with ctrl_c_put_off():
                    pool = idle.pop() if idle else _pool()
                    busy[pool.submit(attempt, trial.config, trial.path, keywords)] = trial, pool
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                trial, pool = busy.pop(future)
                try:
                    outcome = future.result()
                    idle.append(pool)
                except BrokenProcessPool:
                    outcome = Outcome(f"its process died, as for lack of memory. {_WORKERS_NEED}")
                    pool.shutdown()
                yield trial, outcome
    finally:
        for pool in (*idle, *(pool for _, pool in busy.values())):
            for process in list(pool._processes.values()):
                process.kill()  # A run loses only the steps since its last save.
            pool.shutdown(cancel_futures=True)


def own_network(config: Config, given: Any) -> Any:
    """Return the user's class that a run trains, or `None` if its network is built in."""
    if not config.network.is_own:
        return None
    return given if isinstance(given, type) else import_attribute(config.network.kind)


def check_sendable(keywords: Mapping[str, Any]) -> None:
    """Raise unless the user's own code can go to a worker."""
    for name, value in keywords.items():
        try:
            pickle.dumps(value)
        except Exception as error:
            raise ValueError(
                f"{name} cannot be sent to another process: {describe(error)}. {_WORKERS_NEED}; "
                "or use one worker"
            ) from error


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_worker)

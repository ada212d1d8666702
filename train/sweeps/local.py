"""Trains a sweep's runs on this machine: in this process, or in several others."""

import warnings
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.evaluation import WORKERS_NEED, open_workers
from golf_agents.players import POLICY_FILE
from golf_env.support import CodeFailed, describe, is_users
from golf_train.config import Config
from golf_train.runs.folder import STATE_FILE
from golf_train.sweeps.plan import PlannedRun
from golf_train.trainers import train


class Ending(NamedTuple):
    """How a run ended: its error, if it failed, what it warned of, and its user's traceback."""

    error: str | None
    warnings: Sequence[str] = ()
    details: str = ""


def attempt(config: Config, path: Path, keywords: Mapping[str, Any]) -> Ending:
    """Train one run to its end, from its last save if it has one."""
    saved = (path / STATE_FILE).exists() or (path / POLICY_FILE).exists()
    error, details = None, ""
    with warnings.catch_warnings(record=True) as caught:
        try:
            train(config, path, resume=saved, overwrite=not saved, progress=False, **keywords)
        except (Exception, SystemExit) as failure:
            error = str(failure) if is_users(failure) else describe(failure)
            details = failure.details if isinstance(failure, CodeFailed) else ""
    return Ending(error, [str(warning.message) for warning in caught], details)


def train_locally(
    runs: Sequence[PlannedRun], keywords: Mapping[str, Any], count: int
) -> Generator[tuple[PlannedRun, Ending], None, None]:
    """Yield each run as it ends, with `count` of them under way at a time."""
    if count == 1:
        yield from ((run, attempt(run.config, run.path, keywords)) for run in runs)
        return
    with open_workers(count, processes=True) as submit:
        tasks = {submit(attempt, run.config, run.path, keywords): run for run in runs}
        for task in as_completed(tasks):
            try:
                ending = task.result()
            except BrokenProcessPool:
                ending = Ending(f"its process died, as for lack of memory. {WORKERS_NEED}")
            yield tasks[task], ending

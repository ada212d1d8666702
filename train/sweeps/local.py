"""Trains a sweep's runs on this machine: in this process, or in several others."""

import warnings
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.evaluation import WORKERS_NEED, open_workers
from golf_agents.run_folders import POLICY_FILE, STATE_FILE
from golf_env.support import CodeFailed, describe, is_users
from golf_train.api import train
from golf_train.config import Config, UnreadKey
from golf_train.sweeps.plan import PlannedRun


class Ending(NamedTuple):
    """How a run ended.

    Attributes:
        error: Why it failed, if it did.
        warnings: What it warned of.
        details: The traceback in the user's code.
        ends_sweep: Whether the error is one of the sweep's settings, and not of this run alone.
    """

    error: str | None
    warnings: Sequence[str] = ()
    details: str = ""
    ends_sweep: bool = False


def attempt(config: Config, path: Path, keywords: Mapping[str, Any]) -> Ending:
    """Train one run to its end, from its last save if it has one."""
    saved = (path / STATE_FILE).exists() or (path / POLICY_FILE).exists()
    error, details, ends_sweep = None, "", False
    with warnings.catch_warnings(record=True) as caught:
        try:
            train(config, path, resume=saved, overwrite=not saved, progress=False, **keywords)
        except (Exception, SystemExit) as failure:
            error = str(failure) if is_users(failure) else describe(failure)
            details = failure.details if isinstance(failure, CodeFailed) else ""
            ends_sweep = isinstance(failure, UnreadKey)
    return Ending(error, [str(warning.message) for warning in caught], details, ends_sweep)


def train_locally(
    runs: Sequence[PlannedRun], keywords: Mapping[str, Any], count: int
) -> Generator[tuple[PlannedRun, Ending], None, None]:
    """Yield each run as it ends, with `count` of them under way at a time."""
    if count == 1:
        yield from ((run, attempt(run.config, run.path, keywords)) for run in runs)
        return
    with open_workers(count, processes=True) as workers:
        for run in runs:
            workers.submit(run, attempt, run.config, run.path, keywords)
        for _ in runs:
            run, task = workers.next_done()
            try:
                ending = task.result()
            except BrokenProcessPool:
                ending = Ending(f"its process died, as for lack of memory. {WORKERS_NEED}")
            yield run, ending

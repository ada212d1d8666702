"""Trains a sweep's runs on this machine: in this process, or in several others."""

import warnings
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.evaluation import WORKERS_NEED, open_workers
from golf_env.support import CodeFailed, describe, is_users
from golf_train.api import train
from golf_train.config import Config
from golf_train.runs.own_code import blaming_callbacks, can_resume
from golf_train.sweeps.plan import PlannedRun, has_save


class Ending(NamedTuple):
    """How a run ended.

    Attributes:
        error: Why it failed, if it did.
        warnings: What it warned of.
        details: The traceback in the user's code.
    """

    error: str | None
    warnings: Sequence[str] = ()
    details: str = ""


def attempt(config: Config, path: Path, keywords: Mapping[str, Any]) -> Ending:
    """Train one run to its end, from its last save if it has one and its algorithm allows."""
    error, details = None, ""
    with warnings.catch_warnings(record=True) as caught:
        try:
            resume = has_save(path) and can_resume(config, keywords["algorithm"])
            if has_save(path) and not resume:
                warnings.warn(
                    f"it was trained again from its start, as {config.algorithm} is not @resumable",
                    stacklevel=1,
                )
            with blaming_callbacks():
                train(config, path, resume=resume, overwrite=not resume, progress=False, **keywords)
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

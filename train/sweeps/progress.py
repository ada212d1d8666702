"""Reads how far a sweep's runs are from their logs, wherever they train, and shows it as a bar."""

import csv
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from golf_agents.progress import ProgressBar
from golf_agents.run_folders import HISTORY_FILE
from golf_env.support import Array, printable
from golf_train.runs.logs import CURVES
from golf_train.sweeps.plan import PlannedRun


def learning_curve(folder: Path, with_regret: bool = False) -> Array:
    """Return a row for each evaluation: steps, margin, share of wins, and perhaps regret."""
    return _columns(folder, ["steps", *(CURVES if with_regret else CURVES[:-1])])


def _columns(folder: Path, names: Sequence[str]) -> Array:
    """Return the rows that have these figures. A log that is lost or damaged has none."""
    with suppress(OSError, ValueError, csv.Error), open(folder / HISTORY_FILE, newline="") as file:
        rows = [[row.get(name) for name in names] for row in csv.DictReader(file)]
        found = np.array([row for row in rows if all(row)], float).reshape(-1, len(names))
        return np.asarray(found[np.isfinite(found).all(axis=1)])
    return np.empty((0, len(names)))


@contextmanager
def following(
    runs: Sequence[PlannedRun], left: Sequence[PlannedRun], shown: bool
) -> Iterator[Callable[[PlannedRun, str | None], None]]:
    """Show one bar for the steps of all runs. Provide what to call with a run's end and error."""
    total, unfinished = sum(run.config.steps for run in runs), list(left)
    bar, closed = ProgressBar("", total, shown=shown), threading.Event()

    def refresh() -> None:
        steps = [(run.config.steps, _columns(run.path, ["steps"])) for run in unfinished[:]]
        to_go = sum(max(budget - int(done.max(initial=0)), 0) for budget, done in steps)
        bar.move(total - to_go, description=f"{len(runs) - len(steps)} of {len(runs)} runs")

    def follow() -> None:
        while shown and not closed.wait(1):
            refresh()

    def ended(run: PlannedRun, error: str | None) -> None:
        unfinished.remove(run)
        news = "finished" if error is None else f"failed: {error}"
        bar.say(printable(f"{len(runs) - len(unfinished)} of {len(runs)}: {run.name} {news}"))
        refresh()

    refresh()
    with bar:
        threading.Thread(target=follow, daemon=True).start()
        try:
            yield ended
        finally:
            closed.set()

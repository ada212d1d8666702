"""Reads how far a sweep's runs are from their logs, wherever they train, and shows it as a bar."""

import csv
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from golf_env.support import Array, printable
from golf_train.runs.bar import ProgressBar
from golf_train.runs.folder import HISTORY_FILE
from golf_train.sweeps.plan import Trial

_CURVE = ("steps", "eval/margin", "eval/win_rate")


def learning_curve(folder: Path) -> Array:
    """Return a row of steps, margin and share of wins for each evaluation in a run's log."""
    return _columns(folder, _CURVE)


def _columns(folder: Path, names: Sequence[str]) -> Array:
    """Return the rows that have these figures. A log that is lost or damaged has none."""
    with suppress(OSError, ValueError, csv.Error), open(folder / HISTORY_FILE, newline="") as file:
        rows = [[row.get(name) for name in names] for row in csv.DictReader(file)]
        return np.array([row for row in rows if all(row)], float).reshape(-1, len(names))
    return np.empty((0, len(names)))


class Bar:
    """One bar for the steps of all runs, and a line for each run that ends."""

    def __init__(self, trials: Sequence[Trial], left: Sequence[Trial], shown: bool) -> None:
        self._runs, self._ended = len(trials), len(trials) - len(left)
        total = sum(trial.config.steps for trial in trials)
        self._steps = total - sum(trial.config.steps for trial in left)
        self._active: dict[str, Trial] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._bar = ProgressBar(shown, auto_refresh=False)
        self._task = self._bar.add_task("", total=total, completed=self._steps)

    def __enter__(self) -> Self:
        self._refresh()
        self._bar.start()
        threading.Thread(target=self._follow, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with suppress(OSError):  # There may be no terminal any more.
            self._bar.stop()

    def begun(self, trial: Trial) -> None:
        """Follow this run's log."""
        with self._lock:
            self._active[trial.name] = trial

    def ended(self, trial: Trial, error: str | None) -> None:
        """Count a run as over, and say how it ended."""
        with self._lock:
            del self._active[trial.name]
            self._ended, self._steps = self._ended + 1, self._steps + trial.config.steps
        news = "finished" if error is None else f"failed: {error}"
        line = printable(f"{self._ended} of {self._runs}: {trial.name} {news}")
        with suppress(OSError):
            self._bar.say(line)
        self._refresh()

    def _follow(self) -> None:
        while not self._closed.wait(1):
            self._refresh()

    def _refresh(self) -> None:
        with self._lock, suppress(OSError):
            steps = self._steps + sum(
                min(_columns(trial.path, ["steps"]).max(initial=0), trial.config.steps)
                for trial in self._active.values()
            )
            words = f"{self._ended} of {self._runs} runs"
            self._bar.update(self._task, completed=steps, description=words, refresh=True)

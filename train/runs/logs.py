"""What a run shows of its progress: a bar, a CSV, TensorBoard events and a learning curve."""

import csv
import io
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from golf_agents import Estimate
from golf_agents.progress import ProgressBar
from golf_agents.run_folders import CURVE_FILE, HISTORY_FILE, TENSORBOARD_FOLDER
from golf_env.support import printable, write_atomically
from golf_train.config import Config

# `steps`, `seconds`, a trainer's `train/...` figures, and `eval/...` after an evaluation.
Row: TypeAlias = dict[str, float]
CURVES = ("eval/margin", "eval/win_rate", "eval/regret")  # what a learning curve draws
_ENDS = ("", "_low", "_high")  # of the columns of a figure and its interval
_SECONDS_BETWEEN_CURVES = 60  # Drawing one takes about a second.


def columns(name: str, estimate: Estimate) -> Row:
    """Return a figure and its interval as a part of a row."""
    return {name + end: value for end, value in zip(_ENDS, estimate, strict=True)}


class Logs:
    """The logs of one run, from `steps` on. One that cannot be written is a warning."""

    def __init__(self, folder: Path, steps: int, config: Config, against: str, shown: bool) -> None:
        self._for_wins = config.reward == "win"
        self._folder, self._start, self._against = folder, steps, printable(against)
        self._events: Any = None
        self._failed: set[str] = set()
        self._undrawn: list[Row] | None = None
        self._drawn_at = time.monotonic()
        self.bar = ProgressBar("training", config.steps, steps, shown)
        self.bar.start()
        self._excepthook, threading.excepthook = threading.excepthook, self._thread_failed

    def add(self, row: Row) -> None:
        """Send a new row to TensorBoard, and print it if it has an evaluation."""
        with self._writing(TENSORBOARD_FOLDER) as path:
            # A writer that has failed once stays broken, so the next row gets a new one.
            events, self._events = self._events, None
            if events is None:
                from torch.utils.tensorboard import SummaryWriter

                events = SummaryWriter(path, purge_step=self._start + 1)
            for name, value in row.items():
                if name != "steps":
                    events.add_scalar(name, value, row["steps"])
            events.flush()
            self._events, self._start = events, int(row["steps"])
        if "eval/margin" in row:
            won, low, high = (100 * row[f"eval/win_rate{end}"] for end in _ENDS)
            more = f"won {won:.0f}% ({low:.0f} to {high:.0f}%)"
            if "eval/regret" in row and not self._for_wins:
                more = "regret " + _figure(row, "eval/regret", 3 if row["eval/regret"] < 1 else 1)
            margin = f"margin {_figure(row, 'eval/margin', 2)} against {self._against}"
            self.bar.say(f"{row['steps']:>10,} steps: {margin}, {more}")

    def write(self, history: list[Row], draw: bool) -> None:
        """Write the CSV anew. With `draw`, the learning curve follows: now, or as the run ends."""
        text = io.StringIO()
        writer = csv.DictWriter(text, list({name: None for row in history for name in row}))
        writer.writeheader()
        writer.writerows(history)
        with self._writing(HISTORY_FILE) as path:
            write_atomically(path, text.getvalue().encode())
        if draw:
            self._undrawn = [row for row in history if "eval/margin" in row]
            if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_CURVES:
                self._draw()

    def close(self) -> None:
        """Give the terminal back, and bring the learning curve up to date."""
        self.bar.stop()
        if self._events is not None:
            with self._writing(TENSORBOARD_FOLDER):
                self._events.close()
        threading.excepthook = self._excepthook
        self._draw()

    def _draw(self) -> None:
        if self._undrawn is not None:
            with self._writing(CURVE_FILE) as path:
                write_atomically(path, _curve(self._undrawn, self._against))
                self._undrawn, self._drawn_at = None, time.monotonic()

    @contextmanager
    def _writing(self, name: str) -> Iterator[Path]:
        try:
            yield self._folder / name
        except OSError as error:
            if name not in self._failed:
                self._failed.add(name)
                warnings.warn(
                    f"cannot write {self._folder / name}: {error.strerror or error}; "
                    "training goes on, and tries again at each save",
                    stacklevel=1,
                )

    def _thread_failed(self, failure: threading.ExceptHookArgs) -> None:
        # TensorBoard writes on a thread, which prints its error as well as handing it to us.
        if not type(failure.thread).__module__.startswith("tensorboard."):
            self._excepthook(failure)


def _figure(row: Row, name: str, digits: int) -> str:
    high = row.get(f"{name}_high")
    spread = "" if high is None else f" ± {high - row[name]:.{digits}f}"
    return f"{row[name]:.{digits}f}{spread}"


def _curve(rows: list[Row], against: str) -> bytes:
    from golf_agents.reports.curves import Curve, run_picture

    names = CURVES if rows and "eval/regret" in rows[-1] else CURVES[:-1]
    figures = [[[row.get(name + end, np.nan) for end in _ENDS] for row in rows] for name in names]
    return run_picture(Curve(np.array([row["steps"] for row in rows]), np.array(figures)), against)

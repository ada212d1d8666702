"""A progress bar on standard error, or in a notebook one output that is updated in place."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn


class ProgressBar(Progress):
    """Rich's bar for one task. Losing the terminal is no error. `options` are Rich's."""

    def __init__(
        self, task: str, total: int | None, done: int = 0, shown: bool = True, **options: Any
    ) -> None:
        console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._in_cell, self._line, self._drawn = shown and console.is_jupyter, "", -math.inf
        self._output: Any = None
        columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
        # In a notebook, Rich would add an output for every line.
        options |= {"disable": console.is_jupyter, "redirect_stdout": False}
        super().__init__(*columns, console=console, refresh_per_second=2, **options)
        self._task = self.add_task(task, total=total, completed=done)

    def say(self, line: str) -> None:
        """Print a line above the bar. A notebook shows only the latest."""
        self._line = line
        if not self.console.is_jupyter:
            with suppress(OSError):
                self.console.print(line, soft_wrap=True, emoji=False)

    def move(self, done: int, **changes: Any) -> None:
        """Move the bar, and perhaps change its `total` or `description`."""
        self.update(self._task, completed=done, **changes)
        if self._in_cell and time.monotonic() > self._drawn + 1:
            self._draw_in_cell()

    def stop(self) -> None:
        """Leave the bar as it ended."""
        with suppress(OSError):
            super().stop()
        if self._in_cell:
            self._draw_in_cell()

    def _draw_in_cell(self) -> None:
        from IPython.display import display

        (task,), self._drawn = self.tasks, time.monotonic()
        bar = ("\N{FULL BLOCK}" * round(task.percentage * 0.3)).ljust(30, "\N{LIGHT SHADE}")
        text = {"text/plain": f"{task.description} {bar} {task.percentage:.0f}%\n{self._line}"}
        if self._output is None:
            self._output = display(text, raw=True, display_id=True)
        else:
            self._output.update(text, raw=True)


@contextmanager
def counter(things: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal. In a log, show a line for each tenth of work that takes long."""
    bar, tenths = ProgressBar(things, None, shown=shown, transient=True), {0}

    def update(done: int, planned: int) -> None:
        bar.move(done, total=planned)
        if bar.console.is_terminal:
            bar.start()  # Not before, so that it never shares the screen with another bar.
        elif (bar.tasks[0].elapsed or 0) > 10 and (tenth := done * 10 // planned) not in tenths:
            tenths.add(tenth)
            bar.say(f"golf: {done:,} of {planned:,} {things}")

    try:
        yield update
    finally:
        if bar.console.is_terminal or bar.console.is_jupyter:
            bar.stop()

"""A progress bar on standard error, or in a notebook one output that is updated in place."""

import math
import time
from typing import Any

from rich.console import Console
from rich.progress import Progress, ProgressColumn, TimeElapsedColumn


class ProgressBar(Progress):
    """Rich's bar for one task. In a notebook, Rich would add an output for every line."""

    def __init__(self, shown: bool, *columns: ProgressColumn, **options: Any) -> None:
        console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._in_cell, self._line, self._drawn = shown and console.is_jupyter, "", -math.inf
        self._output: Any = None
        columns = (*Progress.get_default_columns(), *columns, TimeElapsedColumn())
        options |= {"disable": console.is_jupyter, "redirect_stdout": False}
        super().__init__(*columns, console=console, **options)

    def say(self, line: str) -> None:
        """Print a line above the bar. A notebook shows only the latest."""
        self._line = line
        if not self.console.is_jupyter:
            self.console.print(line, soft_wrap=True, emoji=False)

    def update(self, *args: Any, **fields: Any) -> None:
        """Move the bar."""
        super().update(*args, **fields)
        if self._in_cell and time.monotonic() > self._drawn + 1:
            self._draw_in_cell()

    def stop(self) -> None:
        """Leave the bar as it ended."""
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

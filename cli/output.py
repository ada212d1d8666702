"""What commands print: notices and progress on standard error, and results on standard output."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from golf_agents.evaluation import Result

INTERRUPTED = 130


@cache
def announce_compiling() -> None:
    """Say so, once, if Numba has to compile: it is slow enough to look like a hang."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        given = False

        def on_start(self, _: Any) -> None:
            if not self.given:
                self.given = True
                print("golf: compiling the game; later runs skip this", file=sys.stderr)

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep what agents print, in this process or in workers, out of the result."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def report(
    work: Callable[..., "Result"],
    as_json: bool,
    csv: Path | None,
    html: Path | None,
    verbose: bool,
    diagrams: bool = False,
) -> None:
    """Run an evaluation, and write its result, or after Ctrl-C the part that was finished."""
    from rich.console import Console

    from golf_agents import Interrupted
    from golf_agents.progress import counter
    from golf_agents.reports.terminal import show, show_answer, show_diagrams
    from golf_env.support import write_all

    announce_compiling()
    try:
        with stdout_to_stderr(), counter("deals") as progress:
            result = work(progress=progress)
    except KeyboardInterrupt as stop:
        if not isinstance(stop, Interrupted) or stop.result is None:
            print("golf: interrupted before any deal was finished", file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None
        result = stop.result

    try:
        if as_json:
            print(result.to_json(), flush=True)
        else:
            show_answer(result.answer(), console := Console(highlight=False))
            if verbose:
                console.print()
                show(result.document()._replace(answer=""), console)
            elif diagrams:
                show_diagrams(result.document().diagrams, console)
    finally:  # The files are wanted even if the reader has left, as with `| head`.
        write_all({csv: result.to_csv, html: result.to_html})
    if result.setup.stopped == "interrupted":
        raise typer.Exit(INTERRUPTED)

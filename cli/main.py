"""The commands, and how their failures reach the user."""

import signal

try:
    import inspect
    import io
    import os
    import sys
    import warnings
    from collections.abc import Callable, Iterator
    from contextlib import contextmanager, suppress
    from functools import cache
    from typing import NoReturn

    import typer

    from golf_cli import BadOption
    from golf_cli.commands import (
        advise,
        dataset,
        eval,
        exploit,
        export,
        grade,
        play,
        sweep,
        tournament,
        train,
        watch,
    )
    from golf_cli.output import INTERRUPTED
    from golf_cli.signals import answering_ctrl_c
except KeyboardInterrupt:  # `main` is not there yet to answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise SystemExit(130) from None

_OUR_FAULT = "golf: unless your own code raised this, it is a bug of ours; please report it"

app = typer.Typer(
    help="Train, evaluate, watch and play against agents for the card game Golf.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "sweep": sweep.sweep,
    "eval": eval.evaluate,
    "tournament": tournament.tournament,
    "grade": grade.grade,
    "exploit": exploit.exploit,
    "export": export.export,
    "dataset": dataset.dataset,
    "play": play.play,
    "watch": watch.watch,
    "advise": advise.advise,
}
for _name, _function in _COMMANDS.items():
    # Without `short_help`, the list of commands cuts each summary to one line.
    _summary = (inspect.getdoc(_function) or "").partition("\n\n")[0]
    app.command(_name, short_help=_summary)(_function)


def main() -> NoReturn:
    """Run a command. A user's mistake prints one line and exits with 2, and Ctrl-C with 130."""
    for stream in (sys.stdin, sys.stdout):  # Any name can be shown and any key read, in any locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with answering_ctrl_c(), _warnings_as_lines():
            code = _run()
    except KeyboardInterrupt:
        code = INTERRUPTED
    sys.exit(code)


def _run() -> int | None:
    try:
        code: int | None = app(sys.argv[1:] or ["--help"], prog_name="golf", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has seen enough, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if _began_as_ctrl_c(error):
            return INTERRUPTED
        message = _explain(error)
        if message is None:
            error.add_note(_OUR_FAULT)
        if message is None or os.environ.get("GOLF_TRACEBACK"):
            raise
        _say(message, getattr(error, "details", "") if isinstance(error, ValueError) else "")
        return 2
    return code


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    say_once = cache(_say)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")
        yield


def _say(message: str, above: str = "") -> None:
    with suppress(OSError):  # The terminal may be gone.
        for line in (*above.splitlines(), f"golf: {message}"):
            print("".join(c if c.isprintable() else " " for c in line), file=sys.stderr)


def _began_as_ctrl_c(error: BaseException | None) -> bool:
    """Tell whether an error stands for a Ctrl-C, as that of an interrupted import may."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        if isinstance(error, OSError):  # A save that failed after Ctrl-C is still news.
            return False
        error = error.__context__
    return error is not None


def _explain(error: Exception) -> str | None:
    """Return the message for a mistake that the user can mend, or `None` for a fault of ours."""
    if hasattr(error, "format_message"):  # The command line did not parse.
        return f"{error.format_message()} See golf --help."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, MemoryError):
        return f"not enough memory: {error}"

    from golf_env.support import is_users

    return str(error) if isinstance(error, BadOption) or is_users(error) else None

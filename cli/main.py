"""The commands, and how their failures reach the user."""

import io
import os
import sys
from typing import NoReturn

import typer

from golf_cli import advising, evaluating, playing, training, watching

app = typer.Typer(
    help="Train, evaluate, watch and play against agents for the card game Golf.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("train")(training.train)
app.command("eval")(evaluating.evaluate)
app.command("tournament")(evaluating.tournament)
app.command("exploit")(training.exploit)
app.command("play")(playing.play)
app.command("watch")(watching.watch)
app.command("advise")(advising.advise)


def main() -> NoReturn:
    """Run a command. A user's mistake prints one line and exits with 2."""
    for stream in (sys.stdin, sys.stdout):  # Any name can be shown and any key read, in any locale.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="golf", standalone_mode=False))
    except BrokenPipeError:  # The reader has seen enough, as with `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        message = _explain(error)
        if message is None or os.environ.get("GOLF_TRACEBACK"):
            raise
        line = "".join(c if c.isprintable() else " " for c in message)
        print(f"golf: {line}", file=sys.stderr)
        sys.exit(2)


def _explain(error: Exception) -> str | None:
    """Return the message for a mistake that the user can mend, or `None` for a fault of ours."""
    if hasattr(error, "format_message"):  # The command line did not parse.
        return f"{error.format_message()} See golf --help."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if isinstance(error, MemoryError):
        return f"not enough memory: {error}"

    from golf_agents import AgentError
    from golf_env.extras import MissingExtra

    known = ValueError | TypeError | AgentError | MissingExtra
    return str(error) if isinstance(error, known) else None

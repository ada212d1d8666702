"""Runs the `golf` command in this process."""

import signal
import sys
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import pytest

from golf_cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    errors: list[str]

    @property
    def error(self):
        """The one line that a user's mistake must end in."""
        assert (self.code, len(self.errors)) == (2, 1)
        return self.errors[0]


@contextmanager
def _own_handlers_kept():
    """A command handles signals until its process ends, and the test runner's goes on."""
    numbers = [n for n in signal.Signals if n.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    handlers = {number: signal.getsignal(number) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if handler is not None:  # A library's C code may have put one there.
                signal.signal(number, handler)


def golf(capfd, *arguments):
    with (
        _own_handlers_kept(),
        mock.patch.object(sys, "argv", ["golf", *arguments]),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    out, errors = capfd.readouterr()
    return Ran(stop.value.code or 0, out, [e for e in errors.splitlines() if "compiling" not in e])

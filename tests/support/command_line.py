"""Runs the `golf` command in this process."""

import sys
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


def golf(capfd, *arguments):
    with mock.patch.object(sys, "argv", ["golf", *arguments]), pytest.raises(SystemExit) as stop:
        main()
    out, errors = capfd.readouterr()
    return Ran(stop.value.code or 0, out, [e for e in errors.splitlines() if "compiling" not in e])

"""The ways in which an agent can fail to make a move."""

import traceback
from collections.abc import Callable

from golf_env.support import BadType, UserError, describe

RAISE, ILLEGAL, UNREADABLE, TIMEOUT, EXIT, START = FAULT_KINDS = (
    "raise",
    "illegal",
    "unreadable",
    "timeout",
    "exit",
    "start",
)


class NoAction(BadType):
    """An agent returned something that is no action."""


class Fault(UserError, RuntimeError):
    """An agent has made no move.

    Attributes:
        kind: One of `FAULT_KINDS`.
        problem: What the agent did, in words that follow its name.
        errors: Returns the end of its standard error, which takes a moment.
        ended: Whether its process has gone, and must be started again.
        fatal: Whether it has shown that it cannot start.
    """

    def __init__(
        self, kind: str, problem: str, errors: Callable[[], str] = str, ended: bool = False
    ) -> None:
        super().__init__(kind, problem)
        self.kind, self.problem, self.errors = kind, problem, errors
        self.ended, self.fatal = ended, kind == START

    def __str__(self) -> str:
        return f"the agent {self.problem}"

    def __reduce__(self) -> tuple[type["Fault"], tuple[str, str]]:
        return Fault, (self.kind, self.problem)  # The rest belongs to a process of this one.


def as_fault(error: BaseException) -> Fault:
    """Return what an agent has raised as a fault, with the traceback for its standard error."""
    if isinstance(error, Fault):
        return error
    if isinstance(error, NoAction):
        return Fault(UNREADABLE, f"returned no action: {error}")
    kind = EXIT if isinstance(error, SystemExit) else RAISE
    problem = f"raised {describe(error)}"
    return Fault(kind, problem, lambda: "".join(traceback.format_exception(error)))

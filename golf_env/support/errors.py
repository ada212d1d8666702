"""A user's mistakes, which the command line tells apart from faults of ours."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Something that the user can mend. Its message names the cause."""


class BadValue(UserError, ValueError):
    """A value that cannot be used."""


class BadType(UserError, TypeError):
    """A value of the wrong kind."""


class CodeFailed(BadValue):
    """A user's own code raised this error's cause, whose traceback they need."""

    @property
    def details(self) -> str:
        """That traceback."""
        return "".join(traceback.format_exception(self.__cause__))


def describe(error: BaseException) -> str:
    """Return an exception's kind and message."""
    kind = type(error).__bases__[1] if type(error) in (BadValue, BadType) else type(error)
    return f"{kind.__name__}: {error}"


@contextmanager
def concerning(subject: object, kind: type[BadValue] | None = None) -> Iterator[None]:
    """Blame a user's input, by its name, for a bad value or type. `kind` is the error to raise."""
    try:
        yield
    except (TypeError, ValueError, RecursionError) as error:
        usual = BadType if isinstance(error, TypeError) else BadValue
        raise (kind or usual)(f"{subject}: {error}") from None


@contextmanager
def failing_as(problem: str, advice: str = "", kind: type[UserError] = BadValue) -> Iterator[None]:
    """Run a user's code or file. Whatever it raises is told between the problem and the advice."""
    try:
        yield
    except Exception as error:
        raise kind(f"{problem} {describe(error)}{advice}") from error


@contextmanager
def users_code() -> Iterator[None]:
    """Mark a bad value or type that a user's own code raises as theirs. It keeps its class."""
    try:
        yield
    except (TypeError, ValueError) as error:
        vars(error)["golf_users"] = True
        raise


def is_users(error: BaseException) -> bool:
    """Tell whether an error is for the user to mend, and no fault of ours."""
    return isinstance(error, UserError) or "golf_users" in vars(error)

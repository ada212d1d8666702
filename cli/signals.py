"""How Ctrl-C ends a command, and the signals that stand for it."""

import _thread
import atexit
import math
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from types import FrameType

from golf_cli.output import INTERRUPTED

_TIME_TO_STOP = 1.0  # seconds


class _Handler:
    """Raises `KeyboardInterrupt`, and then gives the command a moment to stop in good order.

    A signal that comes later is raised too, so that a command that hangs can still be ended.
    """

    def __init__(self) -> None:
        self.raised_at, self.exiting = -math.inf, False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        now = monotonic()
        if now - self.raised_at < _TIME_TO_STOP:
            return
        if self.exiting:
            os._exit(INTERRUPTED)
        self.raised_at = now
        raise KeyboardInterrupt


_handler = _Handler()


@contextmanager
def answering_ctrl_c() -> Iterator[None]:
    """Run a command, so that no Ctrl-C is lost or shows a traceback, until the process ends."""
    report = sys.unraisablehook

    def raise_again(lost: "sys.UnraisableHookArgs") -> None:
        # Python cannot raise from a destructor or a weakref's callback, nor from this hook.
        if issubclass(lost.exc_type, KeyboardInterrupt):
            _handler.raised_at = -math.inf
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            report(lost)

    _handler.raised_at = -math.inf
    _handle("SIGINT")
    sys.unraisablehook = raise_again
    try:
        yield
    finally:
        sys.unraisablehook = report
        # Registered last, so it runs first: torch and others take a while to shut down.
        atexit.register(setattr, _handler, "exiting", True)


def stop_on_termination() -> None:
    """Let SIGTERM and a closed terminal end this command as Ctrl-C does, so that it tidies up."""
    _handle("SIGTERM")
    _handle("SIGHUP")


def _handle(name: str) -> None:
    """Handle a signal, unless the system lacks it or it is ignored, as under `nohup`."""
    number = getattr(signal, name, None)
    if number is not None and signal.getsignal(number) != signal.SIG_IGN:
        signal.signal(number, _handler)

"""A bot's process, which answers each line with one line, within limits of time and length.

Threads do the reading and writing, as Windows cannot wait for a pipe with a time limit.
"""

import math
import os
import secrets
import sys
import threading
import time
import weakref
from contextlib import suppress
from queue import Empty, SimpleQueue

from golf_agents.players.faults import EXIT, TIMEOUT, UNREADABLE, Fault

if sys.platform == "win32":
    from golf_agents.players.processes.windows import Launcher, ProcessTree, words_of
else:
    from golf_agents.players.processes.posix import Launcher, ProcessTree, words_of

__all__ = ["KEPT_ERRORS", "MAX_REPLY", "Launcher", "Process", "shared_launcher", "words_of"]

MAX_REPLY = 4096  # bytes
KEPT_ERRORS = 4096  # bytes at the end of its standard error
_TIME_TO_EXIT = 1.0  # seconds, once its input has been closed
# A wait without end could sleep through a Ctrl-C that came just before it began.
_WAIT_SECONDS = 0.2

_launchers: "weakref.WeakValueDictionary[int, Launcher]" = weakref.WeakValueDictionary()


def shared_launcher() -> Launcher:
    """Return this process's launcher, which lasts as long as any agent holds it."""
    return _launchers.setdefault(os.getpid(), Launcher())


class Process:
    """A command, or for `None` a host. It ends at the latest when it is dropped."""

    def __init__(self, command: str | None, folder: str) -> None:
        self._owner, launcher = os.getpid(), shared_launcher()
        (its_input, writing), (reading, its_output) = os.pipe(), os.pipe()
        self._lines, self._errors = _Lines(writing, reading), _Errors()
        try:
            tree = launcher.start(command, folder, (its_input, its_output, self._errors.writing))
        except BaseException:
            self._lines.close()
            self._errors.close()
            raise
        finally:
            os.close(its_input)
            os.close(its_output)
        parts = tree, self._lines, self._errors, launcher, self._owner
        self._end = weakref.finalize(self, _end, *parts)

    @property
    def running(self) -> bool:
        """Whether it can be asked. A fork of its owner has none of the threads for that."""
        return self._end.alive and self._owner == os.getpid()

    def ask(self, line: bytes, seconds: float | None) -> bytes:
        """Return the reply to a line. Unless one line comes in time, end the process and raise."""
        try:
            reply = self._lines.ask(line, math.inf if seconds is None else seconds)
        except BaseException:
            self._end()  # Its late reply would be taken for the next one.
            raise
        if (
            reply is not None
            and reply.find(b"\n") == len(reply) - 1
            and 0 < len(reply) <= MAX_REPLY
        ):
            return reply
        code = self._end()
        if reply is None:
            kind, problem = TIMEOUT, f"gave no reply within {seconds:.3g} s"
        elif len(reply) > MAX_REPLY:
            kind, problem = UNREADABLE, f"wrote a reply of more than {MAX_REPLY:,} bytes"
        elif b"\n" in reply:
            kind, problem = UNREADABLE, f"wrote more than one line: {reply[:60]!r}"
        else:
            kind, problem = EXIT, f"exited with code {code}"
        raise Fault(kind, problem, self.errors, ended=True)

    def errors(self) -> str:
        """Return the end of what it has written to its standard error."""
        return self._errors.tail()

    def close(self) -> None:
        """Close its input, give it a moment to exit, and then kill it and its children."""
        if self.running:
            try:
                self._lines.ask(None, _TIME_TO_EXIT)
            finally:
                self._end()


def _end(
    tree: ProcessTree, lines: "_Lines", errors: "_Errors", _: Launcher, owner: int
) -> int | None:
    if os.getpid() != owner:
        return None
    lines.close()
    errors.close()
    return tree.end()


class _Lines:
    """Writes requests and reads replies, in a thread that owns the two pipes."""

    def __init__(self, writing: int, reading: int) -> None:
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._talk, args=(writing, reading), daemon=True).start()

    def ask(self, line: bytes | None, seconds: float) -> bytes | None:
        """Return what comes back, or `None` if it is late. A line of `None` closes the input."""
        self._requests.put(line)
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                return self._replies.get(timeout=min(left, _WAIT_SECONDS))
        return None if self._replies.empty() else self._replies.get()

    def close(self) -> None:
        self._requests.put(None)

    def _talk(self, writing: int, reading: int) -> None:
        while (line := self._requests.get()) is not None:
            with suppress(OSError):  # If the process has exited, reading tells.
                while line:
                    line = line[os.write(writing, line) :]
            reply = b""
            while b"\n" not in reply and len(reply) <= MAX_REPLY:
                if not (more := os.read(reading, MAX_REPLY)):
                    break
                reply += more
            self._replies.put(reply)
        os.close(writing)
        while os.read(reading, MAX_REPLY):
            pass
        os.close(reading)
        self._replies.put(b"")


class _Errors:
    """Keeps the end of what comes through a pipe, and never lets the pipe fill up."""

    def __init__(self) -> None:
        reading, self.writing = os.pipe()
        self._kept, self._closed = b"", False
        self._mark, self._marked = secrets.token_hex(16).encode(), threading.Event()
        self._thread = threading.Thread(target=self._read, args=(reading,), daemon=True)
        self._thread.start()

    def tail(self) -> str:
        """Return the end of all that has been written by now."""
        if self._closed:
            self._thread.join(_TIME_TO_EXIT)
        else:  # Once a mark of ours has come through the pipe, so has everything before it.
            self._marked.clear()
            os.write(self.writing, self._mark)
            self._marked.wait(_TIME_TO_EXIT)
        return self._kept.decode(errors="backslashreplace")

    def close(self) -> None:
        self._closed = True
        os.close(self.writing)

    def _read(self, reading: int) -> None:
        while more := os.read(reading, 1 << 16):
            before, mark, after = (self._kept + more).partition(self._mark)
            self._kept = (before + after)[-KEPT_ERRORS:]
            if mark:
                self._marked.set()
        os.close(reading)

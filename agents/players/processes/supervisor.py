"""A program that starts bots on Linux and macOS, and ends them when their owner has gone.

Each bot has a lifeline: a socket to the process that asked for it. When that closes, even through
`kill -9`, the bot's process group is killed. The host for Python files is imported here once and
then forked, so each one starts in milliseconds and shares its memory with the others.

It is run by its path, and imports nothing of the project until a host is wanted.
"""

import gc
import json
import os
import selectors
import signal
import socket
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

_LOOK_EVERY = 0.1  # seconds between looks for bots that have exited


class Supervisor:
    """Takes requests from a socket. Each is a lifeline, and a bot's three standard streams."""

    def __init__(self, requests: socket.socket) -> None:
        self._requests = requests
        self._bots: dict[int, socket.socket] = {}  # each one's lifeline, by its process id
        self._selector = selectors.PollSelector()
        self._selector.register(requests, selectors.EVENT_READ)

    def serve(self) -> dict[str, Any] | None:
        """Return `None` once the owner has gone. In each forked child, return what it is to run."""
        while True:
            for key, _ in self._selector.select(_LOOK_EVERY):
                if key.fileobj is not self._requests:
                    self._end(key.data)
                    continue
                _, descriptors, _, _ = socket.recv_fds(self._requests, 1, 4)
                if not descriptors:
                    return None
                if launch := self._fork(*descriptors):
                    return launch
            for pid in list(self._bots):
                ended, status = os.waitpid(pid, os.WNOHANG)
                if ended:
                    self._end(pid, status)

    def end_all(self) -> None:
        """End every bot."""
        for pid in list(self._bots):
            self._end(pid)

    def _fork(self, descriptor: int, *streams: int) -> dict[str, Any] | None:
        lifeline = socket.socket(fileno=descriptor)
        with lifeline.makefile("rb") as file:
            line = file.readline()
        if line.endswith(b"\n"):  # Otherwise the owner was interrupted while it asked.
            launch: dict[str, Any] = json.loads(line)
            if launch["command"] is None:
                _host()
            if (pid := os.fork()) == 0:
                lifeline.close()
                self._become_bot(streams)
                return launch
            with suppress(OSError):  # The child does the same, and may have been faster.
                os.setpgid(pid, pid)
            self._bots[pid] = lifeline
            self._selector.register(lifeline, selectors.EVENT_READ, pid)
        for stream in streams:
            os.close(stream)
        return None

    def _become_bot(self, streams: tuple[int, ...]) -> None:
        os.setpgid(0, 0)
        for inherited in (self._requests, *self._bots.values()):
            inherited.close()
        self._bots.clear()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)

    def _end(self, pid: int, status: int | None = None) -> None:
        """Kill a bot with its children, and tell its owner the exit code."""
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        if status is None:
            os.kill(pid, signal.SIGKILL)  # It may have left its group.
            status = os.waitpid(pid, 0)[1]
        with self._bots.pop(pid) as lifeline, suppress(OSError):
            self._selector.unregister(lifeline)
            lifeline.sendall(b"%d" % os.waitstatus_to_exitcode(status))


@cache
def _host() -> ModuleType:
    host = import_module("golf_agents.players.processes.host")
    host.warm_up()
    gc.freeze()  # A collection in a child would otherwise copy all the memory that it shares.
    return host


def main() -> None:
    """Supervise bots, and in each forked child become one."""
    supervisor = Supervisor(socket.socket(fileno=int(sys.argv[1])))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        launch = supervisor.serve()
    except SystemExit:
        launch = None
    finally:
        supervisor.end_all()
    if launch is None:
        os._exit(0)  # The owner waits for this, and there is nothing to tidy.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.chdir(launch["folder"])
    os.environ.clear()
    os.environ.update(launch["environment"])
    if launch["command"] is None:
        _host().main()
    else:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execvp(launch["command"][0], launch["command"])


if __name__ == "__main__":
    main()

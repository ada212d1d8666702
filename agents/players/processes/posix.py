"""Starts and ends a bot's processes on Linux and macOS, through the supervisor."""

import json
import os
import shlex
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from golf_agents.players.loading.folders import shared_import_path

_SUPERVISOR = Path(__file__).with_name("supervisor.py")


def words_of(command: str) -> list[str]:
    """Split a command as a shell would, and expand nothing."""
    return shlex.split(command)


class ProcessTree:
    """A process and all that it starts."""

    def __init__(self, lifeline: socket.socket) -> None:
        self._lifeline = lifeline

    def end(self) -> int | None:
        """Kill them all, and return the first one's exit code."""
        with self._lifeline as lifeline, suppress(OSError, ValueError):
            with suppress(OSError):  # The supervisor has closed its end if the process has exited.
                lifeline.shutdown(socket.SHUT_WR)
            return int(lifeline.recv(16))
        return None


class Launcher:
    """Starts processes. Its supervisor runs from the first one until the launcher is dropped."""

    def __init__(self) -> None:
        self._requests: socket.socket | None = None

    def start(self, command: str | None, folder: str, streams: Sequence[int]) -> ProcessTree:
        """Start a command, or for `None` a host, with these three standard streams."""
        if self._requests is None:
            self._requests = self._start_supervisor()
        words = None if command is None else words_of(command)
        launch = {"command": words, "folder": folder, "environment": dict(os.environ)}
        lifeline, its_end = socket.socketpair()
        lifeline.setblocking(True)
        with its_end:
            its_end.setblocking(True)
            socket.send_fds(self._requests, [b"+"], [its_end.fileno(), *streams])
        lifeline.sendall(json.dumps(launch).encode() + b"\n")
        return ProcessTree(lifeline)

    def _start_supervisor(self) -> socket.socket:
        requests, its_end = socket.socketpair()
        with its_end:
            supervisor = subprocess.Popen(
                [sys.executable, "-P", _SUPERVISOR, str(its_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(shared_import_path())},
                pass_fds=[its_end.fileno()],
                start_new_session=True,  # Ctrl-C is for the owner, which then ends the bots.
            )
        weakref.finalize(self, _dismiss, supervisor, requests, os.getpid())
        return requests


def _dismiss(supervisor: "subprocess.Popen[bytes]", requests: socket.socket, owner: int) -> None:
    with requests:
        if os.getpid() == owner:  # A fork of the owner must leave the owner's bots alone.
            supervisor.terminate()
            supervisor.wait()

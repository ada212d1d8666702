"""Starts and ends a bot's processes on Windows.

Each bot is in a job object, whose processes Windows kills when its last handle closes. So they end
with their owner, however that ends.
"""

import ctypes
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from ctypes import wintypes

from golf_agents.players.loading.folders import shared_import_path

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_PROCESS_ALL_ACCESS = 0x1FFFFF
_EXTENDED_LIMIT_INFORMATION = 9
_KILL_ON_JOB_CLOSE = 0x2000

_kernel, _native = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.WinDLL("ntdll")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION of 64-bit Windows, of which only the flags are set."""

    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("other_limits", ctypes.c_uint64 * 15),
    )


def words_of(command: str) -> list[str]:
    """Return a command's words, in which a backslash is part of a path."""
    return [word.strip('"') for word in shlex.split(command, posix=False)]


class ProcessTree:
    """A process and all that it starts."""

    def __init__(self, process: "subprocess.Popen[bytes]", job: wintypes.HANDLE) -> None:
        self._process, self._job = process, job

    def end(self) -> int | None:
        """Kill them all, and return the first one's exit code."""
        _kernel.TerminateJobObject(self._job, 1)
        _kernel.CloseHandle(self._job)
        return self._process.wait()


class Launcher:
    """Starts processes."""

    def start(self, command: str | None, folder: str, streams: Sequence[int]) -> ProcessTree:
        """Start a command, or for `None` a host, with these three standard streams."""
        host = [sys.executable, "-P", "-m", "golf_agents.players.processes.host"]
        path = {} if command else {"PYTHONPATH": os.pathsep.join(shared_import_path())}
        job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        information = _EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits)
        try:
            _checked(_kernel.SetInformationJobObject(job, *information))
            # Here a program splits its own command line. It waits until it is in the job, so that
            # it can start no child outside.
            process = subprocess.Popen(
                command or host,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                cwd=folder,
                env=os.environ | path,
                creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
            )
        except BaseException:
            _kernel.CloseHandle(job)
            raise
        handle = wintypes.HANDLE(_kernel.OpenProcess(_PROCESS_ALL_ACCESS, False, process.pid))
        try:
            _checked(_kernel.AssignProcessToJobObject(job, handle))
            _native.NtResumeProcess(handle)
        except BaseException:
            process.kill()
            raise
        finally:
            _kernel.CloseHandle(handle)
        return ProcessTree(process, job)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result

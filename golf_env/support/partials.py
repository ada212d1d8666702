"""The hidden places where files are written until they are whole, and how none is left behind.

A writer works at `.ID.partial`, and holds a lock on `.ID.lock` meanwhile. The system frees the lock
when the writer dies, which is how a later write tells a leftover from work in progress.
"""

import os
import re
import secrets
import shutil
import signal
import socket
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

if sys.platform != "win32":
    import fcntl

# An ID has eight digits for the machine, and eight random ones.
_NAME = re.compile(r"\.[0-9a-f]{16}\.(?:partial|lock)")
_MACHINE = f"{zlib.crc32(os.fsencode(socket.gethostname())):08x}"
# A shared disk may keep locks for each machine apart, so another's work must also be this old.
_ABANDONED_AFTER = 24 * 3600  # seconds
_CROWDED_FROM = 1000  # files in a folder
_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]

_in_progress: dict[Path, int] = {}  # with the process that writes each, as a fork inherits this
_crowded: set[Path] = set()


@contextmanager
def partial_in(folder: Path) -> Iterator[Path]:
    """Give a free, hidden path, for a file or a folder that is to be renamed once it is whole.

    Whatever is still there is removed when the block ends, or when SIGTERM ends the process.
    """
    remove_leftovers(folder)
    with _cleaning_up_on_signals():
        while True:
            partial = folder.absolute() / f".{_MACHINE}{secrets.token_hex(4)}.partial"
            _in_progress[partial] = os.getpid()
            try:
                with open(_lock_of(partial), "wb") as lock:
                    with suppress(OSError):  # Where locks fail, they fail for who tidies up too.
                        _take_lock(lock, wait=True)
                    if _lock_of(partial).exists():  # Until it was locked, it looked left over.
                        yield partial
                        return
            finally:
                _remove(partial)
                del _in_progress[partial]


def remove_leftovers(folder: Path) -> None:
    """Remove what killed writers left in a folder, and nothing that is still being written."""
    if folder in _crowded:  # Listing it for each of its files would take quadratic time.
        return
    try:
        names = os.listdir(folder)
    except OSError:
        return
    if len(names) >= _CROWDED_FROM:
        _crowded.add(folder)
    for name in filter(_NAME.fullmatch, names):
        with suppress(OSError):  # It is locked, or gone, or another user's.
            _remove_if_abandoned(folder / name)


def _remove_if_abandoned(found: Path) -> None:
    partial = found.with_suffix(".partial")
    if not found.name.startswith(f".{_MACHINE}"):
        latest = partial if partial.exists() else found
        if time.time() - latest.stat().st_mtime < _ABANDONED_AFTER:
            return
    if sys.platform == "win32":  # There, a file that is open cannot be removed.
        _lock_of(partial).unlink(missing_ok=True)
    if not _lock_of(partial).exists():
        _remove(partial)
        return
    with open(_lock_of(partial), "r+b") as lock:
        _take_lock(lock, wait=False)
        _remove(partial)


def _lock_of(partial: Path) -> Path:
    return partial.with_suffix(".lock")


def _take_lock(file: BinaryIO, wait: bool) -> None:
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove(partial: Path) -> None:
    shutil.rmtree(partial, ignore_errors=True)
    for file in (partial, _lock_of(partial)):
        with suppress(OSError):
            file.unlink()


@contextmanager
def _cleaning_up_on_signals() -> Iterator[None]:
    """Handle the signals that would end the process at once. A program's own handlers stay."""
    numbers = []
    if threading.current_thread() is threading.main_thread():  # No other may set a handler.
        numbers = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, _clean_up_and_die)
        yield
    finally:
        for number in numbers:
            if signal.getsignal(number) is _clean_up_and_die:
                signal.signal(number, signal.SIG_DFL)


def _clean_up_and_die(number: int, _frame: object) -> None:
    for partial, writer in _in_progress.copy().items():
        if writer == os.getpid():
            _remove(partial)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # The first process of a container outlives that signal.

"""What a signal or a kill leaves of a file that was being written."""

import errno
import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager
from unittest import mock

import pytest

from golf_env.support import open_atomically, write_atomically

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks and signals a process"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


@contextmanager
def writer(path, on_sigterm=signal.SIG_DFL):
    """Give a process that is halfway through writing a file, and a function to let it finish."""
    ours, theirs = multiprocessing.Pipe()

    def write():
        signal.signal(signal.SIGTERM, on_sigterm)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        with open_atomically(path) as file:
            file.write(b"new")
            theirs.send("halfway")
            while not theirs.poll(0.01):
                pass

    process = multiprocessing.get_context("fork").Process(target=write)
    process.start()
    try:
        assert ours.poll(60)
        yield process, lambda: ours.send("finish")
    finally:
        process.kill()
        process.join()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_process_and_leaves_only_the_old_file(tmp_path, name):
    (tmp_path / "out").write_bytes(b"old")
    with writer(tmp_path / "out") as (process, _):
        os.kill(process.pid, signal.Signals[name])
        process.join(60)
        assert process.exitcode == -signal.Signals[name]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_programs_own_handler_stays(tmp_path):
    with writer(tmp_path / "out", on_sigterm=lambda *_: None) as (process, finish):
        process.terminate()
        finish()
        process.join(60)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_write_leaves_the_handlers_as_they_were_and_works_in_any_thread(tmp_path):
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        with open_atomically(tmp_path / "outer"):
            write_atomically(tmp_path / "inner", b"")
            thread = threading.Thread(target=write_atomically, args=(tmp_path / "thread", b""))
            thread.start()
            thread.join()
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    finally:
        signal.signal(signal.SIGTERM, before)
    assert names(tmp_path) == ["inner", "outer", "thread"]


def test_the_next_write_removes_what_a_kill_left_and_spares_a_live_writer(tmp_path):
    (tmp_path / ".mine.partial").touch()
    with writer(tmp_path / "live") as (live, finish):
        with writer(tmp_path / "killed"):
            pass
        write_atomically(tmp_path / "next", b"")
        finish()
        live.join(60)
    assert names(tmp_path) == [".mine.partial", "live", "next"]


def test_a_forked_child_that_is_ended_spares_its_parents_file(tmp_path):
    with open_atomically(tmp_path / "out"):
        child = multiprocessing.get_context("fork").Process(
            target=signal.raise_signal, args=(signal.SIGTERM,)
        )
        child.start()
        child.join()
    assert names(tmp_path) == ["out"]


def test_another_machines_work_is_removed_only_after_a_day(tmp_path):
    fresh, old = (tmp_path / f".{digit * 16}.partial" for digit in "01")
    fresh.touch()
    (old / "data").mkdir(parents=True)
    os.utime(old, (time.time() - 25 * 3600,) * 2)
    write_atomically(tmp_path / "out", b"")
    assert names(tmp_path) == [fresh.name, "out"]


def test_without_locks_files_are_written_and_none_in_progress_is_removed(tmp_path):
    with (
        mock.patch("fcntl.flock", side_effect=OSError(errno.ENOLCK, "No locks available")),
        open_atomically(tmp_path / "outer"),
    ):
        write_atomically(tmp_path / "inner", b"")
    assert names(tmp_path) == ["inner", "outer"]

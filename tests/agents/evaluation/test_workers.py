"""Ctrl-C ends the work on several cores, wherever it lands."""

import itertools
import subprocess
import sys
import threading

import pytest
from tiny_runs import tiny_config

from golf_agents.evaluation import open_workers

# Runs `golf`, and presses Ctrl-C as it waits for its workers: when it asks a queue for a finished
# task, or when `concurrent.futures.wait` has just taken a future's lock.
CTRL_C_IN_THE_WAIT = """
import concurrent.futures, queue, signal, sys
from golf_cli.main import main

def press(frame, event, function):
    asks_queue = event == "c_call" and function.__qualname__ == "SimpleQueue.get"
    took_lock = event == "c_return" and function.__name__ == "acquire"
    if asks_queue or (took_lock and frame.f_back.f_code is concurrent.futures.wait.__code__):
        sys.setprofile(None)
        print("Ctrl-C in the wait", file=sys.stderr)
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
import golf_agents, golf_train.sweeps
sys.setprofile(press)
main()
"""


@pytest.mark.parametrize("command", ["eval", "sweep"])
def test_ctrl_c_inside_the_wait_for_workers_exits_with_130(command, tmp_path):
    words = ["greedy", "random"] if command == "eval" else [tiny_config(tmp_path), "--out=study"]
    ended = subprocess.run(
        [sys.executable, "-c", CTRL_C_IN_THE_WAIT, command, *words, "--workers=2", "--no-luck"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert ended.returncode == 130
    assert "Ctrl-C in the wait" in ended.stderr and "Traceback" not in ended.stderr


def ends_with_ctrl_c_at(moment):
    """Use workers, with Ctrl-C at one call or return. Tell whether that moment ever came."""
    moments, ending = itertools.count(), []

    def press(frame, event, function):
        # Python handles a signal when a function begins, and when a call into C has returned.
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    def use_workers():
        try:
            with open_workers(2, processes=False) as workers:
                sys.setprofile(press)
                for number in range(3):
                    workers.submit(number, abs, -number)
                done = [workers.next_done() for _ in range(3)]
                sys.setprofile(None)
            ending.append({number: task.result() for number, task in done})
        except BaseException:  # `threading` may turn it into an error of its own.
            ending.append("interrupted")

    caller = threading.Thread(target=use_workers, daemon=True)
    caller.start()
    caller.join(60)
    assert ending in (["interrupted"], [{0: 0, 1: 1, 2: 2}]), f"a deadlock at moment {moment}"
    return ending == ["interrupted"]


def test_no_moment_of_submitting_or_waiting_leaves_the_workers_locked():
    assert len(list(itertools.takewhile(ends_with_ctrl_c_at, itertools.count()))) > 20

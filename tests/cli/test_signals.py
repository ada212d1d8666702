import json
import os
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import players
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="signals a process group")


@pytest.fixture
def match():
    """A `golf eval` with two workers, one of which has just begun to hang."""
    line = "eval players:Stalling greedy --workers 2 --no-luck --set rules.num_rounds=1 --json"
    with subprocess.Popen(
        [sys.executable, "-m", "golf_cli", *line.split()],
        cwd=Path(players.__file__).parent,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("stalling" in said for said in process.stderr)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_ctrl_c_reports_the_finished_deals_and_exits_with_130(match):
    os.killpg(match.pid, signal.SIGINT)  # A terminal sends it to the workers too.
    out, errors = match.communicate(timeout=120)
    data = json.loads(out)
    assert (match.returncode, data["stopped"]) == (130, "interrupted")
    assert 0 < data["games"] < 2000 and "Traceback" not in errors


def test_workers_do_not_outlive_a_killed_match(match):
    match.kill()
    assert match.communicate(timeout=120)[0] == ""  # The pipes close when the last worker ends.


@pytest.mark.parametrize("module", ["typer", "numba"])
def test_ctrl_c_while_importing_exits_with_130(module, tmp_path):
    script = f"""
import runpy, sys
class CtrlC:
    def find_spec(self, name, *_):
        if name == {module!r}:
            raise KeyboardInterrupt
sys.meta_path.insert(0, CtrlC())
runpy.run_module("golf_cli", run_name="__main__")
"""
    command = [sys.executable, "-c", script, "eval", "greedy", "greedy"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (130, "")


def golf_running(body, handler="signal.default_int_handler"):
    """Run `main` in a process of its own, with this code in place of the command."""
    script = f"""
import atexit, signal, sys, time, weakref
import golf_cli.main
signal.signal(signal.SIGINT, {handler})
def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)
def command(*_, **__):
{textwrap.indent(textwrap.dedent(body), "    ")}
golf_cli.main.app = command
golf_cli.main.main()
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return ended.returncode, ended.stderr


def test_more_ctrl_cs_let_a_command_say_its_line_and_show_no_traceback():
    body = """
    atexit.register(ctrl_c)
    try:
        ctrl_c()
    finally:
        ctrl_c()
        print("golf: interrupted", file=sys.stderr)
    """
    assert golf_running(body) == (130, "golf: interrupted\n")


def test_a_later_ctrl_c_ends_a_command_that_does_not_stop():
    body = """
    golf_cli.signals.monotonic = iter([0, 2]).__next__
    try:
        ctrl_c()
    except KeyboardInterrupt:
        ctrl_c()
    """
    assert golf_running(body) == (130, "")


def test_a_ctrl_c_in_a_weakrefs_callback_is_not_lost():
    body = """
    cards = {1}
    watcher = weakref.ref(cards, ctrl_c)
    del cards
    for _ in range(3000):
        time.sleep(0.01)
    """
    assert golf_running(body) == (130, "")


def test_ctrl_c_while_python_shuts_down_exits_with_130():
    assert golf_running("atexit.register(ctrl_c)") == (130, "")


def test_a_ctrl_c_that_was_ignored_stays_ignored():
    assert golf_running("atexit.register(ctrl_c); ctrl_c()", "signal.SIG_IGN") == (0, "")

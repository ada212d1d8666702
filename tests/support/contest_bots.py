"""Writes the entries of a contest, sound and broken. No loop of theirs lasts over five minutes."""

import shlex
import sys
import textwrap
import time
from pathlib import Path

# Its moves depend on all the games that it has seen, and on their order.
STATEFUL = """
import strategy

class Bot:
    def __init__(self):
        self.sum = 0

    def act(self, view):
        self.sum = (31 * self.sum + sum(view.grids[view.seat]) + strategy.SALT) % 1009
        return view.legal_actions[self.sum % len(view.legal_actions)]
"""

# It stands between the protocol and a `Bot`, and needs nothing of the project.
PROGRAM = """
import json, sys, types
from bot import Bot

bot = Bot()
for line in sys.stdin:
    print(bot.act(types.SimpleNamespace(**json.loads(line)["view"])), flush=True)
"""

# It starts a child, writes both their ids, and hangs.
HANGING = """
import os, subprocess, sys, time

def act(view):
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(300)"])
    with open("pids", "a") as file:
        print(os.getpid(), child.pid, file=file)
    time.sleep(300)
"""


def entry(name, source=STATEFUL, salt=0):
    """Write `entries/NAME/bot.py` with a `strategy.py` beside it, and return its path."""
    (folder := Path("entries", name)).mkdir(parents=True)
    (folder / "strategy.py").write_text(f"SALT = {salt}")
    (folder / "bot.py").write_text(textwrap.dedent(source), "utf-8")
    return f"entries/{name}/bot.py"


def program(name, source):
    """Write a Python program, and return the agent that runs it."""
    Path(name).write_text(textwrap.dedent(source), "utf-8")
    return f"exec:{shlex.quote(sys.executable)} -S {shlex.quote(name)}"


def answering(name, body):
    """Return a program that runs these statements for each `request`, and then plays legally."""
    lines = ["import json, os, sys, time", "for count, line in enumerate(sys.stdin):"]
    lines += ["    request = json.loads(line)", textwrap.indent(textwrap.dedent(body), "    ")]
    lines.append("    print(request['view']['legal_actions'][-1], flush=True)")
    return program(name, "\n".join(lines))


def is_running(pid):
    """Tell whether a process runs, on Linux. One that only waits to be reaped does not."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

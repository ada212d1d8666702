"""Uses the installed `golf` command as on Windows, in a folder with a space and an accent.

`make test-windows` runs this under Wine. On Windows itself, run it with the Python that has the
project and its `train` and `web` extras.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

from golf_env import Record

GOLF = shutil.which("golf", path=sysconfig.get_path("scripts"))
TINY = ["ppo.tables=64", "save_every=4096", "eval.games=2", "rules.num_rounds=1", "rules.jokers=5"]
SOLVABLE = ["--set=rules.endless=true", "--set=rules.ranks=2 K"]
SOUND = "def act(view):\n    print('thinking')\n    return view.legal_actions[-1]"
PROGRAM = """
import json, sys
for line in sys.stdin:
    print(json.loads(line)["view"]["legal_actions"][-1], flush=True)
"""
# Once, it starts a child that holds a file open, and hangs. Windows deletes no open file.
HANGING = """
import os, subprocess, sys, time
def act(view):
    if not os.path.exists("held"):
        child = "import time; file = open('held', 'w'); time.sleep(600)"
        subprocess.Popen([sys.executable, "-c", child])
        time.sleep(600)
    return view.legal_actions[-1]
"""


def golf(*arguments, keys=""):
    """Run a command, and return what it printed."""
    print("golf", *arguments, flush=True)
    done = subprocess.run([GOLF, *arguments], input=keys.encode(), capture_output=True)
    errors = done.stderr.decode(errors="replace")
    assert done.returncode == 0 and "warning" not in errors.lower(), errors
    return done.stdout.decode(errors="replace")


def kill(process):
    """End a command as the Task Manager does. `golf.exe` has started a Python of its own."""
    process.kill()
    process.wait()


def train_kill_and_resume():
    train = ["train", "demo", "--set=steps=40000", *(f"--set={change}" for change in TINY)]
    golf(*train, "--out", "unbroken")
    with subprocess.Popen([GOLF, *train, "--out", "run"], stderr=subprocess.DEVNULL) as process:
        while not Path("run/progress.csv").exists():
            assert process.poll() is None
            time.sleep(0.01)
        kill(process)
    assert not Path("run/learning_curve.png").exists(), "it had finished before it was killed"
    golf(*train, "--out", "run", "--resume")
    policies = [Path(run, "policy.safetensors").read_bytes() for run in ("run", "unbroken")]
    assert policies[0] == policies[1]
    with open("run/progress.csv", newline="") as file:
        assert int(list(csv.DictReader(file))[-1]["steps"]) >= 40_000


def evaluate_with_two_workers():
    match = ["eval", "run", "greedy", "--games=3000", "--no-luck", "--json"]
    alone, shared = (json.loads(golf(*match, f"--workers={count}")) for count in (1, 2))
    assert alone["agents"] == shared["agents"]
    golf("eval", "run", "greedy", "--games=4", "--no-luck", "--html=résumé.html", "--csv=a b.csv")
    assert "greedy-v0" in Path("résumé.html").read_text("utf-8")


def solve_twice_through_the_cache():
    def solved():
        grades = json.loads(golf("grade", "greedy", "--rounds=20", "--json", *SOLVABLE))
        return grades["agents"], {path: path.stat().st_ino for path in Path("cache").iterdir()}

    first, second = solved(), solved()
    assert first == second and any(path.suffix == ".npy" for path in first[1])


def write_a_dataset():
    golf("dataset", "greedy", "--games=3", "--out=données.npz")
    with np.load("données.npz") as data:
        assert data["terminated"].sum() == 3 * 2


def play_in_the_terminal_and_the_browser():
    assert "Saved" in golf("play", "greedy", "--set=rules.jokers=5", keys="1\r\n2\r\nd\r\nq\r\n")
    assert Record.load("golf-game.json").actions[-1] == 0
    command = [GOLF, "play", "--web", "--no-open", "--resume=golf-game.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            assert b"<title>Golf" in urllib.request.urlopen(address).read()
            position = json.load(urllib.request.urlopen(address + "game"))["position"]
            move = {"position": position, "wish": "move", "action": 2}
            urllib.request.urlopen(address + "game", json.dumps(move).encode())
            second = subprocess.run(command, capture_output=True, timeout=300)
            assert second.returncode == 2 and b"another golf play" in second.stderr
        finally:
            kill(server)
    assert Record.load("golf-game.json").actions[-1] == 2
    assert "Saved" in golf("play", "--resume=golf-game.json", keys="q\r\n")


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def can_delete(path):
    try:
        os.remove(path)
    except PermissionError:
        return False
    return True


def run_a_contest():
    for name, source in {"ann": SOUND, "bob": HANGING}.items():
        Path("mes bots", name).mkdir(parents=True)
        Path("mes bots", name, "bot.py").write_text(source)
    Path("mes bots", "main.py").write_text(PROGRAM)
    ann, bob = (rf"mes bots\{name}\bot.py" for name in ("ann", "bob"))
    program = rf'exec:"{sys.executable}" "mes bots\main.py"'
    options = ["--games=2", "--set=rules.num_rounds=1", "--move-time=10", "--on-fault=random"]
    standings = json.loads(golf("tournament", ann, bob, program, "--json", *options))["agents"]
    faults = {agent["name"]: agent["faults"] for agent in standings if agent["rank"]}
    assert faults == {"ann": {}, "bob": {"timeout": 1}, program: {}}, standings
    wait_until(lambda: can_delete("held"))

    with subprocess.Popen([GOLF, "eval", ann, bob, "--no-luck"]) as process:
        wait_until(Path("held").exists)
        kill(process)
    wait_until(lambda: can_delete("held"))


def main():
    assert os.name == "nt" and GOLF
    os.chdir(tempfile.mkdtemp(prefix="mes parties de golf é "))
    os.environ["GOLF_CACHE_DIR"] = str(Path("cache").resolve())
    train_kill_and_resume()
    evaluate_with_two_workers()
    solve_twice_through_the_cache()
    write_a_dataset()
    run_a_contest()
    play_in_the_terminal_and_the_browser()
    print("All of it works on Windows' Python.")


if __name__ == "__main__":
    main()

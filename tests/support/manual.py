"""Runs the programs of a manual, today's or a release's, with tiny budgets."""

import _thread
import glob
import io
import re
import runpy
import shlex
import shutil
import signal
import sys
import urllib.request
from pathlib import Path

from command_line import golf

from golf_train import load_config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The examples that need no heavy library, with the `--steps` to give each.
EXAMPLE_STEPS = {
    "aec_loop": 10_000,
    "own_agent": 10,
    "own_network": 1,
    "raw_cards": 1,
    "ppo": 1,
    "dqn": 1,
    "expert_iteration": 1,
    "recurrent_ppo": 1,
    "sb3_single": 1,
    "sb3_batched": 1,
    "clone_champion": 500,
    "open_spiel_mcts": 2,
}
# Of two values for an option, the last counts.
_BUDGETS = {
    "exploit": "--games 2",
    "sweep": "--games 2 --seeds 2 --workers 1",
    "eval": "--games 2",
    "tournament": "--games 2",
    "dataset": "--games 2",
    "grade": "--rounds 4",
}
_TRAINING = "--set steps=64 --set eval.games=2"
_CHAMPION = "--set champion.tables=4 --set champion.updates=1"
_ROLLOUTS = "--set ppo.tables=16 --set ppo.rollout_steps=4"


def python_blocks(page):
    """Return the code of each `python` block. One that is marked `py` is not meant to run."""
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    """Return the words after `golf` of each command. Ray's page has tests of its own."""
    return [] if page.name == "ray.md" else arguments_of("golf", page)


def arguments_of(program, page):
    """Return the words after the program's name, for each of its lines in an `sh` block."""
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    calls = [line for line in lines if line.startswith(f"{program} ")]
    return [shlex.split(line, comments=True)[1:] for line in calls]


def run_python_blocks(page, folder, monkeypatch):
    """Run a page's blocks in order, as one program."""
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for code in python_blocks(page):
        padding = "\n" * text.count("\n", 0, text.index(code))  # An error gives the page's line.
        code = code.replace(".learn(1_000_000", ".learn(10_000")
        exec(compile(padding + code, page, "exec"), names)


def run_commands(page, readers_runs, folder, monkeypatch, capfd):
    """Run a page's commands in order, beside the runs and files that it takes for granted."""
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder / "minari"))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(sys, "path", sys.path.copy())
    shutil.copytree(readers_runs, "runs")
    _write_readers_files(page)
    pages = []

    def look_and_leave(address):
        try:
            pages.append(urllib.request.urlopen(address).read())
        finally:
            _thread.interrupt_main(signal.SIGTERM)  # `golf play` takes it as Ctrl-C.

    monkeypatch.setattr("webbrowser.open", look_and_leave)
    try:
        for words in commands(page):
            expanded = [name for word in words for name in sorted(glob.glob(word)) or [word]]
            ran, web = golf(capfd, *expanded, *budget(words).split()), "--web" in words
            assert ran.code == (130 if web else 0), f"golf {shlex.join(words)}: {ran.errors}"
            assert not web or b"<title>Golf" in pages.pop()
    finally:
        for module in Path().glob("*.py"):  # Another page may have another of that name.
            sys.modules.pop(module.stem, None)


def _write_readers_files(page):
    Path("examples").symlink_to(ROOT / "examples")
    for source, copy in arguments_of("cp", page):
        shutil.copy(source, copy)
    for entry in ("entries/first", "entries/second"):
        Path(entry).mkdir(parents=True)
        Path(entry, "bot.py").write_text("def act(view):\n    return view.legal_actions[-1]\n")
    for code in python_blocks(page):
        if "def learn" in code:
            Path("mine.py").write_text(code.partition("\nsmall")[0])
            break
    for code in python_blocks(page):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(named[1]).write_text(code)


def run_example(script, folder, monkeypatch, *arguments):
    monkeypatch.chdir(folder)
    tiny = ["--games", "2", "--steps", str(EXAMPLE_STEPS.get(script.stem, 10_000))]
    monkeypatch.setattr(sys, "argv", [str(script), *tiny, *arguments])
    runpy.run_path(str(script), run_name="__main__")


def budget(words):
    """Return the options that make a command quick. A trainer is given only keys that it reads."""
    command, options = words[0], _BUDGETS.get(words[0], "")
    if command == "watch" and "--gif" not in words:  # It saves the game of a later GIF.
        return "--set rules.num_rounds=1"
    if command == "exploit":
        champion = "search" in words
    elif command in ("train", "sweep"):
        champion = load_config(words[1]).algorithm == "champion"
    else:
        return options
    return f"{options} {_TRAINING} {_CHAMPION if champion else _ROLLOUTS}"

"""Every `golf` command in the manual runs, with a tiny budget. Ray has tests of its own."""

import io
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from command_line import golf
from tiny_runs import tiny_run

ROOT = Path(__file__).parents[1]
SHORT = "--set steps=64 --set eval.games=2 --set rules.max_turns=3"
SEARCH = "--set champion.tables=4 --set champion.updates=1"
TRAINING = f"{SHORT} {SEARCH} --set ppo.tables=16 --set ppo.rollout_steps=4"
# Of two values for an option, the last counts.
BUDGETS = {
    "train": TRAINING,
    "exploit": f"{SHORT} {SEARCH} --games 2",
    "sweep": f"{TRAINING} --games 2 --seeds 2 --workers 1",
    "eval": "--games 2",
    "tournament": "--games 2",
    "dataset": "--games 2",
    "grade": "--rounds 4",
}


def commands(page):
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("golf ")]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if commands(page)]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The runs that pages take the reader to have."""
    folder = tmp_path_factory.mktemp("runs")
    for seed, name in enumerate(["mine", "mine_0", "mine_1", "base_0", "base_1"]):
        tiny_run(folder / name, {"seed": seed})
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "ray.md"], ids=lambda p: p.name)
def test_a_pages_commands_run_in_order(page, runs, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    shutil.copytree(runs, "runs")
    monkeypatch.setattr(sys, "path", sys.path.copy())
    if algorithm := re.search(
        r"```python\n(.*def learn.*?)^small", page.read_text("utf-8"), re.M | re.S
    ):
        Path("mine.py").write_text(algorithm[1])
    for words in commands(page):
        budget = BUDGETS.get(words[0], "")
        if words[0] == "watch" and "--gif" not in words:  # A game's GIF takes long.
            budget = "--set rules.num_rounds=1"
        ran = golf(capfd, *words, *budget.split())
        assert ran.code == 0, f"golf {shlex.join(words)}: {ran.errors}"

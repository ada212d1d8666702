"""Runs briefly each example that needs a heavy library or starts processes."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.pipelines


@pytest.mark.parametrize("name", ["sb3_subprocesses", "torchrl_ppo", "tianshou_ppo", "rllib_ppo"])
def test_an_example_ends_in_a_match_against_greedy(name, loopback, tmp_path):
    script = Path(__file__).parents[2] / "examples" / f"{name}.py"
    command = [sys.executable, script, "--steps", "200", "--games", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"vs greedy-v\d+\n2 games", done.stdout)

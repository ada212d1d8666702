"""The folders stay small, and old import paths keep leading somewhere."""

import subprocess
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

from golf_env.moved import MOVED

ROOT = Path(__file__).parents[1]


def test_no_folder_of_source_has_more_than_14_files():
    sources = [p for top in ("golf_env", "agents", "train", "cli") for p in (ROOT / top).rglob("*")]
    counts = Counter(p.parent for p in sources if p.is_file() and "__pycache__" not in p.parts)
    assert len(counts) > 20 and {str(f): n for f, n in counts.items() if n > 14} == {}


@pytest.mark.parametrize("old", [old for old in MOVED if "rllib" not in old])
def test_an_old_path_is_the_module_that_moved(old):
    assert import_module(old) is import_module(MOVED[old])


def test_an_old_path_does_not_hide_the_function_of_that_name():
    code = "import golf_train.exploit\nassert callable(golf_train.exploit)"
    assert subprocess.run([sys.executable, "-W", "error", "-c", code]).returncode == 0

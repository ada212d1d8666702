"""The disk cache of machine code, tried on a copy of the kernel with a tiny function of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from positions import OPENING, position

import golf_env
from golf_env.kernel import loops

PROBE = """
from golf_env.kernel.jit import entry
from golf_env.kernel.rule import answer

@entry
def probe():
    return answer()
"""
RULE = "from golf_env.kernel.jit import compiled\n@compiled\ndef answer():\n    return {}\n"
CALL = "from golf_env.kernel.probe import probe; print(probe(), len(probe.stats.cache_hits))"


@pytest.fixture
def kernel(tmp_path):
    folder = tmp_path / "golf_env" / "kernel"
    source = Path(golf_env.__file__).parent / "kernel"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder.parent / "__init__.py").touch()
    (folder / "probe.py").write_text(PROBE)
    (folder / "rule.py").write_text(RULE.format(1))
    return folder


def answer_and_cache_hits(kernel, cache):
    homes = dict.fromkeys(("NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"), str(cache))
    command = [sys.executable, "-B", "-c", CALL]
    output = subprocess.check_output(command, cwd=kernel.parents[1], env=os.environ | homes)
    return tuple(map(int, output.split()))


def test_code_is_cached_until_a_function_in_another_file_changes(kernel, tmp_path):
    assert answer_and_cache_hits(kernel, tmp_path / "cache") == (1, 0)
    assert answer_and_cache_hits(kernel, tmp_path / "cache") == (1, 1)
    (kernel / "rule.py").write_text(RULE.format(2))
    assert answer_and_cache_hits(kernel, tmp_path / "cache") == (2, 0)


def test_an_install_with_nowhere_to_write_still_runs(kernel):
    blocked = kernel / "__pycache__"
    blocked.touch()  # A file in a folder's place stops even root, whom permissions would not.
    assert answer_and_cache_hits(kernel, blocked / "cache") == (1, 0)


def test_the_tests_run_with_bounds_checks():
    tables = position("K", OPENING)._game.tables
    with pytest.raises(IndexError):
        loops.first_illegal(
            tables.packed_rules, tables.public, tables.everyone + 1, tables.everyone
        )

"""The disk cache of machine code, tried on a copy of the kernel with a tiny function of its own."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from positions import OPENING, position

import golf_env
from golf_env.kernel import loops
from golf_env.kernel.jit import entry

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
    shutil.copytree(source.parent / "support", folder.parent / "support")
    (folder.parent / "__init__.py").touch()
    (folder / "probe.py").write_text(PROBE)
    (folder / "rule.py").write_text(RULE.format(1))
    return folder


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Return a maker of one function, which each time knows only what the disk cache has."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def make():
        @entry
        def double(number):
            return 2 * number

        return double

    return make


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


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "zeros": lambda data: bytes(len(data)),
    "a hole": lambda data: data[:200] + bytes(300) + data[500:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_file_is_compiled_again_and_mended(fresh, tmp_path, ending, damage):
    fresh()(1)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for hits in (0, 1):
        double = fresh()
        assert (double(21), len(double.stats.cache_hits)) == (42, hits)


def test_a_full_disk_costs_only_a_compile(fresh, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full_disk)
    assert fresh()(21) == 42
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_code_for_other_types_is_never_taken_from_the_cache(fresh, tmp_path):
    assert (fresh()(1), fresh()(0.25)) == (2, 0.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(for_integers, for_floats)
    assert fresh()(0.25) == 0.5


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM])
def interrupt(request):
    before = signal.signal(request.param, signal.default_int_handler)
    yield lambda: signal.raise_signal(request.param)
    assert signal.signal(request.param, before) is signal.default_int_handler


def test_ctrl_c_in_a_callback_of_llvm_is_not_lost(fresh, interrupt, monkeypatch):
    class Interrupting:
        def __get__(self, library, owner):  # LLVM calls back to ask for this.
            if sys._getframe(1).f_code.co_name == "_object_compiled_hook":
                interrupt()
            return library.__dict__.get("_object_caching_enabled", False)

        def __set__(self, library, value):
            library.__dict__["_object_caching_enabled"] = value

    double = fresh()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(JITCodeLibrary, "_object_caching_enabled", Interrupting())
        double(21)
    assert double(21) == 42


def test_ctrl_c_in_a_destructor_ends_the_compile_at_its_next_pass(fresh, interrupt):
    class Doomed:
        def __del__(self):
            interrupt()

    class Passes(event.RecordingListener):
        def on_end(self, event):
            Doomed()

    double = fresh()
    with event.install_listener("numba:run_pass", Passes()), pytest.raises(KeyboardInterrupt):
        double(21)
    assert not double.signatures
    assert double(21) == 42


def test_the_tests_run_with_bounds_checks():
    tables = position("K", OPENING)._game.tables
    with pytest.raises(IndexError):
        loops.first_illegal(
            tables.packed_rules, tables.public, tables.everyone + 1, tables.everyone
        )


def test_without_the_compiler_a_command_says_so_in_one_line(tmp_path):
    command = [sys.executable, "-m", "golf_cli", "eval", "greedy", "random"]
    settings = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    ran = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert ran.returncode == 2 and re.fullmatch(r"golf: .*unset NUMBA_DISABLE_JIT\n", ran.stderr)


PLAY = """
from golf_env import golf_v0
from golf_env.kernel import jit
batch = golf_v0.BatchEnv(8, 0, num_rounds=2)
step = batch.reset()
for _ in range(200):
    step = batch.step(step.action_mask.shape[1] - 1 - step.action_mask[:, ::-1].argmax(axis=1))
print(jit.internals is None, step.observation.tobytes().hex(), step.totals.tolist())
"""


@pytest.mark.slow
def test_the_game_is_the_same_where_numba_lacks_a_private_name(tmp_path):
    def play(code, **settings):
        command = [sys.executable, "-c", code + PLAY]
        return subprocess.check_output(command, env=os.environ | settings, text=True).split(" ", 1)

    lacking = "from numba.core import caching\ndel caching.CompileResultCacheImpl"
    usual, plain = play(""), play(lacking, NUMBA_CACHE_DIR=str(tmp_path))
    assert (usual[0], plain[0]) == ("False", "True") and usual[1] == plain[1]

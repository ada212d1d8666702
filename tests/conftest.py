"""The settings of a test run. They are made before NumPy, Numba or torch is imported."""

import atexit
import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# Workers and subprocesses inherit all of these, so a run compiles the kernel once.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
if not os.environ.get("NUMBA_CACHE_DIR"):
    os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="golf-numba-")
    atexit.register(shutil.rmtree, os.environ["NUMBA_CACHE_DIR"], ignore_errors=True)
os.environ["GOLF_CACHE_DIR"] = os.path.join(os.environ["NUMBA_CACHE_DIR"], "solutions")
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

# No deadline, because a first example may have to wait for the compiler.
settings.register_profile(
    "golf",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("golf")
pytest.register_assert_rewrite("manual", "released_data", "released_objects")


@pytest.fixture(scope="session")
def readers_runs(tmp_path_factory):
    """The runs that pages of the manual take the reader to have."""
    from tiny_runs import tiny_run

    folder = tmp_path_factory.mktemp("runs")
    for seed, name in enumerate(["mine", "mine_0", "mine_1", "base_0", "base_1"]):
        tiny_run(folder / name, {"seed": seed, "steps": 256, "rules.max_turns": 100})
    return folder

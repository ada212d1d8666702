"""The settings of a test run. They are made before NumPy, Numba or torch is imported."""

import atexit
import gc
import os
import shutil
import tempfile
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

# Workers and subprocesses inherit all of these. Compiled code stays in Numba's usual cache, which
# cannot go stale, but each run solves its games anew.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["GOLF_CACHE_DIR"] = tempfile.mkdtemp(prefix="golf-solutions-")
    atexit.register(shutil.rmtree, os.environ["GOLF_CACHE_DIR"], ignore_errors=True)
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


def pytest_collection_finish():
    """Spare the garbage collector from walking all that torch and Numba import, again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def blank_learning_curves():
    """Let runs plot their curves, but save a blank: rendering takes most of a tiny run's time."""
    from matplotlib.figure import Figure
    from PIL import Image

    render = Figure.savefig

    def save(figure, file, *, format, **options):
        if format == "png":
            Image.new("L", (1, 1)).save(file, format)
        else:
            render(figure, file, format=format, **options)

    with mock.patch.object(Figure, "savefig", save):
        yield render


@pytest.fixture(autouse=True)
def no_agents_folder_imported():
    """Each test has a folder of its own, and must not get hosts because an earlier one had too."""
    from golf_agents.players.loading.folders import imported_folders

    imported_folders.clear()


@pytest.fixture
def rendered_learning_curves(blank_learning_curves, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", blank_learning_curves)


@pytest.fixture(scope="session")
def readers_runs(tmp_path_factory):
    """The runs that pages of the manual take the reader to have."""
    from tiny_runs import tiny_run

    folder = tmp_path_factory.mktemp("runs")
    changes = {"steps": 256, "rules.max_turns": 100, "network.kind": "mlp"}
    for seed, name in enumerate(["mine", "mine_0", "mine_1", "base_0", "base_1"]):
        tiny_run(folder / name, changes | {"seed": seed})
    return folder

"""What the tests of the heavy libraries share. They import those libraries only when they run."""

import os
import runpy
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def loopback():
    """Refuse to go on, and so to start Ray, unless nothing but this machine can be reached."""
    if (
        [name for _, name in socket.if_nameindex()] != ["lo"]
        or not (Path.home() / "ray_bootstrap_config.yaml").exists()
        or os.environ.get("RAY_USAGE_STATS_ENABLED") != "0"
    ):
        pytest.fail("this test starts Ray; run it under .ci/loopback", pytrace=False)


@pytest.fixture
def free_port(loopback):
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def example():
    """Return a function that loads an example without running it."""
    return lambda name: SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py")))

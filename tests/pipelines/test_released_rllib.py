"""The part of `tests/released/` that needs Ray."""

import pytest
from released_data import FIRST, assert_trained_on

from golf_train import train

pytestmark = pytest.mark.pipelines


def test_a_half_finished_run_trains_on(tmp_path, loopback):
    run = FIRST.copy_of_run("rllib", tmp_path)
    train(run / "config.toml", run, resume=True, progress=False)
    assert_trained_on(FIRST.samples / "runs" / "rllib", run)

"""The part of `tests/released/` that needs Ray."""

import pkgutil

import pytest
from released_data import FIRST
from released_interface import assert_keeps

from golf_train import train

pytestmark = pytest.mark.pipelines


def test_the_released_names_are_kept():
    for path, released in FIRST.expected("rllib_names").items():
        assert_keeps(pkgutil.resolve_name(path), released)


def test_a_half_finished_run_ends_as_it_did(tmp_path, loopback):
    run = FIRST.copy_of_run("rllib", tmp_path)
    train(run / "config.toml", run, resume=True, progress=False)
    FIRST.assert_ends_as_released(run)

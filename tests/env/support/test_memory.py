"""Sizes that cannot fit are refused. The limits are made up: nothing here takes much memory."""

import sys

import pytest

from golf_env import golf_v0
from golf_env.support import memory

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses by itself")


def test_a_size_beyond_any_machine_is_refused_with_both_sizes():
    with pytest.raises(ValueError, match=r"^a ship would need 1,000,000\.00 GB .* GB; sail$"):
        memory.require_memory(10**15, "a ship", "sail")


@pytest.mark.parametrize(
    ("groups", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/jobs/7", "jobs/memory.max"),
        ("3:cpu:/\n2:memory:/jobs/7", "memory/jobs/7/memory.limit_in_bytes"),
    ],
)
def test_the_limit_of_a_container_or_a_cluster_job_counts(tmp_path, monkeypatch, groups, file):
    files = {"own": groups, "jobs/7/memory.max": "max\n", file: "50000000\n"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    memory.require_memory(50_000_000, "this")
    with pytest.raises(ValueError, match=r"only 0\.05 GB"):
        memory.require_memory(50_000_001, "this")


@pytest.fixture
def small_machine(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 30_000_000)


@pytest.mark.parametrize(
    ("tables", "arguments"),
    [
        (2**24, {}),
        (15_000, {}),  # The tables and one step would fit, but not the next step beside it.
        (5_000, {"num_rounds": 1000}),
        (2_000, {"num_rounds": 200, "record": True}),
    ],
)
def test_a_batch_that_cannot_fit_is_refused_at_the_start(small_machine, tables, arguments):
    with pytest.raises(ValueError, match=rf"{tables:,} tables would need [0-9.]+ GB"):
        golf_v0.BatchEnv(tables, **arguments)


def test_results_that_cannot_fit_are_refused(small_machine):
    batch = golf_v0.BatchEnv(8_000, 0)
    first = batch.reset()
    actions = first.action_mask.argmax(axis=1)
    with pytest.raises(ValueError, match="the state of 8,000 tables would need"):
        batch.state()
    with pytest.raises(ValueError, match="8,000 transitions would need"):
        golf_v0.seat_transitions([first, batch.step(actions)], [actions])

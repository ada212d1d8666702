import json
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from golf_agents import collect, write_dataset
from golf_agents.datasets import collecting

GIVEN = {"seed": 3, "values": True, "explore": 0.2, "num_rounds": 2}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(collecting, "_BATCH", 16)


def test_the_files_are_those_that_a_collected_dataset_saves(tmp_path, small_batches):
    data = collect(["greedy", "random"], 37, **GIVEN)
    for name in "data.npz", "data.jsonl":
        data.save(tmp_path / f"whole_{name}")
        assert write_dataset(["greedy", "random"], 37, tmp_path / name, **GIVEN) == data.metadata()
    assert (tmp_path / "data.jsonl").read_bytes() == (tmp_path / "whole_data.jsonl").read_bytes()
    with np.load(tmp_path / "data.npz") as ours, np.load(tmp_path / "whole_data.npz") as theirs:
        assert list(ours) == list(theirs)
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
        assert json.loads(ours["metadata"].item()) == data.metadata()
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize(("name", "turns"), [("data.npz", 100), ("data.jsonl", 1)])
def test_memory_does_not_grow_with_the_games(tmp_path, small_batches, name, turns):
    peaks = []
    for games in 1, 32, 160:
        tracemalloc.start()
        try:
            write_dataset(["greedy"], games, tmp_path / name, num_rounds=1, max_turns=turns)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_an_interrupted_dataset_leaves_only_the_older_file(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "data.npz").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_dataset(["greedy"], 20, tmp_path / "data.npz", progress=interrupt)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a limit on the size of files.")
@pytest.mark.parametrize(("limit", "place"), [(10**6, ""), (4 * 10**6, "/data.npz")])
def test_a_disk_that_fills_up_is_named_and_the_older_file_stays(tmp_path, limit, place):
    collect(["greedy"], 1)  # The limit would keep Numba from caching.
    (out := tmp_path / "data.npz").write_bytes(b"old")
    code = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({limit},) * 2); "
    code += "from golf_cli.main import main; main()"
    command = [sys.executable, "-c", code, "dataset", "greedy", "--games", "16", "--out", out]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 2 and f"{tmp_path}{place}: File too large" in ran.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"out": None}, "give out, or minari"),
        ({"out": "nowhere/data.npz"}, "cannot write nowhere"),
        ({"out": "policy.safetensors"}, "must end in .npz or .jsonl"),
        ({"minar": "a-v0"}, "did you mean 'minari'"),
        ({"values": True, "final_turn": True}, "golf train champion_.* --judge DIR"),
        ({"explor": 0.1}, "did you mean 'explore'"),
        ({"games": 0}, "games must be from 1"),
    ],
)
def test_bad_arguments_are_refused_before_any_game(arguments, words, tmp_path, monkeypatch):
    monkeypatch.delattr(collecting, "play_games")
    with pytest.raises((TypeError, ValueError), match=words):
        write_dataset(**{"agents": ["greedy"], "games": 1, "out": tmp_path / "a.npz"} | arguments)

import json
import tracemalloc

import numpy as np
import pytest
from command_line import golf
from full_disk import file_size_limit

from golf_agents import collect, write_dataset
from golf_agents.datasets import collecting

GIVEN = {"seed": 3, "values": True, "explore": 0.2, "num_rounds": 1}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(collecting, "_BATCH", 16)


def test_the_files_are_those_that_a_collected_dataset_saves(tmp_path, small_batches):
    data = collect(["greedy", "random"], 35, **GIVEN)
    for name in "data.npz", "data.jsonl":
        data.save(tmp_path / f"whole_{name}")
        assert write_dataset(["greedy", "random"], 35, tmp_path / name, **GIVEN) == data.metadata()
    assert (tmp_path / "data.jsonl").read_bytes() == (tmp_path / "whole_data.jsonl").read_bytes()
    with np.load(tmp_path / "data.npz") as ours, np.load(tmp_path / "whole_data.npz") as theirs:
        assert list(ours) == list(theirs)
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], strict=True)
        assert json.loads(ours["metadata"].item()) == data.metadata()
    assert len(list(tmp_path.iterdir())) == 4


def peak_memory(*arguments, **options):
    tracemalloc.start()
    try:
        write_dataset(*arguments, **options)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("name", "turns"), [("data.npz", 6), ("data.jsonl", 1)])
def test_memory_does_not_grow_with_the_games(tmp_path, small_batches, name, turns):
    given = {"out": tmp_path / name, "num_rounds": 1, "max_turns": turns}
    _, few, many = (peak_memory(["greedy"], games, **given) for games in (1, 32, 128))
    assert many < 1.5 * few


def test_memory_does_not_grow_with_the_length_of_a_game(tmp_path, monkeypatch):
    monkeypatch.setattr(collecting, "_BATCH_ROWS", 3000, raising=False)
    given = {"out": tmp_path / "data.npz", "observation": "raw", "max_turns": 1}
    write_dataset(["greedy"], 1, num_rounds=1, **given)
    short, long = (peak_memory(["greedy"], 400, num_rounds=n, **given) for n in (1, 4))
    assert long < 1.5 * short


def test_the_deals_do_not_depend_on_the_batches(monkeypatch):
    whole = collect(["greedy"], 7, num_rounds=2).arrays()
    monkeypatch.setattr(collecting, "_BATCH_ROWS", 150, raising=False)
    np.testing.assert_equal(collect(["greedy"], 7, num_rounds=2).arrays(), whole)


def test_an_interrupted_dataset_leaves_only_the_older_file(tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "data.npz").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_dataset(["greedy"], 20, tmp_path / "data.npz", progress=interrupt)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(("limit", "place"), [(10**5, ""), (10**6, "/data.npz")])
def test_a_disk_that_fills_up_is_named_and_the_older_file_stays(tmp_path, capfd, limit, place):
    write_dataset(
        ["greedy"], 1, out := tmp_path / "data.npz"
    )  # The limit would stop Numba's cache.
    out.write_bytes(b"old")
    with file_size_limit(limit):
        ran = golf(capfd, "dataset", "greedy", "--games", "3", "--out", str(out))
    assert f"{tmp_path}{place}: File too large" in ran.error
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"out": None}, "give out, or minari"),
        ({"out": "nowhere/data.npz"}, "cannot write nowhere"),
        ({"out": "policy.safetensors"}, "must end in .npz or .jsonl"),
        ({"minar": "a-v0"}, "did you mean 'minari'"),
        ({"values": True, "jokers": 5}, "golf train champion_.* --judge DIR"),
        ({"explor": 0.1}, "did you mean 'explore'"),
        ({"out": "a.jsonl", "observation": "glimpse"}, "prompts show every face-up card"),
        ({"games": 0}, "games must be from 1"),
    ],
)
def test_bad_arguments_are_refused_before_any_game(arguments, words, tmp_path, monkeypatch):
    monkeypatch.delattr(collecting, "play_games")
    monkeypatch.chdir(tmp_path)
    with pytest.raises((TypeError, ValueError), match=words):
        write_dataset(**{"agents": ["greedy"], "games": 1, "out": tmp_path / "a.npz"} | arguments)

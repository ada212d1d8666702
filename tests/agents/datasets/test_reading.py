import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import golf_agents

STORED = sorted((Path(__file__).parents[2] / "released").rglob("dataset*.npz"))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("dataset") / "data.npz"
    golf_agents.write_dataset(["greedy"], 60, path, explore=0.1, num_rounds=1)
    return path


@pytest.mark.parametrize("rows", [slice(2, 7), slice(5, 10**9), [9, 0, 9, -1]])
def test_rows_are_those_of_the_whole_arrays_in_new_and_stored_files(file, rows):
    assert STORED
    for path in file, *STORED:
        piece = golf_agents.read_dataset(path, rows)
        with np.load(path) as whole:
            assert set(whole) - set(piece) == {"round_scores", "metadata"}
            for name, array in piece.items():
                np.testing.assert_array_equal(array, whole[name][rows], strict=True)
                assert type(array) is np.ndarray and array.flags.writeable and array.flags.aligned


def test_a_piece_takes_only_its_own_memory(file):
    tracemalloc.start()
    try:
        piece = golf_agents.read_dataset(file, np.arange(0, 1000, 100), ["observation", "action"])
        assert tracemalloc.get_traced_memory()[1] < file.stat().st_size / 20
    finally:
        tracemalloc.stop()
    assert list(piece) == ["observation", "action"]


@pytest.mark.parametrize(
    ("rows", "names", "words"),
    [
        ([10**6], None, "rows must select from the dataset's"),
        ([0], ["observations"], "did you mean 'observation'"),
        ([0], "action", r"names must be a list, such as \['action'\]"),
    ],
)
def test_bad_arguments_are_refused(file, rows, names, words):
    with pytest.raises((TypeError, ValueError), match=words):
        golf_agents.read_dataset(file, rows, names)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: np.savez_compressed(path, action=np.arange(3)), "is compressed"),
        (lambda path: np.savez(path, action=np.array([None])), "not an array of a dataset"),
        (lambda path: path.write_text("{}"), "not a whole .npz file"),
    ],
)
def test_other_files_are_refused(tmp_path, write, words):
    write(tmp_path / "data.npz")
    with pytest.raises(ValueError, match=words):
        golf_agents.read_dataset(tmp_path / "data.npz", [0])

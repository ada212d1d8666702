import errno

import pytest

from golf_env.support.files import open_atomically, partial_in


def test_a_streamed_file_appears_only_when_it_is_whole(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with open_atomically(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == b"new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [ValueError("no"), KeyboardInterrupt(), OSError("no")])
def test_a_failure_while_streaming_keeps_the_old_file(tmp_path, failure):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(type(failure)) as caught, open_atomically(path) as file:
        file.write(b"half")
        raise failure
    assert caught.value is failure
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_an_error_names_the_file_that_it_is_about(tmp_path):
    with pytest.raises(OSError) as caught, open_atomically(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename == str(tmp_path / "out")
    with pytest.raises(FileNotFoundError) as caught, open_atomically(tmp_path / "out"):
        (tmp_path / "input").read_bytes()
    assert caught.value.filename == str(tmp_path / "input")
    assert not list(tmp_path.iterdir())


def test_two_writers_in_one_folder_leave_each_other_alone(tmp_path):
    with open_atomically(tmp_path / "outer") as outer:
        outer.write(b"outer")
        with open_atomically(tmp_path / "inner") as inner:
            inner.write(b"inner")
    assert sorted(path.read_bytes() for path in tmp_path.iterdir()) == [b"inner", b"outer"]


def test_an_interrupted_folder_is_removed(tmp_path):
    with pytest.raises(KeyboardInterrupt), partial_in(tmp_path) as partial:
        (partial / "data").mkdir(parents=True)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())

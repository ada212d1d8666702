import os

import pytest

from golf_env.support.files import read_bytes, write_atomically


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "kept", b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*kept'"):
        write_atomically(tmp_path / "kept", b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("kept", b"old")]


def test_an_error_names_the_file_that_was_asked_for(tmp_path):
    (tmp_path / "file").touch()
    for folder in ("missing", "file"):
        with pytest.raises(OSError) as error:
            write_atomically(tmp_path / folder / "out", b"")
        assert error.value.filename == str(tmp_path / folder / "out")


def test_the_longest_name_can_be_written(tmp_path):
    write_atomically(tmp_path / ("n" * 255), b"data")
    assert (tmp_path / ("n" * 255)).read_bytes() == b"data"


@pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")
def test_links_and_pipes_are_written_through_and_not_replaced(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_atomically(tmp_path / "link", b"data")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_bytes() == b"data"
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_atomically(tmp_path / "pipe", b"data")
        assert pipe.read() == b"data"


def test_a_file_is_read_up_to_its_limit(tmp_path):
    (tmp_path / "file").write_bytes(b"12345")
    assert read_bytes(tmp_path / "file", 5) == b"12345"
    with pytest.raises(ValueError, match="larger than the limit of 4 bytes"):
        read_bytes(tmp_path / "file", 4)


@pytest.mark.skipif(os.name != "posix", reason="needs modes and owners")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_replaced_file_keeps_its_mode_and_owner_but_not_its_date(tmp_path, mode):
    (file := tmp_path / "file").touch()
    file.chmod(mode)
    if os.getuid() == 0:
        os.chown(file, 1234, 5678)
    os.utime(file, (0, 0))
    before = file.stat()
    write_atomically(file, b"")
    after = file.stat()
    assert (after.st_mode & 0o777, after.st_uid, after.st_gid) == (mode, *before[4:6])
    assert after.st_mtime > 0


def test_a_write_protected_file_is_not_replaced(tmp_path, monkeypatch):
    (file := tmp_path / "file").write_bytes(b"old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # No mode would stop root.
    with pytest.raises(PermissionError, match="file'"):
        write_atomically(file, b"new")
    assert file.read_bytes() == b"old"


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_stream_that_is_appended_to_a_log_leaves_the_log_whole(tmp_path):
    (log := tmp_path / "log").write_bytes(b"old ")
    with open(log, "ab") as stream:
        write_atomically(f"/dev/fd/{stream.fileno()}", b"new")
    assert log.read_bytes() == b"old new"

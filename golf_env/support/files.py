"""Reading users' files, and writing files so that a crash never leaves half of one."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from golf_env.support.errors import BadValue

StrPath: TypeAlias = str | os.PathLike[str]


def read_bytes(path: StrPath, limit: int) -> bytes:
    """Read a file of at most `limit` bytes."""
    with open(path, "rb") as file:
        too_large = os.fstat(file.fileno()).st_size > limit
        data = b"" if too_large else file.read(limit + 1)
    if too_large or len(data) > limit:
        raise BadValue(f"the file is larger than the limit of {limit:,} bytes")
    return data


def same_file(first: StrPath, second: StrPath) -> bool:
    """Tell whether two paths lead to one file, by any kind of link. It need not exist yet."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        first, second = (os.path.normcase(os.path.realpath(path)) for path in (first, second))
        return first == second


def first_shared(inputs: Iterable[Path], outputs: Sequence[Path]) -> Path | None:
    """Return an input that is among the outputs, if there is one."""
    return next((path for path in inputs if any(same_file(path, o) for o in outputs)), None)


def is_stream(path: StrPath) -> bool:
    """Tell whether a path is no plain file, but a pipe or a device, say."""
    return os.path.exists(path) and not os.path.isfile(path)


def check_writable(path: Path) -> None:
    """Raise if a file cannot be written, before the work that is to fill it."""
    place = path if is_stream(path) else Path(os.path.realpath(path)).parent
    if place.is_dir() == is_stream(path) or not os.access(place, os.W_OK):
        raise BadValue(f"cannot write {path}: it must be a file in a folder that is writable")


def write_all(outputs: Mapping[Path | None, Callable[[Path], object]]) -> None:
    """Call each path's writer, and only then raise for the files that could not be written."""
    written, problems = [], []
    for path, write in outputs.items():
        if path is None:
            continue
        try:
            write(path)
            written.append(str(path))
        except (OSError, ValueError) as error:
            problems.append(f"cannot write {path}: {getattr(error, 'strerror', None) or error}")
    if problems:
        raise BadValue("; ".join(problems + [f"{path} was written" for path in written]))


def write_atomically(path: StrPath, data: bytes) -> None:
    """Replace a file in one step, once the new contents are on the disk. It keeps its rights."""
    with open_atomically(path) as file:
        file.write(data)


@contextmanager
def open_atomically(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file to stream into. It takes this name only if the block ends without an error."""
    elsewhere = None
    try:
        with _open(path) as file:
            try:
                yield file
            except OSError as error:  # A failed write names no file, but the block may use others.
                elsewhere = error if error.filename or error.errno is None else None
                raise
    except OSError as error:
        if error is elsewhere:
            raise
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def partial_in(folder: Path) -> Iterator[Path]:
    """Give a free, hidden path, for a file or a folder that is to be renamed once it is whole.

    Whatever is still there is removed when the block ends. A process that is killed leaves it.
    """
    partial = folder.absolute() / f".{secrets.token_hex(8)}.partial"
    try:
        yield partial
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        with suppress(OSError):
            partial.unlink()


def _open(path: StrPath) -> AbstractContextManager[BinaryIO]:
    if is_stream(path):
        return open(path, "wb")  # It must stay what it is.
    if (stream := _redirected_stream(path)) is not None:
        return open(stream, "wb", closefd=False)
    return _replacement(Path(os.path.realpath(path)))


def _redirected_stream(path: StrPath) -> int | None:
    """Return the descriptor that `/dev/stdout` or its like names: its file may be a whole log."""
    name = os.path.abspath(path)
    if match := re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,9})", name):
        return int(match[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


@contextmanager
def _replacement(path: Path) -> Iterator[BinaryIO]:
    if (existed := path.exists()) and not os.access(path, os.W_OK):  # Renaming would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with partial_in(path.parent) as partial:
        with open(partial, "xb") as file:
            if existed:
                _copy_rights(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, path)


def _copy_rights(old: Path, new: Path) -> None:
    """Carry over the group, owner, mode and access lists, as far as the system allows."""
    if hasattr(os, "chown"):
        for owners in ((-1, old.stat().st_gid), (old.stat().st_uid, -1)):
            with suppress(OSError):
                os.chown(new, *owners)
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)

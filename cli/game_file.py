"""The file of a game in play, which one process at a time may write."""

import errno
import hashlib
import itertools
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from golf_cli import BadOption
from golf_env import Record
from golf_env.support import is_stream, take_lock

if TYPE_CHECKING:
    from filelock import BaseFileLock

USUAL_NAME = Path("golf-game.json")


class InPlay(BadOption):
    """Another process is playing the game in a file."""


class GameFile:
    """A file that this process keeps to itself until `close`. It need not exist yet.

    The lock is on a hidden file beside it, as each save puts a new file in the game's place.

    Attributes:
        moves: How many moves were last saved, or `None` before the first save.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.moves: int | None = None
        self._lock: BaseFileLock | None = None
        with suppress(OSError):  # Where no lock can be had, `save` still spares another's moves.
            self._take_lock()
        self._own_contents = {self._contents()}

    @classmethod
    def first_free(cls, first: Path) -> Self:
        """Take this path, or if it exists or is in play, the first free one with a number."""
        path, numbers = first, itertools.count(2)
        while True:
            if not os.path.lexists(path):
                with suppress(InPlay):
                    return cls(path)
            path = first.with_stem(f"{first.stem}-{next(numbers)}")

    def save(self, record: Record) -> None:
        """Write the game, or raise `OSError`. What another program put there is never replaced."""
        found = self._contents()
        if found is not None and found not in self._own_contents:
            raise OSError(errno.EEXIST, "Another program has changed the file")
        # It is noted first, as Ctrl-C may come just after the write.
        self._own_contents.add(hashlib.sha256(record.to_json().encode()).digest())
        record.save(self.path)
        self.moves = len(record.actions)

    def close(self) -> None:
        """Leave the file to others."""
        if self._lock is None:
            return
        # Windows removes no open file, and there filelock does it on release.
        with suppress(OSError):
            # After a folder was renamed, the path may lead to the lock of another game.
            if os.path.samestat(self._lock_path().stat(), self._lock_stat):
                self._lock_path().unlink()
        self._lock.release()
        self._lock = None

    def _take_lock(self) -> None:
        path = self._lock_path()
        if is_stream(self.path) or not path.parent.is_dir():  # filelock would create the folder.
            return
        lock = take_lock(path)
        if lock is None:
            raise InPlay(
                f"another golf play is using {self.path}; stop that one first, or --save to "
                "another file"
            )
        self._lock, self._lock_stat = lock, path.stat()

    def _lock_path(self) -> Path:
        real = Path(os.path.realpath(self.path))
        return real.parent / f".{real.name}.lock"

    def _contents(self) -> bytes | None:
        """Return a digest of the file, or `None` if there is no plain file."""
        if not os.path.isfile(self.path):
            return None
        with open(self.path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

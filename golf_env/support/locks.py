"""Locks between processes. The system frees one when its process ends, however that ends."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


class CannotLock(OSError):
    """A file system has no locks."""


def take_lock(path: Path) -> "BaseFileLock | None":
    """Lock this file, which is created for it. Return `None` if another process has the lock.

    Raises:
        CannotLock: If nobody can lock a file in that folder.
    """
    if held := _try_lock(path):
        return held
    # Some versions of filelock report any failure as a lock that is held. Nobody holds a new one.
    probe = path.with_name(f".{secrets.token_hex(8)}.lock")
    if held := _try_lock(probe):
        held.release()
    probe.unlink(missing_ok=True)
    if not held:
        raise CannotLock(f"{path.parent} is on a file system that cannot lock files")
    return None


def _try_lock(path: Path) -> "BaseFileLock | None":
    from filelock import FileLock

    attempt = FileLock(path, timeout=0)
    try:
        attempt.acquire()
    except (OSError, NotImplementedError) as error:
        if getattr(error, "filename", None):  # The file itself could not be opened.
            raise
        return None
    return attempt

"""Keeps solved values in the user's cache, as plain arrays.

A file's name has the hash of its model, so it cannot go stale, and a checksum of its values. Each
is written in one step, and never changed, so any number of processes may solve and read at once.
"""

import math
import os
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_dir

from golf_agents.solver.model import DIGEST_LENGTH, Model
from golf_env.support import Array, open_atomically

MAX_CACHE_BYTES = 3 * 10**9  # The largest solution takes 2.3 GB.
_SHARED_FROM = 10**8  # values. A smaller file is read, so nothing that befalls it later matters.
# The folder may hold the user's own files too, and this pattern leaves them alone.
_ANY_SOLUTION = f"{'[0-9a-f]' * DIGEST_LENGTH}-{'[0-9a-f]' * 8}.npy"


def read_values(model: Model) -> Array | None:
    """Return a model's values, if a whole file has them. Processes share a large one's memory."""
    try:
        paths = list(_folder().glob(f"{model.digest}-*.npy"))
    except (OSError, RuntimeError):
        return None
    for path in paths:
        with suppress(Exception):  # A damaged header can raise anything.
            values: Array = np.load(path, "r" if math.prod(model.shape) > _SHARED_FROM else None)
            fits = values.shape == model.shape and values.dtype == np.float32
            if fits and _file_name(model, values) == path.name:
                with suppress(OSError):  # The cache may be read-only.
                    os.utime(path)
                return values
    return None


def write_values(model: Model, values: Array) -> None:
    """Keep a model's values, or warn that they cannot be kept."""
    try:
        folder = _folder()
        folder.mkdir(parents=True, exist_ok=True)
        _shrink(folder, MAX_CACHE_BYTES - values.nbytes)
        with open_atomically(folder / _file_name(model, values)) as file:
            np.save(file, values)
    except (OSError, RuntimeError) as error:
        warnings.warn(
            f"cannot keep the solution in a cache ({error}); each process will solve again, "
            "unless GOLF_CACHE_DIR names a writable folder with room",
            stacklevel=1,
        )


def _folder() -> Path:
    """Return the cache's folder. Raise `RuntimeError` if it is in a home folder that is unknown."""
    folder = os.environ.get("GOLF_CACHE_DIR") or user_cache_dir("six-card-golf", False)
    return Path(folder).expanduser()


def _file_name(model: Model, values: Array) -> str:
    return f"{model.digest}-{zlib.crc32(values.data):08x}.npy"


def _shrink(folder: Path, room: int) -> None:
    """Delete the solutions that were used longest ago, until the others fit in so many bytes."""
    files = []
    for path in folder.glob(_ANY_SOLUTION):
        with suppress(FileNotFoundError):  # Another process has deleted it.
            found = path.stat()
            files.append((found.st_mtime_ns, found.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)

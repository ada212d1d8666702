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

from golf_agents.solver.model import Model
from golf_env.support import Array, open_atomically

_SHARED_FROM = 10**8  # values. A smaller file is read, so nothing that befalls it later matters.


def read_values(model: Model) -> Array | None:
    """Return a model's values, if a whole file has them. Processes share a large one's memory."""
    for path in _folder().glob(f"{model.digest}-*.npy"):
        with suppress(Exception):  # A damaged header can raise anything.
            values: Array = np.load(path, "r" if math.prod(model.shape) > _SHARED_FROM else None)
            fits = values.shape == model.shape and values.dtype == np.float32
            if fits and _path(model, values) == path:
                return values
    return None


def write_values(model: Model, values: Array) -> None:
    """Keep a model's values, or warn that they cannot be kept."""
    try:
        _folder().mkdir(parents=True, exist_ok=True)
        with open_atomically(_path(model, values)) as file:
            np.save(file, values)
    except OSError as error:
        warnings.warn(
            f"cannot keep the solution in {_folder()}: {error.strerror or error}; each process "
            "will solve again, unless GOLF_CACHE_DIR names a folder with room",
            stacklevel=1,
        )


def _folder() -> Path:
    return Path(os.environ.get("GOLF_CACHE_DIR") or user_cache_dir("six-card-golf", False))


def _path(model: Model, values: Array) -> Path:
    return _folder() / f"{model.digest}-{zlib.crc32(values.data):08x}.npy"

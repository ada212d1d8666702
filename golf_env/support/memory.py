"""Aligned arrays, and refusing a size that cannot fit before the system kills the process."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")
# Python and the compiler take this much already, so a smaller request is not worth a look.
_TRIFLE = 2**24


def require_memory(size: int, what: str, remedy: str = "ask for less") -> None:
    """Raise a `ValueError` if `size` bytes are more than this process could ever have."""
    if size > _TRIFLE and size > (limit := memory_limit()):
        raise ValueError(
            f"{what} would need {size / 1e9:,.2f} GB of memory, "
            f"but this process can have only {limit / 1e9:,.2f} GB; {remedy}"
        )


def memory_limit() -> int:
    """Return the machine's memory in bytes, or less where a container or `ulimit` says so."""
    if sys.platform == "win32":  # Windows promises no more than it has: NumPy raises there.
        return sys.maxsize
    import resource

    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for path in _limit_files():
        with suppress(OSError, ValueError):  # A group without a limit says "max".
            limits.append(int(path.read_text()))
    return min(limit for limit in limits if limit > 0)


def _limit_files() -> list[Path]:
    """List where Linux may keep a limit: in this process's control group, or in one above it."""
    files = []
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers in ("", "memory"):
                group = Path(name.lstrip("/"))
                file = "memory.limit_in_bytes" if controllers else "memory.max"
                files += [_GROUPS / controllers / up / file for up in (group, *group.parents)]
    return files


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """Return an empty array that starts on a cache line, where vector instructions are fastest."""
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % 64)

"""How functions are compiled, and how their machine code is cached without going stale."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without Numba's reference counting.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def compiled(function: F) -> F:
    """Make a function callable from compiled code."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def inlined(function: F) -> F:
    """Like `compiled`, for a function so hot that its callers must absorb it."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def entry(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba names cache files after the function, and notices changes in that function's file only.
    function.__qualname__ += "_" + _fingerprint(Path(function.__code__.co_filename).parent)
    options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable: compile in every process.
        return cast(F, numba.njit(**options)(function))


@cache
def _fingerprint(folder: Path) -> str:
    """Hash the kernel's source, the source in `folder`, and whether bounds are checked."""
    digest = hashlib.sha256(str(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    for source in (Path(__file__).parent, folder):
        for path in sorted(source.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]

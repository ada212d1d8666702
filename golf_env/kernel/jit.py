"""How functions are compiled, and how their machine code is cached without going stale."""

import hashlib
import pickle
import signal
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, serialize

from golf_env.kernel.linking import register_part

F = TypeVar("F", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without Numba's reference counting.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def compiled(function: F) -> F:
    """Make a function callable from compiled code."""
    register_part(function, forceinline=False, **_OPTIONS)
    return function


def inlined(function: F) -> F:
    """Like `compiled`, for a function so hot that its callers must absorb it."""
    register_part(function, forceinline=True, **_OPTIONS)
    return function


def entry(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(F, _refuse_to_interpret)
    # Numba names cache files after the function, and notices changes in that function's file only.
    function.__qualname__ += "_" + _fingerprint(Path(function.__code__.co_filename).parent)
    dispatcher: Any = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher.compile = _signals_between_passes()(dispatcher.compile)
    with suppress(RuntimeError):  # No folder is writable: compile in every process.
        dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def _refuse_to_interpret(*_: Any) -> None:
    raise ValueError("Golf's kernel runs only as compiled code; unset NUMBA_DISABLE_JIT")


@cache
def _fingerprint(folder: Path) -> str:
    """Hash the kernel's source, the source in `folder`, and whether bounds are checked."""
    digest = hashlib.sha256(str(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    for source in (Path(__file__).parent, folder):
        for path in sorted(source.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


class _CheckedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Stores machine code with a checksum, because damaged code would crash the process."""

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        data = serialize.dumps(super().reduce(cres))
        return zlib.crc32(data), data

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, data = payload
        if zlib.crc32(data) != checksum:
            return None
        return super().rebuild(target_context, pickle.loads(data))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """A cache whose damaged files and full disk cost a compile, and nothing more."""

    _impl_class = _CheckedCode

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            # Numba would first import all that it can compile, SciPy too, which loading can spare.
            found = self._load_overload(sig, target_context)
            # The index is written first, so it can name a file that still has other types' code.
            if found is not None and found.signature.args == sig:
                return found
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            with suppress(OSError):
                self.flush()  # Saving reads the index, which may be the damaged file.
                super().save_overload(sig, data)


class _HeldSignals(event.Listener):  # type: ignore[misc]
    """Notes signals, and calls their handlers when a pass of the compiler starts."""

    def __init__(self) -> None:
        self.handlers = {n: own for n in _STOP_SIGNALS if callable(own := signal.getsignal(n))}
        self._pending: list[tuple[Any, Any]] = []

    def __call__(self, number: int, frame: Any) -> None:
        self._pending.append((number, frame))

    def deliver(self) -> None:
        while self._pending and threading.current_thread() is threading.main_thread():
            (number, frame), *self._pending = self._pending
            self.handlers[number](number, frame)

    def on_start(self, event: Any) -> None:
        self.deliver()

    def on_end(self, event: Any) -> None:
        pass


@contextmanager
def _signals_between_passes() -> Iterator[None]:
    """Keep Ctrl-C out of LLVM's callbacks and destructors, where Python prints and drops it."""
    if threading.current_thread() is not threading.main_thread():  # No handler runs there.
        yield
        return
    held = _HeldSignals()
    try:
        for number in held.handlers:
            signal.signal(number, held)
        with event.install_listener("numba:run_pass", held):
            yield
    finally:
        for number, handler in held.handlers.items():
            if signal.getsignal(number) is held:  # A handler may have put another in its place.
                signal.signal(number, handler)
        held.deliver()

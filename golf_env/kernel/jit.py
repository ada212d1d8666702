"""How functions are compiled, and how their machine code is cached without going stale."""

import gc
import hashlib
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from golf_env.support.errors import BadValue

try:
    from golf_env.kernel import numba_internals as internals
except (ImportError, AttributeError):  # Numba's public ways compile more slowly.
    internals = None  # type: ignore[assignment]

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy"} | (internals.OPTIONS if internals else {})
_COMPILING = threading.RLock()
_STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def compiled(function: F, forceinline: bool = False) -> F:
    """Make a function callable from compiled code. To Python, it stays the plain function."""
    if internals and not numba.config.DISABLE_JIT:
        internals.register_part(function, forceinline=forceinline, **_OPTIONS)
    else:
        register_jitable(forceinline=forceinline, **_OPTIONS)(function)
    return function


def inlined(function: F) -> F:
    """Like `compiled`, for a function so hot that its callers must absorb it."""
    return compiled(function, forceinline=True)


def entry(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(F, _refuse_to_interpret)
    # Numba names cache files after the function, and notices changes in that function's file only.
    folder = Path(function.__code__.co_filename).parent
    function.__qualname__ += "_" + _fingerprint(folder)
    jit = partial(numba.njit, function, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
    dispatcher: Any = jit()
    with suppress(RuntimeError):  # No folder is writable: compile in every process.
        if internals:
            internals.keep_on_disk(dispatcher)
        else:
            dispatcher = jit(cache=True)
    quickly = _quickly(vectorise=folder != Path(__file__).parent)
    dispatcher.compile = _signals_between_passes()(quickly(dispatcher.compile))
    return cast(F, dispatcher)


class SameTypes:
    """Calls an `entry` for a caller that always gives it arguments of the same types.

    Numba works out their types anew for each call, which takes longer than a step at one table.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._dispatcher: Any = function
        self.call: Callable[..., Any] = self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        result = self._dispatcher(*arguments)
        self.call = self._dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return result


def _refuse_to_interpret(*_: Any) -> None:
    raise BadValue("Golf's kernel runs only as compiled code; unset NUMBA_DISABLE_JIT")


@cache
def _fingerprint(folder: Path) -> str:
    """Hash the kernel's source, the source in `folder`, and how they are compiled."""
    digest = hashlib.sha256(f"{numba.config.BOUNDSCHECK} {_OPTIONS}".encode())
    for source in (Path(__file__).parent, folder):
        for path in sorted(source.glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@contextmanager
def _quickly(vectorise: bool) -> Iterator[None]:
    """Compile without the garbage collector, and perhaps without LLVM's loop vectoriser.

    Both take long, and the kernel's own loops are too short to gain from the vectoriser.
    """
    with _COMPILING:
        collecting, vectorising = gc.isenabled(), numba.config.LOOP_VECTORIZE
        try:
            gc.disable()
            numba.config.LOOP_VECTORIZE = vectorising and vectorise
            yield
        finally:
            numba.config.LOOP_VECTORIZE = vectorising
            if collecting:
                gc.enable()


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

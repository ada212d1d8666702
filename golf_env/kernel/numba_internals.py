"""All that needs Numba's private names. `jit.py` does without this file if it cannot be imported.

Left to itself, Numba optimises every function, with all that it calls, and makes machine code of
it: a function five calls deep goes through LLVM six times, and only the last result is ever run.
With parts that are optimised once, in their entry point, the first start takes about half as long.
"""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import infer_global
from numba.extending import models, register_model

if numba.version_info.short >= (0, 69):  # A private name can keep its spelling and not its sense.
    raise ImportError("this file has been checked against Numba 0.61 to 0.68")

# Compiled code allocates nothing, so it can do without Numba's reference counting.
OPTIONS = {"_nrt": False}
_PARTS: list[Any] = []  # Numba's types hold them only weakly.


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """A function's code as its callers link it in."""

    def _optimize_final_module(self) -> None:
        self._link_as("linkonce_odr")
        self._shared_module = self._final_module.clone()
        self._link_as("available_externally")  # No machine code is made for these.

    def _link_as(self, linkage: str) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = linkage


class _PartCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _PartType(numba.types.Dispatcher):  # type: ignore[misc]
    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        # Otherwise each constant that is passed would get a function of its own.
        return super().get_call_type(context, tuple(map(numba.types.unliteral, args)), kws)


register_model(_PartType)(models.OpaqueModel)


def register_part(function: Callable[..., Any], **options: Any) -> None:
    """Let compiled code call a function, which is then optimised only as a part of its caller."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    part = numba.njit(pipeline_class=_PartCompiler, **wrappers, **options)(function)
    _PARTS.append(part)
    infer_global(function, _PartType(part))


def has_avx512(context: Any) -> bool:
    """Tell whether the processor that code is being made for has AVX-512."""
    return "+avx512f" in context.codegen().magic_tuple()[2].split(",")


def keep_on_disk(dispatcher: Any) -> None:
    """Give an entry point a cache that survives damage, or raise `RuntimeError`."""
    dispatcher._cache = _Cache(dispatcher.py_func)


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

"""Lets the compiler optimise the small functions once, as parts of the entry point that calls them.

Left to itself, Numba optimises every function, with all that it calls, and makes machine code of
it: a function five calls deep goes through LLVM six times. Only the last result is ever run.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import infer_global
from numba.extending import models, register_model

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
    """Let compiled code call a function. To Python, it stays the plain function."""
    if numba.config.DISABLE_JIT:
        return
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    part = numba.njit(pipeline_class=_PartCompiler, **wrappers, **options)(function)
    _PARTS.append(part)
    infer_global(function, _PartType(part))

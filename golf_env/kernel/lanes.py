"""Vector instructions for compiled code: `Lanes`, a few numbers that are computed on at once.

Numba has no such type, and its own vectoriser gives up on loops as short as ours. Operators,
`where` and `pick` take lanes and plain numbers alike, so one function can serve for one card and
for a whole grid. Each lane is rounded as a plain number would be, and LLVM splits the lanes to fit
any processor. Arrays are indexed flat and never bounds-checked, and a `count` must be a constant.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from golf_env.kernel.jit import internals

Lanes: TypeAlias = Any

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class _Type(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(_Type)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Type) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _common(*kinds: Any) -> Any:
    """Return the type that these are computed in: bool, int64 or a float, as lanes if any are."""
    dtypes = {types.unliteral(getattr(kind, "dtype", kind)) for kind in kinds}
    whole = types.boolean if dtypes == {types.boolean} else types.int64
    real = types.float32 if dtypes - {types.boolean} == {types.float32} else types.float64
    return _shaped(real if dtypes & types.real_domain else whole, *kinds)


def _shaped(dtype: Any, *kinds: Any) -> Any:
    return next((_Type(dtype, kind.count) for kind in kinds if isinstance(kind, _Type)), dtype)


def _cast(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """Convert a number or lanes. A number that is wanted as lanes goes into each of them."""
    if kind == wanted or not isinstance(wanted, _Type):
        return context.cast(builder, value, kind, wanted)
    vector = context.get_value_type(wanted)
    if not isinstance(kind, _Type):
        value = context.cast(builder, value, kind, wanted.dtype)
        first = builder.insert_element(vector(None), value, _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, wanted.count)(None))
    if kind.dtype in types.real_domain:
        return builder.fptrunc(value, vector)
    if kind.dtype == types.int64 and wanted.dtype in types.integer_domain:
        return builder.trunc(value, vector)
    signed = kind.dtype in types.signed_domain
    if wanted.dtype in types.real_domain:
        return (builder.sitofp if signed else builder.uitofp)(value, vector)
    return (builder.sext if signed else builder.zext)(value, vector)


def _element(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int = 0) -> Any:
    """Return the address of an element, or of `count` of them as a vector."""
    if kind.layout != "C":
        raise TypeError(f"lanes need a C-contiguous array, not {kind}")
    address = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(address, vector.as_pointer()) if count else address


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, arguments)


def _define(operation: Any, instruction: str) -> None:
    """Let an operator take lanes, on either side."""

    def typer(a: Any, b: Any) -> Any:
        if not isinstance(a, _Type) and not isinstance(b, _Type):
            return None
        return _common(a, b) if instruction[0].isalpha() else _shaped(types.boolean, a, b)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common(*signature.args)
        a, b = (_cast(context, builder, values[n], signature.args[n], common) for n in (0, 1))
        real = common.dtype in types.real_domain
        if not instruction[0].isalpha():
            return (builder.fcmp_ordered if real else builder.icmp_signed)(instruction, a, b)
        return getattr(builder, "f" * real + instruction)(a, b)

    type_callable(operation)(lambda _: typer)
    for kinds in (_Type, _Type), (_Type, types.Any), (types.Any, _Type):
        lower_builtin(operation, *kinds)(generate)


for _name in "add", "sub", "mul", "and_", "or_":
    _define(getattr(operator, _name), _name)
_define(operator.truediv, "div")  # of floats
_define(operator.mod, "srem")  # of whole numbers that are not negative
for _operation, _sign in (operator.eq, "=="), (operator.ne, "!="), (operator.lt, "<"):
    _define(_operation, _sign)


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    made: Callable[..., Any] = intrinsic(prefer_literal=True)(typer)
    return made


@_instruction
def zeros(_: Any, like: Any, count: Any) -> Any:
    """Return `count` zeros of an array's type."""
    lanes = _Type(like.dtype, count.literal_value)
    return lanes(like, count), lambda context, *_: context.get_value_type(lanes)(None)


@_instruction
def counting(_: Any, count: Any) -> Any:
    """Return 0, 1, 2 and so on, in `count` lanes."""
    lanes, numbers = _Type(types.int64, count.literal_value), list(range(count.literal_value))
    return lanes(count), lambda context, *_: context.get_value_type(lanes)(numbers)


@_instruction
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """Return `array[start : start + count]`."""
    lanes = _Type(array.dtype, count.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _element(context, builder, array, values[0], values[1], lanes.count)
        return builder.load(address, align=1)

    return lanes(array, types.intp, count), generate


@_instruction
def store(_: Any, array: Any, start: Any, lanes: Any, length: Any) -> Any:
    """Set `array[start : start + length] = lanes[:length]`.

    This is fast only if the compiler can tell the length. A masked store would take any length,
    but is slow without AVX-512.
    """
    stored = _Type(types.int8 if array.dtype == types.boolean else array.dtype, lanes.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _element(context, builder, array, values[0], values[1])
        value = _cast(context, builder, values[2], lanes, stored)
        source = cgutils.alloca_once_value(builder, value)
        size = context.get_abi_sizeof(value.type.element)
        cgutils.raw_memcpy(builder, address, source, values[3], size)

    return types.void(array, types.intp, lanes, types.intp), generate


@_instruction
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Return `yes if condition else no`, without a branch."""
    result = _common(condition, yes, no)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        first = _cast(context, builder, values[1], yes, result)
        chosen = builder.select(values[0], first, _cast(context, builder, values[2], no, result))
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))  # or LLVM may branch
        return chosen

    return result(condition, yes, no), generate


@_instruction
def pick(_: Any, table: Any, index: Any) -> Any:
    """Return `table[index]`. The table is an array, or lanes."""
    result = _shaped(table.dtype, index)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def one(place: Any) -> Any:
            if isinstance(table, _Type):
                return builder.extract_element(values[0], place)
            return builder.load(_element(context, builder, table, values[0], place))

        places = _cast(context, builder, values[1], index, _common(index))
        if not isinstance(index, _Type):
            return one(places)
        if result == _Type(types.float64, 8) and _fits_registers(context, table):
            return _permute(context, builder, table, values[0], places)
        picked = context.get_value_type(result)(None)
        for lane in map(_INT32, range(index.count)):
            value = one(builder.extract_element(places, lane))
            picked = builder.insert_element(picked, value, lane)
        return picked

    return result(table, index), generate


def _fits_registers(context: Any, table: Any) -> bool:
    sized = isinstance(table, types.NestedArray) and table.nitems % 16 == 0
    return sized and internals is not None and internals.has_avx512(context)


def _permute(context: Any, builder: Any, table: Any, array: Any, places: Any) -> Any:
    """Pick with AVX-512, which looks eight places up among sixteen numbers in one instruction."""
    picked = None
    for first in range(0, table.nitems, 16):
        halves = (_element(context, builder, table, array, _INT64(first + n), 8) for n in (0, 8))
        low, high = (builder.load(half, align=1) for half in halves)
        found = _call(builder, "llvm.x86.avx512.vpermi2var.pd.512", low.type, low, places, high)
        here = builder.icmp_signed(">=", places, places.type([first] * 8))
        picked = found if picked is None else builder.select(here, found, picked)
    return picked


@_instruction
def add_product(_: Any, total: Any, lanes: Any, factor: Any) -> Any:
    """Return `total + lanes * factor`, rounded only once where the processor can."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        name = f"llvm.fmuladd.v{total.count}f{total.dtype.bitwidth}"
        spread = _cast(context, builder, values[2], factor, total)
        return _call(builder, name, values[0].type, spread, values[1], values[0])

    return total(total, lanes, factor), generate


@_instruction
def add_up(_: Any, lanes: Any, count: Any) -> Any:
    """Return the sum of the first `count` lanes, added one by one to 0."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        total, length = context.get_constant(lanes.dtype, 0), count.literal_value
        places = ir.VectorType(_INT32, length)(list(range(length)))
        first = builder.shuffle_vector(values[0], values[0], places)
        if lanes.dtype in types.real_domain:
            return _call(builder, f"llvm.vector.reduce.fadd.v{length}f64", total.type, total, first)
        return _call(builder, f"llvm.vector.reduce.add.v{length}i64", total.type, first)

    return lanes.dtype(lanes, count), generate


@_instruction
def positive_bits(_: Any, lanes: Any) -> Any:
    """Return a bit for each of up to 64 lanes of floats, which is set if the lane is above 0."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        above = builder.fcmp_ordered(">", values[0], values[0].type(None))
        return builder.zext(builder.bitcast(above, ir.IntType(lanes.count)), _INT64)

    return types.int64(lanes), generate

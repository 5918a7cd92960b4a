"""Explicit vectors for Numba: one fish in each lane, with the usual arithmetic operators.

The vectors are LLVM's own, which it splits or widens to suit the CPU. No instruction set is named here.
"""

import operator
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, types
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

from migrata.core.compiling import inlined


def _width() -> int:
    features = numba.config.CPU_FEATURES
    features = codegen.get_host_cpu_features() if features is None else features
    return int(os.environ.get("MIGRATA_LANES") or (16 if "+avx512f" in features else 8))


LANES = _width()
VARIANT = f"{LANES}-lanes"
# Names for annotations. Numba infers the real types.
Floats = Any
Ints = Any
Pointer = Any

F32, I32, I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True}
inline = inlined
subroutine = numba.njit(forceinline=False, no_cfunc_wrapper=True, **_OPTIONS)


class Vector(types.Type):
    def __init__(self, scalar: types.Type, element: ir.Type) -> None:
        self.scalar, self.llvm = scalar, ir.VectorType(element, LANES)
        super().__init__(f"{scalar}x{LANES}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


FLOATS, INTS, MASK = (
    Vector(types.float32, F32),
    Vector(types.int32, I32),
    Vector(types.bool_, ir.IntType(1)),
)
POINTER = types.CPointer(types.float32)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(order)), order))


@lower_cast(types.Number, Vector)
def _broadcast(context: Any, builder: Any, given: Any, wanted: Vector, value: Any) -> Any:
    scalar = context.cast(builder, value, given, wanted.scalar)
    first = builder.insert_element(ir.Constant(wanted.llvm, ir.Undefined), scalar, I32(0))
    return shuffle(builder, first, first, [0] * LANES)


def _common(*operands: Any) -> Vector | None:
    """The one vector type among the operands, if the rest are scalars that fit it."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    scalars = types.Number if FLOATS in vectors else types.Integer
    fits = len(vectors) == 1 and all(isinstance(operand, Vector | scalars) for operand in operands)
    return vectors.pop() if fits else None


def _define(
    operations: list[Any], emit: dict[Vector, Callable[..., Any]], gives: Vector | None = None
) -> None:
    def typer(left: Any, right: Any) -> Vector | None:
        kind = _common(left, right)
        return (gives or kind) if kind in emit else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind: Any = _common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit[kind](builder, *(context.cast(builder, *pair, kind) for pair in pairs))

    for operation in operations:
        type_callable(operation)(lambda context: typer)
        for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(operation, *operands)(lower)


def fusing(name: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-add, and nothing else: no reordering, and NaN is respected.
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _comparing(symbol: str) -> dict[Vector, Callable[..., Any]]:
    return {
        FLOATS: lambda builder, left, right: builder.fcmp_ordered(symbol, left, right),
        INTS: lambda builder, left, right: builder.icmp_signed(symbol, left, right),
    }


_define([operator.add, operator.iadd], {FLOATS: fusing("fadd"), INTS: ir.IRBuilder.add})
_define([operator.sub, operator.isub], {FLOATS: fusing("fsub"), INTS: ir.IRBuilder.sub})
_define([operator.mul, operator.imul], {FLOATS: fusing("fmul"), INTS: ir.IRBuilder.mul})
_define([operator.truediv], {FLOATS: ir.IRBuilder.fdiv})
_define([operator.and_], {INTS: ir.IRBuilder.and_, MASK: ir.IRBuilder.and_})
_define([operator.or_], {INTS: ir.IRBuilder.or_, MASK: ir.IRBuilder.or_})
_define([operator.xor], {INTS: ir.IRBuilder.xor})
_define([operator.rshift], {INTS: ir.IRBuilder.lshr})
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define([getattr(operator, _name)], _comparing(_symbol), gives=MASK)


def _unary(given: Vector, gives: Any, emit: Callable[..., Any]) -> Any:
    def typer(typing: Any, value: Any) -> Any:
        return (gives(value), lambda _, builder, __, args: emit(builder, args[0])) if value == given else None

    return intrinsic(typer)


def _call_llvm(name: str, builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(FLOATS.llvm, [FLOATS.llvm])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [value])


def fenced(builder: Any, vector: Any) -> Any:
    """The same lanes. LLVM would make a masked store of `a = where(mask, b, a)`, which is slow with AVX2."""
    floats = builder.bitcast(vector, FLOATS.llvm)
    return builder.bitcast(_call_llvm("arithmetic.fence", builder, floats), vector.type)


floor, nearest, sqrt, absolute = (
    _unary(FLOATS, FLOATS, partial(_call_llvm, name)) for name in ("floor", "rint", "sqrt", "fabs")
)
to_floats = _unary(INTS, FLOATS, lambda builder, value: builder.sitofp(value, FLOATS.llvm))
to_ints = _unary(FLOATS, INTS, lambda builder, value: builder.fptosi(value, INTS.llvm))
float_bits = _unary(FLOATS, INTS, lambda builder, value: builder.bitcast(value, INTS.llvm))
from_bits = _unary(INTS, FLOATS, lambda builder, value: builder.bitcast(value, FLOATS.llvm))
any_lane = _unary(
    MASK,
    types.bool_,
    lambda builder, mask: builder.icmp_unsigned(
        "!=", builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(LANES)(0)
    ),
)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    kind = _common(chosen, otherwise) or FLOATS

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args[1:], signature.args[1:], strict=True)
        return builder.select(args[0], *(context.cast(builder, *pair, kind) for pair in pairs))

    return kind(mask, chosen, otherwise), emit


@intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    """One number in every lane."""
    return FLOATS(scalar), lambda context, builder, _, args: context.cast(builder, args[0], scalar, FLOATS)


@intrinsic
def single_precision(typing: Any, scalar: Any) -> Any:
    return types.float32(scalar), lambda context, builder, _, args: context.cast(
        builder, args[0], scalar, types.float32
    )


@intrinsic
def _lane_numbers(typing: Any) -> Any:
    return INTS(), lambda *_: ir.Constant(INTS.llvm, list(range(LANES)))


@inline
def present(at: int, count: int) -> Floats:
    """Which lanes of the block at a column hold one of a tile's `count` fish."""
    return _lane_numbers() < count - at


@inline
def least(first: Floats, second: Floats) -> Floats:
    """The first, unless the second is less. So a limit that is NaN is no limit."""
    return where(second < first, second, first)


@inline
def most(first: Floats, second: Floats) -> Floats:
    return where(second > first, second, first)


@inline
def clamp(value: Floats, low: Floats, high: Floats) -> Floats:
    """NaN becomes `low`, so the result is always safe to use as an index."""
    value = where(value > low, value, low)
    return where(value < high, value, high)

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

_F32, _I32, _I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True}
inline = numba.njit(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)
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
    Vector(types.float32, _F32),
    Vector(types.int32, _I32),
    Vector(types.bool_, ir.IntType(1)),
)
POINTER = types.CPointer(types.float32)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_I32, len(order)), order))


@lower_cast(types.Number, Vector)
def _broadcast(context: Any, builder: Any, given: Any, wanted: Vector, value: Any) -> Any:
    scalar = context.cast(builder, value, given, wanted.scalar)
    first = builder.insert_element(ir.Constant(wanted.llvm, ir.Undefined), scalar, _I32(0))
    return _shuffle(builder, first, first, [0] * LANES)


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


def _fusing(name: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-add, and nothing else: no reordering, and NaN is respected.
    return lambda builder, left, right: getattr(builder, name)(left, right, flags=["contract"])


def _comparing(symbol: str) -> dict[Vector, Callable[..., Any]]:
    return {
        FLOATS: lambda builder, left, right: builder.fcmp_ordered(symbol, left, right),
        INTS: lambda builder, left, right: builder.icmp_signed(symbol, left, right),
    }


_define([operator.add, operator.iadd], {FLOATS: _fusing("fadd"), INTS: ir.IRBuilder.add})
_define([operator.sub, operator.isub], {FLOATS: _fusing("fsub"), INTS: ir.IRBuilder.sub})
_define([operator.mul, operator.imul], {FLOATS: _fusing("fmul"), INTS: ir.IRBuilder.mul})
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


def _llvm_function(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(FLOATS.llvm, [FLOATS.llvm])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), [value]
        )

    return _unary(FLOATS, FLOATS, emit)


floor, nearest, sqrt, absolute = (_llvm_function(name) for name in ("floor", "rint", "sqrt", "fabs"))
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


@inline
def clamp(value: Floats, low: float, high: float) -> Floats:
    """NaN becomes `low`, so the result is always safe to use as an index."""
    value = where(value > low, value, low)
    return where(value < high, value, high)


@intrinsic
def address(typing: Any, array: Any, offset: Any) -> Any:
    """A pointer to element `offset` of a contiguous float32 array, or that far past another pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = args[0] if array == POINTER else context.make_array(array)(context, builder, args[0]).data
        return builder.gep(start, [args[1]])

    return (POINTER(array, types.int64), emit) if array.dtype == types.float32 else None


def _load(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer()), align=4)


def _lane_offsets(builder: Any, offsets: Any) -> Callable[[int], Any]:
    """Reads one lane. A load from the stack beats picking it out of a register; "atomic" keeps it a load."""
    room = cgutils.alloca_once(builder, INTS.llvm)
    builder.store(offsets, room)
    start = builder.bitcast(room, _I32.as_pointer())
    return lambda lane: builder.zext(
        builder.load_atomic(builder.gep(start, [_I32(lane)]), "monotonic", 4), _I64
    )


@intrinsic
def load(typing: Any, pointer: Any, offset: Any) -> Any:
    """Consecutive floats, one for each lane."""
    return FLOATS(POINTER, types.int64), lambda _, builder, __, args: _load(
        builder, args[0], args[1], FLOATS.llvm
    )


@intrinsic
def store(typing: Any, pointer: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = builder.bitcast(builder.gep(args[0], [args[1]]), FLOATS.llvm.as_pointer())
        builder.store(args[2], place, align=4)

    return types.none(POINTER, types.int64, FLOATS), emit


@intrinsic(prefer_literal=True)
def scratch(typing: Any, count: Any) -> Any:
    """Room on the stack for a constant number of vectors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(FLOATS.llvm, count.literal_value))
        return builder.bitcast(room, _F32.as_pointer())

    return POINTER(count), emit


@intrinsic
def gather(typing: Any, pointer: Any, offsets: Any) -> Any:
    """The float at each lane's own offset."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(FLOATS.llvm, ir.Undefined)
        offset_of = _lane_offsets(builder, args[1])
        for lane in range(LANES):
            result = builder.insert_element(
                result, _load(builder, args[0], offset_of(lane), _F32), _I32(lane)
            )
        return result

    return FLOATS(POINTER, INTS), emit


_QUADS = types.UniTuple(FLOATS, 4)


@intrinsic
def gather_quads(typing: Any, pointers: Any, offsets: Any) -> Any:
    """For each of a tuple of pointers, the four floats from each lane's own offset on: one load a lane.

    They come as loaded, with lane k's four in vector k % 4. Blending them before they are `transposed` saves
    most of the shuffling.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def joined(parts: list[Any]) -> Any:
            if len(parts) == 1:
                return parts[0]
            half = len(parts) // 2
            return _shuffle(builder, joined(parts[:half]), joined(parts[half:]), list(range(4 * len(parts))))

        starts, offset_of, vectors = (
            cgutils.unpack_tuple(builder, args[0]),
            _lane_offsets(builder, args[1]),
            [],
        )
        for first in range(4):
            own = [offset_of(lane) for lane in range(first, LANES, 4)]
            vectors.append(
                [
                    joined([_load(builder, start, at, ir.VectorType(_F32, 4)) for at in own])
                    for start in starts
                ]
            )
        quads = [context.make_tuple(builder, _QUADS, four) for four in zip(*vectors, strict=True)]
        return context.make_tuple(builder, signature.return_type, quads)

    return types.UniTuple(_QUADS, pointers.count)(pointers, INTS), emit


def _within_fours(builder: Any, first: Any, second: Any, pattern: tuple[int, ...]) -> Any:
    """The same pick from every group of four lanes: 0 to 3 of the first vector, 4 to 7 of the second."""
    order = [group + pick % 4 + LANES * (pick // 4) for group in range(0, LANES, 4) for pick in pattern]
    return _shuffle(builder, first, second, order)


@intrinsic
def transposed(typing: Any, quads: Any) -> Any:
    """Quads as four ordinary vectors: every lane's first float, then every lane's second, and so on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = cgutils.unpack_tuple(builder, args[0])
        mixed = partial(_within_fours, builder)
        halves = [(mixed(a, b, pattern), mixed(c, d, pattern)) for pattern in ((0, 4, 1, 5), (2, 6, 3, 7))]
        columns = [mixed(*half, pattern) for half in halves for pattern in ((0, 1, 4, 5), (2, 3, 6, 7))]
        return context.make_tuple(builder, _QUADS, columns)

    return _QUADS(_QUADS), emit


@intrinsic
def as_quads(typing: Any, value: Any) -> Any:
    """Each lane's value four times over, laid out as quads are."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        copies = [_within_fours(builder, args[0], args[0], (pick,) * 4) for pick in range(4)]
        return context.make_tuple(builder, _QUADS, copies)

    return _QUADS(FLOATS), emit


@intrinsic(prefer_literal=True)
def load_many(typing: Any, pointer: Any, count: Any) -> Any:
    """A tuple of `count` consecutive vectors. As a tuple of constant length, they can stay in registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [_load(builder, args[0], _I64(k * LANES), FLOATS.llvm) for k in range(count.literal_value)]
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(FLOATS, count.literal_value)(POINTER, count), emit


def _add_product(builder: Any, total: Any, factor: Any, weights: Any, index: int) -> Any:
    weight = _load(builder, weights, _I64(index * LANES), FLOATS.llvm)
    return _fusing("fadd")(builder, total, _fusing("fmul")(builder, factor, weight))


@intrinsic
def add_dot(typing: Any, total: Any, values: Any, weights: Any) -> Any:
    """`total` plus the sum of a tuple of values, each times the next vector of weights."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = args[0]
        for index, value in enumerate(cgutils.unpack_tuple(builder, args[1])):
            result = _add_product(builder, result, value, args[2], index)
        return result

    return FLOATS(FLOATS, values, POINTER), emit


@intrinsic
def add_scaled(typing: Any, totals: Any, factor: Any, weights: Any) -> Any:
    """A tuple of totals, each plus `factor` times the next vector of weights."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        each = enumerate(cgutils.unpack_tuple(builder, args[0]))
        return context.make_tuple(
            builder, totals, [_add_product(builder, t, args[1], args[2], k) for k, t in each]
        )

    return totals(totals, FLOATS, POINTER), emit

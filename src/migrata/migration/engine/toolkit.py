"""What a kernel outside the engine is written with: blocks of fish, and arithmetic in vector lanes."""

from migrata.migration.engine.kernels import compile_kernel
from migrata.migration.engine.tile import block
from migrata.migration.engine.vectors.access import (
    address,
    gather,
    gather_quads,
    load,
    scratch,
    store,
    transposed,
)
from migrata.migration.engine.vectors.lanes import (
    LANES,
    VARIANT,
    Floats,
    Ints,
    Pointer,
    absolute,
    any_lane,
    clamp,
    float_bits,
    floor,
    inline,
    splat,
    sqrt,
    subroutine,
    to_floats,
    to_ints,
    where,
)
from migrata.migration.engine.vectors.maths import bearing_of, between, log, sin_cos
from migrata.migration.engine.vectors.views import View

__all__ = [
    "LANES",
    "VARIANT",
    "Floats",
    "Ints",
    "Pointer",
    "View",
    "absolute",
    "address",
    "any_lane",
    "bearing_of",
    "between",
    "block",
    "clamp",
    "compile_kernel",
    "float_bits",
    "floor",
    "gather",
    "gather_quads",
    "inline",
    "load",
    "log",
    "scratch",
    "sin_cos",
    "splat",
    "sqrt",
    "store",
    "subroutine",
    "to_floats",
    "to_ints",
    "transposed",
    "where",
]

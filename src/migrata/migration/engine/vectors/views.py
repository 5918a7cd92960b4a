"""Named rows of a table in compiled code: `fish.temperature` reads a row, for one fish or a block of them."""

import operator
from collections.abc import Mapping
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from migrata.migration.engine.vectors.lanes import FLOATS, POINTER, Vector, fenced


class View(types.Type):
    """A pointer into a table whose rows lie `stride` floats apart.

    `rows` gives each name its row, and whether that holds `integers` instead of `floats`. With `numbered`,
    rows can also be taken by number. `asked` collects the names that compiled code looks for, which tells
    which senses a rule needs and which it has misspelt.
    """

    def __init__(
        self,
        name: str,
        rows: Mapping[str, tuple[int, bool]],
        stride: int,
        floats: Any = types.float32,
        integers: Any = types.int32,
        numbered: bool = True,
        writable: bool = True,
    ) -> None:
        self.rows, self.stride, self.writable = rows, stride, writable
        self.floats, self.integers, self.numbered = floats, integers, numbered
        self.asked: set[str] = set()
        super().__init__(name)

    def place(self, name: str) -> tuple[int, Any]:
        """A name's row and type."""
        row, integer = self.rows[name]
        return row, self.integers if integer else self.floats


@register_model(View)
class _ViewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, view: View) -> None:
        super().__init__(manager, view, ir.FloatType().as_pointer())


def viewer(view: View) -> Any:
    """A compiled function of a table and a column, which gives that view of it."""

    def typer(typing: Any, table: Any, column: Any) -> Any:
        return view(POINTER, types.int64), lambda _, builder, __, args: builder.gep(args[0], [args[1]])

    return intrinsic(typer)


def _cell(context: Any, builder: Any, view: View, start: Any, row: Any, kind: Any) -> Any:
    place = builder.gep(start, [builder.mul(row, row.type(view.stride))])
    return builder.bitcast(place, context.get_value_type(kind).as_pointer())


def _store(context: Any, builder: Any, cell: Any, value: Any, given: Any, kind: Any) -> None:
    value = context.cast(builder, value, given, kind)
    builder.store(fenced(builder, value) if isinstance(kind, Vector) else value, cell, align=4)


@infer_getattr
class _Names(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> Any:
        view.asked.add(name)
        return view.place(name)[1] if name in view.rows else None


@lower_getattr_generic(View)
def _get_named(context: Any, builder: Any, view: View, start: Any, name: str) -> Any:
    row, kind = view.place(name)
    return builder.load(_cell(context, builder, view, start, ir.IntType(64)(row), kind), align=4)


@lower_setattr_generic(View)
def _set_named(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    view, given = signature.args
    if not view.writable:
        raise TypingError(f"'{name}' cannot be changed; keep what changes in memory")
    row, kind = view.place(name)
    _store(
        context,
        builder,
        _cell(context, builder, view, args[0], ir.IntType(64)(row), kind),
        args[1],
        given,
        kind,
    )


def _has_numbered_rows(view: Any, row: Any) -> bool:
    return isinstance(view, View) and view.numbered and isinstance(row, types.Integer)


@type_callable(operator.getitem)
def _type_get(context: Any) -> Any:
    return lambda view, row: view.floats if _has_numbered_rows(view, row) else None


@type_callable(operator.setitem)
def _type_set(context: Any) -> Any:
    def typer(view: Any, row: Any, value: Any) -> Any:
        fits = isinstance(value, types.Number) or value == FLOATS
        return types.none if _has_numbered_rows(view, row) and fits else None

    return typer


def _numbered_cell(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    view, row = signature.args[0], context.cast(builder, args[1], signature.args[1], types.int64)
    return _cell(context, builder, view, args[0], row, view.floats)


@lower_builtin(operator.getitem, View, types.Integer)
def _get_numbered(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_numbered_cell(context, builder, signature, args), align=4)


@lower_builtin(operator.setitem, View, types.Integer, types.Any)
def _set_numbered(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    cell = _numbered_cell(context, builder, signature, args)
    _store(context, builder, cell, args[2], signature.args[2], signature.args[0].floats)
    return context.get_dummy_value()

"""A numba type for LANES floats that are worked on at once.

It has + - * /, `min`, `max` and `math.sqrt`, and a plain number stands for itself in every lane.
LLVM maps it to whatever vectors the processor has. Loops over arrays would leave it to guess.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lcfit.numerics.selection.shapes import LANES

type Lanes = Any
type Rows = Any
"""A pointer to Lanes."""

_FIRST = ir.IntType(32)(0)


class _Kind(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"lanes({element})")


@register_model(_Kind)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Kind) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _picked(builder: Any, vector: Any, places: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(places)), places)
    return builder.shuffle_vector(vector, vector, mask)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, kind: _Kind) -> Any:
    if given == kind:
        return value
    number = context.cast(builder, value, given, kind.element)
    vector = builder.insert_element(context.get_value_type(kind)(None), number, _FIRST)
    return _picked(builder, vector, [0] * LANES)


def _define(function: Any, emit: Callable[..., Any]) -> None:
    def result(*given: Any) -> Any:
        kind, *others = {own for own in given if not isinstance(own, types.Number)} or {None}
        return kind if isinstance(kind, _Kind) and not others else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs, kind = zip(values, signature.args, strict=True), signature.return_type
        return emit(builder, *(_as_lanes(context, builder, *pair, kind) for pair in pairs))

    count = 1 if function is math.sqrt else 2
    typer = (lambda one: result(one)) if count == 1 else (lambda one, other: result(one, other))
    type_callable(function)(lambda _: typer)
    for classes in itertools.product((_Kind, types.Number), repeat=count):
        if _Kind in classes:
            lower_builtin(function, *classes)(lower)


def _root(builder: Any, value: Any) -> Any:
    name = f"llvm.sqrt.v{LANES}{value.type.element.intrinsic_name}"
    kind = ir.FunctionType(value.type, [value.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [value])


def _first_if(comparison: str) -> Callable[..., Any]:
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair)


for _function, _emit in {
    **dict.fromkeys((operator.add, operator.iadd), ir.IRBuilder.fadd),
    **dict.fromkeys((operator.sub, operator.isub), ir.IRBuilder.fsub),
    **dict.fromkeys((operator.mul, operator.imul), ir.IRBuilder.fmul),
    operator.truediv: ir.IRBuilder.fdiv,
    min: _first_if("<"),
    max: _first_if(">"),
    math.sqrt: _root,
}.items():
    _define(_function, _emit)


@intrinsic
def _filled(_: Any, rows: Any, number: Any) -> Any:
    def spread(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[1], number, rows.dtype)

    return rows.dtype(rows, number), spread


@intrinsic
def _total(_: Any, lanes: Any) -> Any:
    def add_halves(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            halves = (_picked(builder, vector, [*range(at, at + half)]) for at in (0, half))
            vector = builder.fadd(*halves)
        first = builder.extract_element(vector, _FIRST)
        return context.cast(builder, first, lanes.element, types.float64)

    return types.float64(lanes), add_halves


@intrinsic
def _rows_of(_: Any, space: Any) -> Any:
    def cast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(_Kind(space.dtype))(space), cast


def _address(context: Any, builder: Any, table: Any, values: Any) -> Any:
    array = context.make_array(table)(context, builder, values[0])
    pointer = cgutils.get_item_pointer(context, builder, table, array, values[1:3])
    return builder.bitcast(pointer, context.get_value_type(_Kind(table.dtype)).as_pointer())


@intrinsic
def _load(_: Any, table: Any, row: Any, column: Any) -> Any:
    def read(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, table, values), align=1)

    return _Kind(table.dtype)(table, types.intp, types.intp), read


@intrinsic
def _store(_: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, table, values), align=1)

    return types.void(table, types.intp, types.intp, _Kind(table.dtype)), write


rows_of: Any = _rows_of
"""`rows_of(space)`: space from `on_stack`, as Rows."""

filled: Any = _filled
"""`filled(rows, number)`: Lanes of the type of these Rows, which all hold the number."""

total: Any = _total
"""`total(lanes)`: their sum."""

load: Any = _load
"""`load(table, row, column)`: the Lanes from there on, in a C-ordered array of two dimensions."""

store: Any = _store
"""`store(table, row, column, lanes)`: the reverse."""

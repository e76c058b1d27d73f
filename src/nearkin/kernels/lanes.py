"""Sixteen float32 numbers that kernels handle as one value.

This makes a vector of `vectors` into a Numba type, so that whole kernels can be written with it.
That compiles faster than leaving loops to the auto-vectoriser, and fixes the order of every sum.
The operators + - * / work on lanes, and a plain number beside lanes stands for sixteen copies.
Arrays are C-ordered, 2-D and float32, and nothing checks the bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from nearkin.kernels.vectors import I32, Memory, Value

# Numba passes each intrinsic a first argument that its callers do not, which misleads mypy.
intrinsic: Any = extending.intrinsic

WIDTH = 16


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("FloatLanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), WIDTH))


def padded(count: int, multiple: int = WIDTH) -> int:
    """Round a length up to whole lanes."""
    return -(-count // multiple) * multiple


def _lowering(emit: Callable[..., Value]) -> Callable[..., Any]:
    """Adapt a function of `Value`s, handing it each plain number as sixteen copies."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            Value(builder, value)
            if kind == _LANES
            else Value(builder, context.cast(builder, value, kind, types.float32)).splat(WIDTH)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return emit(*values).ir

    return lower


def _define_operator(function: Any, emit: Callable[..., Value]) -> None:
    @type_callable(function)
    def typing(_: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    for pair in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *pair)(_lowering(emit))


for _name in ("add", "sub", "mul", "truediv"):
    _define_operator(getattr(operator, _name), getattr(operator, _name))
    _define_operator(getattr(operator, f"i{_name}"), getattr(operator, _name))


def _at_cell(signature: Any, emit: Callable[..., Value | None]) -> Any:
    """Type and adapt a function of the `Memory` at array[row, column]."""
    table = signature.args[0]

    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        array = context.make_array(table)(context, builder, arguments[0])
        index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
        cell = Memory(builder, cgutils.get_item_pointer(context, builder, table, array, index), ())
        result = emit(cell, *(Value(builder, value) for value in arguments[3:]))
        return None if result is None else result.ir

    is_table = (table.dtype, table.ndim, table.layout) == (types.float32, 2, "C")
    return (signature, lower) if is_table else None


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Read the sixteen numbers that start at array[row, column]."""
    return _at_cell(_LANES(array, row, column), lambda cell: cell.load(WIDTH))


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write sixteen numbers from array[row, column] on."""
    return _at_cell(types.none(array, row, column, _LANES), Memory.store)


@intrinsic
def spread(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Sixteen copies of array[row, column]."""
    return _at_cell(_LANES(array, row, column), lambda cell: cell.scalar().splat(WIDTH))


@intrinsic
def copies(_: Any, number: Any) -> Any:
    """Sixteen copies of a number."""
    return _LANES(number), _lowering(lambda lanes: lanes)


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _LANES(a, b, c), _lowering(lambda a, b, c: a.apply("fmuladd", b, c))


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    """|a|."""
    return _LANES(a), _lowering(abs)


@intrinsic
def root(_: Any, a: Any) -> Any:
    """The square root."""
    return _LANES(a), _lowering(lambda a: a.apply("sqrt"))


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""
    lower = _lowering(lambda a, b, then, otherwise: then.where(a < b, otherwise))
    return _LANES(a, b, then, otherwise), lower


@intrinsic
def least(_: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair."""
    return _LANES(a, b), _lowering(Value.at_most)


@intrinsic
def most(_: Any, a: Any, b: Any) -> Any:
    """The larger of each pair."""
    return _LANES(a, b), _lowering(Value.at_least)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the sixteen numbers."""
    return types.float32(a), _lowering(lambda a: a.across(operator.add))


@intrinsic
def smallest(_: Any, a: Any) -> Any:
    """The least of the sixteen numbers."""
    return types.float32(a), _lowering(lambda a: a.across(Value.at_most))


@intrinsic
def decay(_: Any, a: Any) -> Any:
    """exp(-a) to about six digits. It stops falling at 2**-40, well short of slow subnormals."""

    def emit(lanes: Value) -> Value:
        power = (lanes * (-1 / math.log(2))).at_least(-40.0)
        # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the low bits.
        shifted = power + 1.5 * 2**23
        rest = power - (shifted - 1.5 * 2**23)
        series = rest.like(math.log(2) ** 6 / 720)
        for order in range(5, -1, -1):
            series = series.apply("fmuladd", rest, math.log(2) ** order / math.factorial(order))
        exponent = shifted.cast("bitcast", I32) << 23
        return (series.cast("bitcast", I32) + exponent).cast("bitcast", ir.FloatType())

    return _LANES(a), _lowering(emit)

"""Sixteen float32 numbers that kernels handle as one value.

LLVM turns each operation into whatever vector instructions the CPU has. Spelling the vectors out
compiles faster than leaving loops to the auto-vectoriser, and fixes the order of every sum.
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

# Numba passes each intrinsic a first argument that its callers do not, which misleads mypy.
intrinsic: Any = extending.intrinsic

WIDTH = 16
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("FloatLanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def padded(count: int, multiple: int = WIDTH) -> int:
    """Round a length up to whole lanes."""
    return -(-count // multiple) * multiple


def _constant(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * WIDTH)


def _copies(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_constant(0.0), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _constant(0, _INTEGERS))


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, values)


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            value
            if kind == _LANES
            else _copies(builder, context.cast(builder, value, kind, types.float32))
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return emit(builder, *values)

    return lower


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def typing(_: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    lower = _lowering(lambda builder, left, right: getattr(builder, instruction)(left, right))
    for pair in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(function, *pair)(lower)


for _name, _instruction in dict(add="fadd", sub="fsub", mul="fmul", truediv="fdiv").items():  # noqa: C408
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    index = [context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2)]
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _is_table(array: Any) -> bool:
    return (array.dtype, array.ndim, array.layout) == (types.float32, 2, "C")


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Read the sixteen numbers that start at array[row, column]."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _FLOATS.as_pointer()), align=4, typ=_FLOATS)

    return (_LANES(array, row, column), lower) if _is_table(array) else None


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Write sixteen numbers from array[row, column] on."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[3], builder.bitcast(address, _FLOATS.as_pointer()), align=4)

    return (types.none(array, row, column, _LANES), lower) if _is_table(array) else None


@intrinsic
def spread(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Sixteen copies of array[row, column]."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _copies(builder, builder.load(_address(context, builder, signature, arguments)))

    return (_LANES(array, row, column), lower) if _is_table(array) else None


@intrinsic
def copies(_: Any, number: Any) -> Any:
    """Sixteen copies of a number."""
    return _LANES(number), _lowering(lambda _, lanes: lanes)


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _LANES(a, b, c), _lowering(lambda builder, *abc: _call(builder, "fmuladd", *abc))


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    """|a|."""
    return _LANES(a), _lowering(lambda builder, a: _call(builder, "fabs", a))


@intrinsic
def root(_: Any, a: Any) -> Any:
    """The square root."""
    return _LANES(a), _lowering(lambda builder, a: _call(builder, "sqrt", a))


def _below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, and `otherwise` in the rest."""
    return _LANES(a, b, then, otherwise), _lowering(_below)


@intrinsic
def least(_: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair."""
    return _LANES(a, b), _lowering(lambda builder, a, b: _below(builder, a, b, a, b))


@intrinsic
def most(_: Any, a: Any, b: Any) -> Any:
    """The larger of each pair."""
    return _LANES(a, b), _lowering(lambda builder, a, b: _below(builder, b, a, a, b))


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for half in (8, 4, 2, 1):
        swapped = ir.Constant(_INTEGERS, [lane ^ half for lane in range(WIDTH)])
        lanes = combine(lanes, builder.shuffle_vector(lanes, lanes, swapped))
    return builder.extract_element(lanes, ir.IntType(32)(0))


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the sixteen numbers."""
    return types.float32(a), _lowering(lambda builder, a: _fold(builder, a, builder.fadd))


@intrinsic
def smallest(_: Any, a: Any) -> Any:
    """The least of the sixteen numbers."""

    def emit(builder: Any, lanes: Any) -> Any:
        return _fold(builder, lanes, lambda a, b: _below(builder, a, b, a, b))

    return types.float32(a), _lowering(emit)


@intrinsic
def decay(_: Any, a: Any) -> Any:
    """exp(-a) to about six digits. It stops falling at 2**-40, well short of slow subnormals."""

    def emit(builder: Any, lanes: Any) -> Any:
        power = builder.fmul(lanes, _constant(-1 / math.log(2)))
        power = _below(builder, _constant(-40.0), power, power, _constant(-40.0))
        # Adding 1.5 * 2**23 rounds to a whole number, and leaves it in the low bits.
        shifted = builder.fadd(power, _constant(1.5 * 2**23))
        rest = builder.fsub(power, builder.fsub(shifted, _constant(1.5 * 2**23)))
        series = _constant(math.log(2) ** 6 / 720)
        for order in range(5, -1, -1):
            term = _constant(math.log(2) ** order / math.factorial(order))
            series = _call(builder, "fmuladd", series, rest, term)
        exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _constant(23, _INTEGERS))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _FLOATS)

    return _LANES(a), _lowering(emit)

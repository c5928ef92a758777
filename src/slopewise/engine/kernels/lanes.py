"""Explicit SIMD for Numba: a value of float64 lanes, as many as fill a register.

Writing the vectors out lets a kernel keep many sums in registers, which the automatic vectoriser
does not do.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

# The same list of features keys Numba's cache, so a kernel is never loaded with another width.
WIDTH = 8 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 4
LINE = 8  # float64 values in a cache line
_WORD, _LONG = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(_LanesType)(_LanesModel)
_LANES = _LanesType()


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a Numba intrinsic from ``emit(builder, *values)``. An array arrives as its pointer."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                target.make_array(kind)(target, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, arguments, strict=True)
            ]
            return emit(builder, *values)

        def typed(*kinds: Any) -> tuple[Any, Any]:
            widened = [types.int64 if isinstance(k, types.Integer) else k for k in kinds]
            return result(*widened), generate

        # Numba reads the number of arguments from the signature.
        typers: list[Callable[..., Any]] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        return intrinsic(typers[emit.__code__.co_argcount - 2])

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, _WORD(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_WORD, WIDTH), None))


def _address(builder: Any, data: Any, position: Any) -> Any:
    vector = ir.VectorType(data.type.pointee, WIDTH)
    return builder.bitcast(builder.gep(data, [position]), vector.as_pointer())


def _widen(builder: Any, vector: Any) -> Any:
    return vector if vector.type == _VECTOR else builder.fpext(vector, _VECTOR)


@_operation(_LANES)
def repeat(builder: Any, value: Any) -> Any:
    return _repeat(builder, value)


@_operation(_LANES)
def load(builder: Any, data: Any, position: Any) -> Any:
    """Float32 or float64 values, from a flat position of a contiguous array."""
    return _widen(builder, builder.load(_address(builder, data, position), align=1))


@_operation(_LANES)
def load_some(builder: Any, data: Any, position: Any, count: Any) -> Any:
    """Like ``load``, but lanes from ``count`` on are zero, and their memory is not touched."""
    address = _address(builder, data, position)
    vector = address.type.pointee
    numbers = ir.Constant(ir.VectorType(_LONG, WIDTH), list(range(WIDTH)))
    mask = builder.icmp_signed("<", numbers, _repeat(builder, count))
    name = f"llvm.masked.load.v{WIDTH}{vector.element.intrinsic_name}.p0"
    loaded, zeros = cgutils.alloca_once(builder, vector), ir.Constant(vector, None)
    # Masked loads from main memory take twice as long, so whole vectors go without.
    with builder.if_else(builder.icmp_signed(">=", count, _LONG(WIDTH)), True) as (whole, partial):
        with whole:
            builder.store(builder.load(address, align=1), loaded)
        with partial:
            builder.store(_call(builder, name, vector, address, _WORD(1), mask, zeros), loaded)
    return _widen(builder, builder.load(loaded))


@_operation(types.void)
def store(builder: Any, data: Any, position: Any, lanes: Any) -> None:
    builder.store(lanes, _address(builder, data, position), align=1)


@_operation(_LANES)
def subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.fsub(a, b)


@_operation(_LANES)
def multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@_operation(_LANES)
def multiply_add(builder: Any, a: Any, b: Any, addend: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{WIDTH}f64", _VECTOR, a, b, addend)


@_operation(_LANES)
def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_operation(_LANES)
def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_LANES)
def where_positive(builder: Any, test: Any, then: Any, otherwise: Any) -> Any:
    positive = builder.fcmp_ordered(">", test, ir.Constant(_VECTOR, None))
    return builder.select(positive, then, otherwise)


@_operation(types.int64)
def least(builder: Any, a: Any, b: Any) -> Any:
    """``min`` of two integers, which Numba would compile as a function of its own."""
    return builder.select(builder.icmp_signed("<", a, b), a, b)


@_operation(types.float64)
def total(builder: Any, lanes: Any) -> Any:
    for half in (4, 2, 1)[WIDTH == 4 :]:
        partners = ir.Constant(ir.VectorType(_WORD, WIDTH), [i ^ half for i in range(WIDTH)])
        lanes = builder.fadd(lanes, builder.shuffle_vector(lanes, lanes, partners))
    return builder.extract_element(lanes, _WORD(0))


@_operation(types.float64)
def polynomial(builder: Any, series: Any, x: Any) -> Any:
    """Highest power first. Odd and even powers are summed side by side, which halves the wait."""
    terms, square = cgutils.unpack_tuple(builder, series), builder.fmul(x, x)
    odd, even = terms[:2]
    for next_odd, next_even in zip(terms[2::2], terms[3::2], strict=True):
        odd = _call(builder, "llvm.fmuladd.f64", x.type, odd, square, next_odd)
        even = _call(builder, "llvm.fmuladd.f64", x.type, even, square, next_even)
    return _call(builder, "llvm.fmuladd.f64", x.type, odd, x, even)


@_operation(types.float64)
def from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.DoubleType())


@_operation(types.int64)
def to_bits(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, _LONG)


@_operation(types.void)
def prefetch(builder: Any, data: Any, position: Any) -> None:
    """Start bringing memory into the cache. Only a hint: a position past the end is harmless."""
    address = builder.bitcast(builder.gep(data, [position]), ir.IntType(8).as_pointer())
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _WORD(0), _WORD(2), _WORD(1))

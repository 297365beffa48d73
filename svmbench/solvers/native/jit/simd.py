"""A SIMD value for numba: a fixed run of floats that stays in registers.

numba's loop vectoriser cannot keep a tile of dot products in registers, pass it through exp and
sum it, nor find an arg-max. With this type both are plain arithmetic. LLVM splits each value
over whatever vector registers the processor has, and a number beside one is broadcast.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import chebyshev

from svmbench.solvers.native.jit.compiling import PAIR_BYTES, VECTOR_BYTES

WIDE_BYTES = 256
"""The size of a value that accumulates alone, as for a sparse row. Rows are padded to it."""


def lane_count(dtype: Any, size: int = WIDE_BYTES) -> int:
    return size // np.dtype(dtype).itemsize


def padded(size: int, dtype: Any) -> int:
    """``size`` rounded up to whole lanes."""
    return size + -size % lane_count(dtype)


def aligned(shape: tuple[int, ...], dtype: Any, allocate: Any = np.empty) -> Any:
    """An array that starts on a cache line, since a load across two costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = allocate(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % 64)


class Vector(types.Type):
    def __init__(self, dtype: Any, size: int = VECTOR_BYTES) -> None:
        self.dtype = dtype
        self.count = size * 8 // dtype.bitwidth
        element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        self.llvm = ir.VectorType(element, self.count)
        super().__init__(f"Vector({dtype} x {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Vector) -> None:
        super().__init__(manager, lanes, lanes.llvm)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, lanes: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    number = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(lanes.llvm(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.count)(None))


def _elementwise(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach numba ``function`` for operands that are lanes, or lanes and numbers."""

    def result(*kinds: Any) -> Vector | None:
        return next((kind for kind in kinds if isinstance(kind, Vector)), None)

    typers = {2: lambda a, b: result(a, b), 4: lambda a, b, c, d: result(a, b, c, d)}
    type_callable(function)(lambda context: typers[arity])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        lanes = signature.return_type
        return emit(builder, *(_broadcast(context, builder, *each, lanes) for each in operands))

    rest = [types.Any] * (arity - 2)
    for first, second in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, first, second, *rest)(generate)


def where_above(a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, ``then`` if a > b."""


def larger(a: Any, b: Any) -> Any:
    """The maximum in each lane."""


def _select(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


_FUSE = ("contract",)
_elementwise(operator.add, 2, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_elementwise(operator.sub, 2, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_elementwise(operator.mul, 2, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_elementwise(operator.truediv, 2, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(larger, 2, lambda builder, a, b: _select(builder, a, b, a, b))
_elementwise(where_above, 4, _select)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    array, first = context.make_array(signature.args[0])(context, builder, values[0]), values[1]
    if context.enable_boundscheck:
        for place in (first, builder.add(first, first.type(vector.count - 1))):
            cgutils.do_boundscheck(context, builder, place, array.nitems)
    return builder.bitcast(builder.gep(array.data, [first]), vector.as_pointer())


def _of_size(size: int) -> tuple[Any, Any, Any]:
    """`width`, `filled` and `load` for values of this many bytes."""

    @intrinsic
    def width(typing: Any, array: Any) -> Any:
        """How many of the array's elements a value holds."""
        count = Vector(array.dtype, size).count
        return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)

    @intrinsic
    def filled(typing: Any, array: Any, number: Any) -> Any:
        """``number`` in every lane, at the array's precision."""
        lanes = Vector(array.dtype, size)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _broadcast(context, builder, values[1], number, lanes)

        return lanes(array, number), generate

    @intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        """The lanes that start ``offset`` elements into a contiguous array."""
        lanes = Vector(array.dtype, size)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, lanes.llvm), align=4)

        return lanes(array, types.intp), generate

    return width, filled, load


width, filled, load = _of_size(VECTOR_BYTES)
wide_width, wide_filled, wide_load = _of_size(WIDE_BYTES)


@intrinsic
def positions(typing: Any, array: Any) -> Any:
    """0, 1, 2, … at the array's precision."""
    lanes = Vector(array.dtype)
    return lanes(array), lambda *_: lanes.llvm([float(i) for i in range(lanes.count)])


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, lanes.llvm), 4)

    return types.none(array, types.intp, lanes), generate


@intrinsic
def accumulate(typing: Any, totals: Any, offset: Any, lanes: Any) -> Any:
    """Add lanes of either precision to a float64 array."""
    wide = ir.VectorType(ir.DoubleType(), lanes.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _address(context, builder, signature, values, wide)
        addend = values[2] if lanes.llvm == wide else builder.fpext(values[2], wide)
        builder.store(builder.fadd(builder.load(place, align=8), addend), place, 8)

    return types.none(totals, types.intp, lanes), generate


@intrinsic
def largest(typing: Any, lanes: Any) -> Any:
    """The maximum over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{lanes.count}f{lanes.dtype.bitwidth}"
        shape = ir.FunctionType(lanes.llvm.element, [lanes.llvm])
        reduce = cgutils.get_or_insert_function(builder.module, shape, name)
        return builder.call(reduce, values, fastmath=("nnan", "nsz"))

    return lanes.dtype(lanes), generate


@intrinsic
def add_pair_products(typing: Any, totals: Any, lanes: Any, number: Any) -> Any:
    """``totals`` plus each lane's dot product with ``number``, at twice the rate of floats.

    All three only carry bits: a float32's are two 16-bit integers, and a total's are a 32-bit one.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not PAIR_BYTES:  # then no rows are packed, and this is never reached
            return values[0]
        count = VECTOR_BYTES // PAIR_BYTES
        pairs = ir.VectorType(ir.IntType(16), PAIR_BYTES // 2)
        sums = ir.VectorType(ir.IntType(32), PAIR_BYTES // 4)
        name = "llvm.x86.avx512.pmaddw.d.512" if PAIR_BYTES == 64 else "llvm.x86.avx2.pmadd.wd"
        shape = ir.FunctionType(sums, [pairs, pairs])
        multiply = cgutils.get_or_insert_function(builder.module, shape, name)

        def part(first: Any, second: Any, start: int, size: int) -> Any:
            places = ir.VectorType(ir.IntType(32), size)(list(range(start, start + size)))
            return builder.shuffle_vector(first, second, places)

        def register(value: Any, k: int) -> Any:
            size = lanes.count // count
            return builder.bitcast(part(value, value, k * size, size), pairs)

        other = register(_broadcast(context, builder, values[2], number, lanes), 0)
        parts = [builder.call(multiply, [register(values[1], k), other]) for k in range(count)]
        while len(parts) > 1:
            size = 2 * parts[0].type.count
            parts = [part(parts[k], parts[k + 1], 0, size) for k in range(0, len(parts), 2)]
        total = builder.add(builder.bitcast(values[0], parts[0].type), parts[0])
        return builder.bitcast(total, lanes.llvm)

    return lanes(totals, lanes, number), generate


@intrinsic
def pair_totals(typing: Any, totals: Any) -> Any:
    """What `add_pair_products` has summed, as floats."""
    integers = ir.VectorType(ir.IntType(totals.dtype.bitwidth), totals.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], integers), totals.llvm)

    return totals(totals), generate


def _exp2_series(degree: int) -> list[float]:
    """Coefficients of 2ˣ on ±½. Folding in Taylor's later terms, as Chebyshev's, saves a degree."""
    powers = np.arange(degree + 5)
    taylor = np.array([(math.log(2) / 2) ** k / math.factorial(k) for k in powers])
    folded = chebyshev.cheb2poly(chebyshev.poly2cheb(taylor * (powers > degree))[: degree + 1])
    return ((taylor[: degree + 1] + folded) * 2.0 ** powers[: degree + 1]).tolist()


@intrinsic
def exp2(typing: Any, lanes: Any) -> Any:
    """2ˣ for x up to about 0, to the lanes' precision.

    x splits into a whole number, which goes straight into the exponent's bits, and a remainder
    within ±½, for which a short polynomial is enough.
    """
    bits = lanes.dtype.bitwidth
    # The floor keeps later products clear of subnormal numbers, which are slow.
    mantissa, degree, floor = (23, 5, -64.0) if bits == 32 else (52, 10, -256.0)
    integers = ir.VectorType(ir.IntType(bits), lanes.count)

    def constant(number: float) -> Any:
        return lanes.llvm([number] * lanes.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x = _select(builder, values[0], constant(floor), values[0], constant(floor))
        # Adding this leaves round(x) in the lowest bits. Naming flags keeps numba from adding its
        # own, which would let LLVM cancel the sum against the difference.
        rounder = constant(1.5 * 2.0**mantissa)
        rounded = builder.fadd(x, rounder, flags=_FUSE)
        remainder = builder.fsub(x, builder.fsub(rounded, rounder, flags=_FUSE), flags=_FUSE)
        terms = [constant(term) for term in _exp2_series(degree)]
        series = terms.pop()
        for term in reversed(terms):
            series = builder.fadd(builder.fmul(series, remainder, flags=_FUSE), term, flags=_FUSE)
        shift = integers([mantissa] * lanes.count)
        exponent = builder.shl(builder.bitcast(rounded, integers), shift)
        scaled = builder.add(builder.bitcast(series, integers), exponent)
        return builder.bitcast(scaled, lanes.llvm)

    return lanes(lanes), generate

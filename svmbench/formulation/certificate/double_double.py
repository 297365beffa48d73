"""Arithmetic on unevaluated sums of two float64 arrays, which hold about 32 digits.

The error-free sum and product are Knuth's and Dekker's. Dot products cut each row into slices so
short that BLAS multiplies them exactly (Ozaki, Ogita, Oishi and Rump, Numer. Algorithms 59, 2012).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmbench.formulation.matrices import Array, Matrix, row_entries, to_dense, with_values

UNIT = 2.0**-106
_SPLITTER = 2.0**27 + 1


class DoubleDouble(NamedTuple):
    """The number high + low. Sums, differences and dot products also take sparse matrices."""

    high: Any
    low: Any

    def at(self, index: Any) -> "DoubleDouble":
        return DoubleDouble(self.high[index], self.low[index])

    def plus(self, other: "DoubleDouble") -> "DoubleDouble":
        high, error = exact_sum(self.high, other.high)
        return exact_sum(high, error + (self.low + other.low))

    def times(self, other: "DoubleDouble") -> "DoubleDouble":
        (a, b), (c, d) = _halves(self.high), _halves(other.high)
        high = self.high * other.high
        error = ((a * c - high) + a * d + b * c) + b * d
        return exact_sum(high, error + (self.high * other.low + self.low * other.high))

    def scaled(self, power_of_two: float) -> "DoubleDouble":
        return DoubleDouble(self.high * power_of_two, self.low * power_of_two)


def exact_sum(a: Any, b: Any) -> DoubleDouble:
    high = a + b
    part = high - a
    return DoubleDouble(high, (a - (high - part)) + (b - part))


def dots(left: DoubleDouble, right: DoubleDouble) -> DoubleDouble:
    """left @ right.T. See `dot_error`."""
    return _sliced_product(left, right, lambda a, b: to_dense(a @ b.T))


def squares(rows: DoubleDouble) -> DoubleDouble:
    """Each row's product with itself."""

    def row_sums(a: Matrix, b: Matrix) -> Array:
        return (a * b if isinstance(a, np.ndarray) else a.multiply(b)) @ np.ones(a.shape[1])

    return _sliced_product(rows, rows, row_sums)


def dot_error(terms: int) -> float:
    """A bound on the error of a dot product, over the product of each side's largest entry."""
    return 64 * (terms + 5) ** 3 * UNIT


def _halves(number: Any) -> tuple[Any, Any]:
    large = number * _SPLITTER
    high = large - (large - number)
    return high, number - high


def _sliced_product(
    left: DoubleDouble, right: DoubleDouble, multiply: Callable[[Matrix, Matrix], Array]
) -> DoubleDouble:
    terms = max(min(row_entries(left.high), row_entries(right.high)), 1)
    bits = (53 - (terms - 1).bit_length()) // 2
    (a1, a2, a3), (b1, b2, b3) = _slices(left, bits), _slices(right, bits)
    exact = exact_sum(multiply(a1, b1), multiply(a1, b2) + multiply(a2, b1))
    rest = multiply(a1, b3) + multiply(a2, b2 + b3) + multiply(a3, right.high)
    return exact_sum(exact.high, exact.low + rest)


def _slices(rows: DoubleDouble, bits: int) -> list[Matrix]:
    """Two matrices with ``bits`` bits of each row's largest entry, and what remains."""
    matrix, dense = rows.high, isinstance(rows.high, np.ndarray)
    if dense:
        values, largest = matrix, np.abs(matrix).max(axis=1, keepdims=True, initial=0)
    else:
        values = matrix.data
        largest = abs(matrix).max(axis=1).toarray().ravel().repeat(np.diff(matrix.indptr))
    step, parts = np.ldexp(1.0, np.maximum(np.frexp(largest)[1], -900)), []
    for _ in range(2):
        step = step * 2.0**-bits
        parts.append(np.rint(values / step) * step)
        values = values - parts[-1]
    first, second, rest = (p if dense else with_values(matrix, p) for p in (*parts, values))
    return [first, second, rest + rows.low]

"""Wide rows rounded to 16-bit integers, whose dot products take half as long as float32's.

A packed row is a run of float32 that each carry two integers, and then the row's unit: what 1
stands for. The rounded rows are points like any others, so their kernel matrix is still convex.
"""

from typing import Any

import numpy as np

from svmbench.formulation import Array
from svmbench.solvers.native.jit.compiling import compiled

PAIRS_A_SUM = 32
"""Products of so many pairs are summed as integers. Fewer leave room for a finer unit."""
# With its rounding, the square of this length is below 2³¹, and so is any such sum.
_LONGEST, _LARGEST = 46_300, 32_767


def packed_columns(columns: int) -> int:
    return (columns + 1) // 2 + 1


@compiled
def pack(
    X: Array, centre: Array, scale: float, out: Array, integers: Array, sizes: Array, moves: Array
) -> None:
    """Pack (X − centre) · scale. ``integers`` is ``out`` seen as int16.

    Also sets each rounded row's squared length, and how far rounding moved it.
    """
    columns = X.shape[1]
    for i in range(X.shape[0]):
        row, rounded, longest, largest = X[i], integers[i], 0.0, 0
        for start in range(0, columns, 2 * PAIRS_A_SUM):
            length = 0.0
            for k in range(np.uint64(start), np.uint64(min(start + 2 * PAIRS_A_SUM, columns))):
                square = (row[k] - centre[k]) ** 2
                length += square
                # Positive floats are ordered as their bits, whose maximum can be vectorised.
                bits: Any = np.float64(square).view(np.int64)
                largest = max(largest, bits)
            longest = max(longest, length)
        peak = np.int64(largest).view(np.float64)
        unit = np.float32(scale * max(longest**0.5 / _LONGEST, peak**0.5 / _LARGEST, 1e-18 / scale))
        factor, size, move = scale / unit, 0.0, 0.0
        rounded[columns] = 0  # the other half of an odd last pair
        for k in range(columns):
            value = (row[k] - centre[k]) * factor
            whole = np.rint(value)
            rounded[k] = np.int32(whole)
            size, move = size + whole * whole, move + (value - whole) ** 2
        out[i, out.shape[1] - 1] = unit
        sizes[i], moves[i] = size * unit * unit, move**0.5 * unit

"""The data as compiled loops take it, dense or sparse."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload
from scipy import sparse

from svmbench.formulation import Array, Matrix
from svmbench.formulation.matrices import is_faster_sparse, read_only, to_dense
from svmbench.solvers.native.jit.compiling import OPTIONS, compiled


class SparseRows(NamedTuple):
    """CSR arrays. Unsigned indices spare each look-up a test for negative ones."""

    values: Array
    columns: Array
    starts: Array


def by_layout(dense: Callable[..., Any], compressed: Callable[..., Any]) -> Any:
    """One function for compiled code, which is either of these by its first argument."""

    def either(*arguments: Any) -> Any:
        raise NotImplementedError("only compiled code can call this")

    def choose(rows: Any, *others: Any) -> Any:
        return dense if isinstance(rows, types.Array) else compressed

    overload(either, jit_options={**OPTIONS, "forceinline": True}, strict=False)(choose)
    return either


def cheaper_layout(X: Matrix) -> Matrix:
    """X as a dense or a sparse matrix, whichever its products are faster in."""
    return to_sparse(X) if is_faster_sparse(X) else to_dense(X)


def to_sparse(X: Matrix) -> Matrix:
    """X as a CSR matrix, several times faster than SciPy converts it."""
    if not isinstance(X, np.ndarray):
        return X
    # Each entry is written before it is known to count, so the arrays have one spare place.
    stored = np.count_nonzero(X != 0)
    values, columns = np.empty(stored + 1), np.empty(stored + 1, np.int32)
    starts = np.zeros(X.shape[0] + 1, np.int64)
    _compress(read_only(X), values, columns, starts)
    return sparse.csr_matrix((values[:stored], columns[:stored], starts), shape=X.shape)


@compiled
def _compress(X: Array, values: Array, columns: Array, starts: Array) -> None:
    stored = np.uint64(0)
    for i in range(X.shape[0]):
        for k in range(X.shape[1]):
            values[stored], columns[stored] = X[i, k], k
            stored += np.uint64(X[i, k] != 0)
        starts[i + 1] = stored


def compiled_view(X: Matrix, values: Array | None = None) -> Array | SparseRows:
    """X for a compiled loop, with other ``values`` in its stored entries if they are given."""
    if isinstance(X, np.ndarray):
        return read_only(X if values is None else values)
    columns = X.indices.astype(np.int32, copy=False).view(np.uint32)
    parts = X.data if values is None else values, columns, X.indptr.astype(np.uint64)
    return SparseRows(*map(read_only, parts))


def _dense_dot(X: Any, i: int, w: Array) -> float:
    total = 0.0
    for k in range(X.shape[1]):
        total += X[i, k] * w[k]
    return total


def _sparse_dot(X: Any, i: int, w: Array) -> float:
    # Written so that it is not vectorised: gather instructions are slower than plain loads.
    even = odd = 0.0
    k, stop, one = X.starts[i], X.starts[i + 1], np.uint64(1)
    while k + one < stop:
        even += X.values[k] * w[X.columns[k]]
        odd += X.values[k + one] * w[X.columns[k + one]]
        k += one + one
    return even + odd + (X.values[k] * w[X.columns[k]] if k < stop else 0.0)


def _dense_add(X: Any, i: int, factor: float, w: Array) -> None:
    for k in range(X.shape[1]):
        w[k] += factor * X[i, k]


def _sparse_add(X: Any, i: int, factor: float, w: Array) -> None:
    for k in range(X.starts[i], X.starts[i + 1]):
        w[X.columns[k]] += factor * X.values[k]


def _dense_size(X: Any, i: int) -> float:
    total = 0.0
    for k in range(X.shape[1]):
        total += X[i, k] ** 2
    return total


def _sparse_size(X: Any, i: int) -> float:
    total = 0.0
    for k in range(X.starts[i], X.starts[i + 1]):
        total += X.values[k] ** 2
    return total


row_size = by_layout(_dense_size, _sparse_size)
row_dot = by_layout(_dense_dot, _sparse_dot)
add_row = by_layout(_dense_add, _sparse_add)

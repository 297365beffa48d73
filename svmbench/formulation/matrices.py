"""Feature matrices, dense or sparse, behind the few operations that kernels need."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmbench.errors import InputError

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A C-contiguous float64 array, or a float64 ``csr_matrix`` with sorted, unique indices."""

SPARSE_BELOW = 0.25
"""In a plain loop, a stored non-zero costs about as much as four dense entries."""
LARGEST_VALUE = 1e150
"""The limit on kernel values and targets, which solvers square."""
_SMALL_ENTRIES = 20_000
_COMPRESS_FROM_ROWS = 300  # fewer rows are not read often enough to repay it
_ORIGIN_SAMPLE_ROWS = 256
_MOST_COLUMNS = 2**31 - 1


def as_matrix(X: Any) -> Matrix:
    """Convert any table of finite numbers, copying only where its layout differs."""
    if sparse.issparse(X):
        X = X if X.format == "csr" and X.ndim == 2 else sparse.csr_matrix(X)
        X = with_values(X, as_floats(X.data))
        _check_indices(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        values = X.data
    else:
        try:
            X = values = as_floats(X)
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be a table of numbers: {error}.") from error
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
    if not all_finite(values):
        rows, columns, entries = sparse.find(X)
        bad = np.flatnonzero(~np.isfinite(entries))[0]
        raise InputError(
            f"X has a non-finite value ({entries[bad]}) in row {rows[bad] + 1}, "
            f"column {columns[bad] + 1}."
        )
    return X


def _check_indices(X: Matrix) -> None:
    """SciPy trusts a matrix's index arrays, and compiled loops would read wherever they point."""
    if X.shape[1] > _MOST_COLUMNS:
        raise InputError(f"X has {X.shape[1]:,} columns, and the limit is {_MOST_COLUMNS:,}.")
    # SciPy's own full check takes as long as a tenth of a small fit.
    unsigned = X.indices.view(f"u{X.indices.itemsize}")
    if unsigned.max(initial=0) >= max(X.shape[1], 1) or (X.indptr[1:] < X.indptr[:-1]).any():
        raise InputError("X is not a valid sparse matrix: its indices point outside it.")


def as_floats(values: Any) -> Array:
    """A C-contiguous float64 array. Raises TypeError or ValueError for all but real numbers."""
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise InputError("complex numbers are not supported")
    return np.asarray(array, dtype=np.float64, order="C")


def all_finite(values: Array) -> bool:
    """One BLAS pass settles the usual case, with no temporary as large as the data."""
    return bool(np.isfinite(np.vdot(values, values)) or np.isfinite(values).all())


def read_only(matrix: Matrix) -> Matrix:
    """A view that refuses writes."""
    if isinstance(matrix, np.ndarray):
        view = matrix.view()
        view.flags.writeable = False
        return view
    parts = matrix.data, matrix.indices, matrix.indptr
    return sparse.csr_matrix(tuple(map(read_only, parts)), matrix.shape)


def to_dense(X: Matrix) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()


def transposed(X: Matrix) -> Matrix:
    return X.T if isinstance(X, np.ndarray) else X.T.tocsr()


def squared_norms(X: Matrix) -> Array:
    if isinstance(X, np.ndarray):
        return np.einsum("ij,ij->i", X, X)
    # With every entry moved to one column, the cost does not grow with the width.
    column = np.zeros_like(X.indices)
    return sparse.csr_matrix((X.data**2, column, X.indptr), (X.shape[0], 1)) @ np.ones(1)


def with_values(X: Matrix, values: Array) -> Matrix:
    """A sparse matrix with the pattern of X and other values."""
    return sparse.csr_matrix((values, X.indices, X.indptr), shape=X.shape)


def density(X: Matrix) -> float:
    """The share of entries that are stored."""
    return 1.0 if isinstance(X, np.ndarray) else X.nnz / max(X.shape[0] * X.shape[1], 1)


def is_faster_sparse(X: Matrix) -> bool:
    """Whether compiled loops should take X as a sparse matrix, however it is stored."""
    if X.shape[0] * X.shape[1] <= _SMALL_ENTRIES:
        return False
    if not isinstance(X, np.ndarray):
        return density(X) < SPARSE_BELOW
    if X.shape[0] < _COMPRESS_FROM_ROWS:
        return False
    sample = X[:: 1 + X.shape[0] // 32]
    return bool(np.count_nonzero(sample) < SPARSE_BELOW * sample.size)


def row_entries(X: Matrix) -> int:
    """The most entries that any row stores, and so the most terms in a dot product."""
    return (
        X.shape[1]
        if isinstance(X, np.ndarray)
        else int((X.indptr[1:] - X.indptr[:-1]).max(initial=0))
    )


def find_origin(X: Matrix) -> Array | None:
    """A point to measure from so that products do not cancel, or None if zero will do.

    Only columns whose offset dwarfs their spread move. Such a column has almost no zeros, so
    sparse data stays sparse.
    """
    sample = X[:: 1 + X.shape[0] // _ORIGIN_SAMPLE_ROWS]
    rows, columns = sample.shape
    if isinstance(sample, np.ndarray):
        sums, squares = np.ones(rows) @ sample, np.einsum("ij,ij->j", sample, sample)
    else:
        sums = np.bincount(sample.indices, sample.data, columns)
        squares = np.bincount(sample.indices, sample.data**2, columns)
    far = sums * sums > 0.94 * rows * squares  # the mean is beyond four standard deviations
    far &= sums != squares  # a column of zeros and ones is not worth a copy of X
    return np.where(far, sums / rows, 0.0) if np.count_nonzero(far) else None


def shifted(X: Matrix, origin: Array | None) -> Matrix:
    """The rows of X, measured from ``origin``."""
    if origin is None:
        return X
    moved = X - in_every_row(origin, X)
    if not isinstance(X, np.ndarray):
        moved.sort_indices()
    return moved


def in_every_row(point: Array, like: Matrix) -> Matrix:
    """``point`` in a form that can be added to the matrix ``like``."""
    if isinstance(like, np.ndarray):
        return point
    return sparse.csr_matrix(np.ones((like.shape[0], 1))) @ sparse.csr_matrix(point)

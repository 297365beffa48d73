"""Linear algebra on chosen rows of the data, for the linear solvers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from svmbench._util.forking import cached_property
from svmbench._util.pool import spread
from svmbench._util.threads import blas_threads
from svmbench.formulation import Array, Matrix
from svmbench.formulation.matrices import density
from svmbench.solvers.native.jit.compiling import compiled
from svmbench.solvers.native.jit.rows import (
    add_row,
    cheaper_layout,
    compiled_view,
    row_dot,
    row_size,
)

_MOMENTS_CHUNK_ENTRIES = 2**17
_MOMENTS_ROUND_NS = 2e8  # so that Ctrl-C is prompt
_THREADED_FACTOR_FROM = 1000


class Features:
    """Products with X in float64, on any subset of its rows and with no copy of them."""

    def __init__(self, X: Matrix, threads: int) -> None:
        self.matrix = cheaper_layout(X)
        self.rows = compiled_view(self.matrix)
        self.columns = X.shape[1]
        self.dense = isinstance(self.matrix, np.ndarray)
        self.row_entries = self.columns * density(self.matrix)
        self.row_ns = 2 + self.row_entries * (0.25 if self.dense else 0.6)
        self._threads = threads

    @cached_property
    def sizes(self) -> Array:
        """‖x‖² for each row."""
        sizes = np.empty(self.matrix.shape[0])
        work = partial(_squared_norms, self.rows, sizes)
        spread(work, sizes.size, sizes.size * self.row_ns, self._threads)
        return sizes

    @cached_property
    def typical_size(self) -> float:
        """About the mean of ‖x‖², and never zero."""
        sample = self.matrix[:: 1 + self.matrix.shape[0] // 1024] if self.dense else self.matrix
        values = sample if self.dense else sample.data
        return float(np.vdot(values, values)) / sample.shape[0] or 1.0

    def times(self, rows: Array, w: Array) -> Array:
        """X[rows] @ w."""
        out = np.empty(rows.size)

        def work(start: int, stop: int) -> None:
            _times(self.rows, rows[start:stop], w, out[start:stop])

        spread(work, rows.size, rows.size * self.row_ns, self._threads)
        return out

    def combination(self, rows: Array, factors: Array) -> Array:
        """factors @ X[rows]."""

        def work(start: int, stop: int) -> Array:
            total = np.zeros(self.columns)
            _combine(self.rows, rows[start:stop], factors[start:stop], total)
            return total

        # Each piece has a vector of its own, which must stay small beside its rows.
        unit = int(4 * self.columns / (self.row_entries + 1)) + 1
        parts = spread(work, rows.size, rows.size * self.row_ns, self._threads, unit)
        return sum(parts[1:], parts[0])

    def moments(self, rows: Array, weights: Array) -> Array:
        """Σ weightᵢ aᵢaᵢᵀ for aᵢ = (xᵢ, 1) and weights ≥ 0. Only the lower triangle is valid."""
        row_ns = self.row_ns + self.row_entries**2 * (0.03 if self.dense else 0.5)
        # Each piece has a matrix of its own to clear and add up, so a thread gets one a round.
        least = int(3 * (self.columns + 1) ** 2 / row_ns) + 1
        step = max(int(_MOMENTS_ROUND_NS / row_ns), least) * self._threads
        total = None
        for first in range(0, max(rows.size, 1), step):
            chosen = rows[first : first + step], weights[first : first + step]
            count = chosen[0].size
            unit = max(count // self._threads + 1, least)
            work = partial(self._moments_piece, *chosen)
            for part in spread(work, count, count * row_ns, self._threads, unit):
                total = part if total is None else np.add(total, part, out=total)
        assert total is not None
        return total

    def _moments_piece(self, rows: Array, weights: Array, start: int, stop: int) -> Array:
        size = self.columns + 1
        total = np.zeros((size, size))
        if not self.dense:
            _add_sparse_moments(self.rows, rows[start:stop], weights[start:stop], total)
            return total
        step = max(_MOMENTS_CHUNK_ENTRIES // size, size)
        buffer = np.empty((min(step, stop - start), size))
        for first in range(start, stop, step):
            part = slice(first, min(first + step, stop))
            scaled = buffer[: part.stop - first]
            _scale_rows(self.rows, rows[part], weights[part], scaled)
            total += scaled.T @ scaled
        return total

    def bordered_solver(self, moments: Array, bias_curvature: float) -> Callable[[Array], Array]:
        """Solves for (w, b) with `moments` plus the Hessian of ½‖w‖² + ½ bias_curvature·b²."""
        diagonal = np.abs(moments.diagonal()) + 1
        diagonal[-1] = abs(moments[-1, -1]) + bias_curvature
        # Rounding can leave a matrix this ill-conditioned indefinite.
        for ridge in (1e-15, 1e-13, 1e-11, 1e-8, 1e-4):
            matrix = moments.copy()
            np.fill_diagonal(matrix, diagonal * (1 + ridge))
            with blas_threads(self._threads if self.columns >= _THREADED_FACTOR_FROM else 1):
                factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
            if not failed:
                break
        return lambda right: right / diagonal if failed else lapack.dpotrs(factor, right)[0]


@compiled
def _squared_norms(X: Any, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        out[i] = row_size(X, i)


@compiled
def _times(X: Any, rows: Array, w: Array, out: Array) -> None:
    for r in range(rows.size):
        out[r] = row_dot(X, rows[r], w)


@compiled
def _combine(X: Any, rows: Array, factors: Array, total: Array) -> None:
    for r in range(rows.size):
        if factors[r] != 0:
            add_row(X, rows[r], factors[r], total)


@compiled
def _scale_rows(X: Array, rows: Array, weights: Array, out: Array) -> None:
    for r in range(rows.size):
        root, i = np.sqrt(weights[r]), rows[r]
        for k in range(X.shape[1]):
            out[r, k] = root * X[i, k]
        out[r, X.shape[1]] = root


@compiled
def _add_sparse_moments(X: Any, rows: Array, weights: Array, total: Array) -> None:
    last = total.shape[0] - 1
    for r in range(rows.size):
        first = X.starts[rows[r]]
        for k in range(first, X.starts[rows[r] + 1]):
            scaled, column = weights[r] * X.values[k], X.columns[k]
            for m in range(first, k + np.uint64(1)):
                total[column, X.columns[m]] += scaled * X.values[m]
            total[last, column] += scaled
        total[last, last] += weights[r]

"""A model's decision values at new points, by the same fused loops that training uses.

Labels need only the signs. So an RBF model is evaluated in low precision first, with a worst-case
bound on each value's error, and a row is evaluated again if that bound leaves any sign open.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from svmbench._util.forking import cached_property
from svmbench._util.pool import spread
from svmbench._util.threads import blas_threads
from svmbench.formulation import Array, Matrix, Model
from svmbench.formulation.matrices import row_entries
from svmbench.solvers.native.jit.rows import cheaper_layout
from svmbench.solvers.native.jit.simd import aligned, padded
from svmbench.solvers.native.products.kernel_matrix import (
    SINGLE_ACCURACY,
    centre_for,
    rounds_finely,
)
from svmbench.solvers.native.products.points import Points, is_worth_packing
from svmbench.solvers.native.products.tiles import SOURCES_PER_SUM

_BLOCK_ENTRIES = 2**20
_VECTORS_PER_SUM = 1024
"""The most terms that one matrix product adds in the working precision."""
_MAX_TOTAL_ERROR, _SAMPLE_SIZE = 0.3, 16
"""A precision is skipped if its error bounds at sampled vectors, summed over problems, exceed
this. Too many rows would be evaluated twice."""
_MAX_KERNEL_SLOPE = math.sqrt(math.log(2) / math.e)
"""The most that an RBF kernel's value changes as a scaled point moves by 1."""
_UNIT_ROUNDOFF = 2.0**-24
_EXP2_ROUNDINGS = 12
"""The relative error of `exp2` and of the product with a weight, in units of roundoff."""
_UNDERFLOW_ERROR = 2.0**-60
"""Bounds `exp2`'s floor and the underflow of a weight, relative to the largest weight."""


class _Sums(NamedTuple):
    """``values`` is by class, row of weights and point. The rest are the points' own."""

    values: Array
    squared_norms: Array
    moves: Array


class _LowPrecision(NamedTuple):
    """Vectors in float32 or packed, with each problem's Σ|weight| and Σ|weight|·move."""

    vectors: Points
    total_weights: Array
    total_moves: Array


class FusedEvaluator:
    """A model's support vectors, laid out for this processor."""

    def __init__(self, model: Model) -> None:
        self._model, self._kernel = model, model.kernel
        self._vectors = cheaper_layout(model.centred_vectors)
        self._groups = [slice(*ends) for ends in pairwise(np.append(0, model.counts.cumsum()))]
        # Dividing by a power of two is exact, and keeps the weights within float32's range.
        self._weight_scale = math.ldexp(0.5, math.frexp(np.abs(model.weights).max())[1])
        self._weights = model.weights / self._weight_scale

    def values(self, X: Matrix, threads: int, signs_only: bool) -> Array | None:
        """An `Evaluator`. ``signs_only`` allows fewer digits wherever the sign is safe."""
        if self._kernel.name == "rbf" and not rounds_finely(self._double, 1e-11):
            return None  # the vectors are so far apart that dot products lose the kernel's digits
        return self._evaluate(X, threads, self._low_precisions if signs_only else [])

    def _evaluate(self, X: Matrix, threads: int, precisions: list[_LowPrecision]) -> Array:
        """Evaluate in the first of ``precisions``, and in the next where a sign stays open."""
        sums = self._compute_sums(X, precisions[0].vectors if precisions else self._double, threads)
        values = self._sum_by_problem(sums.values) + self._model.biases
        if precisions:
            is_certain = (np.abs(values) > self._bound_errors(sums, precisions[0])).all(axis=1)
            if (open_rows := np.flatnonzero(~is_certain)).size:
                values[open_rows] = self._evaluate(X[open_rows], threads, precisions[1:])
        return values

    def _bound_errors(self, sums: _Sums, precision: _LowPrecision) -> Array:
        """Return a bound on the error of each row's decision value in each problem.

        The exponent x·z − ½‖x‖² − ½‖z‖² has terms whose magnitudes sum to at most ½(‖x‖ + ‖z‖)².
        A class's weights in one problem share a sign, so |Σ weight·K| is also Σ|weight|·K.
        """
        vectors = precision.vectors
        magnitudes = (np.sqrt(sums.squared_norms) + math.sqrt(vectors.sizes.max())) ** 2 / 2
        depth = min(vectors.count, _VECTORS_PER_SUM if len(self._weights) > 1 else SOURCES_PER_SUM)
        roundings = math.log(2) * (row_entries(self._vectors) + 8) * magnitudes
        relative_errors = np.expm1(_UNIT_ROUNDOFF * (roundings + _EXP2_ROUNDINGS + depth))[:, None]
        underflow = _UNDERFLOW_ERROR * self._weight_scale * vectors.count
        errors = relative_errors * (self._sum_by_problem(np.abs(sums.values)) + underflow)
        if vectors.scaled.packed:
            moves = precision.total_moves + precision.total_weights * sums.moves[:, None]
            errors += _MAX_KERNEL_SLOPE * moves
        return errors + underflow

    @cached_property
    def _double(self) -> Points:
        return self._prepare_vectors(np.float64)

    @cached_property
    def _low_precisions(self) -> list[_LowPrecision]:
        """The vectors in each form that is faster than float64, and determines most signs."""
        if self._kernel.name != "rbf":
            return []
        precisions = []
        sample = self._vectors[:: 1 + self._vectors.shape[0] // _SAMPLE_SIZE]
        for packed in (True, False) if is_worth_packing(self._vectors, self._kernel) else (False,):
            vectors = self._prepare_vectors(np.float32, packed)
            totals = map(self._sum_absolute_weights, (np.ones(vectors.count), vectors.moves))
            precision = _LowPrecision(vectors, *totals)
            if rounds_finely(vectors, SINGLE_ACCURACY):
                errors = self._bound_errors(self._compute_sums(sample, vectors, 1), precision)
                if errors.sum(axis=1).mean() <= _MAX_TOTAL_ERROR:
                    precisions.append(precision)
        return precisions

    def _prepare_vectors(self, dtype: type, packed: bool = False) -> Points:
        centre = centre_for(self._vectors, self._kernel, dtype)
        return Points(self._vectors, self._kernel, dtype, centre, 1, packed)

    def _sum_absolute_weights(self, factors: Array) -> Array:
        """Return each problem's Σ|weight|·factor, given a factor for each vector."""
        sums = [np.abs(self._model.weights[:, group]) @ factors[group] for group in self._groups]
        return self._sum_by_problem(np.array(sums)[..., None])[0]

    def _sum_by_problem(self, sums: Array) -> Array:
        has_one_group = self._model.group_edges.size == 2
        return self._model.sum_by_problem(sums.sum(axis=0)[None] if has_one_group else sums)

    def _compute_sums(self, X: Matrix, vectors: Points, threads: int) -> _Sums:
        row_count, sources = X.shape[0], np.arange(vectors.count)
        weights = self._weights.astype(vectors.dtype, copy=False)
        sums = np.zeros((len(self._groups), len(weights), row_count))
        squared_norms, moves = np.empty((2, row_count))

        def process_chunk(start: int, stop: int) -> None:
            points = vectors.alike(X if stop - start == row_count else X[start:stop])
            targets, chunk = np.arange(points.count), slice(start, stop)
            squared_norms[chunk], moves[chunk] = points.sizes, points.moves
            if len(weights) == 1:
                for index, group in enumerate(self._groups):
                    product = points.product(targets, vectors, sources[group], weights[0, group], 1)
                    sums[index, 0, chunk] = product
                return
            block = aligned((vectors.count, padded(points.count, vectors.dtype)), vectors.dtype)
            points.fill(targets, vectors, sources, block, 1)
            for index, group in enumerate(self._groups):
                for first in range(group.start, group.stop, _VECTORS_PER_SUM):
                    part = slice(first, min(first + _VECTORS_PER_SUM, group.stop))
                    sums[index, :, chunk] += weights[:, part] @ block[part, : points.count]

        cost = row_count * (vectors.count * vectors.entry_ns + vectors.row_entries)
        pieces = 1 if len(weights) == 1 else 1 + row_count * vectors.count // _BLOCK_ENTRIES
        with blas_threads(1):
            spread(process_chunk, row_count, cost, threads, vectors.lanes, pieces)
        sums *= self._weight_scale
        return _Sums(sums, squared_norms, moves)

"""Points prepared for the fused kernel loop, at one precision and in one layout."""

import math
from typing import Any

import numpy as np

from svmbench._util.pool import spread
from svmbench.formulation import Array, Kernel, Matrix
from svmbench.formulation.kernels import Rounding
from svmbench.formulation.matrices import density, read_only, row_entries, squared_norms, to_dense
from svmbench.solvers.native.jit.compiling import PAIR_BYTES, VECTOR_BYTES, compiled
from svmbench.solvers.native.jit.rows import compiled_view, to_sparse
from svmbench.solvers.native.jit.simd import WIDE_BYTES, aligned, lane_count, padded
from svmbench.solvers.native.products import packing, tiles

_WORTH_MIRRORING_NS = 1.5
WIDE_FROM_COLUMNS = 96
_NO_SUMS = np.empty(0)
_NO_LINES = np.empty(0, np.uint32)


class Points:
    """The rows of X, scaled as `tiles` wants them. Dense ones are measured from ``centre``.

    Attributes
    ----------
    sizes : ndarray
        ‖x‖² of each scaled row, which the rounding error of its kernel values grows with.
    moves : ndarray
        How far `packing` moved each scaled row, if it is ``packed``.
    rounding : float
        The typical error of a kernel value between the largest rows.
    entry_ns : float
        The rough cost of one kernel value.
    """

    def __init__(
        self,
        X: Matrix,
        kernel: Kernel,
        dtype: Any,
        centre: Array | None = None,
        threads: int = 1,
        packed: bool = False,
    ) -> None:
        self.dtype, self._kernel, self._terms = dtype, kernel, row_entries(X)
        self.count, self._columns = X.shape
        self.dense, self._centre = isinstance(X, np.ndarray), centre
        factors = {"linear": 1.0, "poly": kernel.gamma, "rbf": 2 * kernel.gamma / math.log(2)}
        factor = float(factors[kernel.name])
        scale = math.sqrt(factor)
        self.sizes, self.moves = np.empty(self.count), np.zeros(self.count)
        as_given = self.dense and centre is None and dtype is np.float64
        if as_given:
            values, self.sizes = X, squared_norms(X) * factor
        elif self.dense:
            self._columns = packing.packed_columns(self._columns) if packed else self._columns
            values = np.empty((self.count, self._columns), dtype)
            origin = read_only(np.zeros(X.shape[1]) if centre is None else centre)

            def work(start: int, stop: int) -> None:
                part = slice(start, stop)
                rows, out, sizes = read_only(X[part]), values[part], self.sizes[part]
                if packed:
                    integers = out.view(np.int16)
                    packing.pack(rows, origin, scale, out, integers, sizes, self.moves[part])
                else:
                    _scale_dense(rows, origin, scale, out, sizes)

            spread(work, self.count, X.size / 2, threads)
        else:
            values = np.empty(X.data.size, dtype)
            _scale_sparse(compiled_view(X), scale, values, self.sizes)
            self._lengths = np.diff(X.indptr)
        if kernel.name == "rbf":
            degree, terms = tiles.EXPONENTIAL, (self.sizes * -0.5).astype(dtype)
            magnitude = 1 + self.sizes.max()
        else:
            degree = kernel.power
            terms = np.full(self.count, kernel.coef0 / 2, dtype)
            magnitude = max(degree, 1) * (self.sizes.max() + abs(kernel.coef0)) ** degree
        rows = compiled_view(X, values)
        self.scaled = tiles.ScaledRows(rows, terms, degree, packed, factor if as_given else 1.0)
        self.rounding = float(np.finfo(dtype).eps * magnitude)
        if packed:  # of a move, only the part towards the other point counts
            self.rounding += float(self.moves.max() / math.sqrt(X.shape[1]))
        self.row_entries = self._columns * density(X)
        self.lanes = lane_count(dtype, VECTOR_BYTES if self.dense else WIDE_BYTES)
        operations = 12 + self.row_entries * (1 if self.dense else 3)
        # Sparse rows wait on memory, so narrower instructions slow them less.
        slowing = (WIDE_BYTES / VECTOR_BYTES) ** (0.5 if self.dense else 0.2)
        self.entry_ns = operations * 0.6 / lane_count(dtype) * slowing
        self._no_weights, self._no_block = np.empty(0, dtype), np.empty((0, 0), dtype)

    def alike(self, X: Matrix) -> "Points":
        """Other rows, in the form that a product with these needs."""
        X = to_dense(X) if self.dense else to_sparse(X)
        return Points(X, self._kernel, self.dtype, self._centre, 1, self.scaled.packed)

    def worst_rounding(self, depth: float) -> Rounding:
        """A bound on the error of a product in float64. See `Kernel.rounding`."""
        return self._kernel.rounding(self.sizes, self._terms + 2, depth)

    @property
    def worth_mirroring(self) -> bool:
        """Whether copying half of a symmetric block is cheaper than computing it."""
        return self.entry_ns >= _WORTH_MIRRORING_NS

    def product(
        self, targets: Array, others: "Points", sources: Array, weights: Array, threads: int
    ) -> Array:
        """K(self[targets], others[sources]) @ weights, in float64."""
        sums = np.zeros(padded(targets.size, self.dtype))
        in_fours = np.zeros(sources.size + 4, self.dtype)
        in_fours[: sources.size] = weights
        self._sweep(targets, others, sources, in_fours, sums, self._no_block, threads)
        return sums[: targets.size]

    def fill(
        self, targets: Array, others: "Points", sources: Array, out: Array, threads: int
    ) -> None:
        """Store K(others[sources], self[targets]) in ``out``, whose rows are padded to lanes."""
        self._sweep(targets, others, sources, self._no_weights, _NO_SUMS, out, threads)

    def fill_square(self, rows: Array, out: Array, threads: int) -> None:
        """Store K[rows, rows] in ``out``, computing only half if that is cheaper."""
        if not self.worth_mirroring:
            self.fill(rows, self, rows, out, threads)
            return

        def work(start: int, stop: int) -> None:
            self._piece(
                rows, start, stop, self, rows[start:], self._no_weights, _NO_SUMS, out[start:]
            )
            tiles.mirror(out, start, stop, rows.size)

        lanes = self.lanes
        spread(
            work, rows.size, rows.size**2 * self.entry_ns, threads, lanes, pieces=rows.size // 128
        )

    def scratch(self, targets: Array, consecutive: bool) -> tiles.Scratch:
        """Space for `tiles.sweep`, for ``targets`` in order or any of them."""
        lanes = self.lanes
        if self.dense:
            return tiles.Scratch(
                aligned((self._columns + 1, lanes), self.dtype, np.zeros), _NO_LINES
            )
        lengths = self._lengths[targets]
        if consecutive:
            entries = np.add.reduceat(lengths, np.arange(0, targets.size, lanes)).max()
        else:
            entries = np.sort(lengths)[-lanes:].sum()
        panel = aligned((min(self._columns, int(entries)) + 2, lanes), self.dtype, np.zeros)
        return tiles.Scratch(panel, np.zeros(self._columns, np.uint32))

    def _sweep(
        self,
        targets: Array,
        others: "Points",
        sources: Array,
        weights: Array,
        sums: Array,
        block: Array,
        threads: int,
    ) -> None:
        # Compiled loops check no bounds.
        assert (self.dense, self._columns) == (others.dense, others._columns)
        assert self.scaled[2:] == others.scaled[2:]

        def work(start: int, stop: int) -> None:
            self._piece(targets, start, stop, others, sources, weights, sums, block)

        if targets.size and sources.size:
            cost = targets.size * (sources.size * others.entry_ns + self.row_entries)
            spread(work, targets.size, cost, threads, self.lanes)

    def _piece(
        self,
        targets: Array,
        start: int,
        stop: int,
        others: "Points",
        sources: Array,
        weights: Array,
        sums: Array,
        block: Array,
    ) -> None:
        members = targets[start:stop]
        tiles.sweep(
            self.scaled,
            members,
            others.scaled,
            sources,
            tiles.Output(weights, sums, block, start),
            self.scratch(members, consecutive=True),
        )


def is_worth_packing(X: Matrix, kernel: Kernel) -> bool:
    """Whether dot products are so much of an RBF kernel's cost that `packing` repays itself."""
    wide = isinstance(X, np.ndarray) and X.shape[1] >= WIDE_FROM_COLUMNS
    return wide and kernel.name == "rbf" and PAIR_BYTES > 0


@compiled
def _scale_dense(X: Array, centre: Array, scale: float, out: Array, sizes: Array) -> None:
    for i in range(X.shape[0]):
        size = 0.0
        for k in range(X.shape[1]):
            out[i, k] = (X[i, k] - centre[k]) * scale
            size += np.float64(out[i, k]) * out[i, k]
        sizes[i] = size


@compiled
def _scale_sparse(X: Any, scale: float, out: Array, sizes: Array) -> None:
    for i in range(sizes.size):
        size = 0.0
        for k in range(X.starts[i], X.starts[i + 1]):
            out[k] = X.values[k] * scale
            size += np.float64(out[k]) * out[k]
        sizes[i] = size

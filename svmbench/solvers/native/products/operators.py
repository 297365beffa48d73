"""Blocks of the kernel matrix and products with it, each computed in a way that suits some data."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from svmbench._util.pool import spread
from svmbench.formulation import Array, Gram
from svmbench.formulation.gram import PrecomputedGram
from svmbench.formulation.kernels import CANCELLATION_FROM, Rounding
from svmbench.formulation.matrices import read_only
from svmbench.solvers.native.jit.simd import aligned, padded
from svmbench.solvers.native.products import tiles
from svmbench.solvers.native.products.cells import BUILDING_NS, Cells
from svmbench.solvers.native.products.features import Features
from svmbench.solvers.native.products.points import Points

# Writing a value to memory and reading it back costs about this much.
WORTH_STORING_NS = 1.0
_GATHERING_NS = 1.0  # to pick a scattered value out of a stored row
_WIDE_ENTRY_NS = 4


class Products(ABC):
    """The kernel matrix of a problem, by the numbers of its variables."""

    dtype: Any = np.float64
    """The precision of its blocks."""
    exact = True
    """Whether its products are good to float64."""
    entry_ns = 1.0
    """The rough cost of one entry of a block."""
    rounding = 0.0
    """The typical error of one entry."""

    @abstractmethod
    def fill(self, rows: Array, out: Array) -> None:
        """Store K[rows, rows] in ``out``, whose rows are padded to whole lanes."""

    @abstractmethod
    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        """K[targets, sources] @ weights."""

    @abstractmethod
    def worst_rounding(self, sources: int, updates: int) -> Rounding:
        """A bound on float64's error in a sum of ``updates`` products over so many sources."""

    def fill_order(self, rows: Array) -> Array | slice:
        """The order of ``rows`` in which `fill` is quickest."""
        return slice(None)

    def favours_one_block(self, size: int) -> bool:
        """Whether all of K, halved by its symmetry, is cheaper than most of its rows."""
        return False


class Recomputed(Products):
    """Few features or few non-zeros: computing a value is as fast as fetching it."""

    def __init__(self, points: Points, threads: int) -> None:
        self.points, self.threads = points, threads
        self.dtype, self.entry_ns = points.dtype, points.entry_ns
        self.exact = points.dtype is np.float64
        self.rounding = points.rounding

    def fill(self, rows: Array, out: Array) -> None:
        self.points.fill_square(rows, out, self.threads)

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        return self.points.product(targets, self.points, sources, weights, self.threads)

    def worst_rounding(self, sources: int, updates: int) -> Rounding:
        # Blocks and cached rows are summed one source after another.
        depth = sources if updates > 1 else tiles.summation_depth(sources)
        return self.points.worst_rounding(depth + updates)


class Cached(Recomputed):
    """Wide data: whole rows of K are kept until the memory budget is spent.

    Rows are never evicted. The first to be needed are support vectors as often as later ones, and
    a cache smaller than a cyclic workload gains more from holding still.
    """

    def __init__(self, points: Points, threads: int, budget: int) -> None:
        super().__init__(points, threads)
        length = padded(points.count, self.dtype)
        capacity = min(points.count, budget // (length * np.dtype(self.dtype).itemsize))
        self._stored = aligned((capacity, length), self.dtype)  # its pages cost nothing until used
        self._places = np.full(points.count, -1)
        self.used = 0

    def favours_one_block(self, size: int) -> bool:
        # With a third of K cached already, finishing it row by row is as cheap as starting over.
        return self.entry_ns > _WIDE_ENTRY_NS and 3 * self.used < size == self.points.count

    def fill_order(self, rows: Array) -> Array | slice:
        return (self._places[rows] >= 0).argsort(kind="stable")

    def fill(self, rows: Array, out: Array) -> None:
        places = self._places[rows]
        unknown = 1 + int(np.flatnonzero(places < 0).max(initial=-1))
        # Of the half that symmetry leaves, only the part between unknown rows is computed.
        if (rows.size + unknown) * self.entry_ns / 2 < rows.size * _GATHERING_NS:
            unknown = rows.size
        if unknown:
            super().fill(rows[:unknown], out)
        _gather(self._stored, places[unknown:], rows, out[unknown:], self.threads)
        tiles.mirror(out, 0, unknown, rows.size)

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        n = self.points.count
        # A whole row can cost far more than the part needed, but most are needed whole in the end.
        if 4 * targets.size >= n or self.entry_ns > _WIDE_ENTRY_NS:
            new = sources[self._places[sources] < 0][: len(self._stored) - self.used]
            self.points.fill(
                np.arange(n), self.points, new, self._stored[self.used :], self.threads
            )
            self._places[new] = np.arange(self.used, self.used + new.size)
            self.used += new.size
        elif targets.size * self.entry_ns < n * WORTH_STORING_NS / 4:
            return super().product(targets, sources, weights)
        places = self._places[sources]
        known = places >= 0
        sums = add_rows(self._stored, places[known], weights[known], self.threads)[targets]
        return sums + super().product(targets, sources[~known], weights[~known])


class Local(Recomputed):
    """A narrow kernel: once products have cost more than finding `Cells` would, they use those."""

    def __init__(self, points: Points, gram: Gram, threads: int) -> None:
        super().__init__(points, threads)
        self._gram = gram
        self._cells: Cells | None = None
        self._patience_ns = 5.0 * BUILDING_NS * gram.n * gram.X.shape[1]

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        cost = targets.size * sources.size * self.entry_ns
        self._patience_ns -= cost
        if self._patience_ns < 0:
            self._cells = self._cells or Cells(self._gram, self.points)
            if self._cells.saves_time(cost):
                return self._cells.product(targets, sources, weights, self.threads)
        return super().product(targets, sources, weights)


class Linear(Recomputed):
    """A linear kernel: a product goes through w, and costs one pass over the rows."""

    def __init__(self, points: Points, features: Features, threads: int) -> None:
        super().__init__(points, threads)
        self._features = features
        self.exact = True
        self.rounding *= np.finfo(np.float64).eps / np.finfo(self.dtype).eps

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        return self._features.times(targets, self._features.combination(sources, weights))

    def worst_rounding(self, sources: int, updates: int) -> Rounding:
        return self.points.worst_rounding(sources + updates)


class Precomputed(Products):
    def __init__(self, gram: PrecomputedGram, threads: int) -> None:
        self._gram, self._threads = gram, threads
        self.rounding = np.finfo(np.float64).eps * np.abs(gram.X.diagonal()).max()

    def fill(self, rows: Array, out: Array) -> None:
        _gather(self._gram.X, rows, rows, out, self._threads)

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        return add_rows(self._gram.X, sources, weights, self._threads)[targets]

    def worst_rounding(self, sources: int, updates: int) -> Rounding:
        return self._gram.rounding(sources + updates)


class FarApart(Products):
    """Points so many kernel widths apart that only their differences give K accurately."""

    def __init__(self, gram: Gram) -> None:
        self._gram, self._X = gram, gram.centred.X
        self.rounding = np.finfo(np.float64).eps * CANCELLATION_FROM

    def fill(self, rows: Array, out: Array) -> None:
        out[:, : rows.size] = self._gram.centred.block(rows, rows)

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        return self._gram.kernel.product(self._X[targets], self._X[sources], weights)

    def worst_rounding(self, sources: int, updates: int) -> Rounding:
        return self._gram.rounding(sources + updates)


class Doubled(Products):
    """A regression's two variables for each row, whose kernel values are computed once."""

    def __init__(self, products: Products, rows: int) -> None:
        self._products, self._rows = products, rows
        self.dtype, self.exact = products.dtype, products.exact
        self.entry_ns, self.rounding = products.entry_ns, products.rounding

    def fill(self, rows: Array, out: Array) -> None:
        distinct, places = self._distinct(rows)
        if (rows.size**2 - distinct.size**2) * self.entry_ns <= rows.size**2 * _GATHERING_NS / 2:
            self._products.fill(rows % self._rows, out)
            return
        block = aligned((distinct.size, padded(distinct.size, self.dtype)), self.dtype)
        order = np.arange(distinct.size)[self._products.fill_order(distinct)]
        self._products.fill(distinct[order], block)
        places = order.argsort()[places]
        _gather(block, places, places, out, 1)

    def product(self, targets: Array, sources: Array, weights: Array) -> Array:
        by_row = np.bincount(sources % self._rows, weights, self._rows).astype(np.float64)
        used, (distinct, places) = by_row.nonzero()[0], self._distinct(targets)
        return self._products.product(distinct, used, by_row[used])[places]

    def worst_rounding(self, sources: int, updates: int) -> Rounding:
        rounding = self._products.worst_rounding(sources + 1, updates)
        return Rounding(np.tile(rounding.rows, 2), np.tile(rounding.columns, 2))

    def _distinct(self, variables: Array) -> tuple[Array, Array]:
        """Their rows in order, and each variable's place among those."""
        rows, present = variables % self._rows, np.zeros(self._rows, np.bool_)
        present[rows] = True
        return present.nonzero()[0], present.cumsum()[rows] - 1


def add_rows(matrix: Array, rows: Array, weights: Array, threads: int) -> Array:
    """weights @ matrix[rows], in float64."""
    sums, matrix = np.zeros(matrix.shape[1]), read_only(matrix)
    used = weights.nonzero()[0]
    rows, weights = rows[used], weights[used]

    def work(start: int, stop: int) -> None:
        tiles.add_rows(matrix, rows, weights, start, sums[start:stop])

    spread(work, sums.size, sums.size * rows.size * 0.1, threads, 16)
    return sums


def _gather(matrix: Array, rows: Array, columns: Array, out: Array, threads: int) -> None:
    matrix = read_only(matrix)

    def work(start: int, stop: int) -> None:
        tiles.gather(matrix, rows[start:stop], columns, out[start:stop])

    spread(work, rows.size, rows.size * columns.size, threads)

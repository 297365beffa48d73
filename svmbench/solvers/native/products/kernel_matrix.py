"""Which way of computing with the kernel matrix suits a problem, at each precision."""

from typing import Any

import numpy as np

from svmbench._util.forking import cached_property
from svmbench.formulation import Array, Family, Kernel, Matrix
from svmbench.formulation.gram import PrecomputedGram
from svmbench.formulation.matrices import density
from svmbench.solvers.native.jit.rows import cheaper_layout
from svmbench.solvers.native.products.cells import is_mostly_negligible
from svmbench.solvers.native.products.features import Features
from svmbench.solvers.native.products.operators import (
    WORTH_STORING_NS,
    Cached,
    Doubled,
    FarApart,
    Linear,
    Local,
    Precomputed,
    Products,
    Recomputed,
)
from svmbench.solvers.native.products.points import WIDE_FROM_COLUMNS, Points, is_worth_packing

_PACKED_GAP, _PACKED_FAMILY_GAP = 5e-7, 4e-5
"""About what packed rows add to the gap, over C√n. A family allows for more, as it samples no
errors. A gap that is wanted below this would have to be recomputed in float64."""
SINGLE_ACCURACY = 1e-3
"""The largest error in an RBF kernel's values at which float32 is still of use."""
_DEFAULT_CACHE_BYTES = 2**30


class KernelMatrix:
    """Picks a problem's `Products` by cost, at each precision, and builds them on first use."""

    def __init__(self, qp: Family, threads: int, cache_bytes: int | None, tolerance: float) -> None:
        self._gram, self._kernel, self._X = qp.gram, qp.kernel, qp.X
        self._threads, self._doubled = threads, qp.formulation.is_regression
        self._accuracy = tolerance / 1000
        packed_gap = _PACKED_GAP if len(qp) == 1 else _PACKED_FAMILY_GAP
        self._coarse = tolerance >= packed_gap * qp.ub.max() * (qp.n / len(qp)) ** 0.5
        self.cache_bytes = cache_bytes or _DEFAULT_CACHE_BYTES
        if not isinstance(self._gram, PrecomputedGram):
            self._X = cheaper_layout(self._X)
            # `Points` centres dense RBF data itself, as it scales them.
            if qp.kernel.name != "rbf" or not isinstance(self._X, np.ndarray):
                self._X = self._centred_rows()
        self.row_entries = self._X.shape[1] * density(self._X)

    @cached_property
    def double(self) -> Products:
        """Products in float64 that keep nothing, for occasional use."""
        return self._by_variable(self._double)

    def working(self, dtype: Any, reused: bool) -> Products:
        """Products for many rounds, in float64 if ``dtype`` cannot represent the problem."""
        products = self._double if dtype is np.float64 else self._single
        if type(products) is Recomputed and reused:
            if not products.exact and is_mostly_negligible(self._gram, products.points):
                products = Local(products.points, self._gram, self._threads)
            elif products.entry_ns > WORTH_STORING_NS:
                products = Cached(products.points, self._threads, self.cache_bytes * 3 // 4)
        return self.double if products is vars(self).get("_double") else self._by_variable(products)

    def both_precisions(self) -> tuple[Points, Points] | None:
        """The points in float32 and float64, if the fused loop suits both."""
        single, double = self._single, self._double
        if single is double or not (
            isinstance(single, Recomputed) and isinstance(double, Recomputed)
        ):
            return None
        return single.points, double.points

    def _by_variable(self, products: Products) -> Products:
        return Doubled(products, self._gram.n) if self._doubled else products

    @cached_property
    def _double(self) -> Products:
        if isinstance(self._gram, PrecomputedGram):
            return Precomputed(self._gram, self._threads)
        points = self._points(np.float64)
        if self._kernel.name == "rbf" and not rounds_finely(points, self._accuracy):
            return FarApart(self._gram)
        return self._uncached(points)

    @cached_property
    def _single(self) -> Products:
        if isinstance(self._gram, PrecomputedGram):
            return self._double
        points = self._points(np.float32, self._coarse and is_worth_packing(self._X, self._kernel))
        if self._kernel.name == "rbf":
            fits = rounds_finely(points, SINGLE_ACCURACY)
        else:
            fits = 1e-18 < points.rounding < 1e6  # far from overflow and underflow
        return self._uncached(points) if fits else self._double

    def _uncached(self, points: Points) -> Products:
        if self._kernel.name == "linear":
            return Linear(points, Features(self._X, self._threads), self._threads)
        return Recomputed(points, self._threads)

    def _points(self, dtype: Any, packed: bool = False) -> Points:
        centre = centre_for(self._X, self._kernel, dtype)
        unmoved = centre is None and self._kernel.name == "rbf" and isinstance(self._X, np.ndarray)
        X = self._centred_rows() if unmoved else self._X
        return Points(X, self._kernel, dtype, centre, self._threads, packed)

    def _centred_rows(self) -> Matrix:
        moved = self._gram.centred.X
        return self._X if moved is self._gram.X else cheaper_layout(moved)


def centre_for(X: Matrix, kernel: Kernel, dtype: Any) -> Array | None:
    """A point amid dense data, from which an RBF kernel's dot products cancel least.

    Wide rows in float64 have digits to spare, and are better left where they are than copied.
    """
    if kernel.name != "rbf" or not isinstance(X, np.ndarray):
        return None
    if dtype is np.float64 and X.shape[1] >= WIDE_FROM_COLUMNS:
        return None
    sample = X[:: 1 + X.shape[0] // 64]
    return np.add.reduce(sample) / len(sample)


def rounds_finely(points: Points, accuracy: float) -> bool:
    """Whether an RBF kernel's exponent, a difference of large terms, keeps this accuracy."""
    return bool(points.rounding <= max(accuracy, 1e-13))

"""The kernel matrix K of a set of rows, whether it is computed from them or was given."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from svmbench._util.forking import cached_property
from svmbench.formulation.kernels import (
    CANCELLATION_FROM,
    EPSILON,
    TILE_COLUMNS,
    TILE_ROWS,
    Kernel,
    Rounding,
)
from svmbench.formulation.matrices import (
    Array,
    Matrix,
    find_origin,
    row_entries,
    shifted,
    squared_norms,
)

ASYMMETRY = 32 * EPSILON
"""How far a precomputed Kᵢⱼ may be from Kⱼᵢ, relative to its rows' largest entries."""
_ONE_SUM_UP_TO = 256


@dataclass(frozen=True, eq=False)
class Gram:
    """K by blocks, products and diagonal, without storing it.

    ``balanced`` says that its problems have Σβ = 0, so that moving the rows changes none of them.
    """

    X: Matrix
    kernel: Kernel
    balanced: bool = True

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @cached_property
    def origin(self) -> Array | None:
        """Where `centred` measures X from, or None if it leaves X as it is."""
        movable = self.kernel.name == "rbf" or (self.kernel.name == "linear" and self.balanced)
        return find_origin(self.X) if movable else None

    @property
    def origin_norm(self) -> float:
        """How far `centred` moves the rows in the kernel's feature space."""
        origin = self.origin if self.kernel.name == "linear" else None
        return 0.0 if origin is None else math.sqrt(origin @ origin)

    @property
    def centred(self) -> Self:
        """The rows moved near zero, where products do not cancel."""
        return self if self.origin is None else self._moved

    @cached_property
    def _moved(self) -> Self:
        moved = replace(self, X=shifted(self.X, self.origin))
        vars(moved)["origin"] = None
        return moved

    @cached_property
    def sizes(self) -> Array:
        """γ‖x‖² for each row."""
        return self.kernel.gamma * squared_norms(self.X)

    def subset(self, rows: Array) -> Self:
        return replace(self, X=self.X[rows])

    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.X)

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        return self.kernel.block(self.X[rows], self.X[columns])

    def product(self, coefficients: Array) -> Array:
        """K @ coefficients."""
        if self.kernel.name == "linear":
            return self.X @ self.combination(coefficients)
        return self.kernel.product(self.X, self.X, coefficients)

    def combination(self, coefficients: Array) -> Array:
        """coefficients @ X. Long sums go in √n parts, which keeps their worst error small."""
        used = coefficients.nonzero()[0]
        if used.size <= _ONE_SUM_UP_TO:
            return coefficients @ self.X
        edges = np.append(np.arange(0, used.size, math.isqrt(used.size)), used.size)
        parts = sparse.csr_matrix((coefficients[used], used, edges), (edges.size - 1, self.n))
        return np.ones(edges.size - 1) @ (parts @ self.X)

    def product_error(self, coefficients: Array) -> Array:
        """For each row, the most that rounding can change the `product` of the `centred` rows."""
        used = int(np.count_nonzero(coefficients))
        if self.kernel.name == "linear":
            depth = used if used <= _ONE_SUM_UP_TO else 2 * math.isqrt(used) + 4
        elif self.kernel.name == "precomputed":
            depth = used
        else:
            depth = min(used, 32 * TILE_ROWS if sparse.issparse(self.X) else TILE_COLUMNS)
            depth += used // TILE_ROWS + 4
        return self.rounding(depth).of(coefficients)

    def rounding(self, depth: float) -> Rounding:
        """`Kernel.rounding` for the `centred` rows."""
        sizes, terms = self.centred.sizes, row_entries(self.centred.X)
        if self.kernel.name != "rbf":
            return self.kernel.rounding(sizes, terms, depth)
        # Far rows are subtracted before they are squared, which leaves only the error of moving.
        capped = np.minimum(sizes, CANCELLATION_FROM / 3)
        rounding = self.kernel.rounding(capped, 3 * terms // 2, depth)  # the sizes are sums too
        moving = 0 if self.origin is None else 4 * EPSILON * np.sqrt(sizes)
        return Rounding(rounding.rows + moving, rounding.columns)

    def feature_norms(self) -> Array:
        """Numbers m with |Kᵢⱼ| ≤ mᵢmⱼ for the `centred` rows."""
        if self.kernel.name == "rbf":
            return np.ones(self.n)
        return self.kernel.feature_norms(self.centred.sizes)


@dataclass(frozen=True, eq=False, kw_only=True)
class PrecomputedGram(Gram):
    """``X`` is K itself. Build it with `definiteness.checked_gram`.

    Attributes
    ----------
    norms : ndarray
        The square root of each row's largest magnitude.
    ridge : ndarray
        A diagonal that is known to make the problem convex. It counts as an error in K.
    """

    norms: Array = field(repr=False)
    ridge: Array = field(repr=False)

    def subset(self, rows: Array) -> Self:
        K = self.X[np.ix_(rows, rows)]
        return replace(self, X=K, norms=self.norms[rows], ridge=self.ridge[rows])

    def diagonal(self) -> Array:
        return self.X.diagonal().copy()

    def block(self, rows: Array | slice, columns: Array | slice) -> Array:
        return np.array(self.X[rows][:, columns])

    def product(self, coefficients: Array) -> Array:
        return self.X @ coefficients

    def rounding(self, depth: float) -> Rounding:
        return Rounding((EPSILON * (depth + 2) + ASYMMETRY) * self.norms, self.norms)

    def feature_norms(self) -> Array:
        return self.norms

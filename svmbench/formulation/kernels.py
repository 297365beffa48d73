"""Kernel values in float64, computed plainly so that the certificate can rest on them."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmbench._util.pool import spread
from svmbench._util.threads import blas_threads, threads_in_force
from svmbench.formulation.matrices import Array, Matrix, density, squared_norms, to_dense

KERNEL_NAMES = ("linear", "poly", "rbf", "precomputed")
EPSILON = 2.0**-52

TILE_ROWS, TILE_COLUMNS = 128, 512
_BANDS_A_ROUND = 64  # each keeps a vector until the round ends
_ENTRY_NS, _THREADED_FROM_ENTRIES = 2, 100_000
# BLAS outruns a sparse product from about this share of non-zeros.
_DENSE_FROM = 0.03
_FEW_ROWS, _SMALL_ENTRIES = 8, 2**20
# γ‖x‖² above this costs ‖x‖² + ‖z‖² − 2x·z more than two digits of the kernel value.
CANCELLATION_FROM = 256.0
_NEGLIGIBLE_EXPONENT = -40.0


class Rounding(NamedTuple):
    """Row i of K @ c is off by at most rowsᵢ · Σⱼ columnsⱼ|cⱼ|."""

    rows: Array
    columns: Array

    def of(self, coefficients: Array) -> Array:
        return self.rows * (self.columns @ np.abs(coefficients))


@dataclass(frozen=True)
class Kernel:
    """A kernel with numbers for its parameters, which mean what they mean in scikit-learn."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def power(self) -> int:
        """The degree of a linear or polynomial kernel."""
        return self.degree if self.name == "poly" else 1

    def block(self, left: Matrix, right: Matrix, left_norms: Array | None = None) -> Array:
        """K between each row of ``left`` and each of ``right``.

        A caller who keeps the `squared_norms` of ``left`` may pass them.
        """
        if right.shape[0] * right.shape[1] <= _SMALL_ENTRIES and right.shape[0] < _FEW_ROWS:
            right = to_dense(right)
        elif min(density(left), density(right)) >= _DENSE_FROM:
            left, right = to_dense(left), to_dense(right)
        dots = to_dense(left @ right.T)
        if self.name == "rbf":
            norms = squared_norms(left) if left_norms is None else left_norms
            return np.exp(self._exponents(dots, left, right, norms), out=dots)
        return self._from_dots(dots)

    def diagonal(self, X: Matrix) -> Array:
        return np.ones(X.shape[0]) if self.name == "rbf" else self._from_dots(squared_norms(X))

    def product(self, left: Matrix, right: Matrix, coefficients: Array) -> Array:
        """K(left, right) @ coefficients, a tile at a time.

        If ``left`` is ``right``, each value between two rows that have coefficients serves both.
        """
        used, symmetric = coefficients.nonzero()[0], left is right
        if left.shape[0] <= TILE_ROWS and 0 < used.size <= TILE_COLUMNS:
            return self.block(left, right[used]) @ coefficients[used]
        order = np.arange(left.shape[0])
        if symmetric:
            order = np.concatenate([used, np.flatnonzero(coefficients == 0)])
        weights, result = coefficients[used], np.zeros(order.size)
        tiles = _Tiles(self, left, right[used])

        def add_band(top: int) -> Array:
            """Sets the band's own sums, and returns what it adds to the rows before it."""
            band, stop = slice(top, top + tiles.height), used.size
            targets, mirrored = tiles.targets(order[band]), symmetric and top < used.size
            earlier = np.zeros(top if mirrored else 0)
            if mirrored:
                stop, own = min(band.stop, stop), coefficients[order[band]]
            for first in range(0, stop, TILE_COLUMNS):
                part = slice(first, min(first + TILE_COLUMNS, stop))
                block = tiles.block(targets, part)
                result[band] += block @ weights[part]
                if mirrored and first < top:
                    earlier[part] = (own @ block)[: top - first]
            return earlier

        def add_bands(start: int, stop: int) -> list[Array]:
            return [add_band(top) for top in tops[start:stop]]

        # BLAS would thread only the dot products, which are the lesser part of a tile.
        threads = threads_in_force() if result.size * used.size > _THREADED_FROM_ENTRIES else 1
        every_top, mirrored_sums = range(0, order.size, tiles.height), np.zeros(used.size)
        with blas_threads(1) if threads > 1 else nullcontext():
            for first in range(0, len(every_top), _BANDS_A_ROUND):
                tops = every_top[first : first + _BANDS_A_ROUND]
                cost = len(tops) * tiles.height * used.size * _ENTRY_NS
                for piece in spread(add_bands, len(tops), cost, threads):
                    for earlier in piece:
                        mirrored_sums[: earlier.size] += earlier
        if symmetric:
            result[: used.size] += mirrored_sums
        result[order] = result.copy()
        return result

    def rounding(self, sizes: Array, terms: int, depth: float) -> Rounding:
        """The worst rounding of a product with K in float64, in any order of summation.

        ``sizes`` are γ‖x‖², a dot product has at most ``terms`` terms, and at most ``depth``
        additions lie between a kernel value and the total.
        """
        if self.name == "rbf":
            # An exponent's error grows with both rows' sizes, but K is tiny unless they are alike.
            return Rounding(EPSILON * ((terms + 6) * (3 * sizes + 1) + depth), np.ones(sizes.size))
        norms = self.feature_norms(sizes)
        return Rounding(EPSILON / 2 * (self.power * (terms + 8) + depth + 2) * norms, norms)

    def feature_norms(self, sizes: Array) -> Array:
        """From γ‖x‖², numbers m with |K(x, z)| ≤ m(x) · m(z). Not for the RBF kernel."""
        return (sizes + abs(self.coef0)) ** (self.power / 2)

    def _from_dots(self, dots: Array) -> Array:
        if self.name == "linear":
            return dots
        dots *= self.gamma
        dots += self.coef0
        # Repeated products are many times faster than pow().
        power = np.ones_like(dots)
        for _ in range(self.degree):
            power *= dots
        return power

    def _exponents(self, dots: Array, left: Matrix, right: Matrix, left_norms: Array) -> Array:
        """Overwrite ``dots`` with −γ‖x − z‖²."""
        left_size, right_size = self.gamma * left_norms, self.gamma * squared_norms(right)
        dots *= 2 * self.gamma
        dots -= left_size[:, None]
        dots -= right_size
        if left_size.max(initial=0) + right_size.max(initial=0) > CANCELLATION_FROM:
            size = left_size[:, None] + right_size
            matters = dots > _NEGLIGIBLE_EXPONENT - (left.shape[1] + 6) * EPSILON * size
            rows, columns = np.nonzero(matters & (size > CANCELLATION_FROM))
            step = 1 + int(2**20 / (1 + left.shape[1] * max(density(left), density(right))))
            for first in range(0, rows.size, step):
                i, j = rows[first : first + step], columns[first : first + step]
                differences = left[i] - right[j]
                if isinstance(differences, np.matrix):
                    differences = np.asarray(differences)
                dots[i, j] = -self.gamma * squared_norms(differences)
        return dots


class _Tiles:
    """Blocks of K between some rows of ``left`` and a run of ``sources``."""

    def __init__(self, kernel: Kernel, left: Matrix, sources: Matrix) -> None:
        self._kernel, self._left = kernel, left
        self._dense = density(left) >= _DENSE_FROM
        self._sources = to_dense(sources) if self._dense else sources
        # Each sparse product has a large fixed cost, so sparse tiles are taller.
        self.height = TILE_ROWS if self._dense else 32 * TILE_ROWS
        self._extended = None
        if self._dense and kernel.name == "rbf":
            sizes = kernel.gamma * squared_norms(self._sources)
            self._room = CANCELLATION_FROM - sizes.max(initial=0)
            scaled = 2 * kernel.gamma * self._sources
            self._extended = np.column_stack([scaled, -sizes, -np.ones(sizes.size)])

    def targets(self, rows: Array) -> tuple[Matrix, Array | None]:
        """The rows and, if their exponents are safe from cancellation, the rows extended."""
        X = to_dense(self._left[rows]) if self._dense else self._left[rows]
        if self._extended is None:
            return X, None
        sizes = self._kernel.gamma * squared_norms(X)
        return X, np.column_stack(
            [X, np.ones(sizes.size), sizes]
        ) if sizes.max() <= self._room else None

    def block(self, targets: tuple[Matrix, Array | None], part: slice) -> Array:
        X, extended = targets
        if extended is None or self._extended is None:
            return self._kernel.block(X, self._sources[part])
        # Two more columns make the whole exponent one matrix product.
        exponents = extended @ self._extended[part].T
        return np.exp(exponents, out=exponents)

"""Rows of K @ β in double-double arithmetic, for where float64's rounding decides the verdict."""

import numpy as np

from svmbench.formulation.certificate.double_double import (
    UNIT,
    DoubleDouble,
    dot_error,
    dots,
    exact_sum,
    squares,
)
from svmbench.formulation.gram import Gram, PrecomputedGram
from svmbench.formulation.matrices import Array, in_every_row, row_entries, transposed

_TILE = 256
_LINEAR_TILE_ENTRIES = 2**18


def precise_product(
    gram: Gram, rows: Array, coefficients: DoubleDouble
) -> tuple[DoubleDouble, Array]:
    """These rows of K @ coefficients for the centred Gram, and a bound on the error of each."""
    used = coefficients.high.nonzero()[0]
    weights = coefficients.at(np.s_[None, used])
    linear, tile = gram.kernel.name == "linear", _TILE
    if linear:
        tile = max(_LINEAR_TILE_ENTRIES // (row_entries(gram.X) + 1), tile)
        w = DoubleDouble(*np.zeros((2, 1, gram.X.shape[1])))
        for part in _parts(used.size, tile):
            columns = DoubleDouble(*map(transposed, _centred_rows(gram, used[part])))
            w = w.plus(dots(weights.at(np.s_[:, part]), columns))
    total = DoubleDouble(*np.zeros((2, rows.size, 1)))
    for band in _parts(rows.size, tile):
        if linear:
            sums = dots(_centred_rows(gram, rows[band]), w)
        else:
            sums = total.at(band)
            for part in _parts(used.size, tile):
                block = _block(gram, rows[band], used[part])
                sums = sums.plus(dots(block, weights.at(np.s_[:, part])))
        total.high[band], total.low[band] = sums
    return total.at(np.s_[:, 0]), _error(gram, rows, used, np.abs(weights.high[0]), tile)


def _error(gram: Gram, rows: Array, used: Array, weights: Array, tile: int) -> Array:
    norms, tiles = gram.feature_norms(), len(_parts(used.size, tile))
    summing = tiles * dot_error(min(used.size, tile)) * weights.max(initial=0)
    entry: float | Array = 16 * (tiles + 2) * UNIT
    if gram.kernel.name == "rbf":
        exponent = 8 * dot_error(row_entries(gram.centred.X)) * (3 * gram.centred.sizes[rows] + 1)
        return summing + (entry + exponent + 8 * float(np.finfo(np.longdouble).eps)) * weights.sum()
    if not isinstance(gram, PrecomputedGram):
        entry += 2 * gram.kernel.power * dot_error(row_entries(gram.centred.X))
    return norms[rows] * np.linalg.norm(norms[used]) * (summing + entry * weights.sum())


def _block(gram: Gram, rows: Array, columns: Array) -> DoubleDouble:
    if isinstance(gram, PrecomputedGram):
        return exact_sum(gram.block(rows, columns), gram.block(columns, rows).T).scaled(0.5)
    kernel, gamma = gram.kernel, DoubleDouble(gram.kernel.gamma, 0.0)
    left, right = _centred_rows(gram, rows), _centred_rows(gram, columns)
    products = dots(left, right)
    if kernel.name == "rbf":
        sizes = squares(left).at(np.s_[:, None]).plus(squares(right))
        high, low = products.scaled(2).plus(sizes.scaled(-1)).times(gamma)
        values = np.exp(np.minimum(high.astype(np.longdouble) + low, 0).clip(-200))
        high = values.astype(np.float64)
        return DoubleDouble(high, (values - high).astype(np.float64))
    base = products.times(gamma).plus(DoubleDouble(kernel.coef0, 0.0))
    power = DoubleDouble(np.ones_like(base.high), np.zeros_like(base.high))
    for _ in range(kernel.degree):
        power = power.times(base)
    return power


def _centred_rows(gram: Gram, rows: Array) -> DoubleDouble:
    X = gram.X[rows]
    return (
        DoubleDouble(X, 0 * X)
        if gram.origin is None
        else exact_sum(X, -in_every_row(gram.origin, X))
    )


def _parts(size: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, size, step)]

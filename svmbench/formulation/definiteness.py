"""Whether a precomputed matrix is a kernel. For any other, the certificate would prove nothing.

A kernel that was rounded, in float32 or in a text file, can be slightly indefinite. It is accepted
if a ridge that its rounding explains makes it convex, and the certificate then counts that ridge.
Each row is judged against its own size, so that one huge entry excuses no other row.
"""

from typing import Any

import numpy as np

from svmbench._util.forking import importing
from svmbench.errors import InputError
from svmbench.formulation.gram import ASYMMETRY, PrecomputedGram
from svmbench.formulation.kernels import EPSILON, Kernel
from svmbench.formulation.matrices import Array

NOT_CONVEX = "is not positive semidefinite, so the problem is not a convex QP"

_FLOAT32_ERROR = 1e-6
"""A kernel value that was computed in float32 may be off by this share."""
_FLOAT32_DIGITS = 9
_COARSEST_ROUNDING = 0.0051
"""Entries with fewer digits than this share of the diagonal are taken to be exact."""
_TILE, _SAMPLE = 192, 64


def checked_gram(K: Array, balanced: bool, negligible: float = 0.0) -> PrecomputedGram:
    """K, once it is known to be a kernel. A ridge below ``negligible`` allows a quicker check."""
    n = K.shape[0]
    if K.shape != (n, n):
        raise InputError(f"A precomputed kernel must be a square matrix, not {K.shape}.")
    norms = np.sqrt(np.maximum(K.max(axis=1), -K.min(axis=1))) + np.finfo(float).tiny ** 0.5
    if (asymmetry := _asymmetry(K, norms)) > ASYMMETRY:
        if asymmetry > _FLOAT32_ERROR and _asymmetry(K, np.sqrt(_rounding(K, balanced)[0])) > 2.1:
            raise InputError("A precomputed kernel must be symmetric.")
        K = K / 2 + K.T / 2
    ridge = None
    if _FLOAT32_ERROR * np.sqrt(n) * norms.max() ** 2 < negligible:
        ridge = convex_ridge(K, np.zeros(n), balanced, np.float32)
    if ridge is None:
        ridge = convex_ridge(K, np.zeros(n), balanced)
    for share in (1 / 16, 1):
        if ridge is None:
            ridge = convex_ridge(K, share * _rounding(K, balanced)[1], balanced)
    if ridge is None:
        raise InputError(f"The precomputed kernel {NOT_CONVEX}.")
    return PrecomputedGram(K, Kernel("precomputed"), balanced, norms=norms, ridge=ridge)


def convex_ridge(K: Array, ridge: Array, balanced: bool, dtype: Any = np.float64) -> Array | None:
    """``ridge`` plus this check's own rounding, if K + diag(ridge) has a Cholesky factor.

    If ``balanced``, only directions with Σβ = 0 count. Measuring from one row removes the others.
    """
    with importing:
        from scipy.linalg import get_lapack_funcs

    n = K.shape[0]
    scales, shifts = np.abs(K.diagonal()) + ridge, np.zeros(n)
    if balanced:
        anchor = _anchor(K)
        shifts = K[anchor] - (K[anchor, anchor] + ridge[anchor]) / 2
        scales += 2 * np.abs(K[anchor]) + scales[anchor]
    roots = np.sqrt(np.maximum(scales, np.finfo(float).tiny))
    own = 8 * n * EPSILON if dtype is np.float64 else np.sqrt(n) * _FLOAT32_ERROR / 8
    scaled = np.empty((n, n), dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        for a, b in _lower_tiles(n):
            scaled[a, b] = (K[a, b] - shifts[a, None] - shifts[b]) / np.outer(roots[a], roots[b])
        np.fill_diagonal(scaled, scaled.diagonal() + ridge / roots**2 + own)
    if balanced:
        scaled[anchor] = scaled[:, anchor] = 0
        scaled[anchor, anchor] = 1
    factor, failed = get_lapack_funcs("potrf", [scaled])(scaled.T, overwrite_a=True, clean=False)
    return None if failed or not np.isfinite(factor.diagonal()).all() else ridge + 2 * own * scales


def _rounding(K: Array, balanced: bool) -> tuple[Array, Array]:
    """For each row, the error that its stored digits allow, and the ridge that errors explain."""
    n, anchor = K.shape[0], _anchor(K)
    sizes = np.maximum(np.abs(K.diagonal()), np.abs(K[anchor])) + np.finfo(float).tiny
    sample = np.abs(K[:: 1 + n // _SAMPLE, :: 1 + n // (_SAMPLE + 7)]).ravel()
    sample = sample[sample > 1e-290]
    stored = np.zeros(n)
    if (decimals := _decimals(sample)) is not None:
        stored += 0.5 * 10.0**-decimals
    digits = _decimals(sample / 10 ** np.ceil(np.log10(sample)))
    if digits is not None:
        stored = np.maximum(stored, 0.5 * 10 ** (np.ceil(np.log10(sizes)) - digits))
    if np.median(stored / sizes) > _COARSEST_ROUNDING:
        stored[:] = 0
    with np.errstate(over="ignore"):
        single = digits is not None or (sample.astype(np.float32) == sample).all()
    # Full digits vouch for a constant that all entries share, which then excuses nothing.
    spread = np.abs(K.diagonal() - 2 * K[anchor] + K[anchor, anchor])
    computed = sizes if single or not balanced else np.minimum(sizes, spread + np.median(spread))
    # Independent errors in n² entries move an eigenvalue by about √n times one of them.
    ridge = min(n, 6 * np.sqrt(n)) * stored + np.sqrt(n) * _FLOAT32_ERROR * computed
    return stored + _FLOAT32_ERROR * sizes, ridge


def _decimals(values: Array) -> int | None:
    """The fewest decimal places that hold all ``values``, unless that is beyond float32's."""
    for places in range(_FLOAT32_DIGITS + 1):
        scaled = np.minimum(values, 1e16) * 10.0**places
        if (np.abs(scaled - scaled.round()) <= 8 * EPSILON * scaled).all():
            return places
    return None


def _anchor(K: Array) -> int:
    """The row to measure from. The smallest adds the least rounding to the others."""
    return int(np.abs(K.diagonal()).argmin())


def _asymmetry(K: Array, norms: Array) -> float:
    """The largest |Kᵢⱼ − Kⱼᵢ| ÷ (normᵢ · normⱼ)."""
    worst = 0.0
    with np.errstate(over="ignore"):
        for a, b in _lower_tiles(K.shape[0]):
            if (difference := K[a, b] - K[b, a].T).any():
                worst = max(worst, (np.abs(difference) / np.outer(norms[a], norms[b])).max())
    return worst


def _lower_tiles(n: int) -> list[tuple[slice, slice]]:
    """Pieces that stay in the processor's cache, even when read by columns."""
    bands = [slice(top, top + _TILE) for top in range(0, n, _TILE)]
    return [(a, b) for count, a in enumerate(bands, 1) for b in bands[:count]]

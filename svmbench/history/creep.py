"""Slowdowns that come in steps too small for any one comparison to find.

A trial's levels over a series of runs are fitted with a ramp: flat, rising from one run to
another, and flat again. The best ramp says where the time went, and how much of it.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.ndimage import median_filter

from svmbench.analysis.profiles import evenly_spaced
from svmbench.formulation import Array

FEWEST_RUNS = 3
_MOST_CORNERS = 60
# A few runs say little about their own scatter, so the repeats' estimate counts as this many more.
_PRIOR_RUNS = 3


@dataclass(frozen=True)
class Ramp:
    """From position ``start`` to ``end`` the level rose by ``rise``."""

    start: int
    end: int
    rise: float
    standard_error: float
    degrees_of_freedom: int


def fit_ramp(levels: Array, variances: Array) -> Ramp:
    """The ramp with the least squared error, weighted by each run's precision."""
    # The median damps the weights, since a variance from five repeats is itself noisy.
    variances = (variances + np.median(variances)) / 2
    # A run far from both its neighbours is less precise than its repeats say.
    strayed = levels - median_filter(levels, 3, mode="nearest")
    weights = 1 / (variances + strayed**2 / 2)
    corners, shapes = _ramps(levels.size)
    shapes = shapes - np.average(shapes, axis=1, weights=weights)[:, None]
    centred = levels - np.average(levels, weights=weights)
    norms = shapes**2 @ weights
    rises = shapes @ (weights * centred) / norms
    best = int(np.argmax(rises**2 * norms))
    freedom = levels.size - 2 + _PRIOR_RUNS
    scatter = (weights @ (centred - rises[best] * shapes[best]) ** 2 + _PRIOR_RUNS) / freedom
    return Ramp(*corners[best], float(rises[best]), float(np.sqrt(scatter / norms[best])), freedom)


@cache
def _ramps(runs: int) -> tuple[list[tuple[int, int]], Array]:
    corners = list(combinations(evenly_spaced(runs, _MOST_CORNERS).tolist(), 2))
    start, end = np.array(corners).T[:, :, None]
    return corners, ((np.arange(runs) - start) / (end - start)).clip(0, 1)

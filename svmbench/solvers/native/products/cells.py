"""Rows grouped into boxes, so that a product can pass over boxes that are far apart.

A narrow RBF kernel, above all on one-hot columns, is next to zero between most rows.
"""

import math

import numpy as np

from svmbench._util.forking import importing
from svmbench._util.pool import spread
from svmbench.formulation import Array, Gram
from svmbench.formulation.matrices import to_dense
from svmbench.solvers.native.products.points import Points

_LEAST_ROWS, _MOST_COLUMNS, _SAMPLED = 8000, 128, 100
_MOST_NEAR = 0.4
"""With a larger share of pairs near each other, looking for them costs more than it saves."""
_LEAVES = 200
_NEGLIGIBLE_SHARE, _NEGLIGIBLE = 1 / 16, 1e-6
"""A value is dropped if it is below this share of the rounding in others, and below this."""
BUILDING_NS, CELL_NS = 20, 50_000
"""The cost of finding the cells, for each entry of X, and of visiting one in a product."""


def negligible_value(points: Points) -> float:
    return min(_NEGLIGIBLE_SHARE * points.rounding, _NEGLIGIBLE)


def is_mostly_negligible(gram: Gram, points: Points) -> bool:
    """Whether, judging by a sample, `Cells` could be of use."""
    if gram.kernel.name != "rbf" or gram.n < _LEAST_ROWS or gram.X.shape[1] > _MOST_COLUMNS:
        return False
    sample = slice(None, None, gram.n // _SAMPLED)
    return bool((gram.centred.block(sample, sample) > negligible_value(points)).mean() < _MOST_NEAR)


class Cells:
    """The leaves of a k-d tree, and which of them are near enough to matter to each other."""

    def __init__(self, gram: Gram, points: Points) -> None:
        with importing:
            from scipy.spatial import cKDTree

        X = to_dense(gram.centred.X)
        # Cutting the widest side in the middle parts one-hot columns first.
        tree = cKDTree(X, gram.n // _LEAVES, balanced_tree=False)
        leaves, nodes = [], [tree.tree]
        while nodes:
            if (node := nodes.pop()).lesser is None:
                leaves.append(tree.indices[node.start_idx : node.end_idx])
            else:
                nodes += node.lesser, node.greater
        low, high = (np.array([end(X[rows], 0) for rows in leaves]) for end in (np.min, np.max))
        reach = -math.log(negligible_value(points)) / gram.kernel.gamma
        gaps = (np.maximum(low - high[k], low[k] - high).clip(0) for k in range(len(leaves)))
        near = np.array([np.vecdot(gap, gap) < reach for gap in gaps])
        # Leaves with the same neighbours are one cell.
        _, first, cells = np.unique(near, True, True, axis=0)
        self._points, self._near = points, near[first][:, first]
        self._cells = np.empty(gram.n, np.min_scalar_type(first.size))
        for rows, cell in zip(leaves, cells, strict=True):
            self._cells[rows] = cell
        shares = np.bincount(self._cells) / gram.n
        self._near_share = float(shares @ self._near @ shares)

    def saves_time(self, nanoseconds: float) -> bool:
        """Whether a product that would take so long is quicker by cells."""
        cost = self._near_share * nanoseconds + CELL_NS * len(self._near)
        return cost < 2 * _MOST_NEAR * nanoseconds

    def product(self, targets: Array, sources: Array, weights: Array, threads: int) -> Array:
        """`Points.product`, without the negligible values."""
        points, sums, source_cells = self._points, np.empty(targets.size), self._cells[sources]
        order = self._cells[targets].argsort(kind="stable")
        edges = self._cells[targets[order]].searchsorted(np.arange(len(self._near) + 1))

        def work(start: int, stop: int) -> None:
            for cell in range(start, stop):
                own, near = order[edges[cell] : edges[cell + 1]], self._near[cell][source_cells]
                sums[own] = points.product(targets[own], points, sources[near], weights[near], 1)

        cost = self._near_share * targets.size * sources.size * points.entry_ns
        spread(work, len(self._near), cost, threads, pieces=8 * threads)
        return sums

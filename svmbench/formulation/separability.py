"""Whether a hard margin exists: do the classes' convex hulls in feature space stay apart?

The nearest points of the hulls come from non-negative least squares on a working set, which
takes in the rows on the wrong side of the current plane until either answer is proved.
"""

from time import monotonic

import numpy as np

from svmbench._util.forking import importing
from svmbench.formulation.certificate import Certificate
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import DualQP, Family

_TOUCHING = 1e-12
"""Hulls this close, in squared distance over the largest centred Kᵢᵢ, count as touching."""
_NO_MARGIN = 1e-10
"""The same for an answer that does not certify. Solvers stall before they get closer."""
_FIRST_ROWS_A_CLASS = 32
_MOST_WORKING_ROWS = 800


def has_no_margin(proof: Certificate) -> bool:
    """Return whether the optimum of a ν-SVC or a one-class SVM is w = 0, to within rounding.

    A gap below 1 proves that the optimal objective −½‖w‖² is negative, however small it is.
    """
    family = proof.qp
    if not family.formulation.no_margin:
        return False
    # With t = 0, βᵀKβ = Σ α·slack − Σ offset·total.
    squared_norms = np.add.reduceat(proof.alpha * proof.slack, family.edges[:-1])
    squared_norms -= (proof.offsets * family.totals).sum(axis=1)
    size = np.median(family.gram.feature_norms()) ** 2
    return bool(
        (squared_norms <= _NO_MARGIN * size * family.totals[:, 0] ** 2)[proof.gaps >= 1].any()
    )


def is_separable(family: Family, seconds: float = 10.0) -> bool | None:
    """Whether the kernel separates every pair of classes, or None if that stays undecided."""
    deadline, verdicts = monotonic() + seconds, set()
    for qp in family:
        verdicts.add(_separates(qp.centred, deadline))
        if False in verdicts:
            return False
    return None if None in verdicts else True


def _separates(qp: DualQP, deadline: float) -> bool | None:
    sides = [np.flatnonzero(qp.y == sign) for sign in (1, -1)]
    working = np.concatenate([side[:: 1 + side.size // _FIRST_ROWS_A_CLASS] for side in sides])
    # A sample's mean stands for the mean, which would cost a pass over all of K.
    mean = np.zeros(qp.n)
    mean[working] = 1 / working.size
    to_mean = qp.gram.product(mean)
    size = float((qp.Q.diagonal() - 2 * to_mean + mean @ to_mean).max())
    if not size > 0:
        return False

    previous = np.inf
    while working.size <= _MOST_WORKING_ROWS and monotonic() < deadline:
        weights = np.zeros(qp.n)
        try:
            weights[working] = _nearest_points(qp.Q.rows(working, working) / size, qp.y[working])
        except RuntimeError:  # the least-squares solver's iteration limit
            return None
        margins = (qp.Q @ weights) / size
        squared_distance = float(weights @ margins)
        if squared_distance <= _TOUCHING:
            return False
        clearance = sum(margins[side].min() for side in sides)
        if clearance > 0 and clearance**2 > _TOUCHING * squared_distance:
            return True
        if squared_distance >= previous:
            return None
        previous = squared_distance
        used = np.flatnonzero(weights)
        count = _FIRST_ROWS_A_CLASS + used.size // 2
        worst = [side[np.argsort(margins[side])[:count]] for side in sides]
        working = np.unique(np.concatenate([used, *worst]))
    return None


def _nearest_points(Q: Array, y: Array) -> Array:
    """Weights, summing to 1 in each class, of the nearest points of the two hulls."""
    with importing:
        from scipy.optimize import nnls

    values, vectors = np.linalg.eigh(Q)
    significant = values > 1e-15 * values[-1]
    factor = (vectors[:, significant] * np.sqrt(values[significant])).T
    # The objective is homogeneous, so a light penalty on Σα = 1 changes only the scale. yᵀα = 0
    # has to hold outright, hence its weight.
    system = np.vstack([1e4 * y, np.ones(y.size), factor])
    target = np.zeros(system.shape[0])
    target[1] = 1
    weights = nnls(system, target, maxiter=30 * y.size)[0]
    positive = y > 0
    return weights / np.where(positive, weights @ positive, weights @ ~positive)

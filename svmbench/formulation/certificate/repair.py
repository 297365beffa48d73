"""From what a solver returned to a feasible α."""

import math
from typing import Any

import numpy as np

from svmbench.errors import SolverError
from svmbench.formulation.kernels import EPSILON
from svmbench.formulation.matrices import Array, as_floats
from svmbench.formulation.problem import DualQP, Family

RESIDUE = 64 * EPSILON
"""What arithmetic leaves of an α that should be on a bound, as a share of the largest."""
_BALANCING_STEPS = 5


def checked_alpha(problem: Family, alpha: Any) -> Array:
    """What a solver returned, as a float64 vector."""
    if alpha is None:
        raise SolverError("The solver returned no α.")
    try:
        vector = as_floats(alpha)
    except (TypeError, ValueError) as error:
        raise SolverError(f"The solver returned a {type(alpha).__name__}, not α.") from error
    if vector.shape not in ((problem.n,), (problem.n, 1)):
        raise SolverError(f"The solver returned α of shape {vector.shape}, not ({problem.n},).")
    if not np.isfinite(vector).all():
        raise SolverError("The solver returned α with NaN or infinite entries.")
    return vector.ravel()


def infeasibility(qp: DualQP, alpha: Array) -> float:
    """How far α is from the box and from Aα = b, relative to its size."""
    size = np.abs(alpha)
    if not (largest := size.max()):
        return float(qp.totals.any())
    outside = np.maximum(-alpha, alpha - qp.ub).max() / largest
    sums = np.bincount(qp.groups, qp.y * (alpha / largest))
    total = max((size / largest).sum(), np.abs(qp.totals).sum() / largest)
    return float(max(outside, np.abs(sums - qp.totals[0] / largest).max() / total))


def repair(qp: DualQP, alpha: Array) -> Array:
    """A feasible α near this one, free of what rounding left in it."""
    alpha = feasible(qp, alpha)
    _clear_residue(qp, alpha)
    for group in range(qp.totals.size):
        _balance_exactly(qp, alpha, group)
    return alpha


def feasible(qp: DualQP, alpha: Array) -> Array:
    """Clip α to the box, and restore each group's total to within rounding."""
    alpha = np.minimum(np.maximum(alpha, 0), qp.ub)
    if qp.totals.size == 1 and qp.formulation.balanced:
        _scale_heavier_side_down(alpha, qp.y > 0)
    else:
        for group, total in enumerate(np.abs(qp.totals[0])):
            members = qp.groups == group
            alpha[members] = _with_total(alpha[members], qp.ub[members], total)
    return alpha


def imbalance(qp: DualQP, alpha: Array, group: int) -> float:
    """Σβ less its required total, with no rounding error in the sum."""
    beta = (qp.y * alpha)[(qp.groups == group) & (alpha > 0)]
    try:
        return math.fsum([*beta.tolist(), -qp.totals[0, group]])
    except OverflowError:
        return math.inf


def imbalance_error(excess: Any, alpha: Array, target: Array, norms: Array) -> Array:
    """How far the scores are from those of the exactly feasible α that is next to this one.

    ``norms`` are measured from the user's own origin, so that it holds for their own check too.
    """
    shift = np.abs(target).max(axis=-1, keepdims=True) / alpha.sum(axis=-1, keepdims=True)
    return 4 * excess * (norms * norms.max(axis=-1, keepdims=True) + shift)


def _scale_heavier_side_down(alpha: Array, positive: Array) -> None:
    totals = alpha @ ~positive, alpha @ positive
    # Scaling cannot mend an imbalance of rounding's own size, and would only stir α's last digits.
    if not abs(totals[0] - totals[1]) <= RESIDUE / 4 * max(totals):
        heavier = positive if totals[1] > totals[0] else ~positive
        scaled = alpha[heavier] / max(totals) * min(totals)
        alpha[heavier] = np.fmin(scaled, alpha[heavier])


def _with_total(alpha: Array, ub: Array, total: float) -> Array:
    """Move the variables that are between their bounds, or all if those have too little room."""
    missing = total - alpha.sum()
    if abs(missing) <= RESIDUE / 4 * total:
        return alpha
    room = np.minimum(alpha, ub - alpha)
    if room.sum() < abs(missing):
        room = ub - alpha if missing > 0 else alpha
    return np.clip(alpha + room * (missing / (room.sum() or 1.0)), 0, ub)


def _clear_residue(qp: DualQP, alpha: Array) -> None:
    np.copyto(alpha, qp.ub, where=alpha > (1 - RESIDUE) * qp.ub)
    if (tiny := (alpha > 0) & (alpha <= RESIDUE * alpha.max())).any():
        # A huge row can rightly have a tiny α.
        pull = alpha * qp.gram.feature_norms()[qp.rows]
        alpha[tiny & (pull <= RESIDUE * pull.max())] = 0


def _balance_exactly(qp: DualQP, alpha: Array, group: int) -> None:
    """Put what rounding left of the total into the smallest α with room, which has most digits.

    With features far from zero, even that much would move the model.
    """
    for step in range(_BALANCING_STEPS):
        if not (excess := imbalance(qp, alpha, group)):
            return
        room = np.minimum(alpha, qp.ub - alpha)
        if step > 1:  # no free α has the digits, so one may have to leave its upper bound
            room = np.where(qp.y * excess > 0, alpha, room)
        movable = np.flatnonzero((qp.groups == group) & (room > 1024 * abs(excess)))
        if movable.size:
            smallest = movable[alpha[movable].argmin()]
            alpha[smallest] -= qp.y[smallest] * excess

"""The duality gap of a feasible α, from Kβ and a bound on that product's error.

With the residual r = t − Kβ − offset, the primal objective exceeds the dual by the *excess*
Σ max((high − β)·r, (low − β)·r), where low and high bound β. Any offset gives a valid bound.

The relative gap is excess ÷ (S + excess), or excess ÷ −D where D is negative. S is the dual
objective D = ½‖w‖² + Σ α·ξ, with ξ = y ∘ (t − Kβ − bias), after each α and each ξ is capped. An
outlier's loss is a constant that says nothing about the model, and the caps keep it out of S.

Arrays here have a row for each problem, so that thousands of small ones can be judged at once.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from svmbench.formulation.kernels import EPSILON
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import Family

_LEAST_ASSUMED_TOLERANCE = 1e-9
_ENDS = np.array([1 - 1e-12, 1 + 1e-12])


class Problems(NamedTuple):
    """Centred problems of one length. ``sizes`` are what the rounding of t is relative to."""

    y: Array
    ub: Array
    target: Array
    sizes: Array
    groups: Array
    totals: Array
    alpha_caps: Array
    residual_cap: float
    scalable: bool
    hard_margin: bool

    @classmethod
    def of(cls, family: Family, numbers: Any = slice(None), variables: Any = None) -> Self:
        """The problems with these ``numbers`` and ``variables``, or by default the only one."""
        family = family.centred
        y, ub, target, groups = (
            each[variables] for each in (family.y, family.ub, family.target, family.groups)
        )
        sizes = np.abs(target)
        if family.formulation.is_regression:  # whose t is itself a rounded difference
            sizes += np.abs(family.labels[family.rows[variables]])
        caps = family.alpha_caps[numbers, None], family.residual_cap
        kind = family.formulation.scalable, family.hard_margin
        return cls(y, ub, target, sizes, groups, family.totals[numbers], *caps, *kind)


class Scores(NamedTuple):
    """Kβ for each variable is ``level`` + ``values``, to within ``errors``."""

    values: Array
    errors: Array
    level: float = 0.0


class Bounds(NamedTuple):
    """``gap`` holds whatever the errors are, and the true gap is not much below ``least_gap``.

    ``slack`` is −y ∘ r: how far each variable is beyond its margin.
    """

    offsets: Array
    slack: Array
    dual: Array
    primal: Array
    gap: Array
    least_gap: Array

    def undecided(self, tolerance: float | None) -> Array:
        """Whether rounding stands in the way of ``tolerance``, or else of a power of ten."""
        aim: Any = tolerance or np.maximum(
            10 ** np.floor(np.log10(self.gap * (1 - EPSILON))), _LEAST_ASSUMED_TOLERANCE
        )
        return (self.least_gap <= aim) & (aim < self.gap)


def bounds(qp: Problems, alpha: Array, scores: Scores) -> Bounds:
    """The bounds on each problem's optimum."""
    beta, gradient = qp.y * alpha, qp.target - scores.values
    errors = scores.errors + EPSILON * (qp.sizes + np.abs(scores.values))
    level = scores.level * qp.totals.sum(axis=1)
    dual = (np.vecdot(beta, qp.target + gradient) - level) / 2
    summing = ((alpha != 0).sum(axis=1, keepdims=True) + 8) * EPSILON
    doubt = np.vecdot(alpha, errors + summing * (qp.sizes + np.abs(gradient)))
    half_norm = np.vecdot(beta, scores.values) / 2

    offsets = np.zeros(qp.totals.shape)
    primal = excess = most = np.full(len(alpha), np.inf)
    if not qp.hard_margin:
        for group in range(qp.totals.shape[1]):
            offsets[:, group] = _best_offset(qp, gradient, group)
        slack = _slack(qp, offsets, gradient)
        excess, most = (_excess(qp, alpha, slack, each) for each in (0.0, errors))
        # D + excess would cancel where α is far from the optimum.
        hinge = np.vecdot(qp.ub, np.maximum(-slack, 0))
        primal = (half_norm - level / 2) + (np.vecdot(offsets, qp.totals) + hinge)
    if qp.scalable:
        middle, rescaled = _rescaled(qp, half_norm, scores.values, 0.0)
        if qp.hard_margin or (rescaled < np.inf).any():
            better = (rescaled < primal) | qp.hard_margin
            offsets[better, 0] = middle[better]
            primal = np.where(better, rescaled, primal)
            excess = np.where(better, rescaled - dual, excess)
            rescaled = _rescaled(qp, half_norm + doubt, scores.values, errors)[1]
            most = np.where(
                half_norm > 0, np.fmin(most, rescaled * (1 + 8 * EPSILON) - dual + doubt), most
            )
            slack = _slack(qp, offsets, gradient)

    most = most * (1 + (alpha.shape[1] + 8) * EPSILON)
    min_scale, max_scale = dual - doubt, np.abs(dual) + doubt
    if qp.residual_cap < np.inf or qp.alpha_caps.min() < np.inf:
        losses = qp.y * (gradient - offsets.mean(axis=1, keepdims=True))
        is_capped = ((alpha > qp.alpha_caps) | (losses > qp.residual_cap)).any(axis=1)
        if is_capped.any():
            low, high = _bound_capped_dual(qp, alpha, scores, losses, errors)
            min_scale = np.where(is_capped, np.minimum(min_scale, low), min_scale)
            max_scale = np.where(is_capped, np.minimum(max_scale, np.abs(high)), max_scale)
    scale = np.maximum(min_scale + most, -dual - doubt)
    bounded = (scale > 0) & (most >= 0) & (most < np.inf)
    gap = np.where(bounded, np.minimum(most / scale * (1 + 8 * EPSILON), 1.0), 1.0)
    # Errors that hide a hard margin's separation leave the true gap unknown.
    least = (2 * excess - most) / (max_scale + excess)
    least = np.where((2 * excess > most) & (most > 0), least, 0.0)
    if qp.hard_margin:
        least[slack.min(axis=1) + 2 * errors.max(axis=1) <= -1] = 1.0
    return Bounds(offsets - scores.level, slack, dual, primal, gap, least)


def _bound_capped_dual(
    qp: Problems, alpha: Array, scores: Scores, losses: Array, loss_errors: Array
) -> tuple[Array, Array]:
    """Return a lower and an upper bound on S, given ξ as ``losses``.

    S is summed directly: subtracting the outliers' terms from D would cancel every digit.
    """
    summation_error = (alpha.shape[1] + 8) * EPSILON
    half_norm = np.vecdot(qp.y * alpha, scores.values) / 2
    norm_error = np.vecdot(alpha, scores.errors + summation_error * np.abs(scores.values))
    capped_alpha = np.minimum(alpha, qp.alpha_caps)
    errors = loss_errors + summation_error * np.abs(losses)
    low, high = (
        np.vecdot(capped_alpha, np.minimum(losses + sign * errors, qp.residual_cap))
        for sign in (-1, 1)
    )
    return np.maximum(half_norm - norm_error, 0) + low, half_norm + norm_error + high


def _slack(qp: Problems, offsets: Array, gradient: Array) -> Array:
    if offsets.shape[1] == 2:
        offsets = np.where(qp.groups, offsets[:, 1:], offsets[:, :1])
    return qp.y * (offsets - gradient)


def _excess(qp: Problems, alpha: Array, slack: Array, errors: Array | float) -> Array:
    return np.maximum((qp.ub - alpha) * (errors - slack), alpha * (slack + errors)).sum(axis=1)


def _rescaled(
    qp: Problems, half_norm: Array, scores: Array, errors: Array | float
) -> tuple[Array, Array]:
    """The bias midway between the classes, and ½‖w‖² once their margins are scaled up to 1."""
    positive = qp.y > 0
    lowest = np.where(positive, scores - errors, np.inf).min(axis=1)
    highest = np.where(positive, -np.inf, scores + errors).max(axis=1)
    margin = (lowest - highest) / 2
    separates = (margin > 0) & (half_norm > 0)
    return -(lowest + highest) / 2, np.where(separates, half_norm / margin / margin, np.inf)


def _best_offset(qp: Problems, gradient: Array, group: int) -> Array:
    """The offset with the least excess, or the middle of the interval that has it.

    The excess's slope starts at minus the room that β has to rise, and gains ubᵢ at each
    variable's gradient, so the minimum is a weighted quantile of the gradients.
    """
    kinks, weights, last = gradient, qp.ub, gradient.shape[1] - 1
    if qp.totals.shape[1] == 2:
        members = qp.groups == group
        kinks, weights = np.where(members, kinks, np.inf), weights * members
        last = members.sum(axis=1, keepdims=True) - 1
    ends = (np.vecdot(weights, qp.y > 0) - qp.totals[:, group])[:, None] * _ENDS
    each = np.arange(len(kinks))[:, None]
    if (qp.ub == qp.ub[:, :1]).all() and np.isfinite(ends).all():
        ordered, places = np.sort(kinks), np.maximum(ends // qp.ub[:, :1], 0)
    else:
        order = kinks.argsort()
        ordered, reached = kinks[each, order], weights[each, order].cumsum(axis=1)
        places = (reached[:, None] < ends[..., None]).sum(axis=2)
    return ordered[each, np.minimum(places, last).astype(np.intp)].sum(axis=1) / 2

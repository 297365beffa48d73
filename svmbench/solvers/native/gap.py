"""The duality gap as the native solvers measure it, from a gradient that they already have.

The dual is: maximise tᵀβ − ½βᵀKβ over low ≤ β ≤ high, with Σβ fixed in each group. Its *gradient*
is t − Kβ. β is optimal when no variable that can rise has a higher gradient than one of its group
that can fall, and the most by which one does is the *violation*.

The bounds are the certificate's, but the code is not, so that each checks the other.
"""

from typing import NamedTuple

import numpy as np

from svmbench.formulation import Array, Certificate, DualQP, Family, certify
from svmbench.formulation.certificate.repair import RESIDUE
from svmbench.formulation.gram import PrecomputedGram
from svmbench.formulation.kernels import EPSILON, Rounding
from svmbench.formulation.matrices import read_only
from svmbench.solvers.native.jit.compiling import compiled, compiled_in_order, inlined

_BISECTIONS = 200


class Iterate(NamedTuple):
    """For each variable: β, its gradient, its bounds and its group."""

    beta: Array
    gradient: Array
    low: Array
    high: Array
    groups: Array

    @classmethod
    def of(cls, family: Family, alpha: Array, gradient: Array) -> "Iterate":
        bounds = family.y * family.ub
        low, high = np.minimum(bounds, 0), np.maximum(bounds, 0)
        return cls(family.y * alpha, gradient, low, high, family.groups.copy())

    def at(self, variables: Array) -> "Iterate":
        return Iterate(*(array[variables] for array in self))


class Origins(NamedTuple):
    """How far centring moved a linear problem's rows, and a regression's targets.

    In the user's own coordinates, an error in Σβ = 0 is magnified by so much.
    """

    rows: float
    labels: float

    @classmethod
    def of(cls, family: Family) -> "Origins":
        return cls(family.gram.origin_norm, abs(family.label_origin))


class Caps(NamedTuple):
    """The largest α and the largest residual that count in the scale of the relative gap."""

    alpha: float
    residual: float


class Gap(NamedTuple):
    """``estimate`` takes the gradient as exact, and ``bound`` allows for its errors.

    ``lasting`` is a bound that holds at any larger C too, or else 1. ``scale`` is the denominator
    of ``estimate``.
    """

    estimate: float
    bound: float
    dual: float
    primal: float
    lasting: float
    scale: float

    def undecided(self, tolerance: float) -> bool:
        """Whether the errors alone could be what keeps it from ``tolerance``."""
        return (
            2 * self.estimate - self.bound <= tolerance < self.bound
            or self.bound == 1 > self.estimate
        )


def assess(
    qp: DualQP, now: Iterate, rounding: Rounding | None = None, travel: Array | None = None
) -> tuple[Certificate, Gap]:
    """The certificate that follows from the gradient, given its ``rounding``.

    That applies to |β|, or to ``travel``, the sum of each β's moves, if the gradient was updated.
    """
    offsets, scratch = np.empty((1, qp.totals.size)), np.empty(qp.n, np.intp)
    if rounding is None:
        errors = norms = np.zeros(qp.n)
    else:
        errors, norms = rounding.of(now.beta if travel is None else travel), rounding.columns
        if isinstance(qp.gram, PrecomputedGram):
            errors += (qp.gram.ridge * np.abs(qp.coefficients(np.abs(now.beta))))[qp.rows]
    origins = Origins(0.0, 0.0) if rounding is None else Origins.of(qp)
    target, totals = qp.centred_target.copy(), read_only(qp.totals[0])
    scalable, caps = qp.formulation.scalable, Caps(float(qp.alpha_caps[0]), qp.residual_cap)
    gap = measure_gap(
        now, target, totals, scalable, caps, errors, norms, origins, offsets[0], scratch
    )
    slack = qp.y * (offsets[0][now.groups] - now.gradient)
    gaps = np.array([gap.estimate if rounding is None else gap.bound])
    return Certificate(qp, np.abs(now.beta), slack, offsets, gaps, -gap.dual, gap.primal), gap


def prove(qp: DualQP, now: Iterate, rounding: Rounding, tolerance: float) -> Certificate:
    """`assess` a fresh gradient, and leave it to the certificate if rounding decides."""
    proof, gap = assess(qp, now, rounding)
    return certify(qp, proof.alpha, tolerance) if gap.undecided(tolerance) else proof


def better(first: Certificate | None, second: Certificate) -> Certificate:
    return first if first is not None and first.gap < second.gap else second


@inlined
def extremes(now: Iterate, group: int) -> tuple[float, float]:
    """The group's highest gradient that can rise, and its lowest that can fall."""
    top, bottom = -np.inf, np.inf
    for i in range(now.beta.size):
        member = now.groups[i] == group
        top = max(top, now.gradient[i] if member & (now.beta[i] < now.high[i]) else -np.inf)
        bottom = min(bottom, now.gradient[i] if member & (now.beta[i] > now.low[i]) else np.inf)
    return top, bottom


@compiled_in_order
def _clear_residue(now: Iterate, totals: Array, norms: Array) -> tuple[float, float]:
    """Put each β that rounding left beside a bound on it.

    Returns how far that, and making the totals exact, can move w, and the totals' own error.
    """
    beta, largest, strongest, widest = now.beta, 0.0, 0.0, 0.0
    moved, imbalance = 0.0, 0.0
    for i in range(beta.size):
        largest, strongest = max(largest, abs(beta[i])), max(strongest, abs(beta[i]) * norms[i])
        widest = max(widest, norms[i] if beta[i] else 0.0)
    for group in range(totals.size):
        total, lost = -totals[group], 0.0
        for i in range(beta.size):
            if beta[i] == 0 or now.groups[i] != group:
                continue
            size, bound = abs(beta[i]), now.low[i] + now.high[i]
            if size <= RESIDUE * largest and size * norms[i] < RESIDUE * strongest:
                moved, beta[i] = moved + size * norms[i], 0.0
            elif size > (1 - RESIDUE) * abs(bound) and widest > 0:
                moved, beta[i] = moved + abs(bound - beta[i]) * norms[i], bound
            following = total + beta[i]
            part = following - total
            total, lost = following, lost + (total - (following - part)) + (beta[i] - part)
        imbalance += abs(total + lost)
    return moved + 4 * imbalance * widest, imbalance


@inlined
def _best_offset(now: Iterate, group: int, scratch: Array) -> float:
    """The offset with the least excess, by bisection among the violators' gradients."""
    top, bottom = extremes(now, group)
    if not top > bottom:
        return (top + bottom) / 2 if bottom - top < np.inf else top if bottom == np.inf else bottom
    count, slope = 0, 0.0  # the excess's slope, from the variables outside the bracket
    for i in range(scratch.size):
        scratch[count] = i
        count += (now.groups[i] == group) & (bottom <= now.gradient[i]) & (now.gradient[i] <= top)
    for _ in range(_BISECTIONS):
        middle, rising, falling = (top + bottom) / 2, 0.0, 0.0
        if not bottom < middle < top:
            break
        for i in scratch[:count]:
            above = now.gradient[i] > middle
            rising += now.high[i] - now.beta[i] if above else 0.0
            falling += 0.0 if above else now.beta[i] - now.low[i]
        higher = slope + falling < rising
        slope += falling if higher else -rising
        kept, bottom, top = 0, np.inf, -np.inf
        for i in scratch[:count]:
            if (now.gradient[i] > middle) == higher:
                scratch[kept], kept = i, kept + 1
                bottom, top = min(bottom, now.gradient[i]), max(top, now.gradient[i])
        if not kept:
            return middle
        count = kept
    return (top + bottom) / 2


@compiled
def measure_gap(
    now: Iterate,
    target: Array,
    totals: Array,
    scalable: bool,
    caps: Caps,
    errors: Array,
    norms: Array,
    origins: Origins,
    offsets: Array,
    scratch: Array,
) -> Gap:
    """Also sets ``offsets``. |Kᵢⱼ| ≤ normsᵢ·normsⱼ."""
    beta, gradient, low, high, groups = now
    moved, imbalance = _clear_residue(now, totals, norms)
    moved += 4 * imbalance * origins.rows
    hard = high[0] - low[0] == np.inf
    for group in range(totals.size):
        offsets[group] = 0.0 if hard else _best_offset(now, group, scratch)
    dual = doubt = half_norm = soft_excess = soft_most = 0.0
    lowest = least = np.inf
    highest = greatest = -np.inf
    for i in range(beta.size):
        score, size = target[i] - gradient[i], abs(target[i]) + abs(gradient[i])
        error = errors[i] + moved * (norms[i] + origins.rows) + 4 * EPSILON * size
        dual += beta[i] * (target[i] + gradient[i]) / 2
        half_norm += beta[i] * score / 2
        doubt += abs(beta[i]) * (error + beta.size * EPSILON * size)
        residual, rise, fall = gradient[i] - offsets[groups[i]], high[i] - beta[i], beta[i] - low[i]
        soft_excess += max(rise * residual, -fall * residual)
        soft_most += max(rise * (residual + error), fall * (error - residual))
        positive = high[i] > 0
        lowest = min(lowest, score if positive else np.inf)
        least = min(least, score - error if positive else np.inf)
        highest = max(highest, -np.inf if positive else score)
        greatest = max(greatest, -np.inf if positive else score + error)
    excess, most = (np.inf, np.inf) if hard else (soft_excess, soft_most)
    lasting = np.inf
    # A model that separates the classes can be scaled up until its margins are 1.
    if scalable and lowest > highest and half_norm > 0:
        rescaled = 4 * half_norm / (lowest - highest) ** 2 - dual
        if rescaled < excess:
            excess, offsets[0] = rescaled, -(lowest + highest) / 2
        if least > greatest:
            lasting = 4 * (half_norm + doubt) / (least - greatest) ** 2 - dual + 2 * doubt
    summing = 1 + (beta.size + 8) * EPSILON
    most = (min(most, lasting) + 2 * imbalance * origins.labels) * summing
    capped_dual, min_capped_dual = dual, dual - doubt
    if caps.alpha < np.inf or caps.residual < np.inf:
        bias = (offsets[0] + offsets[offsets.size - 1]) / 2
        is_capped, capped_loss, min_capped_loss, norm_error = False, 0.0, 0.0, 0.0
        for i in range(beta.size):
            alpha, size = abs(beta[i]), abs(target[i]) + abs(gradient[i])
            loss = gradient[i] - bias if high[i] > 0 else bias - gradient[i]
            error = errors[i] + moved * (norms[i] + origins.rows) + 4 * EPSILON * size
            error += beta.size * EPSILON * (abs(target[i] - gradient[i]) + abs(loss))
            is_capped |= (alpha > caps.alpha) | (loss > caps.residual)
            capped_loss += min(alpha, caps.alpha) * min(loss, caps.residual)
            min_capped_loss += min(alpha, caps.alpha) * min(loss - error, caps.residual)
            norm_error += alpha * error
        if is_capped:
            capped_dual = min(capped_dual, half_norm + capped_loss)
            min_half_norm = max(half_norm - norm_error, 0.0)
            min_capped_dual = min(min_capped_dual, min_half_norm + min_capped_loss)
    return Gap(
        _compute_relative_gap(excess, capped_dual, -dual),
        _compute_relative_gap(most, min_capped_dual, -dual - doubt),
        dual,
        dual + excess,
        _compute_relative_gap(lasting * summing, min_capped_dual, -dual - doubt),
        max(capped_dual + excess, -dual),
    )


@inlined
def _compute_relative_gap(excess: float, capped_dual: float, negated_dual: float) -> float:
    if excess == capped_dual == negated_dual == 0:  # targets inside their tube
        return 0.0
    scale = max(capped_dual + excess, negated_dual)
    return (
        min(abs(excess) / scale * (1 + 8 * EPSILON), 1.0)
        if scale > 0 and abs(excess) < np.inf
        else 1.0
    )

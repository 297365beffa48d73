"""A proof of how good α is, from α alone.

Any feasible α gives a lower bound D on the optimum, and the model that it defines gives an upper
bound P. The gap between them holds whoever produced α. It includes the most that rounding can have
changed it, and where that would decide the verdict, the rows that matter are computed again with
twice the digits.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from svmbench.errors import InputError
from svmbench.formulation.certificate.bounds import Bounds, Problems, Scores, bounds
from svmbench.formulation.certificate.double_double import exact_sum
from svmbench.formulation.certificate.merging import FamilyFigures
from svmbench.formulation.certificate.pairs import are_small, prove_together
from svmbench.formulation.certificate.precise import precise_product
from svmbench.formulation.certificate.record import Certificate
from svmbench.formulation.certificate.repair import (
    checked_alpha,
    imbalance,
    imbalance_error,
    infeasibility,
    repair,
)
from svmbench.formulation.definiteness import convex_ridge
from svmbench.formulation.gram import PrecomputedGram
from svmbench.formulation.kernels import EPSILON
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import DualQP, Family

_MOST_RIDGE_GROWTH = 128
_PRECISE_ENTRIES = 4e6
"""So many entries of K are recomputed in any case. More than a quarter of the rows never are."""


def certify(qp: Family, alpha: Any, tolerance: float | None = None) -> Certificate:
    """Prove how close ``alpha`` is to the optimum of ``qp``, trusting no solver.

    Parameters
    ----------
    qp : DualQP or Family
    alpha : array-like of shape (qp.n,)
    tolerance : float, optional
        The gap that will decide the verdict. Higher precision is used if rounding stands in its
        way or, by default, in the way of any power of ten down to 1e-9.

    Raises
    ------
    SolverError
        If ``alpha`` is not a vector of n finite numbers.
    """
    if not isinstance(qp, Family):
        raise InputError("certify takes a problem that svmbench.formulate has built.")
    alpha = checked_alpha(qp, alpha)
    with np.errstate(all="ignore"):
        if not isinstance(qp, DualQP):
            return _certify_family(qp, alpha, tolerance)
        if _fits_inside_the_tube(qp):
            # Any α but zero is infinitely far off in relative terms, so it is judged against C.
            return _certificate(qp, 0 * qp.ub, _of_zero(qp), (np.abs(alpha) / qp.ub).max())
        repaired = repair(qp, alpha)
        return _certificate(qp, repaired, _prove(qp, repaired, tolerance), infeasibility(qp, alpha))


def _certificate(qp: DualQP, alpha: Array, found: Bounds, error: float) -> Certificate:
    objectives = 0.0 - float(found.dual.sum()), float(found.primal.sum())
    slack = found.slack.ravel()
    return Certificate(qp, alpha, slack, found.offsets, found.gap, *objectives, float(error))


def _certify_family(family: Family, alpha: Array, tolerance: float | None) -> Certificate:
    figures = FamilyFigures.empty(family)
    together = are_small(family, alpha)
    for k in prove_together(figures, alpha, tolerance) if together else range(len(family)):
        figures.take(k, certify(family[k], alpha[family.variables(k)], tolerance))
    return figures.certificate()


def _prove(qp: DualQP, alpha: Array, tolerance: float | None) -> Bounds:
    """The bounds in float64, then with whatever precision the verdict needs."""
    gram, coefficients, problem = qp.gram, qp.coefficients(alpha), Problems.of(qp)
    scores = Scores(gram.centred.product(coefficients), gram.product_error(coefficients))
    ridge = gram.ridge if isinstance(gram, PrecomputedGram) else 0.0
    unbalanced: Array | float = 0.0
    if excess := sum(abs(imbalance(qp, alpha, group)) for group in range(qp.totals.size)):
        norms = gram.feature_norms() + gram.origin_norm
        unbalanced = imbalance_error(excess, alpha, qp.target, norms)

    def judged() -> Bounds:
        errors = scores.errors + unbalanced + ridge * np.abs(coefficients)
        rows = qp.rows[None]
        return bounds(problem, alpha[None], Scores(scores.values[rows], errors[rows], scores.level))

    found = judged()
    if not found.undecided(tolerance)[0]:
        return found
    if np.any(ridge * np.abs(coefficients) > scores.errors):
        ridge = _ridge_on_settled_rows(qp, alpha, found.slack[0])
        found = judged()
    if found.undecided(tolerance)[0] and alpha.any():
        scores = _recomputed(qp, alpha, scores, found.slack[0])
        found = judged()
    return found


def _recomputed(qp: DualQP, alpha: Array, scores: Scores, slack: Array) -> Scores:
    """The scores again, precisely for each row that adds to the gap or might."""
    reach = 4 * scores.errors[qp.rows] + 4 * np.median(scores.errors)
    settled = ((alpha == 0) & (slack > reach)) | ((alpha == qp.ub) & (slack < -reach))
    rows = np.unique(qp.rows[~settled])
    beta = (qp.y * alpha).reshape(-1, qp.gram.n)
    coefficients = exact_sum(beta[0], beta[1:].sum(axis=0))
    entries = rows.size * np.count_nonzero(coefficients.high)
    costly = qp.kernel.name != "linear" and entries > _PRECISE_ENTRIES and 4 * rows.size > qp.gram.n
    if costly or not rows.size:
        return scores
    precise, precise_errors = precise_product(qp.gram, rows, coefficients)
    # A constant that all scores share would take up float64's digits, so it is kept apart.
    level = float(precise.high[0])
    values = scores.values - level
    errors = scores.errors + EPSILON * np.abs(values)
    values[rows], errors[rows] = (precise.high - level) + precise.low, precise_errors
    return Scores(values, errors + EPSILON * np.abs(values) + 2.0**-104 * abs(level), level)


def _ridge_on_settled_rows(qp: DualQP, alpha: Array, slack: Array) -> Array:
    """A ridge that spares the rows on the margin, if one makes a rounded kernel convex.

    A row that is held against its bound can take slack ÷ C of it at no cost to the gap.
    """
    gram = qp.gram
    assert isinstance(gram, PrecomputedGram)
    spare = np.where(alpha < qp.ub / 2, slack, -slack) / qp.ub
    spare = spare.reshape(-1, gram.n).min(axis=0).clip(0, _MOST_RIDGE_GROWTH * gram.ridge) / 2
    ridge = convex_ridge(gram.X, spare, gram.balanced)
    return gram.ridge if ridge is None else ridge


def _fits_inside_the_tube(qp: DualQP) -> bool:
    """Whether a constant is within ε of every target, so that α = 0 is exactly optimal."""
    if "epsilon" not in qp.formulation.parameters:
        return False
    spread = Fraction(qp.labels.max()) - Fraction(qp.labels.min())
    return spread <= 2 * Fraction(float(qp.formulation.epsilon))


def _of_zero(qp: DualQP) -> Bounds:
    zeros = np.zeros((1, qp.n))
    found = bounds(Problems.of(qp), zeros, Scores(zeros, zeros))
    return found._replace(primal=np.zeros(1), gap=np.zeros(1))

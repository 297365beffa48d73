"""The gap of a linear problem, in two passes over the data."""

import numpy as np

from svmbench.formulation import Array, Certificate, DualQP
from svmbench.formulation.certificate import feasible
from svmbench.formulation.kernels import Rounding
from svmbench.formulation.matrices import row_entries
from svmbench.solvers.native.gap import Iterate, prove
from svmbench.solvers.native.products.features import Features


def assess_linear(qp: DualQP, features: Features, alpha: Array, tolerance: float) -> Certificate:
    """The certificate of a nearly feasible α."""
    alpha, rows = feasible(qp, alpha), np.arange(qp.gram.n)
    scores = features.times(rows, features.combination(rows, qp.coefficients(alpha)))
    depth = int(np.count_nonzero(alpha))
    rounding = qp.kernel.rounding(features.sizes, row_entries(features.matrix), depth)
    if qp.n > rows.size:
        scores, rounding = scores[qp.rows], Rounding(*(each[qp.rows] for each in rounding))
    return prove(qp, Iterate.of(qp, alpha, qp.centred_target - scores), rounding, tolerance)


def compute_scale_limit(qp: DualQP) -> float:
    """Return the capped loss of the model f = 0, which limits the relative gap's denominator."""
    losses = wanted_margins(qp).clip(0, qp.residual_cap)
    return float(np.minimum(qp.ub, qp.alpha_caps) @ losses)


def wanted_margins(qp: DualQP) -> Array:
    """y ∘ t: what yᵢf(xᵢ) has to reach for a variable to be idle. For a classifier it is 1."""
    return qp.y * qp.centred_target

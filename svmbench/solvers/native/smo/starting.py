"""A feasible α to start from, where the totals rule out zero."""

import numpy as np

from svmbench.formulation import Array, DualQP
from svmbench.solvers.native.products.kernel_matrix import KernelMatrix

_SAMPLED = 128


def starting_alpha(qp: DualQP, matrix: KernelMatrix) -> Array:
    """Each group's total, given to the variables that are likeliest to keep it."""
    alpha = np.zeros(qp.n)
    if not qp.totals.any():
        return alpha
    groups = [(qp.groups == group).nonzero()[0] for group in range(qp.totals.size)]
    if qp.formulation.is_regression:
        # A row's two variables cancel, so filling both leaves the model at zero.
        urgency = np.abs(qp.centred_target)
    else:
        # The model that weighs all rows alike already shows which are nearest the margin.
        samples = [members[:: 1 + members.size // _SAMPLED] for members in groups]
        weights = np.concatenate([qp.y[sample] / sample.size for sample in samples])
        urgency = -qp.y * matrix.double.product(np.arange(qp.n), np.concatenate(samples), weights)
    for members, total in zip(groups, np.abs(qp.totals[0]), strict=True):
        order = members[(-urgency[members]).argsort(kind="stable")]
        caps = qp.ub[order]
        alpha[order] = np.clip(total - (caps.cumsum() - caps), 0, caps)
    return alpha

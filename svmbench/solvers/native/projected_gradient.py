"""Accelerated projected gradient descent on the dual, by products with Q alone.

This is FISTA (Beck and Teboulle, SIAM J. Imaging Sci. 2, 2009) with a step found by backtracking,
restarted whenever the momentum points uphill (O'Donoghue and Candès, Found. Comput. Math. 15,
2015).
"""

import numpy as np

from svmbench.formulation import Array, Certificate, DualQP
from svmbench.solvers.interface import Request
from svmbench.solvers.native.gap import Iterate, better, prove
from svmbench.solvers.native.line_search import clipped_root
from svmbench.solvers.native.products.kernel_matrix import KernelMatrix

_MOST_STEPS = 50_000
_STEPS_A_CHECK = 10


def project(qp: DualQP, point: Array) -> Array:
    """The feasible α nearest to ``point``: clip(point − sy) for the s that gives each total."""
    for row, total in zip(qp.A, qp.b, strict=True):
        if imbalance := float(row @ point.clip(0, qp.ub)) - total:
            signs, excess = row * np.sign(imbalance), abs(imbalance)
            s = clipped_root(point, np.ones(qp.n), signs, qp.ub.copy(), -excess, 0.0, excess / qp.n)
            point = point - s * signs
    return point.clip(0, qp.ub)


def descend_gradient(qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
    """Reach ``tolerance``, or else return the best answer found. Also returns the steps taken."""
    matrix = KernelMatrix(qp, request.threads, request.cache_bytes, tolerance)
    products, variables = matrix.working(np.float64, reused=True), np.arange(qp.n)
    q, rounding = qp.centred.q, products.worst_rounding(qp.n, 2)

    def times_q(alpha: Array) -> Array:
        used = alpha.nonzero()[0]
        return qp.y * products.product(variables, used, (alpha * qp.y)[used])

    def assess(alpha: Array, image: Array) -> Certificate:
        return prove(qp, Iterate.of(qp, alpha, -qp.y * (q + image)), rounding, tolerance)

    alpha = project(qp, np.zeros(qp.n)) if request.start is None else request.start
    image = times_q(alpha)
    ahead, image_ahead, momentum = alpha, image, 1.0
    curvature = float(qp.centred.Q.diagonal().max()) or 1 / min(float(qp.ub.max()), 1e100)
    best, step = assess(alpha, image), 0
    limit = _MOST_STEPS if request.max_iter is None else request.max_iter
    while step < limit and best.gap > tolerance and curvature < np.inf:
        step += 1
        following = project(qp, ahead - (q + image_ahead) / curvature)
        image_following, move = times_q(following), following - ahead
        if not move @ (image_following - image_ahead) <= curvature * (move @ move):
            curvature *= 2
            continue
        curvature *= 0.98
        progress = following - alpha
        if move @ progress < 0:
            momentum = 1.0
        previous, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        share = (previous - 1) / momentum
        ahead = following + share * progress
        image_ahead = image_following + share * (image_following - image)
        alpha, image = following, image_following
        resting = not move.any()
        if resting or step % _STEPS_A_CHECK == 0 or step == limit:
            best = better(best, assess(alpha, image))
        if resting and not progress.any():
            break
    return best, step

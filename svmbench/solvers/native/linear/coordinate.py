"""A linear SVM by dual coordinate descent, for many sparse features.

Each step minimises over one α, at the cost of that row's non-zeros (Hsieh et al., ICML 2008).
One α cannot move alone under yᵀα = 0, so that constraint enters an augmented Lagrangian whose
multiplier is the bias. The bias is therefore not penalised.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from svmbench.formulation import Array, Certificate, DualQP
from svmbench.solvers.interface import Request
from svmbench.solvers.native.gap import better
from svmbench.solvers.native.jit.compiling import compiled
from svmbench.solvers.native.jit.rows import add_row, row_dot
from svmbench.solvers.native.linear.assessment import assess_linear, wanted_margins
from svmbench.solvers.native.products.features import Features

_ENTRIES_A_CALL = 10_000_000  # so that Ctrl-C is prompt
_PASSES_A_CHECK = 20


class _Problem(NamedTuple):
    """``X`` and ``sizes`` are by row, and the other arrays by variable."""

    X: Any
    y: Array
    wanted: Array
    caps: Array
    sizes: Array
    penalty: float


def sweep_coordinates(
    qp: DualQP,
    features: Features,
    tolerance: float,
    request: Request,
    finishing_ns: Callable[[int], float],
) -> tuple[Certificate, int]:
    """Reach ``tolerance``, or give up once that has cost more than another method would.

    ``finishing_ns`` is that method's cost for a number of free variables. Also returns the
    sweeps made.
    """
    alpha = np.zeros(qp.n) if request.start is None else request.start.copy()
    order = np.arange(qp.n)
    w = features.combination(qp.rows.copy(), alpha * qp.y)
    wanted = wanted_margins(qp)
    unit = qp.typical_target
    # However small C is, an imbalance has to be able to move the bias by a margin.
    penalty = max(0.1 * features.typical_size, 4 * unit / qp.ub.sum())
    problem = _Problem(features.rows, qp.y.copy(), wanted, qp.ub.copy(), features.sizes, penalty)
    constraint = np.array([0.0, alpha @ qp.y])  # the bias, and the imbalance
    limit = sys.maxsize if request.max_iter is None else request.max_iter
    goal, best, sweeps, spent_ns = unit * min(30 * tolerance, 0.1), None, 0, 0.0
    active, violation = qp.n, np.inf
    while True:
        settled, visits_left = False, _PASSES_A_CHECK * qp.n
        while not settled and visits_left > 0 and sweeps < limit:
            most = (
                limit - sweeps,
                min(visits_left, int(_ENTRIES_A_CALL / (features.row_entries + 1))),
            )
            made, visits, active, violation, settled = _sweep(
                problem, alpha, w, constraint, order, active, violation, goal, sweeps, *most
            )
            sweeps, visits_left = sweeps + made, visits_left - visits
            spent_ns += 3 * visits * features.row_ns
        proof = assess_linear(qp, features, alpha, tolerance)
        slow = not settled and (best is None or proof.gap > best.gap / 3)
        best = better(best, proof)
        free = int(np.count_nonzero((alpha > 0) & (alpha < qp.ub)))
        costly = slow and spent_ns > finishing_ns(free)
        if best.gap <= tolerance or costly or sweeps == limit or goal <= 1e-14 * unit:
            return best, sweeps
        if settled:
            goal *= min(max(0.5 * tolerance / proof.gap, 0.01), 0.5)
        elif slow:
            active = qp.n  # rows set aside early may have come to matter


@compiled
def _sweep(
    problem: _Problem,
    alpha: Array,
    w: Array,
    constraint: Array,
    order: Array,
    active: int,
    violation: float,
    goal: float,
    seed: int,
    most_sweeps: int,
    most_visits: int,
) -> tuple[int, int, int, float, bool]:
    """Sweep the first ``active`` rows of ``order``, moving those that settle to its end."""
    X, y, wanted, caps, sizes, penalty = problem
    bias, imbalance = constraint[0], constraint[1]
    random = np.uint64(seed + 1)
    sweeps = visits = 0
    settled = False
    while not settled and sweeps < most_sweeps and visits < most_visits:
        whole, worst, place = active == order.size, 0.0, 0
        visits += active
        while place < active:
            # A linear congruential generator shuffles as the sweep goes.
            random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = place + np.int64(
                (random >> np.uint64(32)) * np.uint64(active - place) >> np.uint64(32)
            )
            i = order[other]
            order[other], order[place] = order[place], i
            row = i if i < sizes.size else i - sizes.size
            gradient = y[i] * (row_dot(X, row, w) + bias + penalty * imbalance) - wanted[i]
            if (alpha[i] == 0 and gradient > violation) or (
                alpha[i] == caps[i] and -gradient > violation
            ):
                active -= 1
                order[place], order[active] = order[active], i
                continue
            place += 1
            moved = min(max(alpha[i] - gradient / (sizes[row] + penalty), 0.0), caps[i])
            if moved != alpha[i]:
                add_row(X, row, (moved - alpha[i]) * y[i], w)
                imbalance += (moved - alpha[i]) * y[i]
                alpha[i] = moved
                worst = max(worst, abs(gradient))
        bias += penalty * imbalance
        violation = max(worst, abs(penalty * imbalance))
        sweeps += 1
        if worst <= goal:
            settled, active = whole and violation <= goal, order.size
    constraint[0], constraint[1] = bias, imbalance
    return sweeps, visits, active, violation, settled

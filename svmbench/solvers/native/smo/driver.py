"""Drives the decomposition to a relative gap, in float32 for as long as that helps."""

from collections.abc import Iterator, Sequence

import numpy as np

from svmbench.formulation import Certificate, DualQP
from svmbench.solvers.interface import Request
from svmbench.solvers.native.gap import assess, better
from svmbench.solvers.native.products.kernel_matrix import KernelMatrix
from svmbench.solvers.native.smo.decomposition import Decomposition
from svmbench.solvers.native.smo.drift import Drift
from svmbench.solvers.native.smo.policies import (
    BLOCK,
    TYPICAL_VIOLATION,
    tighter_goal,
    warm_start_factor,
)

_LOOSEST_GOAL, _TIGHTEST_SINGLE_GOAL, _TIGHTEST_GOAL = 0.5, 1e-5, 1e-15
_FAILURES = 4
"""It gives up after so many rounds in float64 that do not halve the gap."""


def minimise(qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
    """Reach ``tolerance``, or else return the best answer found. Also returns the steps taken."""
    return next(minimise_along([qp], tolerance, request))


def minimise_along(
    path: Sequence[DualQP], tolerance: float, request: Request
) -> Iterator[tuple[Certificate, int]]:
    """`minimise` for problems on one `Gram`, each from where the last left off."""
    last, hardest = None, max(path, key=lambda qp: qp.ub[0])
    matrix = KernelMatrix(hardest, request.threads, request.cache_bytes, tolerance)
    for qp in path:
        if last is None:
            work, warm = (
                Decomposition(qp, matrix, request.start, request.max_iter),
                request.start is not None,
            )
        elif factor := warm_start_factor(last, np.abs(work.now.beta), qp):
            work.change_problem(qp, factor)
            warm = True
        else:
            work, warm = Decomposition(qp, matrix, None, request.max_iter), False
        yield _close_gap(qp, work, tolerance, warm), work.steps
        last = qp


def _close_gap(qp: DualQP, work: Decomposition, tolerance: float, warm: bool) -> Certificate:
    drift, best, failures = Drift(qp, work), None, 0
    goal = max(TYPICAL_VIOLATION * tolerance, 0 if work.is_double else _TIGHTEST_SINGLE_GOAL)
    goal = work.unit * min(goal, _LOOSEST_GOAL)
    if warm and assess(qp, work.now)[1].estimate <= tolerance:
        goal = np.inf
    while True:
        reached = work.descend(work.everything, goal)
        # In one block of float64 the check costs no more than an estimate.
        quick = work.is_double and qp.n <= BLOCK
        gap, wanted = 0.0 if quick else assess(qp, work.now)[1].estimate, tolerance
        can_improve = reached and goal > _TIGHTEST_GOAL * work.unit
        if gap <= tolerance or not can_improve or not goal > drift.expected:
            proof, doubt = drift.check(tolerance, can_improve)
            if proof.gap <= tolerance:
                return proof
            gap, wanted = proof.gap - doubt, tolerance - doubt
            if not doubt:
                failed = not reached or (best is not None and not proof.gap < best.gap / 2)
                best, failures = better(best, proof), failures + (failed and work.is_double)
                if work.steps >= work.limit or failures == _FAILURES:
                    return best
                if failed and not work.is_double:
                    work.switch_to_double()
                    gap = assess(qp, work.now)[1].estimate
        goal = tighter_goal(min(goal, work.violation()), gap, wanted)

"""A primal-dual interior-point method on the factor of Q = VVᵀ.

This is Mehrotra's predictor-corrector method. With multipliers z for α ≥ 0 and s for α ≤ C, a
Newton step solves (D + VVᵀ)Δα + yΔb = r and yᵀΔα = −yᵀα, for the diagonal D = z/α + s/(C − α).
Eliminating Δα leaves a system in (Δw, Δb) of order d + 1, so a step costs O(nd²).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from svmbench.formulation import Array, Certificate, DualQP
from svmbench.solvers.native.gap import better
from svmbench.solvers.native.linear.assessment import (
    assess_linear,
    compute_scale_limit,
    wanted_margins,
)
from svmbench.solvers.native.products.features import Features

_MOST_STEPS = 200
_STALLED_CHECKS = 8
_TO_BOUNDARY = 0.995
# A floor under D, relative to ‖x‖², keeps the reduced system solvable. Residuals are exact, so it
# only shortens a step.
_FLOOR = 1e-13


class _Point(NamedTuple):
    """An iterate, or a step from one.

    Row 0 of ``room`` is α and, where C is finite, row 1 is C − α. ``prices`` holds z and s in the
    same way. ``plane`` is (w, b), and ``margins`` are those that it gives.
    """

    room: Array
    prices: Array
    plane: Array
    margins: Array


def follow_path(
    qp: DualQP, tolerance: float, threads: int, limit: int | None
) -> tuple[Certificate, int]:
    """Reach ``tolerance``, or else return the best answer found. Also returns the steps taken."""
    X = qp.centred.X
    factor = data = Features(X, threads)
    if X.shape[1] > X.shape[0]:  # a square factor is narrower
        values, vectors = eigh(qp.kernel.block(X, X))
        factor = Features(np.ascontiguousarray(vectors * np.sqrt(values.clip(0))), threads)
    floor = _FLOOR * (factor.sizes + factor.typical_size)[qp.rows]
    rows, wanted = qp.rows.copy(), wanted_margins(qp)
    room = (
        np.full((1, qp.n), 1 / factor.typical_size) if qp.hard_margin else np.array([qp.ub / 2] * 2)
    )
    point = _Point(
        room,
        np.full_like(room, qp.typical_target),
        np.zeros(factor.columns + 1),
        np.zeros(qp.n),
    )
    best, stalled, steps, stuck = None, 0, 0, False
    scale_limit = compute_scale_limit(qp)
    while True:
        alpha, slack = point.room[0], float(np.vdot(point.room, point.prices))
        w = factor.combination(rows, alpha * qp.y)
        last = stuck or steps == (_MOST_STEPS if limit is None else limit)
        if last or slack <= 3 * tolerance * min(alpha @ wanted - w @ w / 2, scale_limit):
            proof = assess_linear(qp, data, alpha, tolerance)
            # Under a hard margin the gap stays at 1 until the classes are separated.
            improving = best is None or best.gap == 1 or proof.gap < best.gap / 2
            stalled = 0 if improving else stalled + 1
            best = better(best, proof)
            if last or best.gap <= tolerance or stalled == _STALLED_CHECKS:
                return best, steps
        step = _mehrotra_step(factor, rows, qp.y, wanted, point, w, floor)
        if not (stuck := not np.isfinite(step.plane).all()):
            length = min(1, _TO_BOUNDARY * _longest(point, step))
            for value, change in zip(point, step, strict=True):
                value += length * change
            steps += 1


def _mehrotra_step(
    factor: Features, rows: Array, y: Array, wanted: Array, point: _Point, w: Array, floor: Array
) -> _Point:
    slack, sides = np.vdot(point.room, point.prices), np.array([1.0, -1.0])[: len(point.room)]
    ratios = point.prices / point.room
    weights = 1 / (ratios.sum(axis=0) + floor)
    solve = factor.bordered_solver(factor.moments(rows, weights), 0.0)
    mismatch = np.append(w - point.plane[:-1], point.room[0] @ y)

    def towards(targets: Array) -> _Point:
        """The Newton step that aims for room × prices = room × ``targets``."""
        residual = wanted - point.margins + sides @ targets
        factors = weights * residual * y
        plane = solve(mismatch + np.append(factor.combination(rows, factors), factors.sum()))
        margins = y * (factor.times(rows, plane[:-1]) + plane[-1])
        room = np.outer(sides, weights * (residual - margins))
        return _Point(room, targets - point.prices - ratios * room, plane, margins)

    trial = towards(np.zeros_like(ratios))
    length = min(1, _longest(point, trial))
    predicted = (1 - length) * slack + length**2 * np.vdot(trial.room, trial.prices)
    centre = max(predicted / slack, 0) ** 3 * slack / ratios.size
    return towards((centre - trial.room * trial.prices) / point.room)


def _longest(point: _Point, step: _Point) -> float:
    """How far along ``step`` the room and the prices stay positive."""
    steepest = float(min((step.room / point.room).min(), (step.prices / point.prices).min()))
    return -1 / steepest if steepest < 0 else np.inf

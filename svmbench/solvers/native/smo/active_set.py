"""Newton steps on the free variables of a block, for where pair steps crawl.

The problem and its terms are those of `gap`. The *basis* is the set of variables that may move.
Each step minimises over it exactly, and drops a variable that meets its bound; then the worst
violators join. R is the Cholesky factor of K + ρE on the basis, where E is 1 between variables of
one group. That term changes nothing while each group keeps its total, and makes the matrix definite
when the step is unique. A tiny ridge covers the other case: the step then runs along the flat
direction to a bound.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from svmbench.formulation import Array
from svmbench.solvers.native.gap import Iterate, extremes
from svmbench.solvers.native.jit.compiling import compiled, inlined

_RIDGE = 1e-14
_INDICATORS = np.eye(2)
_FLOPS_A_CALL = 5e8  # so that Ctrl-C is prompt
_STALLED_ROUNDS = 4


class _Basis(NamedTuple):
    """Its variables are the first of ``members``, and ``length`` holds how many.

    Row g of ``ones`` is R⁻ᵀ times group g's indicator, and ``pull`` is R⁻ᵀ times the gradient.
    """

    members: Array
    holds: Array
    length: Array
    rho: float
    R: Array
    ones: Array
    pull: Array
    work: Array


def take_newton_steps(K: Array, now: Iterate, goal: float, most_steps: int) -> int:
    """Improve β until the violation is at most ``goal`` or rounding stops progress."""
    now, basis = now._replace(gradient=now.gradient.copy()), _free_basis(K, now)
    steps, finished = 0, False
    while not finished and steps < most_steps:
        taken, finished = _pivot(K, now, basis, goal, most_steps - steps)
        steps += taken
    return min(steps, most_steps)


def _free_basis(K: Array, now: Iterate) -> _Basis:
    """As many of the free variables as are independent."""
    size, free = now.beta.size, ((now.low < now.beta) & (now.beta < now.high)).nonzero()[0]
    diagonal = np.sort(K.diagonal())
    rho = float(diagonal[size // 2] or diagonal[-1] or 1.0)
    members, holds, count = np.empty(size, np.intp), np.zeros(size, np.bool_), 0
    R, ones = np.empty((size, size)), np.zeros((2, size))
    if free.size:
        matrix = K[free[:, None], free]
        matrix += rho * (now.groups[free, None] == now.groups[free]) if now.groups.any() else rho
        factor, order, count, _ = lapack.dpstrf(matrix.T, 1e-10 * rho, lower=True, overwrite_a=True)
    if count:
        members[:count], R[:count, :count] = free[order[:count] - 1], factor.T[:count, :count]
        holds[members[:count]] = True
        indicators = _INDICATORS[now.groups[members[:count]]]
        ones[:, :count] = lapack.dtrtrs(factor[:count, :count], indicators, lower=True)[0].T
    work = np.zeros((4, max(size, 2)))
    return _Basis(members, holds, np.array([count]), rho, R, ones, np.zeros(size), work)


@inlined
def _subtract(target: Array, factor: float, source: Array) -> None:
    for k in range(target.size):
        target[k] -= factor * source[k]


@inlined
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for k in range(left.size):
        total += left[k] * right[k]
    return total


@inlined
def _solve_transposed(R: Array, count: int, vector: Array) -> None:
    for k in range(count):
        vector[k] /= R[k, k]
        _subtract(vector[k + 1 : count], vector[k], R[k, k + 1 : count])


@inlined
def _join(K: Array, groups: Array, basis: _Basis, j: int) -> bool:
    """Write variable j's column of R. False if, to within rounding, the basis spans it."""
    count, R, column = basis.length[0], basis.R, basis.work[0]
    for k in range(count):
        column[k] = K[j, basis.members[k]] + basis.rho * (groups[basis.members[k]] == groups[j])
    _solve_transposed(R, count, column)
    for k in range(count):
        R[k, count] = column[k]
    whole = K[j, j] + basis.rho
    left = max(whole - _dot(column[:count], column), 0.0)
    R[count, count] = np.sqrt(left + _RIDGE * whole)
    for group in range(2):
        ones = basis.ones[group]
        ones[count] = ((groups[j] == group) - _dot(column[:count], ones)) / R[count, count]
    basis.members[count], basis.holds[j], basis.length[0] = j, True, count + 1
    return left > 100 * _RIDGE * whole


@inlined
def _drop(basis: _Basis, place: int) -> None:
    """Remove a column of R, and rotate R and the solved vectors back into shape."""
    count, R = basis.length[0], basis.R
    basis.holds[basis.members[place]], basis.length[0] = False, count - 1
    for k in range(place + 1):
        row = R[k, place:count]
        for m in range(row.size - 1):
            row[m] = row[m + 1]
    for k in range(place, count - 1):
        basis.members[k] = basis.members[k + 1]
        upper, lower = R[k, k : count - 1], R[k + 1, k:count]
        length = np.sqrt(upper[0] ** 2 + lower[1] ** 2)
        cosine, sine = upper[0] / length, lower[1] / length
        for m in range(upper.size):
            above, below = upper[m], lower[m + 1]
            upper[m], lower[m] = cosine * above + sine * below, cosine * below - sine * above
        for vector in (basis.ones[0], basis.ones[1], basis.pull):
            above, below = vector[k], vector[k + 1]
            vector[k], vector[k + 1] = cosine * above + sine * below, cosine * below - sine * above


@inlined
def _newton_direction(groups: Array, basis: _Basis) -> bool:
    """Put the step that keeps each group's total in ``work[0]``. False if it is not finite."""
    count, R, pull, direction = basis.length[0], basis.R, basis.pull, basis.work[0]
    first, second = basis.ones[0][:count], basis.ones[1][:count]
    a, b, c = _dot(first, first), _dot(first, second), _dot(second, second)
    a, c = a if a > 0 else 1.0, c if c > 0 else 1.0  # a group with no member constrains nothing
    p, q = _dot(first, pull), _dot(second, pull)
    _subtract(pull[:count], (p * c - q * b) / (a * c - b * b), first)
    _subtract(pull[:count], (q * a - p * b) / (a * c - b * b), second)
    for k in range(count - 1, -1, -1):
        known = _dot(R[k, k + 1 : count], direction[k + 1 : count])
        direction[k] = (pull[k] - known) / R[k, k]
    for group in range(2):  # the totals must hold however ill-conditioned R is
        total, leader = 0.0, -1
        for k in range(count):
            if groups[basis.members[k]] == group:
                total, leader = (
                    total + (direction[k] if leader >= 0 else 0.0),
                    k if leader < 0 else leader,
                )
        if not abs(total) < np.inf:
            return False
        if leader >= 0:
            direction[leader] = -total
    return True


@inlined
def _minimise_over(basis: _Basis, now: Iterate) -> None:
    """Take Newton steps, dropping each variable that meets its bound, until one is whole."""
    beta, _, low, high, groups = now
    direction = basis.work[0]
    while basis.length[0] > 1 and _newton_direction(groups, basis):
        members, length, blocker = basis.members[: basis.length[0]], 1.0, -1
        for k, i in enumerate(members):
            room = (high[i] if direction[k] > 0 else low[i]) - beta[i]
            if abs(direction[k]) * length > abs(room):
                length, blocker = room / direction[k], k
        for k, i in enumerate(members):
            beta[i] = min(max(beta[i] + length * direction[k], low[i]), high[i])
            basis.pull[k] *= 1 - length
        if blocker < 0:
            return
        i = members[blocker]
        beta[i] = high[i] if direction[blocker] > 0 else low[i]
        _drop(basis, np.intp(blocker))


@inlined
def _admit_violators(K: Array, now: Iterate, basis: _Basis, goal: float, most: int) -> None:
    """Let a few join at a time, to share the cost of updating the gradient.

    None do until the basis is level, since its level is what they are judged by.
    """
    beta, gradient, low, high, groups = now
    urgency, levels, unevenness = basis.work[2], basis.work[3], 0.0
    for i in basis.members[: basis.length[0]]:
        unevenness = max(unevenness, abs(gradient[i] - levels[groups[i]]))
    for i in range(beta.size):
        excess = gradient[i] - levels[groups[i]]
        movable = beta[i] < high[i] if excess > 0 else beta[i] > low[i]
        urgency[i] = abs(excess) if movable else 0.0
    for i in basis.members[: basis.length[0]]:
        urgency[i] = 0
    for _ in range(most):
        j = 0
        for i in range(beta.size):
            j = i if urgency[i] > urgency[j] else j
        if basis.holds[j] or not urgency[j] > max(goal / 2, 2 * unevenness):
            return
        urgency[j] = 0
        if not _join(K, groups, basis, np.intp(j)):  # the next would divide by its rounding error
            return


@compiled
def _pivot(K: Array, now: Iterate, basis: _Basis, goal: float, most_steps: int) -> tuple[int, bool]:
    beta, gradient, _, _, groups = now
    size, before, levels = beta.size, basis.work[1], basis.work[3]
    flops, steps, stalled, least = 0.0, 0, 0, np.inf
    while flops < _FLOPS_A_CALL and steps < most_steps:
        violation = 0.0
        for group in range(2):
            top, bottom = extremes(now, group)
            violation, levels[group] = max(violation, top - bottom), (top + bottom) / 2
        if not violation > goal or stalled == _STALLED_ROUNDS:
            return steps, True
        held = basis.length[0]
        for k in range(held - 1, -1, -1):
            levels[groups[basis.members[k]]] = gradient[basis.members[k]]
        _admit_violators(K, now, basis, goal, 1 if stalled else 2 + held // 32)

        widest = basis.length[0]
        for k, i in enumerate(basis.members[:widest]):
            basis.pull[k] = gradient[i] - levels[groups[i]]
        _solve_transposed(basis.R, widest, basis.pull)
        for i in range(size):
            before[i] = beta[i]
        _minimise_over(basis, now)

        gain = 0.0
        for i in range(size):
            if beta[i] != before[i]:
                gain += (beta[i] - before[i]) * (gradient[i] - levels[groups[i]])
        for i in range(size):
            if beta[i] != before[i]:
                _subtract(gradient, beta[i] - before[i], K[i])
        # Near the gradient's own rounding error a gain is noise, and only the violation counts.
        noisy = violation < 1e-14 * basis.rho * np.sqrt(_dot(beta, beta))
        gained = gain > 1e-15 * abs(_dot(beta, gradient)) and not noisy
        stalled = 0 if violation < least / 2 or gained else stalled + 1
        least, left = min(least, violation), basis.length[0]
        steps += 1 + widest - left
        flops += widest * (size + widest * (2.0 * widest - held - left + 1)) + 10 * size
    return steps, False

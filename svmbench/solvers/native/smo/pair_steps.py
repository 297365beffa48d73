"""Pair steps with second-order selection, on a block of K that fits in the processor's cache.

The problem and its terms are those of `gap`. A step raises the steepest variable of a group, and
lowers the partner that gains most (Fan, Chen and Lin, JMLR 6, 2005). Two groups take turns.
"""

import numpy as np

from svmbench.formulation import Array
from svmbench.solvers.native.gap import Iterate
from svmbench.solvers.native.jit.compiling import compiled, inlined
from svmbench.solvers.native.jit.simd import (
    filled,
    larger,
    largest,
    load,
    positions,
    store,
    where_above,
    width,
)

SCRATCH_ROWS = 6
_BARRED = -np.inf
"""Added to what must not be chosen. No finite number is beyond every gradient."""


@inlined
def _best_position(values: Array, places: Array) -> int:
    """The place that goes with the largest of the lanes' values."""
    return int(largest(where_above(largest(values), values, -1, places)))


@compiled
def take_pair_steps(
    K: Array, now: Iterate, goal: float, most_steps: int, scratch: Array
) -> tuple[int, bool]:
    """Improve β until the violation is at most ``goal``.

    Returns the steps taken and whether that happened. The gradient is left as it was, since the
    copy that is updated here has only K's precision.
    """
    beta, given, low, high, groups = now
    size, stride, lanes = beta.size, K.shape[1], width(K)
    gradient, diagonal, end = scratch[0], scratch[1], size + -size % lanes
    flat, group_count = 0.0, 1
    for k in range(end):
        gradient[k], diagonal[k] = 0, K[k, k] if k < size else 0
        flat = max(flat, diagonal[k])
    for k in range(size):
        group_count = max(group_count, groups[k] + 1)
        for padding in range(size, end):
            K[k, padding] = 0
    flat = flat * 1e-14 if flat > 0 else 1e-14
    for group in range(group_count):
        # Only differences within a group matter, and those near the free ones need most digits.
        level, any_free = 0.0, False
        for k in range(size):
            free = low[k] < beta[k] < high[k]
            if groups[k] == group and (free or not any_free):
                level, any_free = given[k], free
        for k in range(end):
            member = k < size and groups[k] == group
            scratch[2 + group, k] = 0 if member and beta[k] < high[k] else _BARRED
            scratch[4 + group, k] = 0 if member and beta[k] > low[k] else _BARRED
            if member:
                gradient[k] = given[k] - level

    i = j = steps = group = settled_groups = 0
    move = 0.0
    while steps < most_steps and settled_groups < group_count:
        group = group_count - 1 - group
        rise, fall = scratch[2 + group], scratch[4 + group]
        best, place = filled(K, _BARRED), filled(K, 0)
        for k in range(0, end, lanes):
            moved = load(gradient, k) - (load(K, i * stride + k) - load(K, j * stride + k)) * move
            store(gradient, k, moved)
            candidate = moved + load(rise, k)
            place = where_above(candidate, best, k, place)
            best = larger(candidate, best)
        move, settled_groups = 0.0, settled_groups + 1
        if not largest(best) > _BARRED:
            continue
        i = _best_position(best, place + positions(K))

        violation = best = filled(K, 0)
        for k in range(0, end, lanes):
            excess = larger(gradient[i] - load(gradient, k) + load(fall, k), 0)
            curvature = load(diagonal, k) + diagonal[i] - load(K, i * stride + k) * 2
            gain = excess * excess / larger(curvature, flat)
            place = where_above(gain, best, k, place)
            best, violation = larger(gain, best), larger(excess, violation)
        if not (largest(violation) > goal and largest(best) > 0):
            continue
        j = _best_position(best, place + positions(K))

        bend = max(np.float64(diagonal[i]) + diagonal[j] - 2.0 * K[i, j], flat)
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        move = min((gradient[i] - gradient[j]) / bend, room_i, room_j)
        if not move < np.inf:
            break
        beta[i] = high[i] if move == room_i else beta[i] + move
        beta[j] = low[j] if move == room_j else beta[j] - move
        rise[i] = 0 if beta[i] < high[i] else _BARRED
        fall[j] = 0 if beta[j] > low[j] else _BARRED
        fall[i] = rise[j] = 0
        steps, settled_groups = steps + 1, 0
    return steps, steps < most_steps

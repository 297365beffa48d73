"""A whole problem in compiled code, on a working set that starts small and only grows.

Each round admits the worst violators, computes their columns of K in float32, and takes pair steps
among all that were ever admitted. No kernel value is computed twice, and most never are. The
variables are kept in the order of admission, so the working set's block is the top of the cache.
"""

from typing import NamedTuple

import numpy as np

from svmbench.formulation import Array
from svmbench.solvers.native.gap import Iterate
from svmbench.solvers.native.jit.compiling import inlined, internal
from svmbench.solvers.native.products import tiles
from svmbench.solvers.native.smo import policies, selection
from svmbench.solvers.native.smo.pair_steps import take_pair_steps

SPARE_COLUMNS = 80
"""Room for a last SIMD value, and an odd number of cache lines a row, which avoids conflicts."""
_FIRST_COLUMNS = 128
_STEPS_A_MEMBER, _LEAST_STEPS = 40, 2000


class Workspace(NamedTuple):
    """One thread's arrays, each as long as the largest problem.

    ``places`` says where each variable came from. ``sizes`` holds the working set's size, the
    cache's row length and the steps taken. ``moves`` holds the sum of the squares of β's moves.
    """

    now: Iterate
    target: Array
    rows: Array
    places: Array
    sizes: Array
    moves: Array
    cache: Array
    change: Array
    before: Array
    indices: Array
    ranks: Array
    counts: Array
    middles: Array
    steps_scratch: Array
    scratch: tiles.Scratch


@inlined
def part_of(now: Iterate, start: int, stop: int) -> Iterate:
    beta, gradient, low, high, groups = now
    part = slice(start, stop)
    return Iterate(beta[part], gradient[part], low[part], high[part], groups[part])


@internal
def _admit(points: tiles.ScaledRows, work: Workspace, n: int, chosen: Array) -> None:
    """Move the ascending ``chosen`` to the end of the working set, and compute their columns."""
    held, stride, now = work.sizes[0], work.sizes[1], work.now
    size = held + chosen.size
    if size + SPARE_COLUMNS > stride:
        longer = min(max(2 * size, _FIRST_COLUMNS), n)
        work.sizes[1] = longer + -longer % 32 + SPARE_COLUMNS
        for i in range(n - 1, 0, -1):
            old, new = work.cache[i * stride :], work.cache[i * work.sizes[1] :]
            for k in range(held):  # by way of a buffer, as the two can overlap
                work.change[k] = old[k]
            for k in range(held):
                new[k] = work.change[k]
    K = work.cache[: n * work.sizes[1]].reshape((n, work.sizes[1]))
    for place in range(held, size):
        other = chosen[place - held]
        for array in (now.beta, now.gradient, now.low, now.high, work.target):
            array[place], array[other] = array[other], array[place]
        for numbers in (work.rows, work.places):
            numbers[place], numbers[other] = numbers[other], numbers[place]
        now.groups[place], now.groups[other] = now.groups[other], now.groups[place]
        first, second = K[place], K[other]
        for k in range(held):
            first[k], second[k] = second[k], first[k]
    for top in range(held, size, work.scratch.panel.shape[1]):
        bottom = min(top + work.scratch.panel.shape[1], size)
        out = tiles.Output(work.change[:0], work.before[:0], K[top:], top)
        tiles.sweep(points, work.rows[top:bottom], points, work.rows[top:n], out, work.scratch)
        for i in range(top):
            for j in range(top, bottom):
                K[i, np.uint64(j)] = K[np.uint64(j), i]
    work.sizes[0] = size


@internal
def _update_gradient(work: Workspace, n: int) -> None:
    """Account for the working set's move from ``before``."""
    stride, change = work.sizes[1], work.change[: work.sizes[0]]
    for k in range(change.size):
        change[k] = work.now.beta[k] - work.before[k]
        work.moves[0] += np.float64(change[k]) ** 2
    for i in range(n):
        row, total = work.cache[i * stride :], np.float32(0)
        for k in range(change.size):
            total += row[k] * change[k]
        work.now.gradient[i] -= total


@internal
def begin(points: tiles.ScaledRows, work: Workspace, n: int) -> None:
    """Start from the β in ``work``. A problem of few variables admits them all at once."""
    work.sizes[0] = work.sizes[1] = work.sizes[2] = work.moves[0] = count = 0
    for i in range(n):
        work.now.gradient[i], work.before[i], work.indices[0, count] = work.target[i], 0, i
        count += work.now.beta[i] != 0 or n <= policies.EXACT_UP_TO
    _admit(points, work, n, work.indices[0, :count])
    _update_gradient(work, n)


@internal
def descend(points: tiles.ScaledRows, work: Workspace, n: int, groups: int, goal: float) -> bool:
    """Bring the violation to ``goal``. False if pair steps crawl, or float32 runs out."""
    now, middles, lanes = (
        part_of(work.now, 0, n),
        work.middles[:groups],
        work.scratch.panel.shape[1],
    )
    everything, chosen, others = work.indices[2, :n], work.indices[0], work.indices[1]
    for i in range(n):
        everything[i] = i
    idle = 0
    while idle < 8:
        violation, _ = selection.survey(everything, now, middles)
        if not violation > goal:
            return True
        held, outside, violators = work.sizes[0], everything[work.sizes[0] :], 0
        for i in outside:
            above = now.gradient[i] - middles[now.groups[i]]
            violators += (above if now.high[i] > 0 else -above) > 0
        count = 0
        if violators:
            wanted = min(
                violators, max(held // 2, 2 * lanes if held == 0 and lanes < 32 else lanes)
            )
            for kind in range(3):
                for k in range(work.counts.shape[1]):
                    work.counts[kind, k] = 0
            selection.rank(outside, now, middles, violation, work.ranks, work.counts[0])
            selection.allot(work.counts, (wanted + -wanted % lanes) // 2, np.intp(0))
            count = selection.split(
                outside, work.ranks, work.counts, outside[:0], np.bool_(False), chosen, others
            )
            _admit(points, work, n, chosen[:count])
        idle, size = 0 if count else idle + 1, work.sizes[0]
        for k in range(size):
            work.before[k] = now.beta[k]
        nearer = (
            max(goal, policies.GOAL_SHARE * violation) if violators > lanes and size < n else goal
        )
        steps, solved = take_pair_steps(
            work.cache[: n * work.sizes[1]].reshape((n, work.sizes[1])),
            part_of(now, 0, size),
            0.9 * nearer,
            _STEPS_A_MEMBER * size + _LEAST_STEPS,
            work.steps_scratch,
        )
        work.sizes[2] += steps
        _update_gradient(work, n)
        if not solved:
            break
    return False

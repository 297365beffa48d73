"""A family of problems. Those of a few thousand variables go to `growing`, many in each call.

Python's overhead would outlast such a problem. The rest, and those that pair steps alone do not
finish, are then solved one at a time.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmbench._util.pool import spread
from svmbench.formulation import Array, Certificate, DualQP, Family
from svmbench.formulation.certificate import FamilyFigures, checked_alpha
from svmbench.formulation.kernels import Rounding
from svmbench.formulation.matrices import read_only
from svmbench.solvers.interface import Request, Solution
from svmbench.solvers.native.gap import Caps, Iterate, Origins, measure_gap
from svmbench.solvers.native.jit.compiling import compiled, inlined, internal
from svmbench.solvers.native.jit.simd import aligned, padded
from svmbench.solvers.native.products import tiles
from svmbench.solvers.native.products.kernel_matrix import KernelMatrix
from svmbench.solvers.native.products.points import Points
from svmbench.solvers.native.smo import growing, policies, selection
from svmbench.solvers.native.smo.pair_steps import SCRATCH_ROWS

_MOST_VARIABLES = 4096
_MOST_LINEAR_VARIABLES = 1024  # beyond this, methods that work on w are quicker
_GOALS = 6
_TYPICAL_VIOLATION = 2  # less than in large problems, where fewer of the support vectors are free


class _Problems(NamedTuple):
    """A `Family` as compiled code takes it.

    ``rounding`` is float64's worst, by row. ``single_rounding`` times the length of β's path is
    several times the usual error of a gradient in float32.
    """

    now: Iterate
    rows: Array
    target: Array
    edges: Array
    totals: Array
    scalable: bool
    alpha_caps: Array
    origins: Origins
    single: tiles.ScaledRows
    double: tiles.ScaledRows
    rounding: Rounding
    single_rounding: float


class _Answers(NamedTuple):
    """For each problem, the figures of `Gap`. One that was not attempted has a gap of 1."""

    offsets: Array
    gaps: Array
    duals: Array
    primals: Array
    lasting: Array
    steps: Array


_Solve = Callable[[DualQP, Request], Solution]


def minimise_families(
    path: Sequence[Family], tolerance: float, request: Request, solve: _Solve
) -> Iterator[tuple[Certificate, Array]]:
    """Each family's certificate, and the steps that each of its problems took.

    The families differ only in C or ν, and each starts from where the last left off.
    """
    start = None if request.start is None else checked_alpha(path[0], request.start)
    last: tuple[Family, Iterate, _Answers] | None = None
    for family in path:
        count = len(family)
        figures = np.zeros(family.totals.shape), *np.ones((4, count)), np.zeros(count, np.intp)
        answers = _Answers(*figures)
        if last:
            start = policies.warm_start(last[0], np.abs(last[1].beta), family)
        alpha = np.zeros(family.n) if start is None else start
        now = Iterate.of(family, alpha, family.centred_target.copy())
        if last and start is not None and family.ub[0] >= last[0].ub[0]:
            _keep_lasting(family, tolerance, *last[1:], now, answers)
        _head_start(family, now, answers, start is None, tolerance, request)
        yield _finish(family, now, answers, start is None, tolerance, request, solve), answers.steps
        last = family, now, answers


def _keep_lasting(
    family: Family, tolerance: float, was: Iterate, old: _Answers, now: Iterate, answers: _Answers
) -> None:
    """Carry over each answer that separates its classes so well that a larger C changes nothing."""
    kept = old.lasting <= tolerance
    variables = family.for_each_variable(kept)
    now.beta[variables], now.gradient[variables] = was.beta[variables], was.gradient[variables]
    answers.offsets[kept], answers.duals[kept] = old.offsets[kept], old.duals[kept]
    answers.gaps[kept] = answers.lasting[kept] = old.lasting[kept]
    answers.primals[kept] = old.duals[kept] / (1 - old.lasting[kept])


def _finish(
    family: Family,
    now: Iterate,
    answers: _Answers,
    cold: bool,
    tolerance: float,
    request: Request,
    solve: _Solve,
) -> Certificate:
    """Solve the problems that are still short of ``tolerance``, one at a time."""
    (offsets, gaps, duals, primals, _, steps), alpha = answers, np.abs(now.beta)
    slack = family.y * (offsets.ravel()[_group_numbers(family)] - now.gradient)
    figures = FamilyFigures(
        family, alpha, slack, offsets, gaps, duals, primals, np.zeros(gaps.size)
    )
    for k in (~(gaps <= tolerance)).nonzero()[0].tolist():
        part = family.variables(k)
        begun = not cold or 0 < gaps[k] < 1
        solution = solve(family[k], replace(request, start=alpha[part] if begun else None))
        assert solution.certificate
        figures.take(k, solution.certificate)
        now.beta[part] = family.y[part] * alpha[part]
        steps[k] += solution.iterations or 0
    return figures.certificate()


def _group_numbers(family: Family) -> Array:
    """For each variable, its place among all of the family's groups."""
    firsts = np.arange(len(family)) * family.totals.shape[1]
    return family.for_each_variable(firsts) + family.groups


def _head_start(
    family: Family, now: Iterate, answers: _Answers, cold: bool, tolerance: float, request: Request
) -> None:
    """Take each small problem that has no answer yet as far as compiled code can."""
    sizes, target = family.edges[1:] - family.edges[:-1], family.centred_target
    matrix = KernelMatrix(family, request.threads, request.cache_bytes, tolerance)
    most = _MOST_LINEAR_VARIABLES if family.kernel.name == "linear" else _MOST_VARIABLES
    most = min(most, int((matrix.cache_bytes / request.threads / 4) ** 0.5))
    chosen = ((sizes <= most) & (answers.gaps == 1)).nonzero()[0]
    if not chosen.size or family.hard_margin or not (points := matrix.both_precisions()):
        return
    (single, double), most = points, int(sizes[chosen].max())
    problems = _Problems(
        now,
        read_only(family.rows),
        read_only(target),
        read_only(family.edges),
        read_only(family.totals),
        family.formulation.scalable,
        read_only(family.alpha_caps),
        Origins.of(family),
        single.scaled,
        double.scaled,
        double.worst_rounding(tiles.summation_depth(most)),
        single.rounding * (1 + single.row_entries**0.5 / 8),
    )
    # On so few rows, an answer that is exact to rounding costs next to nothing.
    aim = min(tolerance, 1e-11) if family.gram.n <= policies.EXACT_UP_TO else tolerance
    own = threading.local()

    def work(first: int, stop: int) -> None:
        if not hasattr(own, "space"):
            own.space = _workspace(single, most, family.totals.shape[1]), _Check.of(double, most)
        _solve_each(problems, chosen[first:stop], cold, aim, answers, *own.space)

    columns = np.minimum(sizes[chosen], 200)
    cost = float(sizes[chosen] @ columns) * (single.entry_ns + 0.5) + 3e3 * chosen.size
    spread(work, chosen.size, cost, request.threads, pieces=4 * request.threads)


def _workspace(points: Points, most: int, groups: int) -> growing.Workspace:
    beta, gradient, low, high, target, before = np.empty((6, most))
    width = padded(most, np.float32) + growing.SPARE_COLUMNS
    return growing.Workspace(
        now=Iterate(beta, gradient, low, high, np.empty(most, np.uint8)),
        target=target,
        rows=np.empty(most, np.intp),
        places=np.empty(most, np.intp),
        sizes=np.zeros(3, np.intp),
        moves=np.zeros(1),
        cache=aligned((most * width,), np.float32),
        change=np.empty(most, np.float32),
        before=before,
        indices=np.empty((3, most), np.intp),
        ranks=np.empty(most, np.uint16),
        counts=np.empty((3, 2 * selection.BINS * groups), np.intp),
        middles=np.empty(2),
        steps_scratch=aligned((SCRATCH_ROWS, width), np.float32),
        scratch=points.scratch(np.arange(points.count), consecutive=False),
    )


class _Check(NamedTuple):
    """One thread's arrays for the gap, and for recomputing the gradient in float64.

    ``earlier`` has each variable's error when the gradient was last recomputed, in the order of the
    family, as admissions change the order of the others.
    """

    errors: Array
    earlier: Array
    norms: Array
    weights: Array
    sums: Array
    scratch: tiles.Scratch

    @classmethod
    def of(cls, points: Points, most: int) -> "_Check":
        errors, earlier, norms, weights, sums = np.zeros((5, padded(most + 4, np.float64)))
        scratch = points.scratch(np.arange(points.count), consecutive=False)
        return cls(errors, earlier, norms, weights, sums, scratch)


@inlined
def _fill_totals(now: Iterate, totals: Array) -> None:
    for group in range(totals.size):
        left = totals[group]
        for i in range(now.beta.size):
            if now.groups[i] == group:
                now.beta[i] = min(max(left, now.low[i]), now.high[i])
                left -= now.beta[i]


@internal
def _recompute_near(
    problems: _Problems, work: growing.Workspace, check: _Check, n: int, offsets: Array
) -> None:
    """Give each variable that could add to the gap its float64 gradient, and that one's error."""
    now, near, near_rows, sources = work.now, work.indices[0], work.indices[1], work.indices[2]
    count, used, weight = 0, 0, 0.0
    for i in range(n):
        residual, reach = now.gradient[i] - offsets[now.groups[i]], 4 * check.errors[i]
        rises, falls = now.beta[i] < now.high[i], now.beta[i] > now.low[i]
        near[count], near_rows[count] = i, work.rows[i]
        count += (rises and residual > -reach) or (falls and residual < reach)
        sources[used], check.weights[used] = work.rows[i], now.beta[i]
        used, weight = used + (now.beta[i] != 0), weight + check.norms[i] * abs(now.beta[i])
    for k in range(4):
        check.weights[used + k] = 0
    for k in range(check.sums.size):
        check.sums[k] = 0
    out = tiles.Output(check.weights, check.sums, check.sums[:0].reshape((0, 0)), 0)
    tiles.sweep(
        problems.double, near_rows[:count], problems.double, sources[:used], out, check.scratch
    )
    for k in range(count):
        now.gradient[near[k]] = work.target[near[k]] - check.sums[k]
        check.errors[near[k]] = problems.rounding.rows[near_rows[k]] * weight


@compiled
def _solve_each(
    problems: _Problems,
    numbers: Array,
    cold: bool,
    tolerance: float,
    answers: _Answers,
    work: growing.Workspace,
    check: _Check,
) -> None:
    family = problems.now
    for k in numbers:
        first, n = problems.edges[k], problems.edges[k + 1] - problems.edges[k]
        now, totals, offsets = (
            growing.part_of(work.now, 0, n),
            problems.totals[k],
            answers.offsets[k],
        )
        for i in range(n):
            v = work.places[i] = first + i
            check.earlier[i] = 0
            now.beta[i], now.low[i], now.high[i] = family.beta[v], family.low[v], family.high[v]
            now.groups[i], work.target[i], work.rows[i] = (
                family.groups[v],
                problems.target[v],
                problems.rows[v],
            )
        if cold:
            _fill_totals(now, totals)
        growing.begin(problems.single, work, n)
        target = work.target[:n]
        unit = policies.margin_unit(target, np.inf, now)
        goal = unit * min(max(_TYPICAL_VIOLATION * tolerance, 1e-5), 0.5)
        for _ in range(_GOALS):
            reached = growing.descend(problems.single, work, n, totals.size, goal)
            drift = problems.single_rounding * np.sqrt(work.moves[0])
            for i in range(n):
                check.errors[i] = check.earlier[work.places[i] - first] + drift
                check.norms[i] = problems.rounding.columns[work.rows[i]]
            for precise in range(2):
                gap = measure_gap(
                    now,
                    target,
                    totals,
                    problems.scalable,
                    Caps(problems.alpha_caps[k], np.inf),
                    check.errors,
                    check.norms,
                    problems.origins,
                    offsets,
                    work.indices[0, :n],
                )
                doubt = gap.bound - gap.estimate
                # Closing the gap a little further is cheaper than removing a small doubt.
                if (
                    precise
                    or gap.bound <= tolerance
                    or doubt < max(0.8 * tolerance, gap.estimate / 2)
                ):
                    break
                _recompute_near(problems, work, check, n, offsets)
                work.moves[0] = 0
                for i in range(n):
                    check.earlier[work.places[i] - first] = check.errors[i]
            answers.gaps[k], answers.duals[k], answers.primals[k] = gap.bound, gap.dual, gap.primal
            answers.lasting[k] = gap.lasting
            if not reached or gap.bound <= tolerance:
                break
            goal = policies.tighter_goal(goal, gap.estimate, max(tolerance - doubt, tolerance / 10))
        answers.steps[k] = work.sizes[2]
        for i in range(n):
            family.beta[work.places[i]], family.gradient[work.places[i]] = (
                now.beta[i],
                now.gradient[i],
            )

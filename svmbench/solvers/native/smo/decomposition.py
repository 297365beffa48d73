"""Working sets inside nested shrinking. The terms are those of `gap`.

`Decomposition.descend` keeps the gradient of a set of variables current. It improves a working set
of the worst violators, on their block of K, and then updates the others' gradient for the β that
changed. Once most variables are far from violating anything, the rest become a shrunk problem, and
those left out are updated only once, for its net change.
"""

import math

import numpy as np

from svmbench.formulation import Array, DualQP
from svmbench.formulation.kernels import EPSILON
from svmbench.solvers.native.gap import Iterate
from svmbench.solvers.native.jit.simd import aligned, padded
from svmbench.solvers.native.products.kernel_matrix import KernelMatrix
from svmbench.solvers.native.products.operators import Products, add_rows
from svmbench.solvers.native.smo import policies, selection
from svmbench.solvers.native.smo.active_set import take_newton_steps
from svmbench.solvers.native.smo.pair_steps import SCRATCH_ROWS, take_pair_steps
from svmbench.solvers.native.smo.starting import starting_alpha

_DOUBLE_UP_TO = 1e7
"""Up to this many operations for all of K, checking float32 costs more than it saves."""
_ENTRY_OPERATIONS = 50
_SMALLEST_BLOCK = 256
_NOISE = 10
"""Rounding errors within this factor of the violation hide it."""


class Decomposition:
    """β, its gradient, and the steps that improve them.

    Attributes
    ----------
    now : Iterate
    unit : float
        The size of a margin, which violations are judged against.
    travel : ndarray
        The sum of each β's moves, which bounds the gradient's error.
    squared_travel : float
        The sum of the squares of all moves, which its typical error grows with.
    """

    def __init__(
        self, qp: DualQP, matrix: KernelMatrix, given: Array | None, limit: int | None
    ) -> None:
        start = starting_alpha(qp, matrix) if given is None else given
        self.matrix, self._target = matrix, qp.centred_target.copy()
        self.everything = np.arange(qp.n)
        self.steps, self.limit, self.updates = 0, np.inf if limit is None else limit, 1
        # A block and its Cholesky factor have to fit in float64.
        affordable = math.isqrt(matrix.cache_bytes // 16)
        self._widest = min(max(affordable, _SMALLEST_BLOCK), policies.WIDEST)
        self._last, self._crawling = self.everything[:0], False
        self._middles = np.empty(qp.totals.size)
        self._buffer = np.empty(0, np.uint8)
        self._held: tuple[Products | None, Array] = None, self._last
        operations = qp.n**2 * (_ENTRY_OPERATIONS + matrix.row_entries)
        self._use(
            np.float64
            if qp.n <= policies.EXACT_UP_TO or operations <= _DOUBLE_UP_TO
            else np.float32
        )
        self.now = Iterate.of(qp, start, self._target.copy())
        self.travel, self.squared_travel = start.copy(), float(start @ start)
        if given is not None:  # it may be the answer already, which float32 would hide
            self.now.gradient[:] = self.true_gradient(self.everything)
        elif self.squared_travel:
            used = start.nonzero()[0]
            self._propagate(self.everything, used, self.now.beta[used])
        self.unit = policies.margin_unit(self._target, qp.residual_cap, self.now)

    @property
    def is_double(self) -> bool:
        return self.products.dtype is np.float64

    @property
    def double_rounding(self) -> float:
        """The typical error of a kernel value in float64."""
        return self.products.rounding * (1 if self.products.exact else 2.0**-29)

    def violation(self) -> float:
        return selection.survey(self.everything, self.now, self._middles)[0]

    def true_gradient(self, variables: Array) -> Array:
        """The gradient of ``variables``, computed afresh in float64."""
        used = self.now.beta.nonzero()[0]
        scores = self.matrix.double.product(variables, used, self.now.beta[used])
        return self._target[variables] - scores

    def change_problem(self, qp: DualQP, factor: float) -> None:
        """Go on to a problem on the same variables, from β times ``factor``."""
        scores, self._target = self._target - self.now.gradient, qp.centred_target.copy()
        alpha = np.minimum(np.abs(self.now.beta) * factor, qp.ub)
        self.now = Iterate.of(qp, alpha, self._target - factor * scores)
        self.travel, self.squared_travel = self.travel * factor, self.squared_travel * factor**2
        self.steps, self.updates = 0, self.updates + 4

    def switch_to_double(self) -> None:
        self._use(np.float64)
        self.now.gradient[:] = self.true_gradient(self.everything)
        self.travel = np.abs(self.now.beta)

    def descend(self, variables: Array, goal: float, rough: bool = False) -> bool:
        """Bring the violation among ``variables`` to ``goal``. False if steps or digits run out.

        A ``rough`` goal is given up once gains fade: the variables left out have more to offer.
        """
        now, progress, middles = self.now, policies.Progress(), self._middles.copy()
        while self.steps < self.limit and not progress.stalled:
            violation, free = selection.survey(variables, now, middles)
            if not violation > goal:
                return True
            width = policies.block_width(free, self._crawling, self.products.entry_ns)
            width = min(width, self._widest)
            if policies.fits_one_block(variables.size, width, self._widest):
                return self._solve_block(variables, goal)
            ranking = selection.Ranking(variables, now, middles, violation)
            if self._wants_all_of_k(variables.size, ranking.violators):
                return self._solve_block(variables, goal)
            progress.begin_round(violation, free)

            if quota := policies.shrinking_quota(variables.size, free, ranking.violators):
                chosen, others = ranking.split(quota)
            else:
                chosen, others = policies.working_set(
                    ranking, now, free, width, self._last, self.steps, self.products.entry_ns
                )
                self._last = chosen
                self._crawling |= progress.crawls(chosen.size, free + ranking.violators, width)
            before, gradient = now.beta[chosen], now.gradient[chosen]
            nearer = max(goal, policies.GOAL_SHARE * violation)
            if quota:
                reached = self.descend(chosen, nearer, rough or nearer > goal)
            else:
                reached = self._solve_block(chosen, nearer)
            change = now.beta[chosen] - before
            self._propagate(others, chosen, change)

            if not reached or self.products.rounding * _length(change) > _NOISE * violation:
                return False  # the error of a move is beyond what it set out to correct
            gain = change @ ((gradient + now.gradient[chosen]) / 2 - middles[now.groups[chosen]])
            if rough and progress.fades(gain):
                return True
            progress.end_round(
                gained=gain > 4 * EPSILON * self.unit * np.abs(before).sum(),
                near_floor=violation < _NOISE * self.double_rounding * _length(before),
            )
        return False

    def _use(self, dtype: type) -> None:
        reused = self.everything.size > policies.BLOCK
        self.products = self.matrix.working(dtype, reused)

    def _wants_all_of_k(self, size: int, violators: int) -> bool:
        if size > self._widest or not self.products.favours_one_block(size):
            return False
        return policies.mostly_support(size, int(np.count_nonzero(self.now.beta)), violators)

    def _propagate(self, targets: Array, sources: Array, change: Array) -> None:
        moved = change.nonzero()[0]
        self.now.gradient[targets] -= self.products.product(targets, sources[moved], change[moved])
        self.updates += 1

    def _solve_block(self, variables: Array, goal: float) -> bool:
        """Pair steps until they have cost as much as Newton steps would, and then those."""
        held_by, held = self._held
        again = held_by is self.products and np.array_equal(np.sort(held), variables)
        variables = held if again else variables[self.products.fill_order(variables)]
        block, size = self.now.at(variables), variables.size
        before, gradient = block.beta.copy(), block.gradient.copy()
        K = self._block(self.products, variables)
        scratch = aligned((SCRATCH_ROWS, K.shape[1]), K.dtype)

        def refresh() -> None:
            sums = add_rows(K, self.everything[:size], block.beta - before, 1)
            np.subtract(gradient, sums[:size], out=block.gradient)

        spent_ns, solved, free = 0.0, False, 0
        while self.steps < self.limit:
            allowed = int(min(policies.PAIR_STEPS_A_VARIABLE * size, self.limit - self.steps))
            steps, solved = take_pair_steps(K, block, goal, allowed, scratch)
            self.steps, spent_ns = self.steps + steps, spent_ns + steps * policies.pair_step_ns(K)
            free = int(np.count_nonzero((block.low < block.beta) & (block.beta < block.high)))
            newton_ns = policies.NEWTON_NS * min(free, policies.MOST_FREE_FOR_NEWTON) ** 3
            if solved or spent_ns > newton_ns:
                break
            refresh()
        if self.everything.size <= policies.EXACT_UP_TO:
            solved, goal = False, min(goal, policies.EXACT_VIOLATION * self.unit)
        if not solved and self.steps < self.limit and free <= policies.MOST_FREE_FOR_NEWTON:
            if K.dtype != np.float64:
                K = self._block(self.matrix.double, variables)
            refresh()
            allowed = int(min(1000 + 5 * size, self.limit - self.steps))
            self.steps += take_newton_steps(K, block, goal, allowed)

        change = block.beta - before
        self.now.beta[variables] = block.beta
        self.travel[variables] += np.abs(change)
        self.squared_travel += (distance := float(change @ change))
        if self.products.exact and K.dtype != np.float64:
            self._propagate(variables, variables, change)
        else:
            refresh()
            self.now.gradient[variables], self.updates = block.gradient, self.updates + 1
        return self.steps < self.limit and (solved or distance > 0)

    def _block(self, products: Products, variables: Array) -> Array:
        shape = variables.size, padded(variables.size, products.dtype)
        size = shape[0] * shape[1] * np.dtype(products.dtype).itemsize
        if size > self._buffer.size:
            self._buffer = aligned((size,), np.uint8)
        K = np.ndarray(shape, products.dtype, self._buffer)
        if self._held[0] is not products or self._held[1] is not variables:
            products.fill(variables, K)
            self._held = products, variables
        return K


def _length(vector: Array) -> float:
    return math.sqrt(vector @ vector)

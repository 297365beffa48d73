"""The dual as general QP solvers like it: centred, in units near 1, dense or factored.

With α = unit · u, and τ the typical size of q, the objective divided by unit · τ is
½uᵀ(unit/τ · Q)u + (q/τ)ᵀu. The unit is the smaller of C and τ/Kᵢᵢ, so the Hessian's diagonal is at
most about 1 and the box at least 1 wide. The optimum is then seldom small, and a back end's
absolute tolerances act as relative ones. Where q is zero, the totals set the unit instead.

At the largest ν, a group's total forces all its variables to their upper bounds. The feasible set
then has no interior, and rounding can make it look empty. So those variables are eliminated.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from svmbench.errors import UnsupportedError
from svmbench.formulation import Array, DualQP, Family, Matrix
from svmbench.formulation.problem import ExplicitQP
from svmbench.solvers.adapters.base import Adapter, Settings
from svmbench.solvers.interface import Request, Solution

DENSE, FACTORED = "dense", "factored"
# A group is saturated if its total is within this fraction of the sum of its upper bounds.
_SATURATION_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class ScaledQP(ExplicitQP):
    """The problem in x, which begins with u. The arrays are the adapter's own to overwrite.

    ``P`` and ``A`` are arrays in the dense form, and ``csc_matrix`` in the factored form.
    ``fixed_alpha`` is the result of `compute_fixed_alpha`, and u has only the other variables.
    """

    unit: float
    form: str
    fixed_alpha: Array

    def alpha(self, x: Any) -> Array:
        """α from a back end's x. Where it has none, NaN."""
        alpha = self.fixed_alpha.copy()
        if x is not None:
            alpha[np.isnan(alpha)] = self.unit * np.asarray(x, dtype=np.float64).ravel()[: self.n]
        return alpha

    def upper_triangle(self) -> Matrix:
        """The upper triangle of P by columns, less the entries that rounding would swallow."""
        if self.form == FACTORED:
            return self.P
        negligible = 1e-17 * self.P.diagonal().min()
        # P is symmetric, so its lower triangle by rows is the same sequence.
        stored = np.tril((negligible < self.P) | (-negligible > self.P))
        rows = np.broadcast_to(np.arange(self.n, dtype=np.int32), stored.shape)[stored]
        starts = np.concatenate([[0], stored.sum(axis=1).cumsum()])
        return sparse.csc_matrix((self.P[stored], rows, starts), shape=stored.shape)

    def finite_bounds(self) -> tuple[Array, Array, Array]:
        """Each as sign · x[variable] ≤ level."""
        levels, size = np.concatenate([-self.lb, self.ub]), self.q.size
        finite = np.isfinite(levels).nonzero()[0]
        return np.where(finite < size, -1.0, 1.0), finite % size, levels[finite]

    def inequalities(self) -> tuple[Matrix, Array]:
        """The finite bounds as Gx ≤ h, with G in CSR form."""
        signs, variables, h = self.finite_bounds()
        # One constructor call, since each of SciPy's is a large share of a tiny solve.
        entries = signs, variables, np.arange(h.size + 1)
        return sparse.csr_matrix(entries, (h.size, self.q.size)), h


def scale(qp: DualQP, form: str) -> ScaledQP:
    qp = qp.centred
    size, level = float(qp.Q.diagonal().mean()), qp.typical_target
    if level:
        unit = min(float(qp.ub.max()), level / size if size > 0 else level)
    else:
        unit = min(float(qp.ub.max()), float(qp.totals.max()) or np.inf)
        level = unit * size or 1.0
    if form == FACTORED:
        f = replace(qp, gram=replace(qp.gram, X=qp.X * np.sqrt(unit / level))).factored()
        arrays = f.P, f.q / level, f.A, f.b / unit, f.lb, f.ub / unit
    else:
        P = qp.Q.dense()
        P *= unit / level
        arrays = P, qp.q / level, qp.A, qp.b / unit, qp.lb, qp.ub / unit
    problem = ScaledQP(*arrays, qp.n, unit, form, compute_fixed_alpha(qp))
    return _eliminate_fixed_variables(problem, qp.groups)


def compute_fixed_alpha(qp: DualQP) -> Array:
    """Return α for the variables of saturated groups, and NaN for all others."""
    fractions = np.abs(qp.b) / np.bincount(qp.groups, qp.ub)
    return qp.ub * np.where(fractions >= 1 - _SATURATION_TOLERANCE, fractions, np.nan)[qp.groups]


def _eliminate_fixed_variables(problem: ScaledQP, groups: Array) -> ScaledQP:
    """Substitute ``fixed_alpha``, and remove the equalities that it satisfies."""
    fixed = np.flatnonzero(~np.isnan(problem.fixed_alpha))
    if not fixed.size:
        return problem
    x = np.zeros(problem.q.size)
    x[fixed] = problem.fixed_alpha[fixed] / problem.unit
    free = np.delete(np.arange(x.size), fixed)
    equalities = np.delete(np.arange(problem.b.size), groups[fixed])
    return replace(
        problem,
        P=problem.P[np.ix_(free, free)],
        q=(problem.q + problem.P @ x)[free],
        A=problem.A[np.ix_(equalities, free)],
        b=(problem.b - problem.A @ x)[equalities],
        lb=problem.lb[free],
        ub=problem.ub[free],
        n=problem.n - fixed.size,
    )


class QpAdapter(Adapter):
    """A general QP solver. The option ``form`` forces "dense" or "factored"."""

    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {"form": (DENSE, FACTORED)}
    dense_copies: ClassVar[float] = 2
    """How many n × n arrays the dense form holds at once, at the least."""
    dense_speed: ClassVar[float] = 1
    """How many times faster the back end does an operation in the dense form."""

    def solve(self, qp: DualQP, request: Request) -> Solution:
        if np.isnan(alpha := compute_fixed_alpha(qp)).any():
            return super().solve(qp, request)
        request.setup_done()
        return Solution(alpha, "the constraints fix every variable", True, 0, self.form(qp))

    def form(self, qp: DualQP) -> str:
        if self.choice("form") != "auto":
            return self.choice("form")
        possible = FACTORED in self.choices["form"] and qp.kernel.name == "linear"
        dense_cost = qp.n**3 / 3 / self.dense_speed
        return FACTORED if possible and self.factored_cost(qp.X) < dense_cost else DENSE

    def factored_cost(self, X: Matrix) -> float:
        """Operations in a sparse factorisation of the KKT system, which picks its own order."""
        by_row, by_column = stored_counts(X)
        # Eliminating w first leaves Q. The dense form gets there sooner, unless Q is sparse too.
        entries = by_column @ by_column
        return min(elimination_cost(X), entries**1.5 / 3 if entries < by_row.size**2 else np.inf)

    def tuning(self, problem: ScaledQP, request: Request) -> Settings:
        """The settings that depend on the problem."""
        return {}

    def settings_for(self, problem: ScaledQP, request: Request) -> Settings:
        return self.tuning(problem, request) | self.settings(request)

    def check_supports(self, qp: Family) -> None:
        super().check_supports(qp)
        if self.choice("form") == FACTORED and qp.kernel.name != "linear":
            raise UnsupportedError("Only a linear kernel has a factored form.")

    def memory_needed(self, qp: DualQP) -> int:
        if self.form(qp) == FACTORED:
            return 8 * int(stored_counts(qp.X)[0].sum())
        return int(8 * self.dense_copies * qp.n**2)


def elimination_cost(X: Matrix) -> float:
    """Operations to eliminate α from the factored form, and factorise the d × d system left."""
    by_row, by_column = stored_counts(X)
    return float(by_row @ by_row + float(np.count_nonzero(by_column)) ** 3 / 3)


def stored_counts(X: Matrix) -> tuple[Array, Array]:
    """The non-zeros in each row and in each column, as floats."""
    if isinstance(X, np.ndarray):
        return np.count_nonzero(X, axis=1) * 1.0, np.count_nonzero(X, axis=0) * 1.0
    return X.getnnz(axis=1) * 1.0, X.getnnz(axis=0) * 1.0

"""quadprog's dual active-set method, in proximal rounds because it needs a definite Hessian.

Each round adds ½ · ridge · ‖u − u_previous‖² to the objective. Unlike a plain ridge, that leaves
the optimum where it is.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from svmbench.errors import InputError
from svmbench.formulation import Array, DualQP, certify
from svmbench.solvers.adapters.base import Settings
from svmbench.solvers.adapters.scaled import DENSE, QpAdapter, ScaledQP, scale
from svmbench.solvers.interface import Request, Solution

_DEFAULT_GAP = 1e-6
_MOST_ROUNDS, _IDLE_ROUNDS = 40, 2
# A round starts from a point of size 1/ridge, which leaves about this ÷ ridge of rounding in u.
_ROUNDING = 1e-13
_LEAST_RIDGE, _MOST_RIDGE = 1e-10, 1e-3


class Quadprog(QpAdapter):
    """It has no settings of its own. ``ridge`` and ``rounds`` control the proximal rounds."""

    summary = "Dual active set, in proximal rounds"
    licence = "GPL-2.0-or-later"
    packages = ("quadprog",)
    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {"form": (DENSE,)}
    iteration_limit = "rounds"
    dense_copies = 4

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, kind in (("ridge", Real), ("rounds", Integral)):
            if name in options and not (isinstance(options[name], kind) and options[name] > 0):
                whole = " whole" if kind is Integral else ""
                raise InputError(f"{name} must be a positive{whole} number, not {options[name]!r}.")

    def setting_names(self) -> Collection[str]:
        return "ridge", "rounds"

    def accuracy(self, tolerance: float) -> Settings:
        return {"gap": tolerance}

    def run(self, qp: DualQP, request: Request) -> Solution:
        problem = scale(qp, DENSE)
        settings = self.settings_for(problem, request)
        gap = settings.get("gap", _DEFAULT_GAP)
        full_rank = qp.kernel.name != "linear" and qp.n == qp.gram.n
        rounds = _rounds(problem, gap, settings.get("ridge"), full_rank, request)
        best, least_error, steps, idle = np.zeros(qp.n), np.inf, 0, 0
        for u, added in islice(rounds, settings.get("rounds", _MOST_ROUNDS)):
            alpha = problem.alpha(u)
            steps, idle = steps + added, idle + 1
            # A gap of 1 only says that there is no bound yet, which is no sign of stalling.
            if (error := certify(qp, alpha, gap).error) < least_error or least_error >= 1:
                best, least_error, idle = alpha, error, 0
            if error <= gap or idle == _IDLE_ROUNDS:
                break
        solved = least_error <= gap
        status = "solved" if solved else "rounds ended above the gap"
        return Solution(best, status, solved, steps, DENSE)


def _rounds(
    problem: ScaledQP, gap: float, fixed_ridge: float | None, full_rank: bool, request: Request
) -> Iterator[tuple[Array, int]]:
    """Each round's u, and the number of constraints that quadprog added on the way."""
    from quadprog import solve_qp

    signs, variables, h = problem.finite_bounds()
    # It minimises ½xᵀGx − aᵀx subject to Cᵀx ≥ b, with the equalities first.
    rows = np.zeros((problem.b.size + h.size, problem.n))
    rows[: problem.b.size], rows[np.arange(-h.size, 0), variables] = problem.A, -signs
    levels = np.concatenate([problem.b, -h])
    request.setup_done()

    u = np.zeros(problem.n)
    ridge = _ridge(gap, u)
    if full_rank:  # there is then little rounding, and a smaller ridge makes one round enough
        ridge = min(ridge, max(gap / 100, _LEAST_RIDGE))
    while True:
        ridge = fixed_ridge or ridge
        factor = _inverse_factor(problem.P, ridge)
        linear = ridge * u - problem.q
        u, _, _, changes, *_ = solve_qp(factor, linear, rows.T, levels, problem.b.size, True)
        yield u, int(changes[0])
        ridge = _ridge(gap, u)


def _ridge(gap: float, u: Array) -> float:
    """The smallest ridge, and so the fewest rounds, whose rounding error the gap allows."""
    return float(np.clip(_ROUNDING / gap / max(u.max(), 1), _LEAST_RIDGE, _MOST_RIDGE))


def _inverse_factor(P: Array, ridge: float) -> Array:
    """R⁻¹ for P + ridge · I = RᵀR, by LAPACK, since quadprog's own loops are unblocked."""
    from scipy.linalg import cholesky, lapack

    H = P.copy()
    H.flat[:: len(H) + 1] += ridge
    return lapack.dtrtri(cholesky(H.T, overwrite_a=True, check_finite=False), overwrite_c=True)[0]

"""The native solvers as the registry sees them. numba loads only when one of them runs."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from svmbench._util.forking import importing
from svmbench._util.threads import blas_threads
from svmbench.formulation import FORMULATIONS, Array, Certificate, DualQP, Family, certify
from svmbench.formulation.certificate import checked_alpha
from svmbench.formulation.matrices import density, is_faster_sparse
from svmbench.solvers.interface import Request, Solution, Solver

DEFAULT_GAP = 1e-4
_SMO_UP_TO_ROWS = 300
_MOST_NEWTON_COLUMNS = 4096


@cache
def _load(module: str) -> Any:
    with importing:
        return import_module(f"{__package__}.{module}")


class NativeSolver(Solver):
    """A solver that stops on the relative gap, and returns its own assessment of it."""

    licence = "BSD-3-Clause"
    formulations: ClassVar[tuple[str, ...]] = tuple(FORMULATIONS)
    stops_on_gap = True
    uses_blas_threads = False
    form = "operator"
    may_use_smo = True
    """Whether its warm-up has to compile SMO, which is most of the wait."""

    def solve(self, qp: DualQP, request: Request) -> Solution:
        if request.start is not None:  # compiled loops check no bounds
            request = replace(request, start=np.array(checked_alpha(qp, request.start)))
        # These solvers have threads of their own, which BLAS's would compete with.
        with blas_threads(1), np.errstate(all="ignore"):
            proof, iterations = self.minimise(qp, request.tolerance or DEFAULT_GAP, request)
            if not np.isfinite(proof.alpha).all():  # a step overflowed
                proof = certify(qp, qp.lb)
        return self._solution(proof, np.array([iterations]), request)

    @abstractmethod
    def minimise(self, qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
        """The best answer found, and the iterations that it took."""

    def finish(
        self, qp: DualQP, tolerance: float, request: Request, proof: Certificate, iterations: int
    ) -> tuple[Certificate, int]:
        """Take over from another solver, if its answer falls short."""
        left = None if request.max_iter is None else request.max_iter - iterations
        if proof.gap <= tolerance or (left is not None and left <= 0):
            return proof, iterations
        start = proof.alpha if proof.objective < 0 else None  # or else α = 0 is nearer
        own, steps = self.minimise(qp, tolerance, replace(request, start=start, max_iter=left))
        return min(own, proof, key=lambda each: each.gap), iterations + steps

    def warm_up(self, qp: DualQP, request: Request) -> None:
        _load("warm_up").compile_loops(type(self), qp.kernel.name == "linear", self.may_use_smo)

    def _solution(self, proof: Certificate, iterations: Array, request: Request) -> Solution:
        converged = proof.holds(request.tolerance or DEFAULT_GAP)
        limited = request.max_iter is not None and iterations.max() >= request.max_iter
        status = "converged" if converged else "iteration limit" if limited else "stalled"
        total = int(iterations.sum())
        return Solution(proof.alpha, status, converged, total, self.form, proof, iterations)


class Smo(NativeSolver):
    summary = "Sequential minimal optimisation on working sets, with shrinking"

    def minimise(self, qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
        return _load("smo.driver").minimise(qp, tolerance, request)

    def solve_all(self, family: Family, request: Request) -> Solution:
        if len(family) == 1 or request.max_iter is not None:
            return super().solve_all(family, request)
        return next(self.solve_path([family], request))

    def solve_path(self, families: Iterable[Family], request: Request) -> Iterator[Solution]:
        path, tolerance = list(families), request.tolerance or DEFAULT_GAP
        if path and len(path[0]) > 1 and request.max_iter is None:
            answers = _load("smo.family").minimise_families(path, tolerance, request, self.solve)
        elif path and len(path[0]) == 1 and self._takes_whole(path[0][0]):
            answers = _load("smo.driver").minimise_along(path, tolerance, request)
        else:
            answers = self._warm_started(path, request)
        last = None
        for _ in path:
            with blas_threads(1), np.errstate(all="ignore"):
                proof, steps = next(answers)
            if last and np.array_equal(proof.alpha, last.alpha):
                proof = replace(proof, alpha=last.alpha)  # which tells the caller so
            yield self._solution(last := proof, np.atleast_1d(steps), request)

    def _takes_whole(self, qp: DualQP) -> bool:
        """Whether `solve` would use SMO from start to finish."""
        return True

    def _warm_started(
        self, path: list[Family], request: Request
    ) -> Iterator[tuple[Certificate, Any]]:
        last: Certificate | None = None
        for family in path:
            start = _load("smo.policies").warm_start(last.qp, last.alpha, family) if last else None
            solution = self.solve_all(family, replace(request, start=start))
            assert solution.certificate
            yield (last := solution.certificate), solution.iterations_by_problem

    def warm_up_all(self, family: Family, request: Request) -> None:
        super().warm_up_all(family, request)
        if len(family) > 1:
            _load("warm_up").compile_family_loops(Smo, is_faster_sparse(family.X))


class Gradient(NativeSolver):
    summary = "Accelerated projected gradient descent, the textbook method"
    may_use_smo = False

    def minimise(self, qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
        return _load("projected_gradient").descend_gradient(qp, tolerance, request)


class LinearSolver(NativeSolver):
    kernels = ("linear",)
    formulations = ("c_svc", "epsilon_svr")
    form = "factored"


class LowRank(LinearSolver):
    summary = "Interior-point method on the factor of a linear kernel"
    may_use_smo = False

    def minimise(self, qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
        method = _load("linear.interior_point")
        return method.follow_path(qp, tolerance, request.threads, request.max_iter)

    def memory_needed(self, qp: DualQP) -> int:
        return 16 * min(qp.X.shape) ** 2


class Newton(LinearSolver):
    summary = "Augmented Lagrangian with Newton steps, for a linear kernel and few features"

    def minimise(self, qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
        features = _load("products.features").Features(qp.centred.X, request.threads)
        work = _load("linear.newton").AugmentedLagrangian(qp, features, request.max_iter)
        proof = work.solve(tolerance, request.start)
        return Smo().finish(qp, tolerance, request, proof, work.steps)

    def memory_needed(self, qp: DualQP) -> int:
        return 16 * qp.X.shape[1] ** 2


class Coordinate(LinearSolver):
    summary = "Dual coordinate descent, for a linear kernel and many sparse features"

    def minimise(self, qp: DualQP, tolerance: float, request: Request) -> tuple[Certificate, int]:
        features = _load("products.features").Features(qp.centred.X, request.threads)
        columns, smo = features.columns, _load("smo.policies")
        # Working sets take many rounds where rows far outnumber features, and Newton steps do not.
        tall = qp.gram.n >= 10 * columns and columns <= _MOST_NEWTON_COLUMNS

        def finishing_ns(free: int) -> float:
            if tall:
                return 0.2 * columns**3  # a few dozen factorisations
            return free**2 * features.row_ns / 4 + smo.NEWTON_NS * min(free, smo.WIDEST) ** 3

        method = _load("linear.coordinate")
        answer = method.sweep_coordinates(qp, features, tolerance, request, finishing_ns)
        return (Newton() if tall else Smo()).finish(qp, tolerance, request, *answer)

    def warm_up(self, qp: DualQP, request: Request) -> None:
        Newton().warm_up(qp, request)
        super().warm_up(qp, request)


class Auto(Smo):
    summary = "The native solver that suits the problem"

    def solve(self, qp: DualQP, request: Request) -> Solution:
        return choose_native(qp).solve(qp, request)

    def _takes_whole(self, qp: DualQP) -> bool:
        return isinstance(choose_native(qp), Smo)

    def warm_up(self, qp: DualQP, request: Request) -> None:
        (Coordinate() if qp.kernel.name == "linear" else Smo()).warm_up(qp, request)


def choose_native(qp: DualQP) -> NativeSolver:
    """By cost: a block of K grows with the rows, and a Newton step with the cube of the columns."""
    rows, columns = qp.X.shape
    linear = qp.kernel.name == "linear" and qp.formulation.name in LinearSolver.formulations
    if not linear or rows <= _SMO_UP_TO_ROWS:
        return Smo()
    if rows >= 8 * columns and columns**2 <= 100 * rows * density(qp.X):
        return Newton()
    return Coordinate()

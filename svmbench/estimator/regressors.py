"""`SVR` and `NuSVR`."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import RegressorMixin

from svmbench.errors import InputError
from svmbench.estimator.base import BaseSvm
from svmbench.formulation import FORMULATIONS, Family, Formulation, Model
from svmbench.formulation.svms import TrainingSet
from svmbench.solvers.certified import solve_to_gap
from svmbench.solvers.interface import Request, Solution, Solver

_RISING_PENALTIES = 100.0 ** np.arange(1, 5)


@dataclass(kw_only=True, eq=False, repr=False)
class SVR(RegressorMixin, BaseSvm):
    """ε-support vector regression that stops on the relative duality gap.

    ``C`` and ``epsilon`` are as in scikit-learn, and ``C=inf`` keeps every row within ε. `BaseSvm`
    has the other parameters.
    """

    __module__ = "svmbench"  # which a pickle names
    _formulation = FORMULATIONS["epsilon_svr"]
    C: float = 1.0
    epsilon: float = 0.1

    def _svm(self) -> Formulation:
        return self._formulation(C=1.0 if self._is_hard() else self.C, epsilon=self.epsilon)

    def _pose(self, data: TrainingSet) -> Family:
        return replace(self._svm(), C=self.C).pose(data)

    def _is_hard(self) -> bool:
        return np.array_equal(self.C, np.inf)

    def _solve(
        self, data: TrainingSet, solver: Solver, request: Request, start: Model | None
    ) -> Solution:
        """For C = ∞, raise a finite C until it binds no α. Any larger one has that answer too."""
        if not self._is_hard():
            return super()._solve(data, solver, request, start)
        unit = (np.ptp(data.labels) or 1.0) / (data.gram.centred.diagonal().max() or 1.0)
        # A finite C's gap lets rows stray a little beyond ε, so it is closed much further.
        strict = replace(request, tolerance=max(self.tol**2, min(self.tol, 1e-10)))
        for C in unit / data.weights.min() * _RISING_PENALTIES:
            family = replace(self._svm(), C=C).pose(data)
            solution = solve_to_gap(family, solver, strict, trust_own_gap=True)
            assert solution.certificate
            if (solution.alpha < family.ub / 2).all():
                return replace(solution, converged=solution.certificate.holds(self.tol))
        raise InputError(
            "C=inf needs a function that keeps every row within epsilon, and none was found. "
            "Use a finite C, or a larger epsilon."
        )


@dataclass(kw_only=True, eq=False, repr=False)
class NuSVR(RegressorMixin, BaseSvm):
    """ν-support vector regression that stops on the relative duality gap.

    ``C`` and ``nu`` are as in scikit-learn. `BaseSvm` has the other parameters.
    """

    __module__ = "svmbench"
    _formulation = FORMULATIONS["nu_svr"]
    C: float = 1.0
    nu: float = 0.5

"""Linear estimators that run a primal solver as a benchmark timed it.

Proving a hyperplane takes a dual solve, which would cost more than the solver saves. So these
prove nothing, and rely on a ``setting`` that certified in a race or a run.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from svmbench._util.threads import blas_threads, thread_count
from svmbench.errors import InputError
from svmbench.formulation import Array, ClassWeight, Matrix, formulate
from svmbench.formulation.certificate.primal import Hyperplane, PrimalCertificate, checked_answer
from svmbench.solvers.interface import Request
from svmbench.solvers.registry import create_solver


class _PrimalSVM(BaseEstimator):
    solver: str
    solver_options: Mapping[str, Any] | None
    setting: float | None
    n_jobs: int | None

    def predict(self, X: Any) -> Array:
        rows = self._checked(X)
        return self._plane.predict(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Any, y: Any, **problem: Any) -> Self:
        qp = formulate(*validate_data(self, X, y, accept_sparse="csr"), kernel="linear", **problem)
        solver = create_solver(self.solver, self.solver_options)
        solver.check_supports(qp)
        threads = thread_count(self.n_jobs)
        with blas_threads(threads):
            answer = solver.solve_all(qp.copy(), Request(self.setting, threads)).alpha
        if not isinstance(answer, Hyperplane):
            raise InputError(f"{self.solver} gives α and no hyperplane. Use svmbench.SVC or SVR.")
        unproved = PrimalCertificate(qp, checked_answer(qp, answer), np.ones(len(qp)), np.inf, 0.0)
        self._plane = unproved.model
        self.coef_, self.intercept_ = np.atleast_2d(self._plane.w), self._plane.biases
        return self

    def _checked(self, X: Any) -> Matrix:
        check_is_fitted(self, "coef_")
        return validate_data(self, X, accept_sparse="csr", reset=False)


class PrimalSVC(ClassifierMixin, _PrimalSVM):
    """A linear C-SVC from a solver that gives a hyperplane, one against one for several classes.

    Parameters
    ----------
    C, class_weight, solver, solver_options, n_jobs
        As in `SVC`.
    setting : float or None
        The tolerance that the solver is given, which `recommend` prints. None is its default.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        For each pair of classes. Its decision value is positive for its second class.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        class_weight: ClassWeight = None,
        solver: str = "liblinear",
        solver_options: Mapping[str, Any] | None = None,
        setting: float | None = 1e-4,
        n_jobs: int | None = None,
    ) -> None:
        self.C, self.class_weight, self.solver = C, class_weight, solver
        self.solver_options, self.setting, self.n_jobs = solver_options, setting, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit(X, y, C=self.C, class_weight=self.class_weight, sample_weight=sample_weight)
        self.classes_ = self._plane.classes
        return self

    def decision_function(self, X: Any) -> Array:
        rows = self._checked(X)
        return self._plane.decision_function(rows)


class PrimalSVR(RegressorMixin, _PrimalSVM):
    """A linear ε-SVR from a solver that gives a hyperplane. See `PrimalSVC`."""

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        solver: str = "liblinear",
        solver_options: Mapping[str, Any] | None = None,
        setting: float | None = 1e-4,
        n_jobs: int | None = None,
    ) -> None:
        self.C, self.epsilon, self.solver = C, epsilon, solver
        self.solver_options, self.setting, self.n_jobs = solver_options, setting, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        svm = {"formulation": "epsilon_svr", "C": self.C, "epsilon": self.epsilon}
        return self._fit(X, y, sample_weight=sample_weight, **svm)

"""scikit-learn's linear solvers that give a hyperplane and no α: LIBLINEAR, and SGD."""

import math
from abc import abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np

from svmbench.formulation import Array, DualQP, Matrix
from svmbench.formulation.certificate.primal import PRIMAL_FORMULATIONS, Hyperplane
from svmbench.formulation.matrices import squared_norms, to_dense
from svmbench.solvers.adapters.base import Adapter, Settings
from svmbench.solvers.adapters.sklearn import as_int32_csr, fit_unchecked, nonzero_share
from svmbench.solvers.interface import Request, Solution

# Limits on the rows visited and on the passes over them, so that a hopeless solve ends.
_MOST_UPDATES, _MOST_PASSES = 10**9, 10**6
_ROUGH = 0.1
# Dense rows can be centred, which is worth more than skipping a few zeros.
_DENSE_FROM, _FEW_COLUMNS = 0.5, 16


class _Primal(Adapter):
    """The back end finds w on centred rows. The bias is then refitted, on the solver's clock."""

    licence = "BSD-3-Clause"
    packages = ("scikit-learn",)
    kernels = ("linear",)
    formulations: ClassVar[tuple[str, ...]] = PRIMAL_FORMULATIONS
    hard_margin = False
    primal = True

    @abstractmethod
    def fitted(self, qp: DualQP, X: Matrix, request: Request) -> Any:
        """The back end's estimator, fitted on ``X``: the rows of ``qp``, from any origin."""

    def run(self, qp: DualQP, request: Request) -> Solution:
        centred = qp.centred
        X = centred.X
        if nonzero_share(X) > _DENSE_FROM or X.shape[1] <= _FEW_COLUMNS:
            rows = to_dense(X)
            rows = rows - rows.mean(axis=0)  # both methods slow down as the mean leaves zero
        else:
            rows = as_int32_csr(X)
        request.setup_done()
        model = self.fitted(centred, rows, request)
        w = model.coef_.ravel()
        bias = _best_bias(centred, X @ w) + qp.label_origin
        if qp.gram.origin is not None:
            bias -= qp.gram.origin @ w
        converged = model.tol is None or model.n_iter_ < model.max_iter
        status = "finished" if converged else "iteration limit"
        return Solution(Hyperplane(w, bias), status, converged, int(model.n_iter_), "factored")


class Liblinear(_Primal):
    """LIBLINEAR adds ½(bias ÷ ``intercept_scaling``)² to the objective.

    A larger scaling makes that matter less and convergence much slower, so it grows only as the
    tolerance shrinks. Where it can, a rough fit first moves the origin onto the plane, which leaves
    almost no bias to pay for.
    """

    summary = "scikit-learn's LinearSVC and LinearSVR (LIBLINEAR)"

    def setting_names(self) -> Collection[str]:
        return "tol", "max_iter", "intercept_scaling", "random_state", "verbose"

    def accuracy(self, tolerance: float) -> Settings:
        return {"tol": tolerance}

    def fitted(self, qp: DualQP, X: Matrix, request: Request) -> Any:
        from sklearn.svm import LinearSVC, LinearSVR

        svm, y, tolerance = qp.formulation, qp.labels, request.tolerance
        own = {"C": _mean_penalty(qp), "dual": True, "random_state": 0}
        model = (
            LinearSVR(epsilon=svm.epsilon, **own)
            if svm.is_regression
            else LinearSVC(loss="hinge", **own)
        )
        if tolerance:
            size = math.sqrt(squared_norms(X).mean()) or 1.0
            model.set_params(intercept_scaling=size, max_iter=_most_passes(qp))
            growth = 0.2 * tolerance**-0.25
            movable = svm.is_regression or isinstance(X, np.ndarray)
            if tolerance < _ROUGH / 100 and movable and request.max_iter is None:
                rough = _fit(model.set_params(tol=_ROUGH), qp, X, y)
                w, bias = rough.coef_.ravel(), np.ravel(rough.intercept_)[0]
                if svm.is_regression:
                    y, growth = y - bias, growth / 20
                elif abs(bias) < 3 * size * np.linalg.norm(w):
                    X, growth = X + bias / (w @ w) * w, growth / 20
            model.set_params(intercept_scaling=max(size * growth, min(size, 1)))
        return _fit(model.set_params(**self.settings(request)), qp, X, y)


class Sgd(_Primal):
    """It has no test of optimality, so the tolerance sets its number of passes."""

    summary = "scikit-learn's stochastic gradient descent"

    def setting_names(self) -> Collection[str]:
        return "max_iter", "tol", "learning_rate", "eta0", "power_t", "average", "random_state"

    def accuracy(self, tolerance: float) -> Settings:
        return {"tol": None}

    def fitted(self, qp: DualQP, X: Matrix, request: Request) -> Any:
        from sklearn.linear_model import SGDClassifier, SGDRegressor

        n, svm = qp.gram.n, qp.formulation
        own: Settings = {"alpha": 1 / (_mean_penalty(qp) * n), "random_state": 0}
        if request.tolerance:
            passes = min(math.ceil(5 / math.sqrt(request.tolerance)), _most_passes(qp) // 10)
            passes = self.settings(request).get("max_iter", passes)
            # Steps of 1/t suit a strongly convex objective, and so does averaging the last half.
            own |= {"max_iter": passes, "learning_rate": "optimal", "average": n * passes // 2}
        own |= self.settings(request)
        model = (
            SGDRegressor("epsilon_insensitive", epsilon=svm.epsilon, **own)
            if svm.is_regression
            else SGDClassifier("hinge", **own)
        )
        return _fit(model, qp, X, qp.labels)


def _fit(model: Any, qp: DualQP, X: Matrix, y: Array) -> Any:
    caps = qp.ub[: qp.gram.n]
    weights = None if (caps == caps[0]).all() else caps / _mean_penalty(qp)
    return fit_unchecked(model, X, y, weights)


def _mean_penalty(qp: DualQP) -> float:
    return float(qp.ub.mean())


def _most_passes(qp: DualQP) -> int:
    return min(max(_MOST_UPDATES // qp.gram.n, 1000), _MOST_PASSES)


def _best_bias(qp: DualQP, scores: Array) -> float:
    """The loss's slope starts at −Σ ub of the positive variables, and gains ub at each kink."""
    kinks = qp.target - scores[qp.rows]
    order = kinks.argsort()
    level = qp.ub[qp.y > 0].sum() * np.array([1 - 1e-12, 1 + 1e-12])
    ends = qp.ub[order].cumsum().searchsorted(level).clip(max=qp.n - 1)
    return float(kinks[order[ends]].mean())

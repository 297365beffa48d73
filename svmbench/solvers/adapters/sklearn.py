"""scikit-learn's SVMs, which are LIBSVM: the baseline that everyone knows.

It caches Q in float32, so its gap has a floor, near 1e-8 at C = 1, that no ``tol`` lowers.
"""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from svmbench.errors import UnsupportedError
from svmbench.formulation import Array, DualQP, Family, Matrix, Task
from svmbench.formulation.matrices import density, to_dense
from svmbench.solvers.adapters.base import Adapter, Settings
from svmbench.solvers.interface import Request, Solution
from svmbench.solvers.programs.libsvm import LEAST_TOLERANCE, cache_megabytes

# LIBSVM's own limit. scikit-learn lifts it, and then a fit that cannot converge ignores Ctrl-C.
_LEAST_STEP_LIMIT, _STEPS_A_ROW = 10_000_000, 100


class Sklearn(Adapter):
    """The option ``input`` forces "dense" or "sparse" rows."""

    summary = "scikit-learn's SVMs (LIBSVM)"
    licence = "BSD-3-Clause"
    packages: ClassVar[tuple[str, ...]] = ("scikit-learn",)
    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {"input": ("dense", "sparse")}
    # Merging two sparse rows beats a dense dot product below about this share of non-zeros.
    sparse_below = 0.15
    module = "sklearn.svm"
    formulations: ClassVar[tuple[str, ...]] = (
        "c_svc",
        "nu_svc",
        "epsilon_svr",
        "nu_svr",
        "one_class",
    )

    def setting_names(self) -> Collection[str]:
        return "tol", "max_iter", "shrinking", "cache_size", "verbose"

    def accuracy(self, tolerance: float) -> Settings:
        return {"tol": max(tolerance, LEAST_TOLERANCE)}

    def resources(self, request: Request) -> Settings:
        return {"cache_size": cache_megabytes(request)}

    def check_supports(self, qp: Family) -> None:
        super().check_supports(qp)
        if qp.kernel.name == "precomputed" and self.choice("input") == "sparse":
            raise UnsupportedError("A precomputed kernel must be dense.")

    def rows(self, qp: DualQP, request: Request) -> Matrix:
        """The centred data, laid out as the back end reads it fastest."""
        X, layout = qp.centred.X, self.choice("input")
        if layout == "auto" and qp.kernel.name != "precomputed":
            layout = "sparse" if 0 < nonzero_share(X) < self.sparse_below else "dense"
        return as_int32_csr(X).sorted_indices() if layout == "sparse" else to_dense(X)

    def converged(self, model: Any) -> bool:
        return bool(model.fit_status_ == 0)

    def step_limit(self, qp: DualQP) -> Settings:
        return {"max_iter": max(_LEAST_STEP_LIMIT, _STEPS_A_ROW * qp.n)}

    def run(self, qp: DualQP, request: Request) -> Solution:
        X, kernel, svm = self.rows(qp, request), qp.kernel, qp.formulation
        caps, settings = qp.ub[: qp.gram.n], svm.settings | self.step_limit(qp)
        if "C" in settings:
            settings["C"] = float(caps.max())
        scale = settings.get("C", 1.0)
        weights = None if (caps == scale).all() else caps / scale
        if svm.task is Task.CLASSIFICATION:
            settings["random_state"] = 0  # or it draws from NumPy's global generator, the user's
        model = getattr(import_module(self.module), svm.estimator)(
            kernel=kernel.name,
            gamma=kernel.gamma,
            degree=kernel.degree,
            coef0=kernel.coef0,
            **settings | self.settings(request),
        )
        request.setup_done()
        fit_unchecked(model, X, qp.centred.labels, weights)
        coefficients = np.zeros(qp.gram.n)
        coefficients[model.support_] = to_dense(model.dual_coef_).ravel()
        alpha = svm.alpha_from(qp, coefficients)
        converged = self.converged(model)
        status = "converged" if converged else "iteration limit"
        return Solution(alpha, status, converged, int(np.sum(model.n_iter_)), "operator")


def nonzero_share(X: Matrix) -> float:
    return np.count_nonzero(X) / X.size if isinstance(X, np.ndarray) else density(X)


def as_int32_csr(X: Matrix) -> Matrix:
    """scikit-learn's solvers insist on int32 indices, to which this constructor narrows them."""
    X = sparse.csr_matrix(X)
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape)


def fit_unchecked(model: Any, X: Matrix, y: Array, weights: Array | None) -> Any:
    """The problem is checked already, and no other solver checks it again on its clock."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True):
        return model.fit(X, y, sample_weight=weights)

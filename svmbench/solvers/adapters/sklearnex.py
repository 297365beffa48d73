"""scikit-learn-intelex's SVMs (oneDAL), imported directly: patching would replace the baseline."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from svmbench.formulation import DualQP, Matrix
from svmbench.solvers.adapters.base import INTEL_LICENCE, Settings
from svmbench.solvers.adapters.sklearn import Sklearn
from svmbench.solvers.interface import Request
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP

_DEFAULT_OUTER_STEPS = 10_000
# float32 leaves a gap of up to about this times C × Kᵢᵢ.
_FLOAT32_GAP = 1e-6


class Sklearnex(Sklearn):
    """The option ``precision`` forces "float32" or "float64", and ``input`` the layout."""

    summary = "Intel's SVMs (oneDAL), threaded"
    licence = f"Apache-2.0 AND {INTEL_LICENCE}"
    packages = ("scikit-learn-intelex",)
    # With a precomputed kernel it would hand over to scikit-learn, silently.
    kernels = ("linear", "poly", "rbf")
    formulations = ("c_svc", "nu_svc", "epsilon_svr", "nu_svr")
    module = "sklearnex.svm"
    sparse_below = 0.03  # its dense products are matrix multiplications, so they win for longer
    choices: ClassVar[Mapping[str, tuple[str, ...]]] = {
        **Sklearn.choices,
        "precision": ("float32", "float64"),
    }

    def resources(self, request: Request) -> Settings:
        return super().resources(request) | {"n_jobs": request.threads}

    def rows(self, qp: DualQP, request: Request) -> Matrix:
        """It solves in the precision of its input, so float32 goes in wherever that is enough."""
        precision = self.choice("precision")
        if precision == "auto":
            size = max(qp.ub.max() * qp.centred.Q.diagonal().mean(), 1.0)
            enough = _FLOAT32_GAP * size < (request.tolerance or DEFAULT_SETTINGS_GAP)
            precision = "float32" if enough else "float64"
        X = super().rows(qp, request).astype(precision, copy=False)
        return without_empty_rows(X) if sparse.issparse(X) else X

    def step_limit(self, qp: DualQP) -> Settings:
        return {}  # it has one of its own

    def converged(self, model: Any) -> bool:
        # Its fit_status_ is 0 whatever happened.
        limit = _DEFAULT_OUTER_STEPS if model.max_iter == -1 else model.max_iter
        return bool(np.sum(model.n_iter_) < limit)


def without_empty_rows(X: Matrix) -> Matrix:
    """Store a zero in each empty row. With such rows it can report success on a wrong answer."""
    empty = np.diff(X.indptr) == 0
    places, starts = X.indptr[:-1][empty], X.indptr + np.append(0, empty.cumsum())
    return sparse.csr_matrix(
        (np.insert(X.data, places, 0), np.insert(X.indices, places, 0), starts), X.shape
    )

"""Times estimators on the suites' problems, and certifies what they return."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from instruction_sets import HELD
from publishing import ROOT
from timing import seconds

import svmbench
from svmbench.config import load_config
from svmbench.formulation import FORMULATIONS
from svmbench.formulation.matrices import density, to_dense
from svmbench.runner.plan import make_plan
from svmbench.solvers.adapters.sklearn import as_int32_csr
from svmbench.solvers.registry import create_solver

THREADS = 2

TIMING = f"""
Times are of `fit` from arrays in memory, on {THREADS} threads. A quick fit is repeated for a
second, up to 200 times, and its time is the median of all but the first.
{"numba is held to AVX2, as scikit-learn-intelex and OpenBLAS are on this machine." * HELD}
"""
CERTIFIED_PAIRS = 500


@dataclass(frozen=True, eq=False)
class Case:
    """Data, and the keywords that its estimator takes in every library."""

    name: str
    X: Any
    y: Any
    settings: dict[str, Any]
    formulation: str = "c_svc"

    @cached_property
    def qp(self):
        return svmbench.formulate(self.X, self.y, formulation=self.formulation, **self.settings)

    def changed(self, note: str, rows: int | None = None, **settings: Any) -> "Case":
        chosen = np.random.default_rng(0).permutation(len(self.y))[:rows] if rows else slice(None)
        X, y, name = self.X[chosen], self.y[chosen], f"{self.name}, {note}"
        return Case(name, X, y, self.settings | settings, self.formulation)

    def estimator(self, library: Any) -> Any:
        return getattr(library, FORMULATIONS[self.formulation].estimator)

    def gap_of(self, model: Any, tolerance: float | None = None) -> float:
        """A fitted model's certified error: the worst of its pairs, or of a sample of them."""
        family, errors = self.qp, []
        weights = np.zeros((max(family.classes.size - 1, 1), family.gram.n))
        weights[:, model.support_] = to_dense(model.dual_coef_)
        first, second = np.triu_indices(max(family.classes.size, 2), 1)
        for k in range(0, len(family), 1 + len(family) // CERTIFIED_PAIRS):
            qp, rows = family[k], family.rows[family.variables(k)]
            coefficients = weights[0]
            if len(family) > 1:
                coefficients = -weights[np.where(qp.y > 0, first[k], second[k] - 1), rows]
            alpha = qp.formulation.alpha_from(qp, coefficients)
            errors.append(svmbench.certify(qp, alpha, tolerance).error)
        return max(errors)

    def ours(self, tolerance: float, **settings: Any) -> tuple[float, Any]:
        model = self.estimator(svmbench)(**self.settings, **settings, tol=tolerance, n_jobs=THREADS)
        create_solver(model.solver).warm_up_all(self.qp, svmbench.Request(tolerance))
        return seconds(lambda: model.fit(self.X, self.y)), model

    def layouts(self) -> Iterator[tuple[str, Any]]:
        """The data in each form that a peer might read fastest."""
        stored = as_int32_csr(self.X)
        if density(stored) < 0.5:
            yield "CSR", stored
        if density(stored) > 0.02:
            yield "dense", to_dense(self.X)


def suite(name: str) -> dict[str, Case]:
    """The problems of ``configs/NAME.yaml``, by data set."""
    cases = {}
    for problem in make_plan(load_config(ROOT / f"configs/{name}.yaml")).problems:
        data, key = problem.sample.read(), problem.row.dataset
        settings = {k: v for k, v in problem.settings.items() if k in ("kernel", "C", "gamma")}
        cases[key] = Case(key, data.X, data.y, settings)
    return cases

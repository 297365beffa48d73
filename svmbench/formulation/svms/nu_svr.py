"""ν-SVR: a regression that sets its own ε, so that at most a share ν of the rows lie beyond it."""

import numpy as np

from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import DualQP, Family
from svmbench.formulation.svms.base import Formulation, Task, TrainingSet
from svmbench.formulation.svms.epsilon_svr import EpsilonSvr
from svmbench.formulation.svms.variables import two_for_each_row


class NuSvr(Formulation):
    name, title, task, parameters = "nu_svr", "ν-SVR", Task.REGRESSION, ("C", "nu")
    estimator = "NuSVR"
    margin_unit = EpsilonSvr.margin_unit

    def pose(self, data: TrainingSet) -> Family:
        penalties = self._penalties(data)
        each = self.nu * penalties.sum() / 2
        variables = two_for_each_row(data.gram.n)
        return self._family(data, variables, penalties, np.array([[each, -each]]))

    def target(self, problem: Family) -> Array:
        return problem.labels[problem.rows]

    def alpha_from(self, qp: DualQP, coefficients: Array) -> Array:
        """A model keeps only α − α*. What they shared is spread over rows with room."""
        alpha = super().alpha_from(qp, coefficients)
        room = qp.ub[: qp.gram.n] - np.abs(coefficients)
        missing = qp.totals[0, 0] - alpha.sum() / 2
        if missing <= 1e-9 * qp.totals[0, 0]:
            return alpha
        return alpha + np.tile(room * (missing / room.sum()), 2)

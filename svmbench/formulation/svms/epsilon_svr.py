"""ε-SVR: the flattest function, with a price of Cᵢ for each unit of error beyond ε."""

import numpy as np

from svmbench.formulation.matrices import Array
from svmbench.formulation.outliers import compute_robust_std
from svmbench.formulation.problem import Family
from svmbench.formulation.svms.base import Formulation, Task, TrainingSet
from svmbench.formulation.svms.variables import two_for_each_row


class EpsilonSvr(Formulation):
    name, title, task, parameters = "epsilon_svr", "ε-SVR", Task.REGRESSION, ("C", "epsilon")
    estimator = "SVR"

    def pose(self, data: TrainingSet) -> Family:
        variables = two_for_each_row(data.gram.n)
        return self._family(data, variables, self._penalties(data), np.zeros((1, 1)))

    def target(self, problem: Family) -> Array:
        return problem.labels[problem.rows] - self.epsilon * problem.y

    def margin_unit(self, problem: Family, offsets: Array) -> Array:
        return np.full(len(offsets), compute_robust_std(problem.labels) or 1.0)

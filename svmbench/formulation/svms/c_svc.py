"""C-SVC: the widest margin, with a price of Cᵢ for each unit by which a row falls short of it."""

import numpy as np

from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import Family
from svmbench.formulation.svms.base import Formulation, Task, TrainingSet
from svmbench.formulation.svms.variables import one_against_one


class CSvc(Formulation):
    name, title, task, parameters = "c_svc", "C-SVC", Task.CLASSIFICATION, ("C",)
    estimator = "SVC"
    scalable = True

    def pose(self, data: TrainingSet) -> Family:
        variables = one_against_one(data.labels, data.classes.size)
        totals = np.zeros((variables.edges.size - 1, 1))
        return self._family(data, variables, self._penalties(data), totals)

    def target(self, problem: Family) -> Array:
        return problem.y

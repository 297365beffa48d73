"""ν-SVC: a classifier in which at most a share ν of the rows fall short of the margin."""

import numpy as np

from svmbench.errors import InputError
from svmbench.formulation.kernels import EPSILON
from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import DualQP, Family
from svmbench.formulation.svms.base import Formulation, Task, TrainingSet
from svmbench.formulation.svms.variables import class_pairs, one_against_one


class NuSvc(Formulation):
    name, title, task, parameters = "nu_svc", "ν-SVC", Task.CLASSIFICATION, ("nu",)
    estimator = "NuSVC"
    no_margin = "nu is too small to leave a margin between the classes. Raise nu."

    def pose(self, data: TrainingSet) -> Family:
        weights = np.bincount(data.labels, data.weights)
        first, second = (weights[side] for side in class_pairs(data.classes.size))
        most = 2 * weights.min() / (weights.min() + weights.max())
        if self.nu > most * (1 + 4 * EPSILON):
            digit = 10.0 ** (np.floor(np.log10(most)) - 2)
            limit = np.floor(most / digit + 1e-9) * digit
            raise InputError(
                f"The specified nu is infeasible: the smallest class is too small for nu = "
                f"{self.nu:g}. Use a nu of at most {limit:.3g}, or balanced class weights."
            )
        each = np.minimum(self.nu * (first + second) / 2, np.minimum(first, second))
        variables = one_against_one(data.labels, data.classes.size)
        return self._family(data, variables, data.weights, np.outer(each, [1, -1]))

    def scale(self, offsets: Array) -> Array:
        margins = (offsets[:, 1] - offsets[:, 0]) / 2
        return np.where(margins > 0, margins, 1.0)

    def alpha_from(self, qp: DualQP, coefficients: Array) -> Array:
        alpha = super().alpha_from(qp, coefficients)
        return alpha * (2 * qp.totals[0, 0] / (alpha.sum() or 1.0))

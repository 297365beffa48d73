"""One-class SVM: a region that holds all but a share ν of the rows."""

import numpy as np

from svmbench.formulation.matrices import Array
from svmbench.formulation.problem import Family
from svmbench.formulation.svms.base import Formulation, Task, TrainingSet
from svmbench.formulation.svms.variables import one_for_each_row


class OneClass(Formulation):
    name, title, task, parameters = "one_class", "one-class SVM", Task.NOVELTY, ("nu",)
    estimator = "OneClassSVM"
    balanced = False
    no_margin = (
        "The rows surround the origin of the kernel's feature space, so no region separates them "
        "from it. Use the rbf kernel, or raise nu."
    )

    def pose(self, data: TrainingSet) -> Family:
        total = np.array([[self.nu * data.weights.sum()]])
        return self._family(data, one_for_each_row(np.ones(data.gram.n)), data.weights, total)

    def margin_unit(self, problem: Family, offsets: Array) -> Array:
        return np.where(offsets[:, 0] < 0, -offsets[:, 0], 1.0)

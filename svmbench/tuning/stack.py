"""Several models' decision values from one pass over the kernel."""

from collections.abc import Sequence

import numpy as np

from svmbench.formulation import Array, Family, Model


class ModelStack(Model):
    """Models of one training set and kernel, as one whose problems are all of theirs.

    Its vectors are the union of theirs, and its weights are theirs, one above another.
    ``family`` is any of their problems, and gives the training rows.
    """

    def __init__(self, models: Sequence[Model], family: Family) -> None:
        self._first = first = models[0]
        vars(self).update(first.arrays(), kernel=first.kernel)
        used = np.zeros(family.kept.size, np.bool_)
        for model in models:
            used[model.support] = True
        rows = np.flatnonzero(used[family.kept])
        self.counts = np.array([rows.size])
        if first.classes.size:
            rows = rows[family.labels[rows].argsort(kind="stable")]
            self.counts = np.bincount(family.labels[rows], minlength=first.classes.size)
        self.support = np.flatnonzero(family.kept)[rows]
        if first.kernel.name != "precomputed":
            self.vectors = family.X[rows]
        self.biases = np.concatenate([model.biases for model in models])
        places = np.empty(used.size, np.intp)
        places[self.support] = np.arange(rows.size)
        weights = np.zeros((len(models), len(first.weights), rows.size))
        for own, model in zip(weights, models, strict=True):
            own[:, places[model.support]] = model.weights
        self.weights = np.concatenate(weights)

    @property
    def group_edges(self) -> Array:
        if self._first.biases.size == 1:
            return np.array([0, self.support.size])
        return np.append(0, self.counts.cumsum())

    def sum_by_problem(self, sums: Array) -> Array:
        if self._first.biases.size == 1:
            return sums[0].T
        first, second = self._pairs
        each = np.arange(0, len(self.weights), len(self._first.weights))[:, None]
        by_model = sums[first, each + second - 1] + sums[second, each + first]
        return by_model.reshape(self.biases.size, -1).T

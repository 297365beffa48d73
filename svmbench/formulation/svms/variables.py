"""The ways in which rows become variables."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from svmbench.formulation.matrices import Array


class Variables(NamedTuple):
    """The fields of `Family` that have these names."""

    rows: Array
    y: Array
    edges: Array


@lru_cache(maxsize=4)
def class_pairs(classes: int) -> tuple[Array, Array]:
    """The first and the second class of each pair, in LIBSVM's order."""
    return (np.arange(classes)[:, None] < np.arange(classes)).nonzero()  # type: ignore[return-value]


def one_against_one(labels: Array, classes: int) -> Variables:
    """A problem for each pair of classes, on their rows in order. The second class is positive."""
    if classes == 2:
        return one_for_each_row(labels * 2.0 - 1.0)
    first, second = class_pairs(classes)
    pairs = np.empty((classes, classes - 1), np.min_scalar_type(first.size))
    pairs[first, second - 1] = pairs[second, first] = np.arange(first.size)
    rows, opponents = np.divmod(pairs[labels].ravel().argsort(kind="stable"), classes - 1)
    counts = np.bincount(labels)
    edges = np.concatenate([[0], counts[first] + counts[second]]).cumsum()
    return Variables(rows, np.where(opponents < labels[rows], 1.0, -1.0), edges)


def one_for_each_row(y: Array) -> Variables:
    return Variables(np.arange(y.size), y, np.array([0, y.size]))


def two_for_each_row(rows: int) -> Variables:
    """α for targets above the model, then α* for targets below it."""
    return Variables(
        np.tile(np.arange(rows), 2), np.repeat([1.0, -1.0], rows), np.array([0, 2 * rows])
    )

"""The fitted model, f(x) = Σ βᵢK(xᵢ, x) + bias, as plain arrays in LIBSVM's layout."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import lru_cache
from itertools import pairwise
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from svmbench._util.forking import cached_property
from svmbench._util.pool import spread
from svmbench._util.threads import blas_threads, threads_in_force
from svmbench.errors import InputError
from svmbench.formulation.certificate import Certificate, feasible
from svmbench.formulation.kernels import Kernel
from svmbench.formulation.matrices import (
    SPARSE_BELOW,
    Array,
    Matrix,
    all_finite,
    as_matrix,
    density,
    find_origin,
    shifted,
    squared_norms,
    to_dense,
    transposed,
    with_values,
)
from svmbench.formulation.problem import Family
from svmbench.formulation.svms import FORMULATIONS, Task
from svmbench.formulation.svms.variables import class_pairs

_BAND_ROWS, _BAND_VALUES = 256, 2**21
_FEW_ENTRIES = 2**16
_BOUNDARY = 1e-10
"""A row this near a region's boundary, as a share of ρ, is inside. Some training rows lie exactly
on it, and rounding would otherwise choose their side."""
_FAR = 1e140
"""An RBF kernel is zero this far from every support vector, and squares beyond it overflow."""


Evaluator: TypeAlias = Callable[[Matrix], Array | None]
"""A quicker way from centred rows to their decision values, which may decline with None."""


class Model:
    """The model of a certificate's repaired α. Several classes have one for each pair.

    Attributes
    ----------
    formulation : str
    kernel : Kernel
    classes : ndarray
        A classifier's labels. A pair's decision value is positive for its second class.
    width : int
        The columns that it takes.
    support : ndarray
        The training rows with a non-zero coefficient, class by class.
    counts : ndarray
        How many of them each class has. One count if there are no classes.
    vectors : ndarray or csr_matrix
        Those rows.
    weights : ndarray of shape (max(classes − 1, 1), len(support))
        Each vector's coefficient against each other class.
    biases, squared_norms : ndarray
        The bias and ‖w‖² of each problem.
    planes : ndarray, csr_matrix or None
        Each problem's w as a column, for a linear kernel.
    """

    def __init__(self, certificate: Certificate, *, borrowing: bool = False) -> None:
        """A ``borrowing`` model copies its vectors on first use, so X must not change."""
        family = certificate.qp
        self.formulation, self.kernel = family.formulation.name, family.kernel
        self.classes = family.classes
        offsets, count, n = certificate.offsets, len(family), family.gram.n
        scale = family.formulation.scale(offsets)
        self.biases = offsets.sum(axis=1) / (offsets.shape[1] * scale) + family.label_origin
        if family.formulation.task is Task.NOVELTY:
            self.biases += _BOUNDARY * np.abs(self.biases)

        used = (certificate.alpha > 0).nonzero()[0]
        edges = used.searchsorted(family.edges)
        problems = np.arange(count).repeat(edges[1:] - edges[:-1])
        y, used_rows = family.y[used], family.rows[used]
        beta = y * certificate.alpha[used] / scale[problems]
        scores = family.centred_target[used] + y * certificate.slack[used]
        levels = np.vecdot(offsets, family.totals) / scale
        self.squared_norms = (np.bincount(problems, beta * scores, count) - levels) / scale

        if count == 1:
            weights = np.bincount(used_rows, beta, n).astype(np.float64, copy=False)[None]
            rows = (weights[0] != 0).nonzero()[0]
        else:
            weights = np.zeros((self.classes.size - 1, n))
            weights[_opponents(self.classes.size, problems, y), used_rows] = beta
            rows = np.bincount(used_rows, minlength=n).nonzero()[0]
        self.counts = np.array([rows.size])
        if self.classes.size:
            labels = family.labels[rows]
            rows = rows[labels.argsort(kind="stable")]
            self.counts = np.bincount(labels, minlength=self.classes.size)
        self.support = rows if family.kept.size == n else family.kept.nonzero()[0][rows]
        self.weights = weights[:, rows]
        precomputed = self.kernel.name == "precomputed"
        if borrowing and not precomputed:
            self._borrowed = family.X, rows
        else:
            self.vectors = np.empty((0, 0)) if precomputed else family.X[rows]
        self.width = family.kept.size if precomputed else family.X.shape[1]

        self.planes = None
        if self.kernel.name == "linear":
            if count == 1:
                self.planes = (weights[0] @ family.centred.X)[:, None]
            else:  # sparse if X is: many classes of text would fill memory with zeros
                by_pair = sparse.csr_matrix((beta, used_rows, edges), (count, n))
                self.planes = transposed(by_pair @ family.centred.X)
            if family.gram.origin is not None:
                self.biases -= family.gram.origin @ self.planes

    @cached_property
    def vectors(self) -> Matrix:
        X, rows = self._borrowed
        return X[rows]

    def arrays(self) -> dict[str, Any]:
        """All that the model is, as numbers, text and arrays."""
        stored = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return stored | {"kernel": asdict(self.kernel), "vectors": self.vectors}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        model = cls.__new__(cls)
        vars(model).update(arrays, kernel=Kernel(**arrays["kernel"]))
        return model

    def prepared(self, prepare: Callable[[Self], Any]) -> Any:
        """``prepare(self)``, made once and never stored."""
        if "_prepared" not in vars(self):
            self._prepared = prepare(self)
        return self._prepared

    def alpha_for(self, family: Family) -> Array:
        """A feasible α near this model's, for new problems on as many rows and classes."""
        weights = np.zeros((len(self.weights), family.kept.size))
        weights[:, self.support] = self.weights
        pairs = family.for_each_variable(np.arange(len(family)))
        opponents = _opponents(family.classes.size, pairs, family.y) if len(family) > 1 else 0
        beta = weights[:, family.kept][opponents, family.rows]
        if family.classes.size:
            beta = np.abs(beta) * family.y  # the labels may have changed
        parts = ((qp, beta[family.variables(k)][: qp.gram.n]) for k, qp in enumerate(family))
        return np.concatenate([feasible(qp, qp.formulation.alpha_from(qp, b)) for qp, b in parts])

    @property
    def task(self) -> Task:
        return FORMULATIONS[self.formulation].task

    @property
    def bias(self) -> Any:
        """A number, or one for each pair of classes."""
        return _one_or_all(self.biases)

    @property
    def w(self) -> Any:
        """For a linear kernel, the plane's normal, or a row for each pair of classes."""
        return None if self.planes is None else _one_or_all(to_dense(self.planes).T)

    @property
    def margin_width(self) -> Any:
        """2/‖w‖ in the kernel's feature space. A number, or one for each pair of classes."""
        squared = (
            self.squared_norms if self.planes is None else squared_norms(transposed(self.planes))
        )
        with np.errstate(divide="ignore"):
            return _one_or_all(2 / np.sqrt(np.maximum(squared, 0)))

    def decision_function(self, X: Any) -> Array:
        """f(x) for each row or, with several classes, each class's votes and confidence.

        With a precomputed kernel, X is K(new rows, training rows).
        """
        return self.summarised(as_matrix(X), self.decisions)

    def predict(self, X: Any) -> Array:
        """Each row's class, its predicted target, or +1 inside the region and −1 outside."""
        return self.summarised(as_matrix(X), self.predictions)

    def summarised(
        self,
        X: Matrix,
        summary: Callable[[Array], Array],
        quicker: Evaluator | None = None,
    ) -> Array:
        """``summary`` of the `decision_values`, in bands: pairs can far outnumber features."""
        if X.shape[1] != self.width:
            raise InputError(f"X has {X.shape[1]} columns, but the model takes {self.width}.")
        bands = _bands(X, max(_BAND_VALUES // self.biases.size, 64))
        return np.concatenate([summary(self.decision_values(band, quicker)) for band in bands])

    def decision_values(self, X: Matrix, quicker: Evaluator | None = None) -> Array:
        """A column for each problem."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.planes is not None:
                values = to_dense(X @ self.planes) + self.biases
            elif self.kernel.name == "precomputed":
                values = self._evaluate_block(to_dense(X[:, self.support]).T)
            else:
                X = self._centred_like_vectors(X)
                found = quicker(X) if quicker and self.support.size else None
                values = self._plain_values(X) if found is None else found
        if not all_finite(values):
            raise InputError("A row is so large that its decision value overflows.")
        return values

    def predictions(self, values: Array) -> Array:
        """From `decision_values`. As in LIBSVM, a zero goes to a pair's second class."""
        if self.task is Task.REGRESSION:
            return values[:, 0]
        if self.task is Task.NOVELTY:
            return np.where(values[:, 0] > 0, 1, -1)
        if self.classes.size == 2:
            return self.classes[(values[:, 0] >= 0).astype(np.intp)]
        return self.classes[self._votes(values).argmax(axis=1)]

    def decisions(self, values: Array) -> Array:
        """From `decision_values`, as `decision_function` gives them."""
        if self.biases.size == 1:
            return values[:, 0]
        confidence = self._by_class(values)
        # Squeezed within ±⅓, confidence orders tied classes and never outweighs a vote.
        return self._votes(values) + confidence / (3 * (np.abs(confidence) + 1))

    def sum_by_problem(self, sums: Array) -> Array:
        """Add each group's ``sums``, by row of ``weights``, into a column for each problem."""
        if self.biases.size == 1:
            return sums[0].T
        first, second = self._pairs
        return (sums[first, second - 1] + sums[second, first]).T

    @property
    def group_edges(self) -> Array:
        """Where each class's vectors start and end. One problem needs only one sum."""
        if self.biases.size == 1:
            return np.array([0, self.support.size])
        return np.append(0, self.counts.cumsum())

    @property
    def centred_vectors(self) -> Matrix:
        return self._centred[1]

    def _votes(self, values: Array) -> Array:
        return self._by_class(values >= 0) + np.arange(self.classes.size)[::-1]

    def _by_class(self, values: Array) -> Array:
        """For each class, its pairs' values as the second class less those as the first."""
        return (_sides(self.classes.size) @ values.T.astype(np.float64)).T

    def _centred_like_vectors(self, X: Matrix) -> Matrix:
        # Sparse arithmetic has a fixed cost far above that of a few dense rows.
        if math.prod(X.shape) <= _FEW_ENTRIES or density(X) >= SPARSE_BELOW:
            X = to_dense(X)
        dense = isinstance(X, np.ndarray)
        values, far = X if dense else X.data, _FAR / math.sqrt(max(self.kernel.gamma, 1))
        if self.kernel.name == "rbf" and not np.vdot(values, values) < far**2:
            X = values.clip(-far, far) if dense else with_values(X, values.clip(-far, far))
        return shifted(X, self._centred[0])

    def _plain_values(self, X: Matrix) -> Array:
        _, vectors, sizes = self._centred

        def work(start: int, stop: int) -> list[Array]:
            bands = _bands(X if stop - start == X.shape[0] else X[start:stop], _BAND_ROWS)
            blocks = (self.kernel.block(vectors, band, sizes) for band in bands)
            return [self._evaluate_block(block) for block in blocks]

        if X.shape[0] <= _BAND_ROWS:
            return work(0, X.shape[0])[0]
        threads = threads_in_force()
        with blas_threads(1):
            pieces = spread(work, X.shape[0], 3 * X.shape[0] * sizes.size, threads, _BAND_ROWS)
        return np.concatenate([values for piece in pieces for values in piece])

    def _evaluate_block(self, block: Array) -> Array:
        """Return the decision values, given K(support vectors, rows) as ``block``."""
        sums = [self.weights[:, a:b] @ block[a:b] for a, b in pairwise(self.group_edges)]
        return self.sum_by_problem(np.array(sums)) + self.biases

    @cached_property
    def _centred(self) -> tuple[Array | None, Matrix, Array]:
        """An origin amid the vectors, the vectors measured from it, and their squared norms."""
        vectors = to_dense(self.vectors) if density(self.vectors) >= SPARSE_BELOW else self.vectors
        origin = find_origin(vectors) if self.kernel.name == "rbf" and self.support.size else None
        vectors = shifted(vectors, origin)
        return origin, vectors, squared_norms(vectors)

    @cached_property
    def _pairs(self) -> tuple[Array, Array]:
        return class_pairs(self.classes.size)


@lru_cache(4)
def _sides(classes: int) -> Matrix:
    """For each class and pair, −1 if it is the pair's first and +1 if it is the second."""
    first, second = class_pairs(classes)
    signs, pairs = np.repeat([-1.0, 1.0], first.size), np.tile(np.arange(first.size), 2)
    return sparse.csr_matrix((signs, (np.append(first, second), pairs)))


def _opponents(classes: int, pairs: Array, y: Array) -> Array:
    """For variables of these pairs and signs, their row of a model's ``weights``."""
    # Hundreds of classes have millions of variables, so the type is kept small.
    first, second = (side.astype(np.min_scalar_type(classes)) for side in class_pairs(classes))
    return np.where(y > 0, first[pairs], (second - 1)[pairs])


def _one_or_all(values: Array) -> Any:
    if len(values) > 1:
        return values
    return float(values[0]) if values.ndim == 1 else values[0]


def _bands(X: Matrix, rows: int) -> Iterable[Matrix]:
    """X in parts of at most this many rows. A single part is X itself: a sparse slice is a copy."""
    if X.shape[0] <= rows:
        return [X]
    return (X[top : top + rows] for top in range(0, X.shape[0], rows))

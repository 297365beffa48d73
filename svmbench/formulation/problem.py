"""The dual of an SVM, and families of them that share a kernel matrix.

With β = y ∘ α, every formulation is: minimise ½βᵀKβ − tᵀβ subject to 0 ≤ α ≤ ub, with Σβ fixed
either overall or for each sign of y. A regression has two variables for each row of K.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy import sparse

from svmbench._util.forking import cached_property
from svmbench.errors import UnsupportedError
from svmbench.formulation.gram import Gram
from svmbench.formulation.kernels import Kernel
from svmbench.formulation.matrices import Array, Matrix
from svmbench.formulation.outliers import compute_deviation_cap, compute_median, compute_weight_caps

if TYPE_CHECKING:
    from svmbench.formulation.svms.base import Formulation

_DENSE_BAND_ROWS = 512


@dataclass(frozen=True, eq=False)
class Family:
    """Problems that share a `Gram`, such as the pairs of many classes. Build it with `formulate`.

    The problems' variables stand end to end, and so does their α. Indexing gives one `DualQP`.

    Attributes
    ----------
    gram : Gram
        The training rows of non-zero weight, and their kernel.
    formulation : Formulation
    labels : ndarray
        For each row, its position in ``classes``, or a regression's target.
    classes : ndarray
        A classifier's labels, in order. Otherwise empty.
    kept : ndarray
        For each row of the data given, whether it is in ``gram``.
    rows, y, ub : ndarray
        For each variable: its row, its sign of −1.0 or +1.0, and its upper bound.
    edges : ndarray
        Problem k has the variables from ``edges[k]`` up to ``edges[k + 1]``.
    totals : ndarray of shape (problems, groups)
        Σβ in each group. Two groups are the variables with y = +1 and those with y = −1.
    """

    gram: Gram
    formulation: "Formulation"
    labels: Array
    classes: Array
    kept: Array
    rows: Array
    y: Array
    ub: Array
    edges: Array
    totals: Array

    @property
    def n(self) -> int:
        """The number of variables."""
        return self.y.size

    @property
    def X(self) -> Matrix:
        return self.gram.X

    @property
    def kernel(self) -> Kernel:
        return self.gram.kernel

    @property
    def hard_margin(self) -> bool:
        return bool(self.ub[0] == np.inf)

    @cached_property
    def target(self) -> Array:
        """t, for each variable."""
        return self.formulation.target(self)

    @cached_property
    def centred_target(self) -> Array:
        """The ``target`` of `centred`, without the work of moving X."""
        return self.centred.target if self.label_origin else self.target

    @cached_property
    def groups(self) -> Array:
        """For each variable, its column of ``totals``."""
        two = self.totals.shape[1] == 2
        return (self.y < 0).view(np.uint8) if two else np.zeros(self.n, np.uint8)

    @cached_property
    def label_origin(self) -> float:
        """What `centred` subtracts from a regression's targets."""
        return compute_median(self.labels) if self.formulation.is_regression else 0.0

    @cached_property
    def residual_cap(self) -> float:
        """The largest residual that counts in the scale of the relative gap."""
        is_regression = self.formulation.is_regression
        return compute_deviation_cap(self.centred_target) if is_regression else np.inf

    @cached_property
    def alpha_caps(self) -> Array:
        """For each problem, the largest α that counts in the scale of the relative gap."""
        if "C" not in self.formulation.parameters:  # the objective is ½‖w‖², with no loss term
            return np.full(len(self), np.inf)
        return compute_weight_caps(self.ub, self.edges)

    @property
    def typical_target(self) -> float:
        """The mean of the centred |t|, each at most `residual_cap`."""
        return float(np.minimum(np.abs(self.centred_target), self.residual_cap).sum()) / self.n

    @property
    def centred(self) -> Self:
        """The problem with X and t moved near zero: the same α and objective, no cancellation."""
        return self._moved if self.gram.origin is not None or self.label_origin else self

    @cached_property
    def _moved(self) -> Self:
        labels = self.labels - self.label_origin if self.label_origin else self.labels
        moved = replace(self, gram=self.gram.centred, labels=labels)
        vars(moved)["label_origin"] = 0.0
        return moved

    def __len__(self) -> int:
        return self.edges.size - 1

    def __iter__(self) -> Iterator["DualQP"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> "DualQP":
        number = range(len(self))[number]
        part = self.variables(number)
        used, rows = np.unique(self.rows[part], return_inverse=True)
        present, labels = np.unique(self.labels[used], return_inverse=True)
        kept = np.zeros_like(self.kept)
        kept[self.kept.nonzero()[0][used]] = True
        return DualQP(
            self.gram.subset(used),
            self.formulation,
            labels,
            self.classes[present],
            kept,
            rows,
            self.y[part],
            self.ub[part],
            edges=np.array([0, rows.size]),
            totals=self.totals[[number]],
        )

    @property
    def largest(self) -> "DualQP":
        """The problem with the most variables."""
        return self[int(np.diff(self.edges).argmax())]

    def variables(self, number: int) -> slice:
        """Where one problem's variables stand."""
        return slice(self.edges[number], self.edges[number + 1])

    def for_each_variable(self, values: Array) -> Array:
        """Each problem's value, repeated for its variables."""
        return values.repeat(self.edges[1:] - self.edges[:-1], axis=0)

    def fresh(self) -> Self:
        """The same arrays with nothing cached, so that a timed solve does all of its own work."""
        return replace(self, gram=replace(self.gram))

    def copy(self) -> Self:
        """The problem in arrays of its own, for a solver that might write to them."""
        names = "labels", "rows", "y", "ub", "totals"
        arrays = {name: getattr(self, name).copy() for name in names}
        return replace(self, gram=replace(self.gram, X=self.X.copy()), **arrays)


class DualQP(Family):
    """One problem: minimise ½αᵀPα + qᵀα subject to Aα = b and lb ≤ α ≤ ub.

    P = Q = yyᵀ ∘ K, q = −y ∘ t and lb = 0. A has a row for each group, holding its y.
    """

    def __getitem__(self, number: int) -> "DualQP":
        return (self,)[number]

    @cached_property
    def Q(self) -> "QOperator":
        # Moving the data changes a linear Q, but an RBF one only gains accuracy.
        return QOperator(self.gram.centred if self.kernel.name == "rbf" else self.gram, self.y)

    @cached_property
    def P(self) -> Array:
        """Q as a dense matrix, built on first use."""
        return self.Q.dense()

    @property
    def q(self) -> Array:
        return -self.y * self.target

    @property
    def A(self) -> Array:
        return np.where(self.groups == np.arange(self.totals.size)[:, None], self.y, 0.0)

    @property
    def b(self) -> Array:
        return self.totals[0].copy()

    @property
    def lb(self) -> Array:
        return np.zeros(self.n)

    @cached_property
    def V(self) -> Matrix:
        """diag(y)X, with a row for each variable, for which Q = VVᵀ. It is sparse if X is."""
        if self.kernel.name != "linear":
            raise UnsupportedError("Only a linear kernel has a factored form.")
        if isinstance(self.X, np.ndarray):
            return self.y[:, None] * self.X[self.rows]
        return sparse.csr_matrix(sparse.diags(self.y) @ self.X[self.rows])

    def coefficients(self, alpha: Array) -> Array:
        """Σβ over each row's variables: the row's weight in the model."""
        return sum_by_row(self.y * alpha, self.gram.n)

    def factored(self) -> "ExplicitQP":
        """A linear kernel's problem over (α, w) with w = Vᵀα, so that Q is never formed.

        ``P`` and ``A`` are ``csc_matrix``.
        """
        centred = self.centred
        factor = sparse.csc_matrix(centred.V.T)
        factor = factor[np.flatnonzero(factor.getnnz(axis=1))]
        d = factor.shape[0]
        free = np.full(d, np.inf)
        weights = np.arange(self.n, self.n + d)
        return ExplicitQP(
            P=sparse.csc_matrix((np.ones(d), (weights, weights)), shape=(self.n + d,) * 2),
            q=np.concatenate([centred.q, np.zeros(d)]),
            A=sparse.bmat([[sparse.csc_matrix(self.A), None], [factor, -sparse.eye(d)]], "csc"),
            b=np.concatenate([self.b, np.zeros(d)]),
            lb=np.concatenate([self.lb, -free]),
            ub=np.concatenate([self.ub, free]),
            n=self.n,
        )


@dataclass(frozen=True, eq=False)
class QOperator:
    """Q = yyᵀ ∘ K by rows, products and diagonal, without storing it."""

    gram: Gram
    y: Array

    @property
    def shape(self) -> tuple[int, int]:
        return self.y.size, self.y.size

    def __matmul__(self, vector: Array) -> Array:
        scores = self.gram.product(sum_by_row(self.y * vector, self.gram.n))
        return self.y * np.resize(scores, self.y.size)

    def diagonal(self) -> Array:
        return np.resize(self.gram.diagonal(), self.y.size)

    def rows(self, rows: Array, columns: Array | None = None) -> Array:
        """The given rows of Q, whole or at the given columns."""
        places = np.arange(self.y.size) % self.gram.n
        if columns is None:
            block = np.tile(self.gram.block(places[rows], slice(None)), self.y.size // self.gram.n)
        else:
            block = self.gram.block(places[rows], places[columns])
        block *= self.y[rows, None]
        block *= self.y if columns is None else self.y[columns]
        return block

    def dense(self) -> Array:
        """All of Q, exactly symmetric, in 8n² bytes."""
        n, Q = self.gram.n, np.empty(self.shape)
        for top in range(0, n, _DENSE_BAND_ROWS):
            bottom = min(top + _DENSE_BAND_ROWS, n)
            band = self.rows(np.arange(top, bottom), np.arange(bottom))
            corner = band[:, top:]
            corner[:] = (corner + corner.T) / 2
            Q[top:bottom, :bottom] = band
            Q[:top, top:bottom] = band[:, :top].T
        if self.y.size > n:  # a row's second variable has the other sign
            Q[n:, n:] = Q[:n, :n]
            Q[n:, :n] = np.negative(Q[:n, :n], out=Q[:n, n:])
        return Q


@dataclass(frozen=True, eq=False)
class ExplicitQP:
    """A QP as arrays, which mean what they mean in `DualQP`. α is the first ``n`` variables."""

    P: Matrix
    q: Array
    A: Matrix
    b: Array
    lb: Array
    ub: Array
    n: int


def sum_by_row(values: Array, rows: int) -> Array:
    """Over each row's variables, of which a regression has two. Truth values add as "either"."""
    return values if values.size == rows else values[:rows] + values[rows:]

"""What the estimators share: a fit's way from arrays to model, and the model's attributes."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self, cast

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svmbench._util.forking import importing
from svmbench._util.threads import blas_threads, thread_count
from svmbench.errors import InputError
from svmbench.estimator.ensemble import migrated
from svmbench.estimator.plain_input import plain_labels, plain_matrix, row_count
from svmbench.formulation import (
    Array,
    Certificate,
    Family,
    Formulation,
    Matrix,
    Model,
    Task,
    certify,
)
from svmbench.formulation.building import KernelSettings, training_set
from svmbench.formulation.labels import checked_weights, encode_labels
from svmbench.formulation.matrices import as_matrix, read_only, to_dense
from svmbench.formulation.svms import TrainingSet
from svmbench.solvers.certified import checked_tolerance, shortfall, solve_to_gap
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.registry import AUTOMATIC_SOLVER, create_solver

# Fewer rows than this leave most SIMD lanes idle, and a plain product is faster.
_FUSED_FROM_ROWS = 8
# Programs match these two by their text, so they begin exactly as scikit-learn's do.
_NO_WEIGHT = "Invalid input - all samples have zero or negative weights. One must be above zero."
_AT_THE_LIMIT = (
    "Solver terminated early (max_iter={}).  Consider pre-processing your data with "
    "StandardScaler or MinMaxScaler."
)


@dataclass(kw_only=True, eq=False, repr=False)
class BaseSvm(BaseEstimator):
    """A subclass names its formulation, and adds that one's parameters as fields.

    Parameters
    ----------
    kernel, degree, gamma, coef0
        As in scikit-learn. The kernel is "linear", "poly", "rbf", "precomputed" or a function.
    tol : float
        The relative duality gap to reach.
    cache_size : float
        Megabytes that may go on kernel values.
    max_iter : int
        A limit on the solver's own iterations, or -1 for none.
    shrinking : bool
        Accepted and ignored: each solver decides for itself.
    verbose : bool
        Print a line about each fit.
    solver : str
        Any name that ``svmbench solvers`` lists, or ``package.module:name``.
    solver_options : mapping, optional
    n_jobs : int, optional
        Threads. None and -1 mean all that are available, -2 all but one, and so on.
    warm_start : bool
        Start from the last fit's α when the number of rows is the same.

    Attributes
    ----------
    coef_, dual_coef_, fit_status_, intercept_, n_iter_, n_support_, support_, support_vectors_, \
shape_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    gap_ : ndarray
        The relative gap reached, for each pair of classes or for the one problem.
    gamma_ : float or None
        The γ that was used, if the kernel has one.
    model_ : Model
    """

    _formulation: ClassVar[type[Formulation]]
    _known_values = cast(Any, None)  # rows and their decision values, while a search scores them
    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    tol: float = 1e-4
    cache_size: float = 1024
    max_iter: int = -1
    shrinking: bool = True
    verbose: bool | int = False
    solver: str = AUTOMATIC_SOLVER
    solver_options: Mapping[str, Any] | None = None
    n_jobs: int | None = None
    warm_start: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Pose the dual, solve it to a relative gap of ``tol``, and keep the model."""
        request, solver = self._request(), create_solver(self.solver, self.solver_options)
        # A fit that fails must not leave the old model beside the new data's attributes.
        previous = self.__dict__.pop("_model", None)
        rows_before = previous and self.shape_fit_[0]
        with blas_threads(1):
            data = self._training_set(X, y, sample_weight, request.threads)
            alike = previous and previous.classes.size == data.classes.size
            warm = self.warm_start and alike and rows_before == self.shape_fit_[0]
            self._keep(data, self._solve(data, solver, request, previous if warm else None))
        return self

    def predict(self, X: Any) -> Array:
        """Each row's prediction."""
        model = self._fitted()
        return self._summarised(X, model.predictions, signs_only=model.task is not Task.REGRESSION)

    @property
    def model_(self) -> Model:
        return self._fitted()

    @property
    def gamma_(self) -> float | None:
        kernel = self._fitted().kernel
        return kernel.gamma if kernel.name in ("rbf", "poly") else None

    _gamma = gamma_  # scikit-learn has no public name for it, so programs read this one

    @property
    def support_(self) -> Array:
        return self._fitted().support.astype(np.int32)

    @property
    def support_vectors_(self) -> Matrix:
        return read_only(self._fitted().vectors)

    @property
    def n_support_(self) -> Array:
        return self._fitted().counts.astype(np.int32)

    @property
    def dual_coef_(self) -> Matrix:
        return self._shown(self._fitted().weights)

    @property
    def intercept_(self) -> Array:
        return self._shown(self._fitted().biases)

    @property
    def coef_(self) -> Matrix:
        if (planes := self._fitted().planes) is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._shown(planes.T)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        """Plain arrays, and nothing that is laid out for this processor."""
        state = super().__getstate__()
        return state | ({"_model": self._model.arrays()} if "_model" in state else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = migrated(dict(state))
        if "_model" in state:
            state["_model"] = Model.from_arrays(state["_model"])
        super().__setstate__(state)

    def _request(self) -> Request:
        if not (isinstance(self.max_iter, Integral) and self.max_iter >= -1):
            raise InputError(f"max_iter must be a whole number, or -1, not {self.max_iter!r}.")
        if not (isinstance(self.cache_size, Real) and 0 < float(self.cache_size) < np.inf):
            raise InputError(f"cache_size must be a positive number, not {self.cache_size!r}.")
        return Request(
            checked_tolerance(self.tol),
            thread_count(self.n_jobs),
            cache_bytes=int(self.cache_size * 2**20) + 1,
            max_iter=None if self.max_iter == -1 else int(self.max_iter),
        )

    def _svm(self) -> Formulation:
        kind = self._formulation
        return kind(**{name: getattr(self, name) for name in kind.parameters})

    def _training_set(self, X: Any, y: Any, sample_weight: Any, threads: int) -> TrainingSet:
        """What C, ν and ε do not change. It sets the attributes that describe the data."""
        svm, name = self._svm(), self.kernel
        if callable(name) or (name == "precomputed" and hasattr(X, "shape") and X.shape):
            # Such a kernel takes O(n³) time to validate, so everything else is validated first.
            probe = replace(self, kernel="linear")
            probe._validate(probe._training_set(np.zeros((row_count(X), 1)), y, sample_weight, 1))
        matrix, labels, classes = self._checked_data(X, y)
        if callable(name):
            name, self._training_rows = "precomputed", X
        if sample_weight is not None and not np.asarray(sample_weight).any():
            raise InputError(_NO_WEIGHT)
        weights = checked_weights(sample_weight, matrix.shape[0])
        kernel = KernelSettings(name, self.gamma, self.degree, self.coef0)
        class_weight = getattr(self, "class_weight", None)
        # Only the check of a precomputed kernel has enough work for BLAS's threads.
        with blas_threads(threads if name == "precomputed" else 1):
            data = training_set(
                svm, matrix, labels, classes, kernel, weights, class_weight, self.tol / svm.C
            )
        self.shape_fit_: tuple[int, ...] = matrix.shape
        if callable(self.kernel):
            self.shape_fit_ = getattr(X, "shape", matrix.shape[:1])
            del self.n_features_in_  # those were the kernel's columns
        return data

    def _validate(self, data: TrainingSet) -> None:
        """Raise `InputError` if the parameters are infeasible for the labels and weights."""

    def _pose(self, data: TrainingSet) -> Family:
        return self._svm().pose(data)

    def _solve(
        self, data: TrainingSet, solver: Solver, request: Request, start: Model | None
    ) -> Solution:
        family = self._pose(data)
        if start:
            request = replace(request, start=start.alpha_for(family))
        return solve_to_gap(family, solver, request, trust_own_gap=True)

    def _keep(self, data: TrainingSet, solution: Solution, borrowing: bool = False) -> None:
        """Become the model of a certified solution."""
        assert solution.certificate
        proof = _pruned(solution.certificate, self.tol)
        self._model = Model(proof, borrowing=borrowing)
        self.gap_, self.fit_status_ = proof.gaps, int(not solution.converged)
        steps = solution.iterations_by_problem
        # scikit-learn's convention is that a fit takes at least one iteration.
        steps = np.maximum(
            [solution.iterations or 0] * len(proof.qp) if steps is None else steps, 1
        )
        self.n_iter_ = steps if data.classes.size else int(steps[0])
        if self.verbose:
            print(
                f"[{self.solver}] {steps.sum()} iterations, objective {proof.objective:.8g}, "
                f"gap {proof.gap:.1e}, {self._model.support.size} support vectors"
            )
        if not solution.converged:
            cause = f"{self.solver} did not converge."
            if 0 <= self.max_iter <= steps.max():
                cause = _AT_THE_LIMIT.format(self.max_iter)
            message = f"{cause} {shortfall(proof, self.tol)}"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _checked_data(self, X: Any, y: Any) -> tuple[Matrix, Any, Array]:
        """The matrix, the labels as `training_set` takes them, and the classes."""
        if callable(self.kernel):
            X = self._kernel_values(X, X)
        task, matrix = self._formulation.task, plain_matrix(X)
        classifying, unlabelled = task is Task.CLASSIFICATION, task is Task.NOVELTY
        labels = None if matrix is None else plain_labels(y, matrix.shape[0], whole=classifying)
        if plain := matrix is not None and (unlabelled or labels is not None):
            self._check_columns(X, matrix, reset=True)
        elif unlabelled:
            matrix = as_matrix(validate_data(self, X, accept_sparse="csr", dtype=np.float64))
        else:
            matrix, labels = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
            matrix = as_matrix(matrix)
        if not classifying:
            return matrix, labels, np.empty(0)
        if not plain:
            check_classification_targets(labels)
        classes, positions = encode_labels(labels, matrix.shape[0])
        if plain and 2 * classes.size > positions.size:
            check_classification_targets(labels)  # it warns of an identifier or a measurement
        return matrix, positions, classes

    def _kernel_values(self, X: Any, training_rows: Any) -> Array:
        """From a kernel that is a function, whose rows may be anything, such as text."""
        values = to_dense(as_matrix(self.kernel(X, training_rows)))
        expected = row_count(X), row_count(training_rows)
        if values.shape != expected:
            raise InputError(f"The kernel function gave the shape {values.shape}, not {expected}.")
        return values

    def _check_columns(self, X: Any, matrix: Matrix, *, reset: bool) -> None:
        """Note or compare the columns' number and names, quickly where there are no names."""
        if hasattr(X, "columns") or "feature_names_in_" in vars(self):
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            self.n_features_in_ = matrix.shape[1]

    def _summarised(self, X: Any, summary: Callable[[Array], Array], *, signs_only: bool) -> Array:
        model, matrix = self._fitted(), None
        if self._known_values and self._known_values[0] is X:
            return summary(self._known_values[1].copy())
        if callable(self.kernel):
            matrix = self._kernel_values(X, self._training_rows)
        elif (matrix := plain_matrix(X)) is not None and matrix.shape[1] == self.n_features_in_:
            self._check_columns(X, matrix, reset=False)
        else:
            matrix = as_matrix(
                validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
            )
        threads = thread_count(self.n_jobs)

        def fused(rows: Matrix) -> Array | None:
            if rows.shape[0] < _FUSED_FROM_ROWS:
                return None
            with importing:
                from svmbench.solvers.native.products.prediction import FusedEvaluator
            return model.prepared(FusedEvaluator).values(rows, threads, signs_only)

        with blas_threads(threads):
            return model.summarised(matrix, summary, fused)

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._model

    def _shown(self, values: Matrix) -> Matrix:
        """With scikit-learn's signs and sparseness, and read-only, since a write would be lost.

        With more than two classes, it makes the first of a pair the positive one.
        """
        values = values if self._model.biases.size == 1 else -values
        like_input = values.ndim == 2 and sparse.issparse(self._model.vectors)
        return read_only(sparse.csr_matrix(values) if like_input else values)


def _pruned(proof: Certificate, tolerance: float) -> Certificate:
    """Interior-point solvers leave every α positive. Zero the idle ones if that still certifies."""
    used = np.count_nonzero(proof.alpha)
    if used < 0.75 * proof.qp.n or np.count_nonzero(active := proof.active) > 0.9 * used:
        return proof
    sparser = certify(proof.qp, proof.alpha * active, tolerance)
    return sparser if sparser.gap <= tolerance else proof

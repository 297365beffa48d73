"""From a user's data and settings to a valid dual problem."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from svmbench.errors import InputError, suggestion
from svmbench.formulation.definiteness import NOT_CONVEX, checked_gram
from svmbench.formulation.gram import Gram
from svmbench.formulation.kernels import KERNEL_NAMES, Kernel
from svmbench.formulation.labels import (
    ClassWeight,
    checked_targets,
    checked_weights,
    class_factors,
    encode_labels,
    refuse_continuous,
)
from svmbench.formulation.matrices import (
    LARGEST_VALUE,
    Array,
    Matrix,
    as_matrix,
    to_dense,
    with_values,
)
from svmbench.formulation.outliers import compute_weight_caps
from svmbench.formulation.svms import Formulation, Task, TrainingSet, formulation_named

_OVERFLOW = "The kernel's values overflow. Scale the features, or lower gamma or the degree."


def formulate(
    X: Any,
    y: Any = None,
    *,
    formulation: str | None = None,
    kernel: str = "rbf",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    C: float = 1.0,
    nu: float | None = None,
    epsilon: float | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
) -> Any:
    """Build the dual QP of an SVM.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The features, or the n × n kernel matrix if ``kernel="precomputed"``.
    y : array-like of shape (n,)
        Labels of any type, of which the larger in a pair is positive, or a regression's targets.
        "one_class" needs none.
    formulation : {"c_svc", "nu_svc", "epsilon_svr", "nu_svr", "one_class"}, default "c_svc"
    kernel : {"linear", "poly", "rbf", "precomputed"}
    gamma, degree, coef0, nu, epsilon, class_weight
        As in scikit-learn, with its defaults.
    C : float
        The penalty on margin violations. For "c_svc", ``inf`` is the hard margin.
    sample_weight : array-like of shape (n,), optional
        Multiplies each row's upper bound. Rows of weight zero are left out.

    Returns
    -------
    DualQP or Family
        With more than two classes, the `Family` of their pairs.

    Raises
    ------
    InputError
        If the data or the settings define no convex problem.
    """
    kind = formulation_named("c_svc" if formulation is None else formulation)
    given = {
        name: value for name, value in {"nu": nu, "epsilon": epsilon}.items() if value is not None
    }
    if given and formulation is None:
        raise InputError(f"c_svc has no {next(iter(given))}. Name the formulation that you mean.")
    svm = kind(
        **{name: value for name, value in ({"C": C} | given).items() if name in kind.parameters}
    )
    X = as_matrix(X)
    weights, classes, labels = checked_weights(sample_weight, X.shape[0]), np.empty(0), y
    if svm.task is Task.CLASSIFICATION:
        classes, labels = encode_labels(y, X.shape[0])
        refuse_continuous(classes, X.shape[0])
    elif class_weight is not None:
        raise InputError(f"{svm.name} has no classes to weigh. Use sample_weight.")
    settings = KernelSettings(kernel, gamma, degree, coef0)
    data = training_set(svm, X, labels, classes, settings, weights, class_weight)
    if svm.is_regression and data.labels.min() == data.labels.max():
        raise InputError(
            f"The target is constant ({data.labels[0]:g}), so there is nothing to learn. "
            "Check that it is the right column."
        )
    return svm.pose(data)


@dataclass(frozen=True)
class KernelSettings:
    """A kernel as the user gave it. Parameters that it does not use keep their defaults."""

    name: str = "rbf"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0


def training_set(
    svm: Formulation,
    X: Matrix,
    labels: Any,
    classes: Array,
    settings: KernelSettings,
    weights: Array | None = None,
    class_weight: ClassWeight = None,
    negligible_ridge: float = 0.0,
) -> TrainingSet:
    """The rows and classes of non-zero weight. A classifier's ``labels`` are positions."""
    n = X.shape[0]
    kernel = resolve_kernel(X, settings, weights)
    total, factors = np.ones(n) if weights is None else weights, np.ones(classes.size)
    if svm.task is not Task.CLASSIFICATION:
        labels = checked_targets(labels, n) if svm.is_regression else np.zeros(n)
    elif class_weight is not None:
        factors = class_factors(class_weight, classes, labels, weights)
        with np.errstate(over="ignore"):
            total = total * factors[labels]
    if (weights is not None or class_weight is not None) and not total.max() * n < np.inf:
        raise InputError("The weights' sum is beyond the range of float64.")
    if kernel.name == "precomputed":
        gram: Gram = checked_gram(to_dense(X), svm.balanced, negligible_ridge / total.max())
    else:
        gram = Gram(X, kernel, svm.balanced)
    if (kept := total > 0).all():
        return TrainingSet(gram, labels, classes, kept, total, factors)
    labels = labels[kept]
    if svm.task is Task.CLASSIFICATION:
        present, labels = np.unique(labels, return_inverse=True)
        if present.size < 2:
            raise InputError("Only one class has rows of non-zero weight; an SVM needs two.")
        classes, factors = classes[present], factors[present]
    gram = gram.subset(kept.nonzero()[0])
    return TrainingSet(gram, labels, classes, kept, total[kept], factors)


def resolve_kernel(X: Matrix, settings: KernelSettings, weights: Array | None) -> Kernel:
    """Check a kernel's settings against the data, and turn ``gamma`` into a number."""
    name, gamma, degree, coef0 = settings.name, settings.gamma, settings.degree, settings.coef0
    check_kernel(name, gamma, degree, coef0)
    if name == "precomputed":
        return Kernel(name)
    values = X if isinstance(X, np.ndarray) else X.data
    total = float(np.vdot(values, values))
    if not total < LARGEST_VALUE:
        raise InputError(_OVERFLOW)
    if name == "linear":
        return Kernel(name)
    if gamma == "auto":
        gamma = 1 / X.shape[1]
    elif gamma == "scale":
        variance = _variance(X, weights, total)
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    kernel = Kernel(name, float(gamma), int(degree), float(coef0))
    with np.errstate(over="ignore"):
        largest = kernel.diagonal(X).max() if name == "poly" else kernel.gamma * total
    if not largest < LARGEST_VALUE:
        raise InputError(_OVERFLOW)
    return kernel


def check_kernel(name: str, gamma: float | str, degree: int, coef0: float) -> None:
    """Refuse settings that are wrong whatever the data."""
    if name == "sigmoid":
        raise InputError(f"The sigmoid kernel {NOT_CONVEX}. Use rbf.")
    if name not in KERNEL_NAMES:
        raise InputError(f"Unknown kernel {name!r}. {suggestion(str(name), KERNEL_NAMES)}")
    if not (gamma in ("scale", "auto") or (isinstance(gamma, Real) and 0 <= float(gamma) < np.inf)):
        raise InputError(f"gamma must be 'scale', 'auto' or a number from 0 up, not {gamma!r}.")
    if not (isinstance(degree, Integral) and degree >= 0):
        raise InputError(f"degree must be a whole number from 0 up, not {degree!r}.")
    if not (isinstance(coef0, Real) and abs(float(coef0)) < np.inf):
        raise InputError(f"coef0 must be a finite number, not {coef0!r}.")
    if name == "poly" and coef0 < 0 and degree > 1:
        raise InputError(f"A polynomial kernel with a negative coef0 {NOT_CONVEX}.")


def _variance(X: Matrix, weights: Array | None, sum_of_squares: float) -> float:
    """Return the variance of all entries, weighted by the rows' capped weights."""
    rows, columns = X.shape
    if weights is not None:
        positive = weights[weights > 0]
        weights = np.minimum(weights, compute_weight_caps(positive, np.array([0, positive.size])))
    share = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    ones = np.ones(columns)
    mean = share @ (X @ ones) / columns
    if weights is None and (square := sum_of_squares / rows / columns) > 1.01 * mean**2:
        return float(square - mean**2)  # which loses at most two digits, and needs no copy of X
    if isinstance(X, np.ndarray):
        deviations = X - mean
        spread = np.einsum("ij,ij->i", deviations, deviations)
    else:
        zeros = columns - np.diff(X.indptr)
        spread = with_values(X, (X.data - mean) ** 2) @ ones + zeros * mean**2
    variance = float(share @ spread / columns)
    # Constant data leaves only the mean's rounding error.
    return variance if variance > (1e-14 * mean) ** 2 else 0.0

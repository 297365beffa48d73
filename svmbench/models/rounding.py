"""Estimates of how far two float64 evaluations of one model can differ.

Another program adds a decision value's terms in another order, so it agrees with svmbench only to
within the rounding error of the sum. That error is large where the terms cancel: with a large C,
or with a linear or polynomial kernel on features that are far from zero.

The worst-case bound is thousands of times the actual error and would reject accurate models, so
the roundings are treated as independent. Errors are relative to the largest of 1, the row's
decision value and the median decision value, in magnitude.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from svmbench.formulation import Array, Matrix, Model
from svmbench.formulation.kernels import CANCELLATION_FROM, EPSILON
from svmbench.formulation.matrices import row_entries, squared_norms, to_dense

_SAMPLE_ROW_COUNT, _MIN_SAMPLE_ROW_COUNT = 64, 4
_MAX_SAMPLE_VALUE_COUNT = 2**23
# One rounding has a standard deviation of about EPSILON / 5 of its result, and two programs round.
_MAX_DEVIATION = 5 * 2**0.5 * EPSILON / 5


def estimate_rounding_error(model: Model, rows: Matrix) -> float:
    """Estimate the largest relative error of a decision value, for inputs like ``rows``."""
    if not rows.shape[0]:
        return 0.0
    rows = _sample_rows(model, rows)
    # A dot product's rounding error, in units of one rounding of its terms' total magnitude.
    dot_error = 1 + row_entries(rows) ** 0.5 / 2
    with np.errstate(over="ignore"):
        if model.planes is None:
            deviations = np.sqrt(_compute_sum_variances(model, rows, dot_error))
        else:
            deviations = dot_error * to_dense(abs(rows) @ abs(model.planes))
    return _compute_relative_error(_MAX_DEVIATION * deviations, model.decision_values(rows))


def estimate_input_error(model: Model) -> float:
    """Estimate the relative error that one more rounding of each input feature causes."""
    if not model.vectors.shape[0]:
        return 0.0
    rows = _sample_rows(model, model.vectors)
    values = model.decision_values(rows)
    return _compute_relative_error(model.decision_values(rows * (1 + 2 * EPSILON)) - values, values)


def _sample_rows(model: Model, rows: Matrix) -> Matrix:
    """Return evenly spaced rows, and the row with the largest norm."""
    row_count = _MAX_SAMPLE_VALUE_COUNT // max(model.weights.size, model.biases.size)
    row_count = min(max(row_count, _MIN_SAMPLE_ROW_COUNT), _SAMPLE_ROW_COUNT)
    indices = np.linspace(0, rows.shape[0] - 1, row_count).astype(np.intp)
    return rows[np.union1d(indices, [squared_norms(rows).argmax()])]


def _compute_sum_variances(model: Model, rows: Matrix, dot_error: float) -> Array:
    """Sum the squares of all values that are rounded in Σ βᵢK(xᵢ, x), by row and by problem."""
    kernel = model.kernel
    if kernel.name == "precomputed":
        kernel_values = kernel_errors = to_dense(rows[:, model.support]).T
    elif kernel.name == "poly":
        kernel_values = kernel.block(model.vectors, rows)
        magnitudes = replace(kernel, coef0=abs(kernel.coef0)).block(abs(model.vectors), abs(rows))
        kernel_errors = kernel.degree * dot_error * magnitudes
    else:
        kernel_values = kernel.block(model.vectors, rows)
        # `Kernel.block` expands ‖x − v‖² where γ(‖x‖² + ‖v‖²) is below CANCELLATION_FROM.
        sizes = np.fmin(2 * kernel.gamma * squared_norms(model.centred_vectors), CANCELLATION_FROM)
        kernel_errors = (1 + dot_error * sizes)[:, None] * kernel_values
    variances = []
    for start, stop in pairwise(model.group_edges):
        weights = model.weights[:, start:stop]
        partial_sums = (weights[:, :, None] * kernel_values[start:stop]).cumsum(axis=1)
        term_variances = weights**2 @ kernel_errors[start:stop] ** 2
        variances.append((partial_sums**2).sum(axis=1) + term_variances)
    return model.sum_by_problem(np.array(variances))


def _compute_relative_error(errors: Array, values: Array) -> float:
    magnitudes = np.abs(values)
    return float((np.abs(errors) / np.maximum(magnitudes, max(np.median(magnitudes), 1))).max())

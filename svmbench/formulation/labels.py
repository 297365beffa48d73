"""A user's labels, targets and weights, checked and turned into numbers."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from svmbench.errors import InputError
from svmbench.formulation.matrices import LARGEST_VALUE, Array, as_floats

ClassWeight: TypeAlias = Mapping[Any, float] | str | None

_MIXED_LABELS = "The labels mix types, or some are missing."
_FEW_CLASSES = 20


def encode_labels(y: Any, rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    if isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1:
        raise InputError(_MIXED_LABELS)  # NumPy would turn a NaN among them into a class "nan"
    try:
        y = np.asarray(y)
    except ValueError as error:
        raise InputError(f"y must be a flat list of labels: {error}") from error
    if y.shape != (rows,):
        raise InputError(f"y must have one label for each of {rows} rows, not shape {y.shape}.")
    try:
        ordered = np.sort(y)  # np.unique hashes, which is slower for so few distinct values
        classes = ordered[np.concatenate([[True], ordered[1:] != ordered[:-1]])]
    except TypeError as error:
        raise InputError(_MIXED_LABELS) from error
    if (classes != classes).any():
        raise InputError("Some labels are missing (NaN).")
    if classes.size < 2:
        raise InputError(f"The labels have only one class ({classes[0]}); an SVM needs two.")
    return classes, classes.searchsorted(y)


def refuse_continuous(classes: Array, rows: int) -> None:
    if classes.dtype.kind not in "fiu" or classes.size == 2:
        return
    if (classes % 1).any() or classes.size > max(_FEW_CLASSES, rows / 2):
        raise InputError(
            f"The labels look continuous: {classes.size} different numbers in {rows} rows. "
            "For a regression, use formulation='epsilon_svr'."
        )


def checked_targets(y: Any, rows: int) -> Array:
    """A regression's targets."""
    try:
        targets = as_floats(y)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A regression needs numbers as targets: {error}. For classes, use c_svc or nu_svc."
        ) from error
    if targets.shape != (rows,):
        raise InputError(f"y must have one target for each of {rows} rows, not {targets.shape}.")
    if not np.abs(targets).max() < LARGEST_VALUE:
        raise InputError(f"Some targets are missing (NaN), or beyond {LARGEST_VALUE:g}.")
    return targets


def checked_weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = _non_negative(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have shape ({rows},), not {weights.shape}.")
    if not weights.any():
        raise InputError("Every sample weight is zero; at least one must be non-zero.")
    return weights


def class_factors(
    class_weight: ClassWeight, classes: Array, codes: Array, weights: Array | None
) -> Array:
    """What C is multiplied by for each class."""
    if class_weight == "balanced":
        totals = np.bincount(codes, weights, classes.size)
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise InputError(f"class_weight must be 'balanced' or a mapping, not {class_weight!r}.")
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A fold of a cross-validation may lack a class, which is harmless if the rest are all named.
    if unknown and any(label not in class_weight for label in labels):
        raise InputError(f"class_weight names {unknown[0]!r}, but the classes are {labels}.")
    return _non_negative([class_weight.get(label, 1.0) for label in labels], "class_weight")


def _non_negative(values: Any, name: str) -> Array:
    try:
        numbers = as_floats(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise InputError(f"{name} must be finite and not negative.")
    return numbers

"""LIBSVM's model file, and rows for ``svm-predict``, with every digit of each number."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from svmbench.datasets.new_rows import NewRows
from svmbench.datasets.targets import Classes
from svmbench.errors import InputError
from svmbench.formulation import Array, Matrix
from svmbench.formulation.matrices import to_dense
from svmbench.models.exports.accuracy import FILE_TOLERANCE, check_accuracy
from svmbench.models.exports.kernel_sums import as_kernel_sums
from svmbench.models.saved import SavedModel
from svmbench.solvers.programs.problem_files import flush_subnormals, number_text, stored_entries


def libsvm_labels(saved: SavedModel) -> Array:
    """The classes, if they are whole numbers as LIBSVM's must be, or else their positions."""
    classes = saved.classes_
    whole = (
        classes.dtype.kind in "iuf" and not (classes % 1).any() and (np.abs(classes) < 2**31).all()
    )
    return classes.astype(int) if whole else np.arange(classes.size)


def model_text(saved: SavedModel) -> str:
    if saved.break_ties and saved.classes_.size > 2:
        raise InputError("LIBSVM cannot break ties by confidence. Fit with break_ties=False.")
    check_accuracy(saved.model, saved.estimate_rounding_error(), FILE_TOLERANCE)
    model, kernel, labels = as_kernel_sums(saved.model), saved.model.kernel, libsvm_labels(saved)
    # LIBSVM's decision is positive for a pair's first class, and it subtracts rho.
    sign = -1 if labels.size > 2 else 1
    rows, counts = np.arange(model.support.size), model.counts
    if labels.size == 2:
        rows, counts, labels = np.roll(rows, counts[1]), counts[::-1], labels[::-1]
    header = {
        "svm_type": [model.formulation],
        "kernel_type": ["polynomial" if kernel.name == "poly" else kernel.name],
        "degree": [kernel.degree] if kernel.name == "poly" else [],
        "gamma": [] if saved.gamma_ is None else [kernel.gamma],
        "coef0": [kernel.coef0] if kernel.name == "poly" else [],
        "nr_class": [max(labels.size, 2)],
        "total_sv": [rows.size],
        "rho": (-sign * model.biases).tolist(),
        "label": labels.tolist(),
        "nr_sv": counts.tolist() if labels.size else [],
    }
    if kernel.name == "precomputed":
        entries: Iterable[str] = (f"0:{row + 1}" for row in model.support[rows])
    else:
        entries = _entries(model.vectors[rows])
    weights = (
        " ".join(map(number_text, column)) for column in (sign * model.weights.T[rows]).tolist()
    )
    lines = [" ".join(map(str, [key, *values])) for key, values in header.items() if values]
    return "\n".join([*lines, "SV", *map(" ".join, zip(weights, entries, strict=True)), ""])


def rows_text(saved: SavedModel, rows: NewRows) -> str:
    """The rows as the exported model takes them. A row with no label to score has 0."""
    X, target = saved.recipe.matrix(rows.features), saved.recipe.target
    y = np.full(X.shape[0], np.nan) if rows.y is None else rows.y
    if isinstance(target, Classes):
        y = np.append(libsvm_labels(saved), 0)[np.searchsorted(target.codes, y)]
    labels = np.nan_to_num(y).tolist()
    if saved.model.kernel.name == "precomputed":
        # LIBSVM finds a kernel value by its place in the line, so zeros are written too.
        dense = flush_subnormals(to_dense(X)).tolist()
        entries: Iterable[str] = (_pairs(enumerate([0, *row])) for row in dense)
    else:
        entries = _entries(
            X if rows.unseen is None else sparse.hstack([sparse.csr_matrix(X), rows.unseen], "csr")
        )
    return "".join(
        f"{number_text(label)} {line}\n" for label, line in zip(labels, entries, strict=True)
    )


def _entries(X: Matrix) -> Iterator[str]:
    return (_pairs(entries) or "1:0" for entries in stored_entries(X))


def _pairs(entries: Iterable[tuple[int, float]]) -> str:
    return " ".join(f"{index}:{number_text(value)}" for index, value in entries)

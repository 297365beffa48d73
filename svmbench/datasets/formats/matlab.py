"""MATLAB's ``.mat`` files up to version 7, through SciPy."""

import math
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
from scipy import sparse

from svmbench._util.wording import listed
from svmbench.datasets.examples import Examples, quoted
from svmbench.datasets.formats.arrays import from_arrays, named_pairs
from svmbench.datasets.formats.contents import check_size, refusing_damage
from svmbench.errors import InputError

MATLAB_START = (b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file", b"# Created by Octave")

_SAVE = "Save the features and the labels as arrays, with save('data.mat', 'X', 'Y', '-v7')."


def read_matlab(content: bytes, origin: str) -> list[Examples]:
    """The training rows, and the test rows if the file has ``X_test`` and ``Y_test``."""
    if not content.startswith(MATLAB_START[0]):
        kind = "in Octave's text format" if content[:1] == b"#" else "a MATLAB 7.3 file"
        raise InputError(f"{origin} is {kind}, which is not supported. {_SAVE}")
    with refusing_damage(origin):
        variables = _variables(content, origin)
        if not (pairs := named_pairs(variables) or _only_pair(variables)):
            found = (f"{quoted(name)} ({_size(value)})" for name, value in variables.items())
            raise InputError(
                f"{origin}: cannot tell which variables are the features and the labels. It has "
                f"{listed(found) or 'no arrays (a table is not one)'}. {_SAVE}"
            )
        return [_examples(origin, variables, *pair) for pair in pairs]


def _variables(content: bytes, origin: str) -> dict[str, Any]:
    """The arrays by name. A lone struct gives its fields."""
    from scipy.io import loadmat, matlab

    try:
        declared = matlab.whosmat(BytesIO(content))
    except TypeError:  # an object, such as a table, declares no shape
        declared = []
    cells = sum(math.prod(shape) for _, shape, kind in declared if kind != "sparse")
    check_size(origin, cells, len(content))
    found = {
        name: value
        for name, value in loadmat(BytesIO(content), spmatrix=True).items()
        if not (name.startswith("__") or isinstance(value, matlab.MatlabOpaque))
    }
    if len(found) == 1 and (lone := next(iter(found.values()))).dtype.names and lone.size == 1:
        found = {name: lone[name].item() for name in lone.dtype.names}
    for value in filter(sparse.issparse, found.values()):
        value.tocsc().check_format()
    return found


def _only_pair(variables: dict[str, Any]) -> list[tuple[str, str | None]]:
    """Under any names, one matrix and one vector leave no doubt."""
    matrices = [name for name, value in variables.items() if _is_matrix(value)]
    others = [name for name in variables if name not in matrices]
    vectors = [name for name in others if math.prod(variables[name].shape) > 1]
    return [(matrices[0], vectors[0])] if len(matrices) == len(vectors) == 1 else []


def _is_matrix(value: Any) -> bool:
    return value.ndim > 1 and min(value.shape) > 1


def _size(value: Any) -> str:
    return " × ".join(f"{length:,}" for length in value.shape)


def _examples(origin: str, variables: dict[str, Any], features: str, label: str | None) -> Examples:
    X, y = variables[features], None if label is None else _labels(variables[label])
    notes = [f"read {listed(quoted(name) for name in (features, label) if name)}"]
    if y is not None and y.ndim == 1 and X.shape[0] != y.size == X.shape[-1]:
        X = X.T
        notes.append(f"took each column of {quoted(features)} as a row")
    return replace(from_arrays(origin, X, y), notes=tuple(notes))


def _labels(value: Any) -> Any:
    """From a row or a column of numbers, or a cell array of numbers or text."""
    labels = value.toarray() if sparse.issparse(value) else value
    if _is_matrix(labels):
        return labels
    if labels.dtype == object:
        return np.array([" ".join(map(str, cell.ravel())) for cell in labels.ravel()])
    return labels.ravel()

"""Arrays from Python and from ``.npz`` files."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import numpy as np
from scipy import sparse

from svmbench._util.wording import listed
from svmbench.datasets.examples import SEVERAL_LABELS, Categories, Examples, quoted
from svmbench.datasets.formats.contents import refusing_damage
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array, Matrix, as_floats, as_matrix

_TRAINING_KEYS = (
    ("x", "y"),
    ("xtrain", "ytrain"),
    ("data", "target"),
    ("data", "labels"),
    ("data", "label"),
    ("features", "labels"),
    ("fea", "gnd"),
    ("k", "y"),
    ("arr0", "arr1"),
)
_CSR_KEYS = ("data", "indices", "indptr")


def is_frame(X: Any) -> bool:
    """Whether X is a DataFrame, told without importing pandas."""
    return hasattr(X, "iloc") and X.ndim == 2


def from_arrays(origin: str, X: Any, y: Any) -> Examples:
    """Numbers with any labels. NaN in a dense X is a missing value."""
    numbers = _checked_numbers(origin, X)
    return Examples(origin, numbers, checked_labels(origin, y, numbers.shape[0]))


def checked_labels(origin: str, y: Any, rows: int) -> Array | Categories | None:
    if y is None:
        return None
    labels = np.asarray(y)
    if labels.shape not in ((rows,), (rows, 1)):
        several = f", since {SEVERAL_LABELS}" if labels.ndim == 2 and len(labels) == rows else "."
        raise InputError(
            f"{origin}: y must have one label for each of {rows:,} rows, "
            f"not shape {labels.shape}{several}"
        )
    labels = labels.ravel()
    if labels.dtype.kind in "iuf":
        missing = ~np.isfinite(labels)
    else:
        labels = np.strings.strip(labels.astype(str))
        missing = np.isin(labels, ("", "None", "nan", "<NA>"))
    if missing.all():
        return None
    if missing.any():
        raise InputError(
            f"{origin}, row {missing.argmax() + 1}: the label is missing or not finite. "
            "Label the row or remove it."
        )
    if labels.dtype.kind != "U":
        return labels
    values, codes = np.unique(labels, return_inverse=True)
    return Categories("y", tuple(values.tolist()), codes, hasattr(y, "cat"))


def named_pairs(names: Iterable[str]) -> list[tuple[str, str | None]]:
    """Among a file's arrays, the training features and labels, and then any for testing."""
    keys = {name.lower().replace("_", ""): name for name in names}
    pairs = [pair for pair in _TRAINING_KEYS if keys.keys() >= set(pair)][:1]
    if not pairs and (len(keys) == 1 or keys.keys() == {"x", "xtest"}):
        pairs = [(min(keys), "")]
    if (
        pairs
        and "xtest" in keys
        and pairs[0][0] != "xtest"
        and ("ytest" in keys or not pairs[0][1])
    ):
        pairs.append(("xtest", "ytest"))
    return [(keys[x], keys.get(y)) for x, y in pairs]


def read_npz(content: bytes, origin: str) -> list[Examples]:
    """The training rows, and the test rows if the file has ``X_test`` and ``y_test``."""
    with refusing_damage(origin):
        archive = np.load(BytesIO(content), allow_pickle=False)
        keys = {key.lower(): key for key in archive.files}

        def array(name: str | None) -> Any:
            try:
                return None if name is None else archive[name]
            except ValueError as error:
                if "pickle" not in str(error):
                    raise
                raise InputError(
                    f"{origin}: {name} holds pickled objects, which could run code. "
                    "Save it as an array of numbers or strings."
                ) from error

        if keys.keys() >= {*_CSR_KEYS, "format", "shape"} and array("format") == b"csr":
            X = sparse.csr_matrix(tuple(map(array, _CSR_KEYS)), shape=tuple(array("shape")))
            X.check_format()
            return [from_arrays(origin, X, array(keys.get("y")))]
        if not (pairs := named_pairs(archive.files)):
            raise InputError(
                f"{origin} must hold arrays named X and y, but has "
                f"{listed(map(quoted, archive.files))}. Save it with numpy.savez(file, X=X, y=y)."
            )
        return [from_arrays(origin, array(x), array(y)) for x, y in pairs]


def _checked_numbers(origin: str, X: Any) -> Matrix:
    try:
        if sparse.issparse(X):
            return as_matrix(X)
        numbers = as_floats(X)
    except (TypeError, ValueError) as error:
        hint = f"X must be a table of numbers ({error}). Use a DataFrame for text columns."
        raise InputError(f"{origin}: {error if isinstance(error, InputError) else hint}") from error
    if numbers.ndim != 2 or not numbers.size:
        raise InputError(f"{origin}: X must have rows and columns, not shape {numbers.shape}.")
    if (infinite := np.isinf(numbers)).any():
        row, column = np.argwhere(infinite)[0] + 1
        raise InputError(
            f"{origin}, row {row}, column {column}: the value is not finite. "
            "Correct it, or make it NaN to have it filled."
        )
    return numbers

"""Input that needs none of scikit-learn's checks on values.

`validate_data` takes about as long as a whole fit of 100 rows, and several times as long as a
prediction for one. Anything that is not plainly right still goes to it, for its messages.
"""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from svmbench.errors import InputError
from svmbench.formulation.matrices import Array, Matrix, all_finite, as_matrix


def plain_matrix(X: Any) -> Matrix | None:
    """An array, CSR matrix or DataFrame of finite numbers, as a `Matrix`."""
    pandas = sys.modules.get("pandas")  # if it is not loaded, nothing can be one of its types
    if pandas and type(X) is pandas.DataFrame and all(map(_is_numeric, X.dtypes.tolist())):
        X = X.to_numpy(np.float64)
    if type(X) not in (np.ndarray, sparse.csr_matrix) or not _is_numeric(X.dtype):
        return None
    try:
        return as_matrix(X)
    except InputError:
        return None


def plain_labels(y: Any, rows: int, *, whole: bool) -> Array | None:
    """An array or Series with a finite number for each row or, if ``whole``, a class."""
    pandas = sys.modules.get("pandas")
    if pandas and type(y) is pandas.Series and _is_numeric(y.dtype):
        y = y.to_numpy()
    if type(y) is not np.ndarray or y.shape != (rows,):
        return None
    if y.dtype.kind == "f":
        exact = not whole or ((y == y.round()) & (np.abs(y) < 2**53)).all()
        return y if exact and all_finite(y) else None
    return y if y.dtype.kind in ("biuU" if whole else "biu") else None


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def row_count(X: Any) -> int:
    """Of any table or list. A sparse matrix has no ``len``."""
    return X.shape[0] if hasattr(X, "shape") else len(X)

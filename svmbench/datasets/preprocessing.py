"""Filling, one-hot encoding and scaling, as plain arrays that a saved model can hold.

scikit-learn's transformers are not used: importing them adds 0.6 s to a command, and their scalers
round differently, which would change the problems that stored baselines solved.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from svmbench.formulation.matrices import Array, Matrix, as_matrix, to_dense, with_values

MOST_DENSE_INDICATORS = 256


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Turns `Examples.features` into a matrix to solve. The steps are in order, and all optional.

    Attributes
    ----------
    fills : ndarray
        What a missing value becomes in each number column.
    categories : tuple of ndarray
        For each text column, the ascending codes that get an indicator. Others are all zeros.
    centre, spread : ndarray
        x ↦ (x − centre) ÷ spread. With no centre, sparse data stays sparse.
    columns : ndarray
        Of a precomputed kernel, those that belong to the training rows.
    """

    fills: Array | None = None
    categories: tuple[Array, ...] = ()
    centre: Array | None = None
    spread: Array | None = None
    columns: Array | None = None

    @property
    def indicators(self) -> int:
        return sum(codes.size for codes in self.categories)

    def transform(self, features: Matrix) -> Matrix:
        numbers = features.shape[1] - len(self.categories)
        X = features[:, :numbers] if self.categories else features
        if self.fills is not None and isinstance(X, np.ndarray):
            X = np.where(np.isnan(X), self.fills, X)
        if self.categories:
            X = self._with_indicators(X, features[:, numbers:])
        if self.centre is not None:
            X = to_dense(X) - self.centre
        if self.spread is not None:
            dense = isinstance(X, np.ndarray)
            X = X / self.spread if dense else with_values(X, X.data / self.spread[X.indices])
        return X if self.columns is None else to_dense(X).take(self.columns, axis=1)

    def _with_indicators(self, numbers: Array, codes: Array) -> Matrix:
        height, start, places = len(numbers), 0, np.empty(codes.shape, np.intp)
        for at, known in enumerate(self.categories):
            found = known.searchsorted(codes[:, at]) % known.size
            places[:, at] = np.where(known[found] == codes[:, at], start + found, -1)
            start += known.size
        rows, columns = (places >= 0).nonzero()[0], places[places >= 0]
        if start > MOST_DENSE_INDICATORS:
            ones = sparse.csr_matrix((np.ones(rows.size), (rows, columns)), (height, start))
            return as_matrix(sparse.hstack([sparse.csr_matrix(numbers), ones]))
        X = np.hstack([numbers, np.zeros((height, start))])
        X[rows, numbers.shape[1] + columns] = 1
        return X


def fit_preprocessing(
    features: Matrix, texts: int, scale: str, *, fill: bool, centre: bool
) -> Preprocessing:
    """Fit on training rows, whose last ``texts`` columns are codes."""
    numbers = features.shape[1] - texts
    encoding = Preprocessing(
        medians(features[:, :numbers]) if fill else None,
        tuple(np.unique(features[:, numbers + at]).astype(np.int64) for at in range(texts)),
    )
    if scale == "none":
        return encoding
    X = encoding.transform(features)
    low, high = extremes(X)
    if scale == "standard":
        middle, spread = _mean_and_deviation(to_dense(X) if centre else X)
        spread *= high > low
    elif scale == "minmax":
        middle, spread = high / 2 + low / 2, high / 2 - low / 2
    else:
        middle, spread = low, np.maximum(-low, high)
    if scale == "global":
        spread[:] = spread.max()
    return replace(
        encoding,
        centre=np.where(spread > 0, middle, low) if centre else None,
        spread=np.where(spread > 0, spread, 1.0),
    )


def medians(X: Matrix) -> Array:
    """Of each column's values that are present, or 0 if none is."""
    if not isinstance(X, np.ndarray):
        # A column that is mostly zeros has that as its median.
        found, crowded = np.zeros(X.shape[1]), 2 * X.getnnz(axis=0) >= X.shape[0]
        found[crowded] = medians(X[:, crowded].toarray())
        return found
    # `nanmedian` loops over the columns. Sorting puts what is missing last.
    ordered, counts = np.sort(X, axis=0), np.count_nonzero(~np.isnan(X), axis=0)
    low, high = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    return np.where(counts > 0, low / 2 + high / 2, 0.0)


def extremes(X: Matrix) -> tuple[Array, Array]:
    """Each column's least and greatest value, ignoring any that are missing."""
    if isinstance(X, np.ndarray):
        return np.fmin.reduce(X), np.fmax.reduce(X)
    by_column = X.tocsc()
    return by_column.min(axis=0).toarray()[0], by_column.max(axis=0).toarray()[0]


def _mean_and_deviation(X: Matrix) -> tuple[Array, Array]:
    if isinstance(X, np.ndarray):
        return X.mean(axis=0), X.std(axis=0)
    rows, columns = X.shape
    mean = np.bincount(X.indices, X.data, columns) / rows
    zeros = rows - np.bincount(X.indices, minlength=columns)
    squares = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, columns) + zeros * mean**2
    return mean, np.sqrt(squares / rows)

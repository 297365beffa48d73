"""Many columns handled as one block. A call to Arrow costs as much as a thousand cells."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from svmbench.formulation.matrices import Array

_BAND_ROWS = 4096
_FEW_COLUMNS = 8


def side_by_side(columns: Sequence[pa.Array | pa.ChunkedArray]) -> pa.Table:
    return pa.Table.from_arrays(columns, names=[""] * len(columns))


def with_columns(cells: pa.Table, new: Mapping[int, pa.ChunkedArray]) -> pa.Table:
    """The table with some columns replaced. Each `set_column` takes a pass over all of them."""
    if len(new) > _FEW_COLUMNS:
        return side_by_side([new.get(at, old) for at, old in enumerate(cells.itercolumns())])
    for at, column in new.items():
        cells = cells.set_column(at, "", column)
    return cells


def cut_into_columns(cells: pa.Array, width: int) -> list[pa.Array]:
    """From the cells of one column after another."""
    rows = len(cells) // max(width, 1)
    return [cells.slice(at * rows, rows) for at in range(width)]


def float_columns(X: Array) -> list[pa.Array]:
    """A matrix's columns, with null for NaN."""
    return cut_into_columns(pa.array(X.ravel("F"), from_pandas=True), X.shape[1])


def as_array(floats: pa.Table, rows: int) -> Array:
    """The first rows of float columns, a band at a time so that the copy stays in the cache."""
    X, start = np.empty((rows, floats.num_columns)), 0
    bands = floats.to_reader(min(rows, _BAND_ROWS))
    while X[start:].size:
        band = bands.read_next_batch().to_tensor(null_to_nan=True, row_major=False).to_numpy()
        X[start : start + len(band)] = band[: rows - start]
        start += len(band)
    return X

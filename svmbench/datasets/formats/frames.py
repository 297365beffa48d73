"""Tables whose columns come with types: Parquet files and DataFrames."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from svmbench.datasets.categories import folded
from svmbench.datasets.examples import as_categories, quoted
from svmbench.datasets.formats.arrays import checked_labels
from svmbench.datasets.formats.contents import check_size, refusing_damage
from svmbench.datasets.tables.blocks import float_columns, side_by_side, with_columns
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError

# Taking a column out of a DataFrame costs as much as copying this many of its numbers.
_COPIED_BELOW_ROWS = 5000
_THREADED_FROM_ROWS = 1000  # Each column is a task, which must be worth handing to a thread.


def read_parquet(content: bytes, origin: str) -> Table:
    with refusing_damage(origin):
        file = ParquetFile(pa.BufferReader(content))
        check_size(origin, 8 * file.metadata.num_rows * file.metadata.num_columns, len(content))
        table = file.read(use_threads=file.metadata.num_rows >= _THREADED_FROM_ROWS)
    # pandas stores an unnamed index under a made-up name.
    names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    return typed_table(origin, names, table)


def from_frame(origin: str, frame: Any, y: Any) -> Table:
    """A DataFrame. A separate ``y`` is its label, and joins it unless it is a column of it."""
    names, columns = list(map(str, frame.columns.tolist())), _arrow_columns(frame)
    label = None
    if (checked := checked_labels(origin, y, len(frame))) is not None:
        name = str(getattr(y, "name", None) or "y")
        if name not in names or not np.array_equal(frame.iloc[:, names.index(name)], y):
            while folded(name) in map(folded, names):
                name += " (label)"
            labels = as_categories(checked)
            cells = pa.array(labels.values).take(labels.codes)
            names.append(name)
            columns.append(cells.dictionary_encode() if labels.declared else cells)
        label = names.index(name)

    def written(at: int) -> pa.ChunkedArray:
        return pa.chunked_array(_arrow_column(frame.iloc[:, at])).cast(pa.string())

    return replace(typed_table(origin, names, side_by_side(columns)), label=label, written=written)


def _arrow_columns(frame: Any) -> list[pa.Array | pa.ChunkedArray]:
    plain = np.array([isinstance(one, np.dtype) and one.kind in "iuf" for one in frame.dtypes])
    if len(frame) >= _COPIED_BELOW_ROWS or not plain.any():
        return [_arrow_column(series) for _, series in frame.items()]
    numbers = iter(float_columns(frame.iloc[:, plain].to_numpy(np.float64)))
    others = iter(_arrow_columns(frame.iloc[:, ~plain]))
    return [next(numbers if is_plain else others) for is_plain in plain.tolist()]


def _arrow_column(series: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        # Mixed types, such as numbers with a "?" among them, are read as a CSV file's would be.
        cells = zip(series.tolist(), series.isna().tolist(), strict=True)
        return pa.array([None if missing else str(cell) for cell, missing in cells], pa.string())


def typed_table(origin: str, names: list[str], given: pa.Table) -> Table:
    """A table with numbers as float64, categories as they are, and all else as text."""
    ready = pa.float64(), pa.string()
    others = (at for at, kind in enumerate(given.schema.types) if kind not in ready)
    cells = with_columns(given, {at: _converted(origin, names[at], given[at]) for at in others})
    header, rows = tuple(name.strip() for name in names), range(1, given.num_rows + 1)
    return Table(origin, header, cells, rows, written=lambda at: given.column(at).cast(pa.string()))


def _converted(origin: str, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    try:
        if pa.types.is_integer(kind) or pa.types.is_floating(kind):
            return column.cast(pa.float64(), safe=False)
        text = column.cast(pa.string())
        return text.dictionary_encode() if pa.types.is_dictionary(kind) else text
    except pa.ArrowException as error:
        raise InputError(
            f"{origin}: column {quoted(name)} holds {kind}, which is neither numbers nor "
            "text. Spread it over columns of numbers, or remove it."
        ) from error

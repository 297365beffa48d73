"""Cells in columns, whatever format they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from svmbench.datasets.tables.headings import Headings
from svmbench.datasets.tables.survey import (
    FirstRows,
    Spellings,
    pool_width,
    survey_floats,
    survey_text,
)
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array


@dataclass(eq=False)
class Table(Headings):
    """Columns of float64, of text still to be interpreted, or of declared categories.

    Attributes
    ----------
    cells : pyarrow.Table
        Its own names for the columns mean nothing.
    places : sequence of int
        The line or row (``unit``) at which the user finds each row.
    decimal_mark : str, optional
        The one that the float columns were read with, if the reader had to choose.
    semicolons : bool
        Whether semicolons separate the cells, as they do where commas are decimal marks.
    label : int, optional
        The column that the format's convention makes the label.
    written : callable, optional
        Gives a float column's cells as they were written, where 1.10 is not 1.1.
    weights : ndarray, optional
        Each row's sample weight, if the file gives any.
    """

    cells: pa.Table
    places: Sequence[int]
    unit: str = "row"
    notes: tuple[str, ...] = ()
    decimal_mark: str | None = None
    semicolons: bool = False
    label: int | None = None
    written: Callable[[int], pa.ChunkedArray] | None = None
    weights: Array | None = None

    def __post_init__(self) -> None:
        self._spellings: dict[int, Spellings] = {}
        if not (len(self.places) and self.width):
            raise InputError(f"{self.origin} has no rows of data. Export it again.")

    @property
    def width(self) -> int:
        return self.cells.num_columns

    @cached_property
    def first_rows(self) -> dict[int, FirstRows]:
        """For each float column."""
        return survey_floats(self.cells)

    def spellings(self, at: int) -> Spellings:
        """Of a column that is not floats."""
        if at not in self._spellings:
            step = pool_width(len(self.places))
            near = range(self.width)[at - at % step :][:step]
            texts = [one for one in near if one not in self.first_rows]
            found = survey_text([self.cells.column(one) for one in texts])
            self._spellings.update(zip(texts, found, strict=True))
        return self._spellings[at]

    def place(self, row: int, column: int | None = None) -> str:
        where = f"{self.origin}, {self.unit} {self.places[row]}"
        return where if column is None else f"{where}, {self.title(column)}"

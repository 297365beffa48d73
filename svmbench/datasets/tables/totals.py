"""The row of totals that a spreadsheet often ends with."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svmbench.datasets.categories import folded
from svmbench.datasets.examples import quoted
from svmbench.datasets.tables.columns import Column, Kind, shared_decimal_mark
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError

_SUMMARY = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|mean|average")
_CHECKED_COLUMNS = 20
_ROUNDING = 1e-4


def without_totals(table: Table, categories: Collection[int] = ()) -> Table:
    """Leave out a last row that is named as a summary and adds up. Refuse one that does not.

    Columns known to hold ``categories`` may have a value such as "average".
    """
    last = len(table.places) - 1
    for cells in (table.cells.column(at) for at in range(table.width)[:3] if at not in categories):
        word = cells[last].as_py()
        if not (last and _SUMMARY.fullmatch(folded(word)) and cells.to_pylist().count(word) == 1):
            continue
        if not _adds_up(table):
            raise InputError(
                f"{table.place(last)}: {quoted(word)} marks a summary row, which is not an "
                "example. Remove the row."
            )
        return _without_last_row(table)
    return table


def _without_last_row(table: Table) -> Table:
    written, last = table.written, len(table.places) - 1
    return replace(
        table,
        cells=table.cells[:last],
        places=table.places[:last],
        notes=(*table.notes, f"skipped the row of totals in {table.unit} {table.places[last]}"),
        written=None if written is None else lambda at: written(at)[:last],
        weights=None if table.weights is None else table.weights[:last],
    )


def _adds_up(table: Table) -> bool:
    """Whether most of the last row's numbers are the sums of those above them."""
    verdicts = []
    for at in range(table.width)[:_CHECKED_COLUMNS]:
        if (column := Column(table, at)).kind is not Kind.NUMBERS:
            continue
        with suppress(InputError):  # The word itself may stand among numbers.
            values = column.numbers(shared_decimal_mark([column], ".")).to_numpy()
            if np.isfinite(values[-1]) and values[-1]:
                verdicts.append(np.isclose(np.nansum(values[:-1]), values[-1], _ROUNDING))
    return 2 * sum(verdicts) > len(verdicts)

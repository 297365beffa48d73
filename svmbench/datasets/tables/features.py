"""From a training table, and other tables matched to it, to rows of features."""

from dataclasses import replace

import numpy as np

from svmbench._util.wording import count_of
from svmbench.datasets.examples import MISSING_CATEGORY, Categories, Examples, quoted
from svmbench.datasets.schemas import Roles
from svmbench.datasets.source import Source
from svmbench.datasets.tables.blocks import as_array, with_columns
from svmbench.datasets.tables.columns import FILL_OR_DROP, Column, Kind, shared_decimal_mark
from svmbench.datasets.tables.patterns import MISSING
from svmbench.datasets.tables.selection import Selection, match, select
from svmbench.datasets.tables.table import Table
from svmbench.datasets.tables.totals import without_totals
from svmbench.datasets.targets import is_plainly_continuous, text_target
from svmbench.errors import InputError
from svmbench.formulation import Task
from svmbench.formulation.matrices import Array, all_finite


def from_tables(tables: list[Table], source: Source) -> list[Examples]:
    """The training table decides every column's role, and the test table follows it."""
    tables = list(map(without_totals, tables))
    training, roles = select(tables[0], source)
    selections = [training, *(match(roles, table, source) for table in tables[1:])]
    labels = [_labels(selection, roles, source.task) for selection in selections]
    return [
        replace(read_features(selection, roles), labels=y)
        for selection, y in zip(selections, labels, strict=True)
    ]


def read_features(selection: Selection, roles: Roles, remedy: str = FILL_OR_DROP) -> Examples:
    """The rows without their labels. After this, the table no longer has its cells as written."""
    table, columns = selection.table, selection.numbers
    texts = tuple(map(_categories, selection.texts, roles.missing))
    table.written = None  # which frees the file's bytes before the matrix needs as many again
    mark = shared_decimal_mark(columns, roles.decimal_mark)
    read = {column.at: column.numbers(mark, remedy) for column in columns if not column.is_float}
    floats = with_columns(table.cells, read).select([column.at for column in columns])
    X = as_array(floats, len(table.places))
    if not all_finite(X) and (infinite := np.isinf(X)).any():
        row, at = np.argwhere(infinite)[0]
        raise InputError(
            f"{table.place(row, columns[at].at)}: the value is not finite. "
            "Correct it, or empty it to have it filled."
        )
    commas = any(column.has_commas and column.decimal_mark(mark) == "," for column in columns)
    marks = ["read decimal commas"] if commas or table.decimal_mark else []
    return Examples(
        table.origin,
        X,
        None,
        names=tuple(column.name for column in columns),
        texts=texts,
        label_name=selection.label.name if selection.label else None,
        notes=(*table.notes, *marks, *selection.notes),
        schema=roles,
        weights=table.weights,
    )


def read_labels(selection: Selection, roles: Roles, task: Task) -> Array | Categories | None:
    """Classes or a regression's targets, where a missing one is −1 or NaN."""
    if (column := selection.label) is None:
        return None
    if task is Task.REGRESSION:
        if column.kind in (Kind.TEXT, Kind.DATES) and (word := column.first_word()):
            raise text_target(f"{column.table.origin}: the label {quoted(column.name)}", word)
        mark = shared_decimal_mark([column, *selection.numbers], roles.decimal_mark)
        return column.numbers(mark, "Correct it, or remove the row.").to_numpy()
    if column.is_float and is_plainly_continuous(numbers := column.cells.to_numpy()):
        return numbers
    # Whole numbers are one class however they are written, which spares reading them again.
    if roles.exact or (column.is_float and any("." in v for v in column.categories.values)):
        column = column.as_written()
    return column.categories_without(("",)) if roles.exact else column.categories


def _labels(selection: Selection, roles: Roles, task: Task) -> Array | Categories | None:
    labels, column = read_labels(selection, roles, task), selection.label
    if labels is None or column is None:
        return None
    if isinstance(labels, Categories):
        infinite = [at for at, v in enumerate(labels.values) if v.lstrip("+-").lower() == "inf"]
        unusable = np.flatnonzero(np.isin(labels.codes, [-1, *infinite]))
        word = " If a word such as NA is a class, use spellings: exact (--spellings exact)."
    else:
        unusable, word = np.flatnonzero(~np.isfinite(labels)), ""
    if unusable.size:
        raise InputError(
            f"{column.table.place(unusable[0], column.at)}: the label is missing or not finite "
            f"({count_of(unusable.size, 'row')} in all). Label such rows, or remove them if they "
            f"hold units or notes.{word} If this is the wrong column, name another with label "
            "(--label)."
        )
    return labels


def _categories(column: Column, missing: tuple[str, ...]) -> Categories:
    """That a value is missing often says something, so it is a category of its own."""
    column = column.as_written()
    found = column.categories if missing == MISSING else column.categories_without(missing)
    if found.codes.min() >= 0:
        return found
    return replace(found, values=(MISSING_CATEGORY, *found.values), codes=found.codes + 1)

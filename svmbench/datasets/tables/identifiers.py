"""Columns that only tell rows apart. In a file sorted by class, they give the label away."""

import re

import numpy as np

from svmbench.datasets.categories import folded
from svmbench.datasets.tables.columns import Column, Kind
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array

_ENTITIES = (
    "row|record|sample|serial|case|customer|client|user|passenger|patient|subject|account|employee"
    "|order|policy|invoice|ticket|claim|member|student|loan|transaction|phone|reference|ref"
)
_ID_NAME = re.compile(
    r"unnamed: ?0(\.\d+)?|(.*[ _.-])?(id|uid|uuid|guid|identifier)|id[ _.-].*|rownames"
    rf"|({_ENTITIES})[ _.-]*(id|no|nr|num|number|index|code|key|#)"
)
# These also name features, such as a tune's key or an atomic number.
_POSSIBLE_ID_NAME = re.compile(
    r"|unnamed: ?\d+|index|idx|key|row|serial|n[or°º]|(item|product|s|sl|sr)[ _.-]*(id|no|nr)"
    r"|(.*[ _.-])?(number|num|no|nr|code|#)|.*(nummer|numero|número|numéro)"
)
_INNER_CAPITAL = re.compile("(?<=[a-z])(?=[A-Z])")
_MOST_CATEGORY_CODES = 10
_MOSTLY_DISTINCT = 0.9
_LEAST_ROWS_TO_JUDGE = 10
# Under a name of its own, a short column of measurements may count up by chance.
_LEAST_ROWS_TO_OVERRULE_A_NAME = 20
_LEAST_LONG_NUMBER = 10_000


def is_identifier(column: Column) -> bool:
    """Whether a column of numbers or text identifies rows. Raises if it could be either."""
    if column.kind is Kind.TEXT:
        codes = column.categories.codes
        present, distinct = int((codes >= 0).sum()), len(column.categories.values)
        unique = present >= _LEAST_ROWS_TO_JUDGE and distinct > _MOSTLY_DISTINCT * present
        if _is_id_by_name(column, distinct, present):
            return True
        if unique and (row := column.first_measurement()) is not None:
            raise column.fault(
                row,
                "looks like a measurement, but the column's units differ or are not known. "
                "Write it as plain numbers, or leave it out with drop (--drop). If a sign is "
                "garbled, name the file's encoding (--encoding).",
            )
        return unique
    if first := column.first_rows:
        # Repeated numbers identify rows only by their name, or as a first column with none.
        repeats = first.distinct < first.present and column.at > 0
        if first.has_fraction or (repeats and not has_id_name(column)):
            return False
    values = _whole_numbers(column)
    if values is None:
        return False
    distinct = np.unique(values).size
    if _is_id_by_name(column, distinct, values.size) or _count_rows(column, values, distinct):
        return True
    if column.at == 0 and not column.table.header and values.size >= _LEAST_ROWS_TO_OVERRULE_A_NAME:
        long = values.min() >= _LEAST_LONG_NUMBER and distinct > _MOSTLY_DISTINCT * values.size
        if long or (np.diff(values) > 0).all():
            raise InputError(
                f"{column.table.origin}: column 1 has no name, and its whole numbers may be ids "
                "or a feature. Say which with drop (--drop 1) or keep (--keep 1)."
            )
    return False


def has_id_name(column: Column) -> bool:
    return bool(column.table.header) and not has_own_name(column)


def has_own_name(column: Column) -> bool:
    """Whether the header names the column, and not as an id."""
    name = _name(column)
    return not (name is None or _ID_NAME.fullmatch(name) or _POSSIBLE_ID_NAME.fullmatch(name))


def _name(column: Column) -> str | None:
    """The column's name in lower case, with PassengerId as two words."""
    header = column.table.header
    return folded(_INNER_CAPITAL.sub(" ", header[column.at])) if header else None


def _is_id_by_name(column: Column, distinct: int, rows: int) -> bool:
    if (name := _name(column)) is None:
        return False
    if _ID_NAME.fullmatch(name) or (name == "" and column.at == 0):
        # A customer's id repeats on each of their rows. A few repeated ids name categories.
        return distinct == rows or distinct > _MOST_CATEGORY_CODES
    return distinct == rows and bool(_POSSIBLE_ID_NAME.fullmatch(name))


def _count_rows(column: Column, values: Array, distinct: int) -> bool:
    """Whether the numbers are consecutive, in any order."""
    least, named = values.min(), has_own_name(column)
    if named and (1 < least < 100 or 1800 < least < 2100):
        return False  # ages or years
    enough = _LEAST_ROWS_TO_OVERRULE_A_NAME if named else _LEAST_ROWS_TO_JUDGE
    return least >= 0 and enough <= values.size == distinct == values.max() - least + 1


def _whole_numbers(column: Column) -> Array | None:
    """The values that are present, if they are whole and have no unit."""
    if column.unit:
        return None
    values = column.numbers(next(iter(column.decimal_marks), ".")).to_numpy()
    values = values[~np.isnan(values)]
    return values if (values == np.round(values)).all() else None

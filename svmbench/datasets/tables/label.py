"""Which column is the label, where the user has not said."""

import re
from collections.abc import Iterable, Sequence

import pyarrow.compute as pc

from svmbench._util.wording import count_of, listed
from svmbench.datasets.categories import label_key
from svmbench.datasets.examples import quoted
from svmbench.datasets.tables.columns import Column, Kind
from svmbench.datasets.tables.table import Table
from svmbench.datasets.targets import FOR_REGRESSION, NORMAL_NAME, NOVEL_NAME
from svmbench.errors import InputError
from svmbench.formulation import Task

_LABEL_NAME = re.compile(
    r"y|(class[ _]?)?labels?|class(es)?|targets?|outcome|diagnosis|survived|churn(ed)?|species"
)
_TARGET_NAME = re.compile(r"labels?|targets?|outcome|response")
_NOVELTY_NAME = re.compile(f"{NOVEL_NAME.pattern}|{NORMAL_NAME.pattern}")
_MOST_CLASSES = 30


def find_label(
    table: Table, columns: list[Column], task: Task, positive: tuple[str, ...]
) -> Column | None:
    if task is Task.CLASSIFICATION:
        return _find_classes(table, columns, positive)
    filled = [column for column in columns if column.kind is not Kind.EMPTY]
    if task is Task.REGRESSION:
        return _find_target(table, filled)
    return _find_novelty(table, filled) if filled else None


def find_extra_label(columns: Sequence[Column], classes: Iterable[str]) -> Column | None:
    """Among columns that a model does not know, the one named as a label or of its classes."""
    known, names = set(map(label_key, classes)), (_LABEL_NAME, _TARGET_NAME, _NOVELTY_NAME)
    found = [c for c in columns if any(name.fullmatch(c.folded_name) for name in names)]
    found = found or [c for c in columns if _few_values(c, len(known)) and _keys(c) <= known]
    return found[0] if len(found) == 1 else None


def _find_target(table: Table, columns: list[Column]) -> Column:
    """Any column of numbers could be it, so only a name or the lack of any names decides."""
    named = [column for column in columns if _TARGET_NAME.fullmatch(column.folded_name)]
    if not (named or table.matches("z")):  # Beside a z, y is a coordinate.
        named = [column for column in columns if column.folded_name == "y"]
    if len(named) == 1:
        return named[0]
    if table.header is None or len(columns) == 2 or columns[-1].folded_name == "class":
        return columns[-1]
    numbers = [quoted(column.name) for column in columns[::-1] if column.kind is Kind.NUMBERS]
    raise InputError(
        f"{table.origin}: cannot tell which column is to be predicted. Name it with label "
        f"(--label). The columns of numbers are: {listed(numbers) or 'none'}."
    )


def _find_novelty(table: Table, columns: list[Column]) -> Column | None:
    """A column named as a label or, with no header, a last column of two values."""
    for column in columns[::-1]:
        name = column.folded_name
        named = _LABEL_NAME.fullmatch(name) or _NOVELTY_NAME.fullmatch(name)
        if named and _could_be_label(column, True):
            return column
    last = columns[-1]
    return (
        last if not table.header and _could_be_label(last, False) and _few_values(last, 2) else None
    )


def _find_classes(table: Table, columns: list[Column], positive: tuple[str, ...]) -> Column:
    """The label column, where its name, place or values leave no real doubt."""
    named = [column for column in columns if _LABEL_NAME.fullmatch(column.folded_name)]
    columns = [column for column in columns if column.kind is not Kind.EMPTY]
    last = columns[-1]
    # A y that is full of measurements is a coordinate.
    named = [c for c in named if c in columns and _could_be_label(c, c is last)] or [
        c for c in named if c.folded_name != "y" or _few_values(c, 1)
    ]
    if len(named) == 1:
        return named[0]
    candidates = named or [c for c in columns if _could_be_label(c, c is last)]
    wanted = set(map(label_key, positive))
    likely = named or [c for c in candidates if wanted <= _keys(c)] or candidates
    pairs = [column for column in likely if len(_keys(column)) == 2]
    at_ends = [column for column in likely if column in (columns[0], last)]
    if len(likely) == 1 and (pairs or at_ends):
        return likely[0]
    if len(pairs) == 1 and (pairs == [last] or at_ends in ([], pairs)):
        return pairs[0]
    if table.header is None and last in pairs:
        signs = _keys(last) in ({"+", "-"}, {1, -1}) and _keys(columns[0]) != _keys(last)
        if signs or columns[0] not in pairs:
            return last
    two_valued = set(pairs)
    raise _no_plain_label(
        table, sorted(likely, key=lambda column: (column not in two_valued, -column.at))
    )


def _few_values(column: Column, most: int) -> bool:
    # The first rows rule out a column of measurements without a pass over all of it.
    if first := column.first_rows:
        if first.distinct > most:
            return False
    elif len(pc.unique(column.cells[:1000])) > 4 * _MOST_CLASSES:
        return False
    return len(_keys(column)) <= most


def _could_be_label(column: Column, is_last: bool) -> bool:
    """Few values that repeat. A constant last column may be a label that has lost a class."""
    if not _few_values(column, min(_MOST_CLASSES, max(2, len(column.cells) * 3 // 4))):
        return False
    keys = _keys(column)
    whole = all(isinstance(key, str) or key.is_integer() for key in keys)
    return whole and column.kind is not Kind.DATES and (len(keys) > 1 or is_last)


def _keys(column: Column) -> set[float | str]:
    return set(map(label_key, column.categories.values))


def _no_plain_label(table: Table, candidates: list[Column]) -> InputError:
    offers = listed(
        f"{table.title(column.at)} ({count_of(len(_keys(column)), 'value')}: "
        f"{listed(map(quoted, column.categories.values), 3)})"
        for column in candidates[:10]
    )
    choice = f"Candidates: {offers}."
    if not candidates:
        choice = f"None of {listed(map(quoted, table.names))} holds a few repeated classes."
    return InputError(
        f"{table.origin}: cannot tell which column is the label. "
        f"Name it with label (--label). {choice} {FOR_REGRESSION}"
    )

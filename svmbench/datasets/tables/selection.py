"""Which of a table's columns are the label, the features and the identifiers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from svmbench._util.wording import count_of, listed
from svmbench.datasets.categories import folded
from svmbench.datasets.examples import quoted
from svmbench.datasets.schemas import Roles
from svmbench.datasets.source import Source
from svmbench.datasets.tables.columns import Column, Kind, columns_of, shared_decimal_mark
from svmbench.datasets.tables.identifiers import has_id_name, has_own_name, is_identifier
from svmbench.datasets.tables.label import find_label
from svmbench.datasets.tables.patterns import MISSING
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError
from svmbench.formulation import Task

_ASKED, _IDENTIFIER = "as asked", "identifier"


@dataclass(frozen=True)
class Selection:
    """``extra`` are the columns that the training table did not have."""

    table: Table
    label: Column | None
    numbers: list[Column]
    texts: list[Column]
    ids: list[Column]
    notes: tuple[str, ...]
    extra: Sequence[Column] = ()


def select(table: Table, source: Source) -> tuple[Selection, Roles]:
    """The training table's columns, and the roles that other tables are to follow."""
    columns = columns_of(table)
    reasons = {table.find(name, "to drop"): _ASKED for name in source.drop}
    label = _label(table, columns, reasons, source)
    kept = [column for column in columns if column.at not in reasons and column is not label]
    filled = [column for column in kept if column.kind is not Kind.EMPTY]
    wanted = {table.find(name, "to keep") for name in source.keep}
    if source.precomputed and len(filled) == len(table.places):
        wanted = {column.at for column in filled}
    if len(filled) == 1 and has_own_name(filled[0]):
        wanted = {filled[0].at}
    for column in kept:
        if column.at in wanted and column.kind is not Kind.EMPTY:
            continue
        if column.kind in (Kind.EMPTY, Kind.DATES):
            reasons[column.at] = column.kind.value
        elif is_identifier(column):
            reasons[column.at] = _IDENTIFIER
    # A stray separator makes a column with neither name nor values, which is no news.
    dropped = [
        f"{quoted(table.names[at])} ({why})"
        for at, why in sorted(reasons.items())
        if why != Kind.EMPTY.value or (table.header and table.header[at])
    ]
    if not (features := [column for column in filled if column.at not in reasons]):
        raise InputError(
            f"{table.origin} has no features once these are dropped: {listed(dropped)}. "
            "If one of them is a feature, name it with keep (--keep)."
        )
    selection = Selection(
        table,
        label,
        [column for column in features if column.kind is Kind.NUMBERS],
        [column for column in features if column.kind is not Kind.NUMBERS],
        [columns[at] for at, why in sorted(reasons.items()) if why in (_ASKED, _IDENTIFIER)],
        (f"dropped {listed(dropped)}",) if dropped else (),
    )
    return selection, _roles(selection, source)


def _label(
    table: Table, columns: list[Column], dropped: Mapping[int, str], source: Source
) -> Column | None:
    optional, at = source.task is Task.NOVELTY, table.label
    kept = [column for column in columns if column.at not in dropped]
    filled = sum(column.kind is not Kind.EMPTY for column in kept)
    if len(columns) == 1 and (not optional or columns[0].kind is Kind.TEXT):
        raise InputError(
            f"{table.origin} has only one column, but needs {'' if optional else 'a label and '}"
            "features. Separate them with commas, semicolons, tabs, bars or spaces."
        )
    if source.unlabelled:
        return None
    if source.label is not None:
        if optional and source.test and table.header and not table.matches(source.label):
            return None  # Only the test rows are labelled.
        at = table.find(source.label, "for the label")
    if at is not None and at in dropped:
        raise InputError(f"{table.origin}: {table.title(at)} is both the label and dropped.")
    if filled < 2 - optional:
        raise InputError(
            f"{table.origin} has {count_of(filled, 'column')} with values"
            f"{' after drop' if dropped else ''}, but needs {'' if optional else 'a label and '}"
            "a feature."
        )
    return find_label(table, kept, source.task, source.positive) if at is None else columns[at]


def _roles(selection: Selection, source: Source) -> Roles:
    table, label, exact = selection.table, selection.label, source.spellings == "exact"
    quantities = selection.numbers + ([label] if label and source.task is Task.REGRESSION else [])
    return Roles(
        table.names,
        table.header is not None,
        numbers=tuple(column.at for column in selection.numbers),
        texts=tuple(column.at for column in selection.texts),
        label=label.at if label else None,
        ids=tuple(column.at for column in selection.ids),
        units=tuple(column.unit for column in quantities),
        missing=tuple(("",) if exact else _missing_spellings(text) for text in selection.texts),
        decimal_mark=shared_decimal_mark(quantities),
        exact=exact,
    )


def _missing_spellings(column: Column) -> tuple[str, ...]:
    """Among codes in capitals, such as EU and APAC, NA is one more code."""
    has_codes = any(re.fullmatch("[A-Z]{2,}", value) for value in column.categories.values)
    return tuple(text for text in MISSING if not (has_codes and text == "na"))


def match(roles: Roles, table: Table, source: Source | None = None) -> Selection:
    """Another table's columns. It needs a label only if it holds the test rows of ``source``."""
    needs_label = source is not None and source.task is not Task.NOVELTY
    places = _places(roles, table, needs_label)
    needed = [*roles.features, *([roles.label] if needs_label and roles.label is not None else [])]
    for many, fault in ((False, "no column"), (True, "several columns")):
        wrong = [at for at in needed if len(places[at]) != 1 and bool(places[at]) is many]
        if wrong:
            raise InputError(
                f"{table.origin} has {fault} named "
                f"{listed(quoted(roles.names[at]) for at in wrong)}. It needs "
                f"{'the label and ' if needs_label else ''}each feature of the training rows, once."
            )
    columns = {at: Column(table, found[0]) for at, found in enumerate(places) if len(found) == 1}
    for at, unit in zip((*roles.numbers, roles.label), roles.units, strict=False):
        if at is not None and at in columns:
            columns[at] = _as_quantity(columns[at], unit, roles.decimal_mark)
    used = {place for found in places for place in found}
    extra = [Column(table, at) for at in range(table.width) if at not in used]
    extra = [column for column in extra if column.kind is not Kind.EMPTY]
    label = None if roles.label is None else columns.get(roles.label)
    if source and roles.label is None and not source.unlabelled:
        if source.label is not None:
            label = Column(table, table.find(source.label, "for the label"))
        elif extra:
            label = find_label(table, extra, source.task, ())
    ids = [columns[at] for at in roles.ids if at in columns] + list(filter(has_id_name, extra))
    ignored = [quoted(column.name) for column in extra if not (label and column.at == label.at)]
    return Selection(
        table,
        label,
        [columns[at] for at in roles.numbers],
        [columns[at] for at in roles.texts],
        sorted(ids, key=lambda column: column.at),
        (f"ignored {listed(ignored)}",) if ignored else (),
        extra,
    )


def _places(roles: Roles, table: Table, needs_label: bool) -> list[list[int]]:
    """Where each training column is: by name, or by position if either table has no header."""
    everything = range(len(roles.names))
    layouts = [list(everything)]
    if not needs_label:
        layouts += [[at for at in everything if at != roles.label], sorted(roles.features)]
    by_name = roles.header and table.header is not None
    for layout in (one for one in layouts if len(one) == table.width):
        if not by_name or [folded(roles.names[at]) for at in layout] == table.folded_names:
            places = {at: [place] for place, at in enumerate(layout)}
            return [places.get(at, []) for at in everything]
    if by_name:
        return list(map(table.matches, roles.names))
    raise InputError(
        f"{table.origin} has {count_of(table.width, 'column')}, but the training rows had "
        f"{len(roles.names)}, with {count_of(len(roles.features), 'feature')}. "
        "Give both the same columns, or a header each."
    )


def _as_quantity(column: Column, unit: str, decimal_mark: str | None) -> Column:
    table = column.table
    if unit and column.unit not in ("", unit):
        raise InputError(
            f"{table.origin}: {table.title(column.at)} is in {quoted(column.unit)}, but in the "
            f"training rows it is in {quoted(unit)}. Use one unit in both."
        )
    # A few rows may not show that the point in 1.234 separates thousands, as it did in training.
    doubtful = decimal_mark == "," and table.semicolons and not table.decimal_mark
    return column.as_written() if doubtful else column

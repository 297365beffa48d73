"""Rows that a model was not trained on, read by its `Recipe`. Their labels are optional."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from svmbench._util.wording import count_of, listed
from svmbench.datasets.examples import Examples, quoted
from svmbench.datasets.formats.arrays import from_arrays, is_frame
from svmbench.datasets.formats.frames import from_frame
from svmbench.datasets.new_labels import encode_labels
from svmbench.datasets.reading import in_order, read_origin
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.schemas import Indexing, Roles
from svmbench.datasets.source import Source
from svmbench.datasets.tables.columns import Column, columns_of
from svmbench.datasets.tables.features import read_features, read_labels
from svmbench.datasets.tables.label import find_extra_label, find_label
from svmbench.datasets.tables.selection import Selection, match
from svmbench.datasets.tables.table import Table
from svmbench.datasets.tables.totals import without_totals
from svmbench.datasets.targets import FOR_CLASSES, Classes
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array, Matrix, all_finite

_FEW_ROWS = 64


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows in the order that they were given.

    Attributes
    ----------
    features : ndarray or csr_matrix
        What the recipe's preprocessing takes.
    unseen : csr_matrix, optional
        Scaled svmlight features past the training file's last, where its rows were all zero.
    y : ndarray, optional
        As `Split.y`, with NaN where a label is missing or new.
    ids : list
        The name and the cells, as written, of each column that tells the rows apart or is kept.
    """

    features: Matrix
    unseen: Matrix | None = None
    y: Array | None = None
    ids: list[tuple[str, Any]] = field(default_factory=list)
    notes: tuple[str, ...] = ()


def read_new_rows(recipe: Recipe, source: Source) -> NewRows:
    """The rows of a file, a URL or a built-in data set; its test rows if it has both kinds."""
    source = replace(source, task=recipe.target.task, encoding=source.encoding or recipe.encoding)
    part = read_origin(source, 0, recipe.roles.feature_names if recipe.roles else ())[-1]
    if isinstance(part, Table):
        return _from_table(recipe, part, source)
    if source.label or source.keep:
        raise InputError(f"{part.origin} is not a table. Leave out --label and --keep.")
    return _from_matrix(recipe, part)


def features_of(recipe: Recipe, X: Any) -> Matrix:
    """`NewRows.features` of a DataFrame, an array or a sparse matrix."""
    if (roles := recipe.roles) and is_frame(X):
        few = _few_plain_rows(recipe, roles, X)
        return _from_table(recipe, from_frame("X", X, None)).features if few is None else few
    if isinstance(X, str | PathLike | dict):
        raise InputError(
            "X must be a DataFrame or an array of rows. For a file, give pandas.read_csv(path), "
            "and for one row in a dict, pandas.DataFrame([row])."
        )
    if roles and roles.texts and np.ndim(X) == 2 and not sparse.issparse(X):
        import pandas as pd

        unnamed = replace(from_frame("X", pd.DataFrame(X), None), header=None)
        return _from_table(recipe, unnamed).features
    return _from_matrix(recipe, from_arrays("X", X, None)).features


def _few_plain_rows(recipe: Recipe, roles: Roles, frame: Any) -> Array | None:
    """A short way for rows that need no interpreting: a table's columns cost 0.1 ms each."""
    if not (roles.header and 0 < len(frame) <= _FEW_ROWS and frame.columns.is_unique):
        return None
    places = {name: at for at, name in enumerate(frame.columns.tolist())}
    names = roles.feature_names
    if len(places.keys() & names) < len(names):
        return None
    cells = frame.to_numpy()[:, [places[name] for name in names]]
    if recipe.vocabularies or cells.dtype.kind not in "fiu":
        cells = cells.astype(object)
        for at, known in enumerate(recipe.vocabularies, recipe.width):
            cells[:, at] = [known.codes.get(v) if type(v) is str else None for v in cells[:, at]]
        if not set(map(type, cells.flat)) <= {float, int}:
            return None
    features = cells.astype(np.float64, order="C")
    return features if all_finite(features) else None


def _from_table(recipe: Recipe, table: Table, source: Source | None = None) -> NewRows:
    """Only a table from a ``source`` has labels, ids and totals. Any other is just features."""
    from_file = source is not None
    roles = recipe.roles or _roles_by_position(recipe, table)
    selection = match(roles, table)
    if source and source.label:
        named = Column(table, table.find(source.label, "for the label"))
        selection = replace(selection, label=named, notes=(f"label {quoted(named.name)}",))
    elif from_file and roles.label is None:
        classes = recipe.target.labels if isinstance(recipe.target, Classes) else ()
        if label := find_extra_label(selection.extra, classes):
            selection = replace(selection, label=label, notes=(f"label {quoted(label.name)}",))
    categories = [column.at for column in (*selection.texts, selection.label) if column]
    if from_file and (shorter := without_totals(table, categories)) is not table:
        return _from_table(recipe, shorter, source)
    ids = _copied(selection, source.keep) if source else []
    try:
        labels = read_labels(selection, roles, recipe.target.task) if from_file else None
        name = selection.label.name if selection.label else None
        y, remarks = encode_labels(recipe, Examples(table.origin, None, labels, label_name=name))
    except InputError as error:
        cause = str(error).removesuffix(FOR_CLASSES).rstrip(". ")
        y, remarks = None, [f"scored nothing, since {cause}"]
    given = read_features(selection, roles, "Correct it, or empty it to have it filled.")
    columns = [given.numbers]
    for text, known in zip(given.texts, recipe.vocabularies, strict=True):
        codes = recipe.codes(known, text, table.origin)
        columns.append(codes[text.codes])
        if new := [quoted(value) for value, at in zip(text.values, codes, strict=True) if at < 0]:
            remarks.append(f"{quoted(text.name)} has new values: {listed(new, 5)}")
    remarks += _filling(recipe, given)
    features = np.column_stack(columns) if given.texts else given.numbers
    return NewRows(features, None, y, ids, (*given.notes, *remarks))


def _copied(selection: Selection, keep: tuple[str, ...]) -> list[tuple[str, Any]]:
    """`NewRows.ids`, and then the columns that were asked for."""
    table = selection.table
    places = [*(one.at for one in selection.ids), *(table.find(name, "to keep") for name in keep)]
    return [(table.names[at], Column(table, at).as_written().cells) for at in dict.fromkeys(places)]


def _roles_by_position(recipe: Recipe, table: Table) -> Roles:
    """A model of arrays takes as many columns in their order, and one more is the label."""
    width, count = recipe.width, table.width
    if count not in (width, width + 1):
        raise _wrong_width(table.origin, count, width)
    label = None
    if count > width:
        columns = columns_of(table)
        found = find_label(table, columns, recipe.target.task, ()) if table.label is None else None
        label = found.at if found else count - 1
    return Roles(table.names, False, tuple(at for at in range(count) if at != label), label=label)


def _from_matrix(recipe: Recipe, part: Examples) -> NewRows:
    roles, width, unseen = recipe.roles, recipe.width, None
    if roles and roles.texts:
        raise InputError(
            f"{part.origin} is not a table, but the model needs the columns "
            f"{listed(map(quoted, roles.feature_names))}."
        )
    X = in_order(part, roles.feature_names if roles and roles.header else None).numbers
    if part.indexed:
        X, unseen = _from_indices(recipe, part)
    if X.shape[1] != width:
        raise _wrong_width(part.origin, X.shape[1], width)
    y, remarks = encode_labels(recipe, part)
    remarks += _filling(recipe, part)
    return NewRows(X, unseen, y, notes=(*part.notes, *remarks))


def _from_indices(recipe: Recipe, part: Examples) -> tuple[Matrix, Matrix | None]:
    """An svmlight file's columns, and those past the model's last."""
    X, width, indexing = part.numbers, recipe.width, recipe.schema
    first = int(X.indices.all())
    if not isinstance(indexing, Indexing):
        X = Indexing(first).columns(X, max(width, X.shape[1] - first))
        return X, None
    if indexing.base > first and indexing.row_numbers is None:
        raise InputError(
            f"{part.origin} counts its indices from 0, but the training file counted from 1. "
            "Save it with indices from 1."
        )
    X = indexing.columns(X, max(width, X.shape[1] - indexing.base))
    if X.shape[1] == width:
        return X, None
    spread = recipe.preprocessing.spread
    divisor = spread[0] if spread is not None and recipe.scale == "global" else 1.0
    return X[:, :width], X[:, width:] / divisor


def _filling(recipe: Recipe, given: Examples) -> list[str]:
    gaps = given.count_gaps().sum()
    filled = gaps and recipe.preprocessing.fills is not None
    return [f"filled {count_of(gaps, 'missing value')}"] if filled else []


def _wrong_width(origin: str, count: int, width: int) -> InputError:
    return InputError(
        f"{origin} has {count_of(count, 'column')}, but the model takes "
        f"{count_of(width, 'feature')}, in the order of its training rows."
    )

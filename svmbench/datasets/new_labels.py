"""The labels of new rows, in the codes that a model was trained on, so that it can be scored."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmbench._util.wording import count_of, listed
from svmbench.datasets.categories import Vocabulary
from svmbench.datasets.examples import Categories, Examples, as_categories, quoted
from svmbench.datasets.formats.arrays import checked_labels
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.targets import Classes, Quantity, normal_labels, stated_normal
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array


def encode_labels(recipe: Recipe, given: Examples) -> tuple[Array | None, list[str]]:
    """`NewRows.y`, and remarks on how the labels were read and on those that cannot be scored."""
    if given.labels is None:
        return None, []
    remarks: list[str] = []
    if isinstance(target := recipe.target, Quantity):
        y = target.encode(given)
    else:
        column = as_categories(given.labels)
        if isinstance(target, Classes):
            pairs = zip(target.groups, target.codes, strict=True)
            known, other = {label: code for group, code in pairs for label in group}, np.nan
        else:
            normal, remarks = (target.normal, []) if target.normal else _own_normal(given, column)
            known, other = dict.fromkeys(normal, 1), -1.0 if normal else np.nan
        places = recipe.codes(Vocabulary(tuple(known)), column, given.origin)
        if isinstance(target, Classes) and places.size and places.max() < 0:
            new = listed(map(quoted, column.values), 5)
            remarks.append(f"scored nothing, since the model knows none of the labels {new}")
        y = np.append(np.array([*known.values(), other])[places], np.nan)[column.codes]
    if y is None or not (usable := np.isfinite(y)).any():
        return None, remarks
    if unusable := y.size - usable.sum():
        remarks.append(f"did not score {count_of(unusable, 'row')} with a missing or new label")
    return y, remarks


def true_values(recipe: Recipe, y: Any, rows: int) -> Array:
    """`NewRows.y`, for labels that are given apart from their rows."""
    coded, remarks = encode_labels(recipe, Examples("y", None, checked_labels("y", y, rows)))
    if coded is None:
        raise InputError(f"y: {remarks[0] if remarks else 'every label is missing'}.")
    return coded


def _own_normal(given: Examples, column: Categories) -> tuple[tuple[str, ...], list[str]]:
    """The normal labels for a one-class model that was trained on none, and a remark."""
    if not column.values:
        return (), []
    present = replace(given, labels=replace(column, codes=column.codes[column.codes >= 0]))
    if normal := stated_normal(present):
        return normal, [f"took {listed(map(quoted, normal))} as normal"]
    if len(column.values) == 1:
        return (), [f"scored nothing, since {quoted(column.values[0])} could be normal or novel"]
    normal = normal_labels(present, ())
    return normal, [f"took the commonest label, {quoted(label)}, as normal" for label in normal]

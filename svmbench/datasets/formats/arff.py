"""Weka's ARFF format: a table or, where the rows are sparse and hold no text, a matrix."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from svmbench.datasets.examples import SEVERAL_LABELS, Examples, quoted
from svmbench.datasets.formats.arff_syntax import Attribute, Relation, parse_arff
from svmbench.datasets.formats.arrays import from_arrays
from svmbench.datasets.formats.frames import typed_table
from svmbench.datasets.source import Source
from svmbench.datasets.tables.blocks import float_columns, side_by_side
from svmbench.datasets.tables.headings import Headings
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError
from svmbench.formulation import Task
from svmbench.formulation.matrices import Array

ARFF_START = re.compile(rb"(?:\s|%[^\n]*+)*+@relation\b", re.IGNORECASE)

_MEKA_LABELS = re.compile(r":.*-C -?([2-9]|[1-9]\d+)\b")
_MOST_CELLS_MADE_DENSE = 2**28


def read_arff(
    content: bytes, origin: str, source: Source, known: Sequence[str]
) -> Table | Examples:
    relation = parse_arff(content, origin)
    attributes = relation.attributes
    if _MEKA_LABELS.search(relation.name.partition("-weka.")[0]) and not (source.label or known):
        raise InputError(f"{origin}: {SEVERAL_LABELS} Name one with label, and drop the others.")
    weights = None if (relation.weights == 1).all() else relation.weights
    # One class needs no label, so a last attribute of numbers is a feature.
    labelled = source.task is not Task.NOVELTY or attributes[-1].nominal
    label = len(attributes) - 1 if labelled else None
    if sparse.issparse(relation.cells):
        label = _sparse_label(origin, attributes, source, known, label)
        if not any(_is_text(one) for at, one in enumerate(attributes) if at != label):
            return replace(_matrix(origin, relation, label), weights=weights)
    columns = list(map(_column, attributes, float_columns(_dense(origin, relation))))
    table = typed_table(origin, [one.name for one in attributes], side_by_side(columns))
    return replace(table, places=relation.lines, unit="line", label=label, weights=weights)


def _is_text(attribute: Attribute) -> bool:
    """In a sparse row, a nominal attribute of two values is one feature of 0 and 1."""
    return attribute.codes is not None and not (attribute.nominal and len(attribute.values) <= 2)


def _column(attribute: Attribute, cells: pa.Array) -> pa.Array:
    if attribute.codes is None:
        return cells
    text = pa.array(attribute.values, pa.string()).take(cells.cast(pa.int32()))
    return text.dictionary_encode() if attribute.nominal else text


def _dense(origin: str, relation: Relation) -> Array:
    cells = relation.cells
    if not sparse.issparse(cells):
        return cells
    if cells.shape[0] * cells.shape[1] > _MOST_CELLS_MADE_DENSE:
        raise InputError(
            f"{origin} has text or missing values, so its sparse rows must be made dense, but it "
            f"has more than the limit of {_MOST_CELLS_MADE_DENSE:,} cells. Apply Weka's "
            "NominalToBinary and ReplaceMissingValues filters, and remove any string attributes."
        )
    return cells.toarray()


def _sparse_label(
    origin: str, attributes: list[Attribute], source: Source, known: Sequence[str], last: int | None
) -> int | None:
    names, features = tuple(one.name for one in attributes), set(known)
    headings = Headings(origin, names)
    if source.unlabelled:
        return None
    if features.intersection(names) and not (source.label and headings.matches(source.label)):
        return max((at for at, name in enumerate(names) if name not in features), default=None)
    if source.label is not None:
        return headings.find(source.label, "for the label")
    if last is not None and attributes[0].nominal and not attributes[-1].nominal:
        # Weka's filters for text move the class to the front.
        raise InputError(
            f"{origin}: the label may be the last attribute, {quoted(names[-1])}, or the first, "
            f"{quoted(names[0])}. Name it with label (--label)."
        )
    return last


def _matrix(origin: str, relation: Relation, label: int | None) -> Examples:
    """The rows stay sparse unless a feature is missing, which only an array can mark."""
    attributes = relation.attributes
    kept = [at for at in range(len(attributes)) if at != label]
    names = tuple(attributes[at].name for at in kept)
    X, y, name = relation.cells[:, kept], None, None
    if np.isnan(X.data).any():
        X = _dense(origin, replace(relation, cells=X))
    if label is not None:
        name = attributes[label].name
        y = _column(
            attributes[label], *float_columns(relation.cells[:, label].toarray())
        ).to_pandas()
    return replace(from_arrays(origin, X, y), names=names, label_name=name)

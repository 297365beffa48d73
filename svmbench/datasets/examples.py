"""What every reader returns: rows as they were given, before any split, fill or encoding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmbench.datasets.schemas import Indexing, Roles
from svmbench.formulation.matrices import Array, Matrix, all_finite

MISSING_CATEGORY = "(missing)"
SEVERAL_LABELS = "several labels a row are not supported."

_LONGEST_QUOTE = 40


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of text: each row's position among ``values``, or −1 where it is missing.

    ``declared`` values were listed by the file's format, and so are exact. ``variants`` pairs
    each spelling that was replaced with the value that replaced it.
    """

    name: str
    values: tuple[str, ...]
    codes: Array
    declared: bool = False
    variants: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows, and their labels if they have any.

    Attributes
    ----------
    origin : str
        What messages call them: usually the file's name.
    numbers : ndarray or csr_matrix
        The number columns. In a dense array, NaN is a missing value.
    labels : ndarray or Categories or None
    names : tuple of str, optional
        Of the number columns, if they have any.
    notes : tuple of str
        What the reader left out or decided, as phrases for the description.
    indexed : bool
        The columns are svmlight indices, whose base and number are not settled yet.
    schema : Roles or Indexing, optional
        How the file's columns were read, so that other files can be read alike.
    weights : ndarray, optional
        Each row's sample weight, if the file gives any.
    """

    origin: str
    numbers: Matrix
    labels: Array | Categories | None
    names: tuple[str, ...] | None = None
    texts: tuple[Categories, ...] = ()
    label_name: str | None = None
    notes: tuple[str, ...] = ()
    indexed: bool = False
    schema: Roles | Indexing | None = None
    weights: Array | None = None

    def features(self, rows: Array, coded_like: Sequence[Categories] | None = None) -> Matrix:
        """The numbers of these ascending rows, then a column of codes for each text column.

        A code is a position among the values of ``coded_like``, or −1 for any other value.
        """
        columns = [self.numbers if rows.size == self.numbers.shape[0] else self.numbers[rows]]
        for text, known in zip(self.texts, coded_like or self.texts, strict=True):
            codes = {value: at for at, value in enumerate(known.values)}
            columns.append(np.array([codes.get(v, -1) for v in text.values])[text.codes[rows]])
        return np.column_stack(columns) if self.texts else columns[0]

    def feature_names(self, rows: Array) -> tuple[str, ...] | None:
        """Of the number columns, and of an indicator for each category among these rows."""
        seen = ((text, code) for text in self.texts for code in np.unique(text.codes[rows]))
        indicators = (f"{text.name}={text.values[code]}" for text, code in seen)
        return None if self.names is None else (*self.names, *indicators)

    def count_gaps(self) -> Array:
        """The missing values in each number column. Sparse data has none."""
        X = self.numbers
        if not isinstance(X, np.ndarray):
            return np.zeros(0, int)
        return np.zeros(X.shape[1], int) if all_finite(X) else np.isnan(X).sum(axis=0)


def as_categories(labels: Array | Categories, name: str = "") -> Categories:
    if isinstance(labels, Categories):
        return labels
    present = labels == labels  # NaN is missing
    values = np.unique(labels[present])
    spellings = tuple(str(value).removesuffix(".0") for value in values.tolist())
    return Categories(name, spellings, np.where(present, values.searchsorted(labels), -1))


def quoted(text: str) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 1] + "…")

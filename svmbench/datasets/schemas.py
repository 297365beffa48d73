"""What the training file settled about its columns, as plain values. Other files follow it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from scipy import sparse

from svmbench.formulation.matrices import Array, Matrix


@dataclass(frozen=True)
class Roles:
    """What each column of a table is for. Columns are given by their positions in ``names``.

    Attributes
    ----------
    header : bool
        Whether the names were in the file. If not, other tables are matched by position.
    ids : tuple of int
        Those left out as identifiers or on request, which tell predictions apart.
    units : tuple of str
        The currency or unit, if any, of each of ``numbers`` and then of the label.
    missing : tuple of tuple of str
        For each of ``texts``, the spellings of a missing value.
    exact : bool
        Whether labels are taken exactly as they are written.
    """

    names: tuple[str, ...]
    header: bool
    numbers: tuple[int, ...]
    texts: tuple[int, ...] = ()
    label: int | None = None
    ids: tuple[int, ...] = ()
    units: tuple[str, ...] = ()
    missing: tuple[tuple[str, ...], ...] = ()
    decimal_mark: str | None = None
    exact: bool = False

    @classmethod
    def of_numbers(cls, names: Sequence[str], label: str | None) -> Self:
        """A table of plain numbers, with any label after them."""
        numbers = tuple(range(len(names)))
        if label is None:
            return cls(tuple(names), True, numbers)
        return cls((*names, label), True, numbers, label=len(names))

    @property
    def features(self) -> tuple[int, ...]:
        """In the order of `Examples.features`."""
        return self.numbers + self.texts

    @property
    def feature_names(self) -> list[str]:
        return [self.names[at] for at in self.features]


@dataclass(frozen=True, eq=False)
class Indexing:
    """The svmlight index of the first column or, in a precomputed kernel, of each."""

    base: int
    row_numbers: Array | None = None

    @property
    def is_libsvms(self) -> bool:
        """Whether the columns have the indices 1, 2, 3 and so on."""
        numbers = self.row_numbers
        return self.base == 1 and (numbers is None or (numbers == range(1, numbers.size + 1)).all())

    def columns(self, indexed: Matrix, width: int) -> Matrix:
        """From values in the columns of their indices to the matrix of this many features."""
        height, values, indices = indexed.shape[0], indexed.data, indexed.indices
        if self.row_numbers is None:
            X = sparse.csr_matrix((values, indices - self.base, indexed.indptr), (height, width))
        else:
            end = max(indexed.shape[1], self.row_numbers.max() + 1)
            X = sparse.csr_matrix((values, indices, indexed.indptr), (height, end))
            X = X[:, self.row_numbers].sorted_indices()
        X.eliminate_zeros()
        return X

"""All that training settled about its rows, which a saved model needs in order to read new ones."""

from dataclasses import dataclass, field

import numpy as np

from svmbench.datasets.categories import Vocabulary
from svmbench.datasets.examples import Categories, quoted
from svmbench.datasets.preprocessing import Preprocessing
from svmbench.datasets.schemas import Indexing, Roles
from svmbench.datasets.targets import Target
from svmbench.formulation.matrices import Array, Matrix, as_matrix


@dataclass(frozen=True, eq=False)
class Recipe:
    """How raw rows become a model's matrix, and labels its ``y``.

    Attributes
    ----------
    width : int
        The number columns.
    vocabularies : tuple of Vocabulary
        One for each text column.
    had_gaps : bool
        Whether any number was filled in training. New rows are filled either way.
    scale, spellings, encoding
        As in `Source`.
    """

    width: int
    target: Target
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    schema: Roles | Indexing | None = None
    vocabularies: tuple[Vocabulary, ...] = ()
    scale: str = "none"
    had_gaps: bool = False
    spellings: str = "auto"
    encoding: str | None = None

    @property
    def roles(self) -> Roles | None:
        """Of the columns, if the training rows were a table."""
        return self.schema if isinstance(self.schema, Roles) else None

    @property
    def steps(self) -> list[str]:
        """What is done to rows before the model sees them."""
        indexing = self.schema if isinstance(self.schema, Indexing) else Indexing(1)
        done = {
            "chooses and orders a table's columns": self.roles is not None,
            "renumbers the features": not indexing.is_libsvms,
            "fills missing numbers": self.had_gaps,
            "one-hot encodes text": bool(self.vocabularies),
            "scales the features": self.preprocessing.spread is not None,
        }
        return [step for step, is_done in done.items() if is_done]

    def matrix(self, features: Matrix) -> Matrix:
        """The rows as the model sees them: filled, encoded and scaled."""
        return as_matrix(self.preprocessing.transform(features))

    def codes(self, known: Vocabulary, column: Categories, origin: str) -> Array:
        """For each of the column's values, its position among the known ones, or −1."""
        exact = self.spellings == "auto" and known.declared and column.declared
        rule = "exact" if exact else self.spellings
        place = f"{origin} with the training rows: the column {quoted(column.name)}"
        return np.array([known.code(value, rule, place) for value in column.values], np.intp)

"""What a column's cells hold: numbers, categories or dates."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmbench.datasets.examples import Categories, as_categories, quoted
from svmbench.datasets.tables import patterns
from svmbench.datasets.tables.survey import Spellings, survey_text
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError
from svmbench.formulation.matrices import Array

_FEW_VALUES = 10
# Fewer codes than these among numbers are more likely typing mistakes.
_LEAST_CODES, _LEAST_SHARE_OF_CODES = 3, 0.01
_CODE_NAME = re.compile(r"(?i:(.*[ _.-])?(id|no|zip|sku|ticket|phone)|.*code)|.*[a-z](I[dD]|No)")
FILL_OR_DROP = "Correct it, empty it to have it filled, or leave the column out with drop (--drop)."
_NOTHING = pa.scalar("", pa.large_string())


class Kind(Enum):
    EMPTY = "empty"
    NUMBERS = "numbers"
    TEXT = "text"
    DATES = "dates"


@dataclass(eq=False)
class Column:
    """One column of a table. Text is examined once for each distinct spelling.

    ``text`` takes the place of the table's floats.
    """

    table: Table
    at: int
    text: pa.ChunkedArray | None = None

    def __post_init__(self) -> None:
        # The first rows of floats settle most questions without a pass over the column.
        self.first_rows = self.table.first_rows.get(self.at) if self.text is None else None
        self.is_float = self.first_rows is not None
        if self.first_rows and self.first_rows.present:
            self.kind, self.unit = Kind.NUMBERS, ""

    @property
    def name(self) -> str:
        return self.table.names[self.at]

    @property
    def folded_name(self) -> str:
        return self.table.folded_names[self.at]

    @cached_property
    def cells(self) -> pa.ChunkedArray:
        return self.table.cells.column(self.at) if self.text is None else self.text

    @property
    def has_commas(self) -> bool:
        return not self.is_float and bool(self._matching(",").any())

    @cached_property
    def kind(self) -> Kind:
        if self.is_float:
            gaps = (pc.is_null(chunk, nan_is_null=True) for chunk in self.cells.iterchunks())
            return Kind.NUMBERS if any(chunk.false_count for chunk in gaps) else Kind.EMPTY
        if self._is_declared:
            return Kind.TEXT if self.cells.null_count < len(self.cells) else Kind.EMPTY
        if self._among(patterns.MISSING).all():
            return Kind.EMPTY
        if self.unit:
            return Kind.NUMBERS
        present = self._present
        numbers = self._matching(patterns.NUMBER_LIKE)
        words = present & ~numbers
        counts = np.bincount(self._codes)
        in_words, in_numbers = counts[words].sum(), counts[numbers].sum()
        if not in_numbers or (in_words > in_numbers and words.sum() >= numbers.sum()):
            dates = counts[self._matching(patterns.DATE)].sum()
            return Kind.DATES if 2 * dates > counts[present].sum() else Kind.TEXT
        # Among a few levels, as in 2, 3, 4 and "more", a frequent word is one more level.
        levels = present.sum() <= _FEW_VALUES and words.any()
        frequent = levels and counts[words].min() >= max(5, len(self.cells) / 20)
        return Kind.TEXT if frequent or self._holds_codes(words, counts) else Kind.NUMBERS

    def _holds_codes(self, words: Array, counts: Array) -> bool:
        """Whether the words show that the numbers are codes too, as among ticket numbers."""
        if _CODE_NAME.fullmatch(self.name) and self._matching("[0-9]")[words].any():
            return True
        if not words.any() or self._matching("^[+-]|e[+-][0-9]")[~words].any():
            return False
        codes = words & ~self._matching(patterns.QUANTITY)
        codes &= self._spellings.matching(patterns.CODE, as_written=True)
        suffixed = self._spellings.matching(patterns.SUFFIXED_CODE, as_written=True)
        letters = pc.utf8_ltrim(self._spellings.written.filter(suffixed), "0123456789")
        if len(pc.unique(letters)) >= _LEAST_CODES:
            codes |= suffixed
        enough = counts[codes].sum() >= _LEAST_SHARE_OF_CODES * len(self.cells)
        return bool(enough and codes.sum() >= max(_LEAST_CODES, words.sum() / 2))

    @cached_property
    def categories(self) -> Categories:
        """The cells as text, with each spelling as a value."""
        return self.categories_without(patterns.MISSING)

    def categories_without(self, missing: tuple[str, ...]) -> Categories:
        """The same, given the spellings of a missing value, in lower case."""
        if self.is_float:
            return as_categories(self.cells.to_numpy(), self.name)
        present = ~self._among(("",) if self._is_declared else missing)
        codes = np.where(present, present.cumsum() - 1, -1)[self._codes]
        written = tuple(self._spellings.strings[present].tolist())
        return Categories(self.name, written, codes, self._is_declared)

    def as_written(self) -> "Column":
        """The column as text, if it was text before it was read as floats."""
        if not (self.is_float and self.table.written):
            return self
        return Column(self.table, self.at, self.table.written(self.at))

    @cached_property
    def unit(self) -> str:
        """The currency or unit that every cell is written with, if there is one."""
        if self.is_float or not self._matching(patterns.QUANTITY)[self._present].all():
            return ""
        if self._matching("^[-+0-9.,]*$")[self._present].all():
            return ""
        parts = self._quantities.filter(self._present)
        units = pc.binary_join_element_wise(parts.field("currency"), parts.field("unit"), _NOTHING)
        # Only their case tells mW from MW. An e may belong to the number.
        written = self._spellings.written.filter(self._present)
        letters = pc.replace_substring_regex(written, "[^A-DF-Za-df-z]", "")
        return units[0].as_py() if len(pc.unique(units)) == len(pc.unique(letters)) == 1 else ""

    def first_word(self) -> str | None:
        """The first cell that holds something other than a number."""
        words = self._present & ~self._matching(patterns.NUMBER_LIKE)
        return self._cell(self._first_row(words)) if words.any() else None

    def first_measurement(self) -> int | None:
        """The row of the first measurement, if most of this text looks like measurements."""
        found = self._matching(patterns.MEASUREMENT)
        return self._first_row(found) if 2 * found.sum() > self._present.sum() else None

    @cached_property
    def decimal_marks(self) -> dict[str, int]:
        """The marks that some cell can only be read with, each with the first such row."""
        if self.is_float:
            return {}
        fits = self._readable
        proofs = {".": fits["."] & ~fits[","], ",": fits[","] & ~fits["."]}
        if self.unit and not (self.table.semicolons or proofs[","].any()):
            proofs["."] |= self._matching(patterns.HUNDREDS_OF_THOUSANDS)
        return {mark: self._first_row(proof) for mark, proof in proofs.items() if proof.any()}

    def numbers(self, usual_mark: str | None, remedy: str = FILL_OR_DROP) -> pa.ChunkedArray:
        """The cells as float64. ``usual_mark`` settles those that could be read either way."""
        if self.is_float:
            return self.cells
        missing = ~self._present
        stray = ~(missing | self._readable["."] | self._readable[","])
        if stray.any():
            row = self._first_row(stray)
            units = " If this row holds units or more headings, remove it." if row == 0 else ""
            raise self.fault(
                row,
                f"is not a number, but this is a column of numbers. {remedy}{units}",
            )
        values = self._digits.numbers(self.decimal_mark(usual_mark))
        return pa.chunked_array([pa.array(values[self._codes], from_pandas=True)])

    def decimal_mark(self, usual_mark: str | None) -> str:
        marks = self.decimal_marks
        if len(marks) > 1:
            first, second = sorted(marks.values())
            raise self.fault(
                second,
                f"and {quoted(self._cell(first))} in {self.table.unit} {self.table.places[first]} "
                "use different decimal marks. Write the whole column with one.",
            )
        if marks or usual_mark:
            return next(iter(marks), usual_mark or ".")
        if self.has_commas:
            raise self.fault(
                self._first_row(self._matching(",")),
                "could have a decimal comma or a thousands comma. "
                "Save the file with decimal points and no thousands separators.",
            )
        return "."

    def fault(self, row: int, complaint: str) -> InputError:
        return InputError(
            f"{self.table.place(row, self.at)}: {quoted(self._cell(row))} {complaint}"
        )

    def _cell(self, row: int) -> str:
        return self.cells[row].as_py().strip()

    @cached_property
    def _spellings(self) -> Spellings:
        return self.table.spellings(self.at) if self.text is None else survey_text([self.text])[0]

    @property
    def _codes(self) -> Array:
        return self._spellings.codes

    @cached_property
    def _digits(self) -> Spellings:
        """The spellings without their `unit`."""
        if not self.unit:
            return self._spellings
        sign, digits = map(self._quantities.field, ("sign", "digits"))
        return self._spellings.respelt(pc.binary_join_element_wise(sign, digits, _NOTHING))

    @cached_property
    def _quantities(self) -> pa.StructArray:
        return pc.extract_regex(self._spellings.plain, patterns.QUANTITY)

    @cached_property
    def _present(self) -> Array:
        return ~self._among(patterns.MISSING_NUMBER)

    @cached_property
    def _is_declared(self) -> bool:
        return pa.types.is_dictionary(self.cells.type)

    @cached_property
    def _readable(self) -> dict[str, Array]:
        return {mark: self._digits.matching(one) for mark, one in patterns.NUMBER_WITH.items()}

    def _matching(self, pattern: str) -> Array:
        return self._spellings.matching(pattern)

    def _among(self, texts: tuple[str, ...]) -> Array:
        return self._spellings.among(texts)

    def _first_row(self, spelt: Array) -> int:
        return int(spelt[self._codes].argmax())


def columns_of(table: Table) -> list[Column]:
    return [Column(table, at) for at in range(table.width)]


def shared_decimal_mark(columns: list[Column], default: str | None = None) -> str | None:
    """The one mark that a table's number columns prove, if they agree."""
    for column in columns:
        if column.table.decimal_mark or (column.table.semicolons and column.has_commas):
            default = column.table.decimal_mark or default or ","
    proved = {mark for one in columns if not one.is_float for mark in one.decimal_marks}
    return default if not proved else proved.pop() if len(proved) == 1 else None

"""Facts about many columns, found at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmbench.datasets.tables import patterns
from svmbench.datasets.tables.blocks import as_array
from svmbench.formulation.matrices import Array

_FIRST_ROWS = 100
_POOLED_CELLS = 50_000


class FirstRows(NamedTuple):
    """Of a float column: how many of its first values are present, and how many differ."""

    present: int
    distinct: int
    has_fraction: bool


def survey_floats(cells: pa.Table) -> dict[int, FirstRows]:
    """By position, for the columns that are floats."""
    floats = pa.float64()
    places = [at for at, kind in enumerate(cells.schema.types) if kind == floats]
    X = as_array(cells.select(places), min(cells.num_rows, _FIRST_ROWS))
    X.sort(axis=0)
    present = (~np.isnan(X)).sum(axis=0)
    distinct, fractions = present - (X[1:] == X[:-1]).sum(axis=0), (np.floor(X) < X).any(axis=0)
    facts = (np.asarray(fact).tolist() for fact in (present, distinct, fractions))
    return dict(zip(places, map(FirstRows, *facts), strict=True))


@dataclass(eq=False)
class _Pool:
    """The distinct spellings of some columns. Each question about them is answered once."""

    written: pa.Array
    answers: dict[Any, Array] = field(default_factory=dict)

    @cached_property
    def plain(self) -> pa.Array:
        lower = pc.utf8_lower(pc.utf8_normalize(self.written, "NFKC"))
        unquoted = pc.replace_substring_regex(lower, f"^{patterns.QUOTES}|{patterns.QUOTES}$", "")
        plain = pc.replace_substring(unquoted, "−", "-")
        if pc.any(pc.or_(pc.ends_with(plain, ")"), pc.ends_with(plain, "-"))).as_py():
            for pattern, usual in patterns.AS_IN_ACCOUNTS.items():
                plain = pc.replace_substring_regex(plain, pattern, usual)
        return plain

    @cached_property
    def strings(self) -> Array:
        return self.written.to_numpy(zero_copy_only=False)

    def matching(self, pattern: str, as_written: bool) -> pa.Array:
        return pc.match_substring_regex(self.written if as_written else self.plain, pattern)

    def among(self, texts: tuple[str, ...]) -> pa.Array:
        return pc.is_in(self.plain, pa.array(texts, pa.large_string()))

    def numbers(self, mark: str) -> pa.Array:
        readable = self.answer("matching", patterns.NUMBER_WITH[mark], False)
        digits = pc.replace_substring_regex(self.plain, "[ '’,]" if mark == "." else "[ '’.]", "")
        return pc.if_else(readable, pc.replace_substring(digits, ",", "."), None).cast(pa.float64())

    def answer(self, *question: Any) -> Array:
        """What the method named first gives for the other arguments."""
        if question not in self.answers:
            self.answers[question] = np.asarray(getattr(self, question[0])(*question[1:]))
        return self.answers[question]


@dataclass(frozen=True, eq=False)
class Spellings:
    """A text column's distinct cells, in the order of their first rows.

    ``codes`` gives each row's position among them, and ``places`` theirs in the pool.
    """

    pool: _Pool
    places: Array
    codes: Array

    @property
    def written(self) -> pa.Array:
        return self.pool.written.take(self.places)

    @property
    def strings(self) -> Array:
        """`written`, as Python's objects."""
        return self.pool.strings[self.places]

    @property
    def plain(self) -> pa.Array:
        """In lower case, with ordinary digits, spaces and minus signs, and unquoted."""
        return self.pool.plain.take(self.places)

    def matching(self, pattern: str, as_written: bool = False) -> Array:
        return self.pool.answer("matching", pattern, as_written)[self.places]

    def among(self, texts: tuple[str, ...]) -> Array:
        return self.pool.answer("among", texts)[self.places]

    def numbers(self, mark: str) -> Array:
        """NaN for a spelling that is no number with this decimal mark."""
        return self.pool.answer("numbers", mark)[self.places]

    def respelt(self, written: pa.Array) -> "Spellings":
        return Spellings(_Pool(written), np.arange(len(written)), self.codes)


def pool_width(rows: int) -> int:
    """How many neighbouring columns to examine together."""
    return _POOLED_CELLS // rows + 1


def survey_text(columns: Sequence[pa.ChunkedArray]) -> list[Spellings]:
    string = pa.string()
    chunks = [
        chunk
        for column in columns
        for chunk in (column if column.type == string else column.cast(string)).chunks
    ]
    joined = pa.chunked_array(chunks, string).cast(pa.large_string()).combine_chunks()
    text = pc.utf8_trim_whitespace(joined.fill_null(""))
    encoded = pc.replace_substring(text, "\0", "").dictionary_encode()
    pool, cells = _Pool(encoded.dictionary), encoded.indices.to_numpy().reshape(len(columns), -1)
    size = len(pool.written)
    if len(columns) == 1:
        return [Spellings(pool, np.arange(size), cells[0])]
    # Numbering the pairs of column and spelling as they come gives each column a run of numbers.
    pairs = pa.array((cells + size * np.arange(len(columns))[:, None]).ravel()).dictionary_encode()
    places, codes = (
        pairs.dictionary.to_numpy() % size,
        pairs.indices.to_numpy().reshape(cells.shape),
    )
    starts = codes[:, :1]
    own = np.split(places, starts[1:, 0])
    return [Spellings(pool, *column) for column in zip(own, codes - starts, strict=True)]

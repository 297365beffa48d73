"""Where a table starts in a grid of cells: below any titles, with or without a header."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmbench._util.wording import count_of
from svmbench.datasets.categories import folded
from svmbench.datasets.tables.blocks import cut_into_columns, side_by_side
from svmbench.datasets.tables.patterns import USUAL_MISSING, is_code, is_missing, is_number, unit_of
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError

Row: TypeAlias = tuple[int, list[str]]
"""A line or row number, and the cells there without surrounding spaces."""

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_MOST_TITLE_ROWS = 50
_JUDGED_COLUMNS = 100
_BATCH_CELLS = 500_000
_USUAL_MISSING = pa.array(USUAL_MISSING)


@dataclass(frozen=True)
class Layout:
    """``start`` is the position of the first data row among the rows that are not empty."""

    header: tuple[str, ...] | None
    start: int
    width: int
    notes: tuple[str, ...]


def take_sample(rows: Iterator[Row]) -> list[Row]:
    """The first rows: enough to judge by, yet few if they are very wide."""
    sample, cells = [], 0
    for row in islice(rows, _SAMPLE_ROWS):
        sample.append(row)
        cells += len(row[1])
        if cells > _SAMPLE_CELLS and len(sample) >= 12:
            break
    return sample


def usual_width(sample: list[Row]) -> int:
    """The commonest length in the later rows, where titles have no say; the longer in a tie."""
    later = sample[min(len(sample) // 3, _MOST_TITLE_ROWS) :]
    counts = Counter(len(cells) for _, cells in later)
    return max(counts, key=lambda width: (counts[width], width))


def names_most(cells: list[str], known: Sequence[str]) -> bool:
    """Whether a row holds over half of these names of columns."""
    if 2 * len(cells) <= len(known):
        return False
    if 2 * len(set(known).intersection(cells)) > len(known):
        return True
    return 2 * len(set(map(folded, known)).intersection(map(folded, cells))) > len(known)


def find_layout(sample: list[Row], origin: str, known: Sequence[str]) -> Layout:
    if not sample:
        raise InputError(f"{origin} is empty. Export it again.")
    width = usual_width(sample)
    rows = [cells for _, cells in sample]
    used = max(sum(map(bool, cells)) for cells in rows[len(rows) // 2 :])
    header_at, fullest = None, 0
    for at, cells in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = sum(map(bool, cells))
        # Titles and group headings fill fewer cells than the names below them.
        if filled > fullest and not any(cells[width:]):
            fullest = filled
            if 2 * filled > min(used, width) and _are_names(cells, rows[at + 1 :]):
                header_at = at
    if known:
        named = (at for at, cells in enumerate(rows[:_MOST_TITLE_ROWS]) if names_most(cells, known))
        # Names that are numbers, such as 0 and 1, also occur among the data.
        plain = not all(map(is_number, known))
        header_at = next(named if plain else iter(()), header_at if rows[1:] else None)
    titles = header_at if header_at is not None else _count_titles(rows)
    notes = (f"skipped {count_of(titles, 'title row')}",) if titles else ()
    if header_at is None:
        if any(rows[titles][width:]) and _are_names(rows[titles], rows[titles + 1 :]):
            # Names wider than the data: the rows below are reported as too short.
            return Layout(tuple(rows[titles]), titles + 1, len(rows[titles]), notes)
        return Layout(None, titles, width, (*notes, "no header"))
    header, body = rows[header_at][:width], rows[header_at + 1 :]
    if len(header) == width - 1 and _start_with_row_names(body, width):
        header = ["", *header]
    elif any(any(cells[len(header) :]) for cells in body):
        width = len(header)
    names = (*header, *[""] * (width - len(header)))
    if body and _are_units(body[0], body[1:]):
        return Layout(names, header_at + 2, width, (*notes, "skipped a row of units"))
    return Layout(names, header_at + 1, width, notes)


def collect(rows: Iterable[Row], layout: Layout, origin: str, unit: str) -> Table:
    """The table of the data rows. A row of another length is an error."""
    width, places = layout.width, []
    named = max((at + 1 for at, name in enumerate(layout.header or ()) if name), default=width)
    batches: list[pa.Array] = []
    data, commas = islice(rows, layout.start, None), False
    while batch := list(islice(data, _BATCH_CELLS // width + 1)):
        for place, cells in batch:
            if len(cells) < named or any(cells[width:]):
                cause = "Is it cut short?" if len(cells) < width else "Is a separator unquoted?"
                others = "the header has" if layout.header else "the other rows have"
                raise InputError(
                    f"{origin}, {unit} {place} has {count_of(len(cells), 'field')}, but {others} "
                    f"{named}. {cause} Correct the {unit} or remove it."
                )
            cells[width:] = [""] * (width - len(cells))
            places.append(place)
            commas = commas or "," in "".join(cells)
        batches.append(pa.array(chain.from_iterable(cells for _, cells in batch), pa.string()))
    columns = texts = _by_column(batches, width)
    # A comma anywhere may mean that the point in 1.234 separates thousands.
    if not commas:
        columns = list(map(_plain_numbers_as_floats, columns))
    read = side_by_side(columns)
    return Table(origin, layout.header, read, places, unit, layout.notes, written=texts.__getitem__)


def _by_column(batches: list[pa.Array], width: int) -> list[pa.ChunkedArray]:
    """From batches of cells in the order of reading, which are freed one by one."""
    turned = []
    while batches:
        order = np.arange(len(batches[0])).reshape(-1, width).T.ravel()
        turned.append(cut_into_columns(batches.pop(0).take(order), width))
    return list(map(pa.chunked_array, zip(*turned, strict=True)))


def _plain_numbers_as_floats(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A cast is many times quicker than examining the spellings."""
    with suppress(pa.ArrowInvalid):
        return column.cast(pa.float64())
    with suppress(pa.ArrowInvalid):
        return pc.if_else(pc.is_in(column, _USUAL_MISSING), None, column).cast(pa.float64())
    return column


def _count_titles(rows: list[list[str]]) -> int:
    """Above a table with no header, only comments and lone phrases are safe to skip."""
    for at, cells in enumerate(rows):
        lone, *others = filter(None, cells)
        recurs = any(lone in later for later in rows[at + 1 :])
        if not cells[0].startswith("#") and (others or is_number(lone) or recurs):
            return at
    return 0


def _start_with_row_names(body: list[list[str]], width: int) -> bool:
    """R's ``write.table`` names every row in a first column that has no place in the header."""
    firsts = [cells[0] for cells in body]
    counting = firsts == [str(n + 1) for n in range(len(body))] or not any(map(is_number, firsts))
    full = all(len(cells) == width for cells in body) and any(cells[-1] for cells in body)
    return full and counting and len(set(firsts)) == len(firsts) > 3


def _are_names(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row names the columns, judged by how it differs from the rows below."""
    filled = [(at, cell) for at, cell in enumerate(cells) if cell]
    del filled[2 * _JUDGED_COLUMNS : -_JUDGED_COLUMNS]
    columns = {at: [row[at] for row in below if at < len(row) and row[at]] for at, _ in filled}
    if any(unit_of(cell) in map(unit_of, columns[at][:3]) for at, cell in filled if unit_of(cell)):
        return False
    words = [(at, cell) for at, cell in filled if not is_number(cell) and not is_missing(cell)]
    words = [(at, cell) for at, cell in words if not _is_one_of_the_codes(cell, columns[at])]
    numbers = [cell for _, cell in filled if is_number(cell)]
    recurring = [at for at, cell in filled if cell in columns[at]]
    over_numbers = sum(_mostly_numbers(columns[at]) for at, _ in words)
    if not numbers:
        return bool(over_numbers) or (bool(words) and 4 * len(recurring) < len(filled))
    if over_numbers > len(numbers):
        return True
    # Names can be numbers too: years, wavelengths, or the 0, 1, 2 of an unnamed DataFrame.
    first = numbers[:_JUDGED_COLUMNS]
    counting = len(first) > 1 and first == [str(n) for n in range(len(first))]
    if counting and len(numbers) > 5:
        return True
    if filled[-1][0] in recurring:
        return False
    over_classes = any(
        at not in recurring and len(set(columns[at])) == 2 < len(columns[at]) - 1 for at, _ in words
    )
    if counting and len(filled) > 2 and len(below) > 3:
        return True
    return bool(over_numbers or over_classes) and _in_order(numbers)


def _are_units(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has words over numbers, but no number and none of the values below it."""
    cells = cells[:_JUDGED_COLUMNS]
    if any(is_number(cell) or unit_of(cell) for cell in cells):
        return False
    words = {at: cell for at, cell in enumerate(cells) if not is_missing(cell) and cell != "-"}
    if not words:
        return cells.count("-") > 1
    columns = {at: [row[at] for row in below if at < len(row)] for at in words}
    over_numbers = {word for at, word in words.items() if _mostly_numbers(columns[at])}
    # One word throughout, such as "unknown", may be a row of data with gaps.
    return len(over_numbers) > 1 and not any(word in columns[at] for at, word in words.items())


def _is_one_of_the_codes(cell: str, column: list[str]) -> bool:
    return is_code(cell) and _mostly_numbers(column) and any(map(is_code, column))


def _mostly_numbers(column: list[str]) -> bool:
    present = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def _in_order(numbers: list[str]) -> bool:
    try:
        steps = [float(b) - float(a) for a, b in pairwise(n.replace(",", ".") for n in numbers)]
    except ValueError:
        return False
    return all(step > 0 for step in steps) or all(step < 0 for step in steps)

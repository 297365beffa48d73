"""CSV and its relatives.

The first rows settle the separator and the layout. Arrow then reads a file that has one whole
row on every line. Python's ``csv`` reads any other, and names the line of a fault. Neither would
do alone: Arrow takes no ragged rows or runs of spaces, and ``csv`` needs five times as long.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import chain, count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from svmbench.datasets.tables import patterns
from svmbench.datasets.tables.layout import (
    Layout,
    Row,
    collect,
    find_layout,
    names_most,
    take_sample,
    usual_width,
)
from svmbench.datasets.tables.patterns import is_missing, is_number, unit_of
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError

_SEPARATORS = "\t;|, "
_LEAST_BLOCK_BYTES = 2**23
_WIDE_FROM_COLUMNS = 1000
_MOST_REREADINGS = 5


def read_delimited(content: bytes, origin: str, known: Sequence[str] = ()) -> Table:
    separator = _find_separator(content, known)
    sample = take_sample(_rows(content, separator, origin))
    layout = find_layout(sample, origin, known)
    if separator == ";":
        _refuse_doubtful_points(sample[layout.start :], origin)
    table = _read_regular(content, separator, layout, sample[layout.start :], origin) or collect(
        _rows(content, separator, origin), layout, origin, "line"
    )
    return replace(table, semicolons=separator == ";")


def _rows(content: bytes, separator: str, origin: str, strict: bool = True) -> Iterator[Row]:
    """The rows that are not empty."""
    lines = (line.decode().replace("\0", "") for line in BytesIO(content))
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for fields in reader:
            cells = list(map(str.strip, fields))
            if separator == " " and cells[:1] == ["#"]:
                del cells[0]  # as numpy.savetxt marks its header
            if any(cells) and not cells[0].startswith("```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(
                f"{origin}, line {line}: a quotation mark is misplaced or never closed ({error}). "
                "Correct the line, or export the file again if it is cut short."
            ) from error


def _find_separator(content: bytes, known: Sequence[str]) -> str:
    """The right separator gives rows of one length, and leaves numbers whole."""
    for separator in _SEPARATORS if known else ():
        _, first = next(_rows(content, separator, "", strict=False), (0, []))
        if names_most(first, known):
            return separator
    fitness = {separator: _fitness(content, separator) for separator in _SEPARATORS}
    # Spaces also occur inside cells, so they count only if no other separator is more regular.
    if fitness[" "][0] < max(regular for regular, _ in fitness.values()):
        del fitness[" "]
    return max(fitness, key=lambda separator: sum(fitness[separator]))


def _fitness(content: bytes, separator: str) -> tuple[float, float]:
    """The share of rows that have the usual length, and of cells that are numbers."""
    if all(sign.encode() not in content for sign in separator.replace(" ", " \t")):
        return 0.0, 0.0
    sample = take_sample(_rows(content, separator, "", strict=False))
    if not sample or (width := usual_width(sample)) < 2:
        return 0.0, 0.0
    regular = sum(len(cells) == width for _, cells in sample) / len(sample)
    cells = [cell for _, row in sample[-20:] for cell in row[:50]]
    numbers = [cell for cell in cells if is_number(cell) or is_missing(cell) or unit_of(cell)]
    return regular, len(numbers) / len(cells)


def _refuse_doubtful_points(sample: list[Row], origin: str) -> None:
    """Between semicolons, 1.200 in a column with 987 is as likely thousands as a fraction."""
    if any("," in cell and is_number(cell) for _, row in sample for cell in row):
        return
    numbers = [(line, at, c) for line, row in sample for at, c in enumerate(row) if is_number(c)]
    marked = [(line, at, cell) for line, at, cell in numbers if "." in cell]
    if not all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for _, _, cell in marked):
        return
    with_whole_numbers = {at for _, at, cell in numbers if cell.isdecimal()}
    for line, at, cell in marked:
        if at in with_whole_numbers and cell.endswith("0"):
            raise InputError(
                f"{origin}, line {line}: {cell!r} could have a decimal point or a thousands point. "
                "Save the file with no thousands separators, or with commas between the cells."
            )


def _read_regular(
    content: bytes, separator: str, layout: Layout, sample: list[Row], origin: str
) -> Table | None:
    """Arrow's reading of the data rows, or None if it might differ from the careful one."""
    if not sample or any(len(cells) != layout.width for _, cells in sample):
        return None
    first_line, start, end = sample[0][0], 0, len(content)
    for _ in range(first_line - 1):
        start = content.find(b"\n", start) + 1
    while content[end - 1] == ord("\n"):
        end -= 1
    quoted = content.find(b'"', start) >= 0
    if quoted and content.find(separator.encode() + b' "', start) >= 0:
        return None
    types, mark, gaps = _column_types([cells for _, cells in sample])
    wide = layout.width >= _WIDE_FROM_COLUMNS
    line_bytes = content.find(b"\n", start) - start

    def parse(types_wanted: dict[str, pa.DataType], missing: Sequence[str] = ()) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:end]),
            pyarrow.csv.ReadOptions(
                column_names=list(types),
                block_size=max(_LEAST_BLOCK_BYTES, 200 * line_bytes),
                use_threads=not wide,  # A thread's task would be one short column.
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quoted and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types_wanted,
                include_columns=list(types_wanted),
                null_values=missing,
                decimal_point=mark,
            ),
        )

    all_as_text = cache(lambda: parse(dict.fromkeys(types, pa.string())))
    rereadings = count()

    def written(at: int) -> pa.ChunkedArray:
        # A column alone takes little memory, but each is a pass over the whole file.
        alone = next(rereadings) < _MOST_REREADINGS
        cells = parse({str(at): pa.string()})[0] if alone else all_as_text()[at]
        return pc.replace_substring(cells, mark, ".")

    # Arrow builds a tree of the missing spellings for each column: 8 kB if it is given them all.
    for missing in (gaps, patterns.USUAL_MISSING) if wide else (patterns.USUAL_MISSING,):
        with suppress(pa.ArrowInvalid, OverflowError):
            table = parse(types, missing)
            break
    else:
        return None
    # Fewer rows than lines would mean that a quotation mark has swallowed some.
    if quoted and table.num_rows != content[start:end].count(b"\n") + 1:
        return None
    if all(map(_has_blanks, table.itercolumns())):
        return None  # Some row may be empty.
    places = range(first_line, first_line + table.num_rows)
    read = Table(origin, layout.header, table, places, "line", layout.notes)
    return replace(read, written=written, decimal_mark=None if mark == "." else mark)


def _column_types(rows: list[list[str]]) -> tuple[dict[str, pa.DataType], str, list[str]]:
    """Float for each column of plain numbers, their decimal mark, and how gaps are spelt."""
    cells, shape = pa.array(list(chain.from_iterable(rows)), pa.string()), (len(rows), -1)
    with_commas = cells.filter(pc.match_substring(cells, ",")).to_pylist()

    def commas() -> Iterator[str]:
        return filter(is_number, with_commas)

    mark = "," if any(commas()) else "."
    # While 1,234 may hold thousands, the cells stay text for `Column` to judge.
    doubtful = mark == "," and not any(
        re.match(patterns.NUMBER_WITH[","], cell) and not re.match(patterns.NUMBER_WITH["."], cell)
        for cell in commas()
    )
    plain = rf"^[-+]?(\d+(\{mark}\d*)?|\{mark}\d+)([eE][-+]?\d+)?$"
    fits = np.reshape(np.asarray(pc.match_substring_regex(cells, plain)), shape)
    gaps = np.reshape(np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(patterns.MISSING))), shape)
    numbers = np.ravel(fits.any(axis=0) & (fits | gaps).all(axis=0)) & (not doubtful)
    kinds = pa.string(), pa.float64()
    types = {str(at): kinds[is_float] for at, is_float in enumerate(numbers.tolist())}
    spelt = {"", *pc.unique(cells.filter(gaps.ravel())).to_pylist()}
    return types, "." if doubtful else mark, list(spelt.intersection(patterns.USUAL_MISSING))


def _has_blanks(column: pa.ChunkedArray) -> bool:
    if column.type == pa.float64():
        return column.null_count > 0
    return pc.any(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py()

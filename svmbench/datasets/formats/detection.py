"""Telling a file's format from its contents, since names are so often missing or wrong."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from svmbench._util.wording import listed, printable
from svmbench.datasets.examples import Examples, quoted
from svmbench.datasets.formats.arff import ARFF_START, read_arff
from svmbench.datasets.formats.arrays import read_npz
from svmbench.datasets.formats.contents import as_utf8, read_contents
from svmbench.datasets.formats.delimited import read_delimited
from svmbench.datasets.formats.frames import read_parquet
from svmbench.datasets.formats.matlab import MATLAB_START, read_matlab
from svmbench.datasets.formats.svmlight import is_svmlight, read_svmlight
from svmbench.datasets.formats.workbooks import read_workbook
from svmbench.datasets.source import Source
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_NOT_DATA = {
    "a web page or XML": rb"(?i)\s*<(!|\?xml|(html|head|body|meta|script|title|form|div|h1)\b)",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
    "a Git LFS pointer": rb"version https://git-lfs",
    "a single NumPy array": rb"\x93NUMPY",
    "a binary file": rb"%PDF|\x89|\x80[\x02-\x05]|ARROW1|SQLite|[^\n]{0,99}[\x01\x02]\0\0",
}


def read_file(path: Path, source: Source, known: Sequence[str] = ()) -> list[Table | Examples]:
    """What a file holds: training rows, and in a file of arrays perhaps test rows too.

    The ``known`` names of features mark the header even where there are too few rows to judge by.
    """
    origin = printable(path.name)
    content, members = read_contents(path, origin)
    if content.startswith(_OLD_EXCEL) or _WORKBOOK_PARTS.intersection(members):
        return [read_workbook(content, origin, known)]
    if members and all(member.endswith(".npy") for member in members):
        return list(read_npz(content, origin))
    if members:
        raise InputError(
            f"{origin} is an archive of {listed(map(quoted, members))}. Extract the data file."
        )
    if content.startswith(b"PAR1\x15"):
        return [read_parquet(content, origin)]
    if content.startswith(MATLAB_START):
        return list(read_matlab(content, origin))
    _refuse_other_formats(content, origin)
    content, notes = as_utf8(content, origin, source.encoding, unless_utf8=bool(known))
    part = _read_text(content, path, source, known)
    return [replace(part, notes=(*notes, *part.notes))]


def _read_text(text: bytes, path: Path, source: Source, known: Sequence[str]) -> Table | Examples:
    origin = printable(path.name)
    _refuse_other_formats(text, origin)  # a byte-order mark may have hidden one
    if not re.search(rb"\S", text):
        raise InputError(f"{origin} is empty. Export it again.")
    if ARFF_START.match(text):
        return read_arff(text, origin, source, known)
    if is_svmlight(text, path):
        return read_svmlight(text, origin)
    return read_delimited(text, origin, known)


def _refuse_other_formats(content: bytes, origin: str) -> None:
    for what, pattern in _NOT_DATA.items():
        if re.match(pattern, content):
            raise InputError(
                f"{origin} is {what}, not data in a known format. "
                "Use svmlight, CSV, Excel, ARFF, Parquet, or .npz or .mat with X and y."
            )

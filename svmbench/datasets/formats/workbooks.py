"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from svmbench.datasets.examples import quoted
from svmbench.datasets.formats.contents import refusing_damage
from svmbench.datasets.tables.layout import Row, collect, find_layout, take_sample
from svmbench.datasets.tables.table import Table
from svmbench.errors import InputError


def read_workbook(content: bytes, origin: str, known: Sequence[str]) -> Table:
    """The largest visible sheet. The others usually hold notes or a citation."""
    with refusing_damage(origin):
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    if not sheets:
        raise InputError(f"{origin} has no visible sheet of cells.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    layout = find_layout(take_sample(_rows(grid)), origin, known)
    table = collect(_rows(grid), layout, origin, "row")
    if len(sheets) == 1:
        return table
    note = f"read sheet {quoted(sheet.name)}, the largest of {len(sheets)}"
    return replace(table, notes=(note, *table.notes))


def _rows(grid: list[list[Any]]) -> Iterator[Row]:
    for number, values in enumerate(grid, 1):
        if any(cells := list(map(_text, values))):
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, CellError):
        return value.value
    if not isinstance(value, float):
        return str(value).strip()
    # A fourth decimal keeps a real 1.234 from ever being taken for thousands.
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text

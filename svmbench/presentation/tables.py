"""Tables for a terminal and for Markdown."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd
from rich.cells import cell_len

from svmbench.presentation.text import MISSING, escape_markdown, printable, shorten

_FIGURE = re.compile(rf"{MISSING}? ?$|[-+−<>≈~≥≤]? ?(\d|∞|inf)")


def markdown_table(frame: pd.DataFrame) -> str:
    """The columns of ``frame`` as a table, with every cell escaped and figures on the right."""
    columns = []
    for cells in cells_by_column(frame):
        escaped, on_right = [escape_markdown(cell) for cell in cells], holds_figures(cells)
        # Padding serves those who read the source, but one long cell must not widen every row.
        width = min(max(3, *map(cell_len, escaped)), 60)
        escaped.insert(1, "-" * (width - 1) + (":" if on_right else "-"))
        columns.append([_padded(cell, width, on_right) for cell in escaped])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def terminal_table(frame: pd.DataFrame, width: int = 100) -> str:
    """The columns of ``frame`` as plain aligned lines. The widest text is cut to fit ``width``."""
    columns = cells_by_column(frame)
    widths = [max(map(cell_len, cells)) for cells in columns]
    excess = sum(widths) + 2 * (len(widths) - 1) - width
    for _ in range(min(excess, sum(widths) - len(widths))):
        widths[widths.index(max(widths))] -= 1
    for cells, own in zip(columns, widths, strict=True):
        on_right = holds_figures(cells)
        cells[:] = [_padded(shorten(cell, own), own, on_right) for cell in cells]
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def cells_by_column(frame: pd.DataFrame) -> list[list[str]]:
    """Each column as text, under its heading."""
    return [[printable(name), *map(_cell, values)] for name, values in frame.items()]


def _cell(value: Any) -> str:
    if value is None or pd.isna(value) is True:
        return MISSING
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
    return printable(value)


def holds_figures(column: Sequence[str]) -> bool:
    return all(_FIGURE.match(cell) and len(cell) <= 20 for cell in column[1:])


def _padded(cell: str, width: int, on_right: bool) -> str:
    space = " " * (width - cell_len(cell))
    return space + cell if on_right else cell + space

"""Tables as data for the page's script, which sorts, filters and shows a page of rows at a time.

A table is a list of columns. Each has a ``name``, its ``cells`` as text and a ``kind`` ("text",
"prose" or "figure"), and may have ``values`` to sort by, a class for each cell in ``marks``, and
``choices``, which asks for a filter of its own.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from svmbench.analysis.ranking import NOT_ENTERED
from svmbench.analysis.scores import SCORES
from svmbench.presentation.text import (
    MISSING,
    format_count,
    format_gap,
    format_megabytes,
    format_seconds,
    format_tolerance,
    printable,
)
from svmbench.report.grid import as_grid, grid_text
from svmbench.status import Status

Column = dict[str, Any]

SHADE_RATIOS = (1.25, 3, 10, 100)
"""A cell of the grid is one shade paler for each of these that its time ÷ the best exceeds."""

_NO_FAULT = (Status.NOT_SEPARABLE, *NOT_ENTERED, "")
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "time_s": ("Time", format_seconds),
    "reported_time_s": ("Its own clock", format_seconds),
    "gap": ("Gap", format_gap),
    "peak_memory_mb": ("Memory", format_megabytes),
    "n_samples": ("Rows", format_count),
    "iterations": ("Iterations", format_count),
    "n_support": ("SVs", format_count),
    **{score.test: (f"Test {score.title}", score.format) for score in SCORES},
}


def plain_table(frame: pd.DataFrame, prose: Collection[str] = ()) -> list[Column]:
    """A table whose cells are text already. Columns of numbers still sort as numbers."""
    columns = []
    for name, cells in frame.items():
        column = _text(str(name), cells, kind="prose" if name in prose else "text")
        numbers = pd.to_numeric(cells.astype(str).str.removesuffix("%"), errors="coerce")
        if (numbers.notna() | (cells == MISSING)).all():
            column |= {"kind": "figure", "values": _finite(numbers)}
        columns.append(column)
    return columns


def grid_table(frame: pd.DataFrame) -> list[Column]:
    text, statuses = grid_text(frame), as_grid(frame, frame["status"]).fillna("")
    seconds = as_grid(frame, frame["time_s"].where(frame["status"] == Status.CERTIFIED))
    ratios = seconds.div(seconds.min(axis="columns"), axis="index")
    columns = [_text("Problem", text.index.to_series())]
    for solver, times in seconds.items():
        shades = np.char.add("shade-", np.searchsorted(SHADE_RATIOS, ratios[solver]).astype(str))
        marks = np.where(times.notna(), shades, _status_marks(statuses[solver]))
        column = _text(printable(solver), text[solver], "figure", values=_finite(times))
        columns.append(column | {"marks": marks.tolist()})
    return columns


def trial_table(frame: pd.DataFrame) -> list[Column]:
    columns = [
        _text("Problem", frame["problem"]),
        _text("Solver", frame["solver"], choices=True),
        _text("Status", frame["status"], choices=True, marks=_status_marks(frame["status"])),
    ]
    if frame["formulation"].nunique() > 1:
        columns.append(_text("Formulation", frame["formulation"], choices=True))
    if frame["tolerance"].nunique() > 1:
        columns.append(_text("Tolerance", frame["tolerance"].map(format_tolerance), choices=True))
    if frame["threads"].nunique() > 1:
        columns.append(_text("Threads", frame["threads"], choices=True))
    for name, (heading, written) in _FIGURES.items():
        if (values := frame[name]).notna().any():
            columns.append(_text(heading, values.map(written), "figure", values=_finite(values)))
    if frame["message"].astype(bool).any():
        columns.append(_text("Message", frame["message"], kind="prose"))
    return columns


def _text(name: str, cells: pd.Series, kind: str = "text", **more: Any) -> Column:
    shown = {cell: printable(cell) for cell in cells.unique()}
    return {"name": name, "kind": kind, "cells": [shown[cell] for cell in cells.tolist()], **more}


def _finite(values: pd.Series) -> list[float | None]:
    """JSON has no NaN. Six digits are enough to sort by."""
    return [float(f"{v:.6g}") if abs(v) < np.inf else None for v in values.tolist()]


def _status_marks(statuses: pd.Series) -> list[str]:
    failed = np.where(statuses.isin(_NO_FAULT), "skipped", "failed")
    return list(np.where(statuses == Status.CERTIFIED, "", failed).tolist())

"""A run's tables as LaTeX."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from svmbench.presentation.latex import latex_table
from svmbench.report.grid import GRID_KEY, grid_text
from svmbench.report.summary import KINDS_KEY, RANKING_KEY, SCORES_KEY, SILENT_TITLE, Summary

_SOLVERS_ACROSS = 5
_PACKAGES = "% Needs \\usepackage{{{}}}.\n"


class _Table(NamedTuple):
    name: str
    caption: str
    cells: pd.DataFrame


def latex_report(summary: Summary) -> str:
    """Every table with its caption, for one ``\\input``."""
    tables = "\n".join(latex_table(table.cells, table.caption) for table in _tables(summary))
    small = r"\footnotesize\setlength{\tabcolsep}{3pt}"
    # A table that is still too wide goes into both margins alike.
    small += "".join(rf"\LT{side}=0pt plus 1fil minus 1fil\relax" for side in ("left", "right"))
    return f"{_PACKAGES.format('booktabs, longtable')}\\begingroup{small}\n\n{tables}\n\\endgroup\n"


def latex_files(summary: Summary) -> dict[str, str]:
    """By file name, each table as a bare ``tabular``, for a float of the author's own."""
    heading = _PACKAGES.format("booktabs")
    return {f"{table.name}.tex": heading + latex_table(table.cells) for table in _tables(summary)}


def _tables(summary: Summary) -> list[_Table]:
    return [table for table in _all_tables(summary) if table.cells.size > len(table.cells)]


def _all_tables(summary: Summary) -> Iterator[_Table]:
    clock = f" {summary.clock}" if summary.clock else ""
    for number, standing in enumerate(summary.standings, start=1):
        suffix, at = f"-{number}" if number > 1 else "", f"at {standing.conditions}"
        yield _Table(f"ranking{suffix}", f"Ranking {at}. {RANKING_KEY}{clock}", standing.table)
        apart = f"Solvers that take only some problems, on those problems, {at}.{clock}"
        yield _Table(f"specialists{suffix}", apart, standing.specialists)
        yield _Table(f"kinds{suffix}", f"{KINDS_KEY}, {at}.", standing.kinds)
    grid = grid_text(summary.run.frame)
    for number, start in enumerate(range(0, len(grid.columns), _SOLVERS_ACROSS), start=1):
        part = grid.iloc[:, start : start + _SOLVERS_ACROSS].reset_index(allow_duplicates=True)
        yield _Table(f"times-{number}" if number > 1 else "times", GRID_KEY + clock, part)
    yield _Table("scores", SCORES_KEY, summary.scores)
    yield _Table("agreement", "Agreement with the most accurate answer.", summary.agreement)
    yield _Table("failures", "The trials that did not certify, by cause.", summary.failures)
    yield _Table("silent-failures", f"{SILENT_TITLE}.", summary.silent_failures)
    yield _Table("solvers", "The solvers.", summary.solvers)

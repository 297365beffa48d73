"""The summary of a run, in 100 columns and one screen."""

import sys

import pandas as pd
from rich.cells import cell_len

from svmbench._util.redaction import redact
from svmbench.analysis.ranking import FAILURE_FACTOR, Ranking, winners
from svmbench.presentation.tables import terminal_table
from svmbench.presentation.text import count_of, listing, printable, shorten
from svmbench.report.summary import SPECIALISTS_KEY, Standing, Summary
from svmbench.report.verdict import failure_count
from svmbench.store import StoredRun
from svmbench.store.writing import REPORTS

WIDTH, _MIN_LABEL_WIDTH = 100, 12
_MOST_SOLVERS, _MOST_STANDINGS, _MOST_CAUSES = 16, 4, 4


def print_summary(run: StoredRun) -> None:
    """Print who won, the ranking, where the reports are and, last, how many trials failed."""
    print(terminal_summary(Summary(run)))
    if written := [name for name in REPORTS if (run.folder / name).is_file()]:
        print(f"\nReports in {printable(redact(run.folder))}: {listing(written)}")
    if failed := failure_count(run.frame):
        print("", *_wrapped(failed), sep="\n")


def terminal_summary(summary: Summary) -> str:
    first, others = summary.standings[:1], summary.standings[1:]
    title = f"{summary.run.info.name}: {summary.scope}"
    blocks = [
        [*_wrapped(title), *(f"Ranked at {standing.conditions}" for standing in first)],
        _wrapped(" ".join([summary.headline, *summary.qualifications])),
    ]
    for standing in first:
        if len(standing.table):
            blocks.append([*_table(_fit_columns(standing.table)), *_key(standing.ranking)])
        if len(standing.specialists):
            blocks.append([SPECIALISTS_KEY, *_table(standing.specialists)])
    blocks.append(_other_winners(others))
    blocks.append([line for caveat in summary.caveats for line in _wrapped(caveat)])
    blocks.append(_failures(summary))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _table(solvers: pd.DataFrame) -> list[str]:
    more = _more(len(solvers) - _MOST_SOLVERS, "solver")
    return [terminal_table(solvers.head(_MOST_SOLVERS), WIDTH), *more]


def _fit_columns(ranking: pd.DataFrame) -> pd.DataFrame:
    """Omit the last column, which the reports have too, if figures would be truncated."""
    label_excess = max(max(map(cell_len, ranking["Solver"])) - _MIN_LABEL_WIDTH, 0)
    width = max(map(cell_len, terminal_table(ranking, sys.maxsize).splitlines()))
    return ranking.iloc[:, :-1] if width - label_excess > WIDTH else ranking


def _key(ranking: Ranking) -> list[str]:
    table = ranking.table.query("unsupported == 0 and certified > 0")
    parts = ["Time is a shifted geometric mean"]
    if (table["certified"] < table["problems"]).any():
        parts.append(f"* failures charged {FAILURE_FACTOR}× the time limit")
    if table["rank"].dropna().duplicated().any():
        parts.append("= a tie within the interval")
    return ["; ".join(parts) + "."] if len(table) else []


def _other_winners(standings: list[Standing]) -> list[str]:
    lines = [
        f"First at {standing.conditions}: {listing(winners(standing.ranking.table)) or 'none'}."
        for standing in standings[:_MOST_STANDINGS]
    ]
    lines += _more(len(standings) - _MOST_STANDINGS, "ranking")
    return [shorten(printable(line), WIDTH) for line in lines]


def _failures(summary: Summary) -> list[str]:
    lines = []
    for status, trials, solvers, problems, cause in summary.failures.head(_MOST_CAUSES).to_numpy():
        lines.append(f"{status}, {count_of(trials, 'trial')}: {solvers}, on {problems}")
        # A second line, since the remedy comes last.
        first, *rest = _wrapped(cause, WIDTH - 2)
        lines += [f"  {first}", f"  {' '.join(rest)}"]
    lines += _more(len(summary.failures) - _MOST_CAUSES, "cause")
    return [shorten(printable(line), WIDTH) for line in lines if line.strip()]


def _more(hidden: int, noun: str) -> list[str]:
    return [f"The report has {count_of(hidden, f'more {noun}')}."] if hidden > 0 else []


def _wrapped(text: str, width: int = WIDTH) -> list[str]:
    # textwrap counts characters, and many scripts take two cells for each.
    lines = [""]
    for word in printable(text).split():
        if lines[-1] and cell_len(f"{lines[-1]} {word}") > width:
            lines.append("")
        lines[-1] = shorten(f"{lines[-1]} {word}".lstrip(), width)
    return lines

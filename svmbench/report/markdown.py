"""``report.md``: the answer and its tables, short enough for a pull request."""

import pandas as pd

from svmbench.presentation.tables import markdown_table
from svmbench.presentation.text import bullets, count_of, escape_markdown, shorten
from svmbench.report.grid import GRID_KEY, grid_text
from svmbench.report.summary import (
    KINDS_KEY,
    METHOD,
    QUALITY_KEY,
    RANKING_KEY,
    SCORES_KEY,
    SILENT_KEY,
    SILENT_TITLE,
    SPECIALISTS_KEY,
    Standing,
    Summary,
)

_MOST_ROWS, _LONGEST_CAUSE = 50, 400


def markdown_report(summary: Summary) -> str:
    run, standings = summary.run, summary.standings
    parts = [
        f"# {escape_markdown(run.info.name)}",
        f"**{escape_markdown(summary.headline)}**"
        + (f" (At {standings[0].conditions}.)" if standings else ""),
        bullets([*summary.qualifications, *summary.caveats]),
        f"{summary.scope}.",
    ]
    for standing in standings:
        parts += _ranking(standing, with_verdict=standing is not standings[0])
    if summary.has_ranking:
        parts += [escape_markdown(RANKING_KEY), escape_markdown(QUALITY_KEY)]
    if len(failures := summary.failures):
        causes = [shorten(cause, _LONGEST_CAUSE) for cause in failures["Cause"]]
        parts += ["## Failures by cause", _first_rows(failures.assign(Cause=causes))]
    if len(summary.silent_failures):
        parts += [f"## {SILENT_TITLE}", SILENT_KEY, _first_rows(summary.silent_failures)]
    if len(run.frame):
        grid = grid_text(run.frame).reset_index(allow_duplicates=True)
        parts += ["## Every problem", GRID_KEY, _first_rows(grid)]
    if len(summary.scores):
        parts += ["## Scores", SCORES_KEY, _first_rows(summary.scores)]
    parts += [
        "## Method",
        bullets(METHOD),
        "## Setup",
        bullets(f"{name}: {fact}" for name, fact in summary.provenance.items()),
        markdown_table(summary.solvers) if len(summary.solvers.columns) > 1 else "",
        bullets(str(description) for description in run.info.datasets.values()),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _ranking(standing: Standing, *, with_verdict: bool) -> list[str]:
    parts = [f"## Ranking at {standing.conditions}"]
    if with_verdict:
        parts.append(escape_markdown(" ".join([standing.headline, *standing.qualifications])))
    if len(standing.table):
        parts.append(markdown_table(standing.table))
    if len(standing.specialists):
        parts += [SPECIALISTS_KEY, markdown_table(standing.specialists)]
    if not standing.kinds.empty:
        parts += [f"{KINDS_KEY}:", markdown_table(standing.kinds)]
    return parts


def _first_rows(table: pd.DataFrame) -> str:
    hidden = len(table) - _MOST_ROWS
    more = f"\n\n`report.html` has {count_of(hidden, 'more row')}." if hidden > 0 else ""
    return markdown_table(table.head(_MOST_ROWS)) + more

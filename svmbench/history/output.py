"""The trend over several runs, as text, Markdown, a page, or JSON for a tracker."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from svmbench._util.redaction import redact
from svmbench.errors import InputError, suggestion
from svmbench.gate.output import describe
from svmbench.gate.thresholds import Thresholds
from svmbench.history import trackers
from svmbench.history.charts import trend_charts
from svmbench.history.recording import TREND_FILES
from svmbench.history.trend import Trend, oldest_first, trace_trend
from svmbench.history.verdict import conclude, why_untimed
from svmbench.presentation import text
from svmbench.presentation.charts import themed_views
from svmbench.presentation.export import save_document
from svmbench.presentation.pages import render_page
from svmbench.presentation.tables import markdown_table, terminal_table
from svmbench.store import StoredRun, write_atomically

Skipped = Mapping[str, str]
"""By hash, why a commit has no run."""

_EXPORTS = {
    "github-action-benchmark": trackers.github_action_benchmark,
    "bencher": trackers.bencher,
    "bencher-v0": trackers.bencher_v0,
}
_FORMAT_OF_SUFFIX = {".txt": "text", ".md": "markdown", ".html": "html"}
_KEY = (
    "Time is the geometric mean over a solver's certified trials. Relative compares each trial "
    "with its first comparable run: in pairs, or else without what machine drift can explain. A "
    "step is a change from the run before, or one that built up over several."
)


def write_trend(
    runs: Sequence[StoredRun], skipped: Skipped, out: Path | None, format: str | None
) -> None:
    """Write the trend to ``out`` or stdout. With no format, the name of ``out`` decides."""
    chosen = _choose_format(out, format)
    if chosen in _EXPORTS:
        newest = oldest_first(runs)[-1]
        if len(runs) > 1:
            print(text.printable(f"Exporting the newest run, {newest.folder}."), file=sys.stderr)
        content = text.strict_json(_EXPORTS[chosen](newest)) + "\n"
    else:
        content = _RENDERERS[chosen](trace_trend(runs), skipped)
    if out:
        save_document(out, content.encode())
        print(text.printable(f"Wrote {out}."), file=sys.stderr)
    else:
        print(content, end="")


def publish_trend(
    runs: Sequence[StoredRun],
    skipped: Skipped,
    thresholds: Thresholds,
    folder: Path,
    repository: Path,
) -> None:
    """Write a history's pages in its folder, and print what they come to."""
    thresholds.check_solvers({solver for run in runs for solver in run.frame["solver"]})
    trend = trace_trend(runs, thresholds, repository)
    for path in (folder / name for name in TREND_FILES):
        write_atomically(path, _RENDERERS[_FORMAT_OF_SUFFIX[path.suffix]](trend, skipped))
    print(_sentences(trend, skipped))
    print(f"\nThe trend is in {text.printable(redact(folder))}: {text.listing(TREND_FILES)}")


def _choose_format(out: Path | None, format: str | None) -> str:
    known = [*_FORMAT_OF_SUFFIX.values(), *_EXPORTS]
    if format and format not in known:
        raise InputError(f"Unknown format {format!r}. {suggestion(format, known)}")
    if chosen := format or _FORMAT_OF_SUFFIX.get(out.suffix.lower() if out else ".txt"):
        return chosen
    raise InputError(
        f"Cannot tell the format of {out}. End the name in .html, .md or .txt, or give "
        f"--format: {', '.join(known)}."
    )


def _sentences(trend: Trend, skipped: Skipped) -> str:
    found = conclude(trend, skipped)
    return "\n".join(map(text.printable, [found.headline, *found.others, *found.caveats]))


def _text(trend: Trend, skipped: Skipped) -> str:
    # Nothing is cut to fit, because the end of a step's description holds its size.
    tables = _tables(trend, skipped).items()
    parts = [f"{heading}\n{terminal_table(table, sys.maxsize)}" for heading, table in tables]
    return "\n\n".join([_sentences(trend, skipped), *parts, _KEY]) + "\n"


def _markdown(trend: Trend, skipped: Skipped) -> str:
    found = conclude(trend, skipped)
    parts = [
        f"# {_title(trend)}",
        f"**{text.escape_markdown(found.headline)}**",
        text.bullets([*found.others, *found.caveats]),
        *(f"## {name}\n\n{markdown_table(one)}" for name, one in _tables(trend, skipped).items()),
        _KEY,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _page(trend: Trend, skipped: Skipped) -> str:
    charts = trend_charts(trend)
    return render_page(
        "trend.html",
        title=_title(trend),
        charts=themed_views(charts),
        figures=charts,
        conclusion=conclude(trend, skipped),
        key=_KEY,
        tables=_tables(trend, skipped),
    )


_RENDERERS = {"text": _text, "markdown": _markdown, "html": _page}


def _title(trend: Trend) -> str:
    return f"Trend over {text.count_of(len(trend.runs), 'run')}"


def _tables(trend: Trend, skipped: Skipped) -> dict[str, pd.DataFrame]:
    labels, points = trend.labels, trend.points.sort_values(["solver", "run"])
    steps = [
        (
            f"{labels[step.since]} to {labels[step.run]}" if step.gradually else labels[step.run],
            describe(step.finding),
            step.finding.trial,
            f"{'gradual ' * step.gradually}{step.finding.verdict}",
        )
        for step in sorted(trend.steps, key=lambda step: step.run)
    ]
    runs = pd.DataFrame(
        {
            "Run": labels.values(),
            "Subject": [trend.subjects.get(run.info.commit, "") for run in trend.runs],
            "Times not compared": ["", *map(why_untimed, trend.comparisons)],
            "Changed packages": ["", *(", ".join(c.version_changes) for c in trend.comparisons)],
            "Folder": [redact(run.folder) for run in trend.runs],
            "Created": [run.info.created for run in trend.runs],
        }
    )
    solvers = {
        "Solver": points["solver"],
        "Run": points["run"].map(labels),
        "Certified": points["certified"].astype(str) + "/" + points["trials"].astype(str),
        "Time": points["time_s"].map(text.format_seconds),
        "Relative": points["ratio"].map(text.format_ratio),
        "Largest gap": points["gap"].map(text.format_gap),
    }
    causes = [(name[:8], cause) for name, cause in skipped.items()]
    tables = {
        "Steps": pd.DataFrame(steps, columns=["Run", "Change", "Trial", "Step"]),
        "Skipped commits": pd.DataFrame(causes, columns=["Commit", "Cause"]),
        "Runs": runs.loc[:, (runs != "").any()],
        "Solvers": pd.DataFrame(solvers),
    }
    return {heading: table for heading, table in tables.items() if len(table)}

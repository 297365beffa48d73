"""``svmbench report``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from svmbench._util.wording import count_of, notice
from svmbench.cli.options import option
from svmbench.errors import InputError

_TREND_HELP = (
    "Show the trend as text, markdown, html, github-action-benchmark, bencher or bencher-v0."
)


class ImageFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN", help="Folders of runs, or of a history.")
    ],
    out: Annotated[
        Path | None, option("FILE", "Write here (.html, .md or .tex), not in the run's folder.")
    ] = None,
    trend_format: Annotated[str | None, option("FORMAT", _TREND_HELP, "--format")] = None,
    charts: Annotated[Path | None, option("DIR", "Save one run's charts as images here.")] = None,
    chart_format: Annotated[
        ImageFormat, option(None, "The type of those images.")
    ] = ImageFormat.PNG,
    tables: Annotated[Path | None, option("DIR", "Save one run's tables as LaTeX here.")] = None,
) -> None:
    """Rebuild a run's reports. With several runs, show the trend."""
    from svmbench.history import LEDGER
    from svmbench.store import open_run

    if len(runs) > 1 or trend_format or (runs[0] / LEDGER).is_file():
        if charts or tables:
            raise InputError(
                "--charts and --tables take one run. Give one folder, and no --format."
            )
        from svmbench.history.output import write_trend
        from svmbench.history.recording import open_runs

        write_trend(*open_runs(runs), out, trend_format)
        return

    from svmbench.report.files import write_charts, write_report, write_reports, write_tables
    from svmbench.report.terminal import print_summary

    run = open_run(runs[0])
    written = []
    if out:
        write_report(run, out)
        written.append(str(out))
    if charts:
        paths = write_charts(run, charts, chart_format)
        written.append(f"{count_of(len(paths), 'chart')} in {charts}")
    if tables:
        written.append(f"{count_of(len(write_tables(run, tables)), 'table')} in {tables}")
    if not written:
        write_reports(run)
    print_summary(run)
    if written:
        notice(f"Wrote {' and '.join(written)}.")

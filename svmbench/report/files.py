"""The reports in a run's folder, and copies of them elsewhere."""

from pathlib import Path

from svmbench.errors import InputError
from svmbench.presentation.export import create_directory, render_chart, save_document
from svmbench.report.markdown import markdown_report
from svmbench.report.paper import latex_files, latex_report
from svmbench.report.summary import Summary
from svmbench.report.webpage import html_report, run_charts
from svmbench.store import StoredRun, write_atomically, write_csv

_RENDERERS = {".md": markdown_report, ".html": html_report}


def write_reports(run: StoredRun) -> None:
    """Write ``results.csv``, ``report.md`` and ``report.html`` in the run's folder."""
    write_csv(run.frame, run.folder / "results.csv")
    summary = Summary(run)
    for suffix, render in _RENDERERS.items():
        write_atomically(run.folder / f"report{suffix}", render(summary))


def write_report(run: StoredRun, path: Path) -> None:
    """Write the one report that ``path`` ends in, and leave the run's folder as it is."""
    suffix = path.suffix.lower()
    renderers = {**_RENDERERS, ".tex": latex_report}
    if suffix not in renderers:
        raise InputError(
            f"Cannot write a report to {path}: end the name in .html, .md or .tex. "
            "For images, use --charts DIR."
        )
    save_document(path, renderers[suffix](Summary(run)).encode())


def write_tables(run: StoredRun, folder: Path) -> list[Path]:
    """Write each table as a LaTeX file."""
    files = {folder / name: text for name, text in latex_files(Summary(run)).items()}
    create_directory(folder)
    for path, text in files.items():
        write_atomically(path, text)
    return list(files)


def write_charts(run: StoredRun, folder: Path, image_format: str) -> list[Path]:
    """Write each view of each of the page's charts as a "png", "svg" or "pdf" file."""
    paths = []
    create_directory(folder)
    for chart in run_charts(Summary(run)):
        for view in chart.views:
            paths.append(folder / f"{view.name}.{image_format}")
            write_atomically(paths[-1], render_chart(view.spec, paths[-1]))
    return paths

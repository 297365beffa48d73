"""A chart as a PNG, an SVG, a PDF or a page that works offline. None needs a browser to write."""

from pathlib import Path

import vl_convert

from svmbench.errors import InputError
from svmbench.presentation.pages import render_page
from svmbench.presentation.text import printable
from svmbench.presentation.theme import Spec, themed
from svmbench.store.files import write_output, writing_to


def check_chart_path(path: Path | str) -> None:
    """Refuse a file type that `save_chart` cannot write, before any work is done."""
    if Path(path).suffix.lower() not in (".png", ".svg", ".pdf", ".html"):
        raise InputError(f"Cannot draw to {path}: end the name in .png, .svg, .pdf or .html.")


def save_chart(chart: Spec, path: Path | str) -> None:
    """Write a Vega-Lite chart in the format that ``path`` ends in."""
    check_chart_path(path)
    save_document(Path(path), render_chart(chart, Path(path)))


def render_chart(chart: Spec, path: Path) -> bytes:
    """Return the content of a chart's file, in the format that ``path`` ends in."""
    spec = themed(chart)
    match path.suffix.lower():
        case ".png":
            return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
        case ".svg":
            return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
        case ".pdf":
            return vl_convert.vegalite_to_pdf(spec, allowed_base_urls=[])
        case _:
            name = printable(path.stem)
            return render_page("chart.html", title=name, charts={name: spec}).encode()


def save_document(path: Path, content: bytes) -> None:
    """Write a chart or a report to a path that the user gave, creating its directory."""
    create_directory(path.parent)
    write_output(path, content)


def create_directory(directory: Path) -> None:
    with writing_to(directory, "Choose another directory."):
        directory.mkdir(parents=True, exist_ok=True)

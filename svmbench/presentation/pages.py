"""HTML pages in one file each, with their scripts and styles inside."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import vl_convert
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from platformdirs import user_cache_path

from svmbench.errors import InputError
from svmbench.presentation.text import printable
from svmbench.presentation.theme import Spec
from svmbench.store import write_atomically

_TEMPLATES = Environment(
    loader=PackageLoader("svmbench.presentation"),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render_page(template: str, *, title: str, charts: Mapping[str, Spec], **values: Any) -> str:
    """Fill a template that extends ``page.html``. Every value is escaped.

    ``charts`` are themed specifications by name. The macro ``figure(name)`` places one.
    """
    library = Markup(_chart_library()) if charts else ""
    page = _TEMPLATES.get_template(template)
    return page.render(title=title, charts=dict(charts), chart_library=library, **values)


@cache
def _chart_library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes over a second, so it is done once."""
    kept = user_cache_path("svmbench") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    library = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    with suppress(OSError, InputError):  # a read-only home costs only the time
        kept.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, library)
    return library

"""Numbers as people read them, and users' text kept as text in a terminal and in Markdown."""

import json
import math
import re
from collections.abc import Collection, Iterable

import pandas as pd
from rich.cells import cell_len, set_cell_size

from svmbench._util.wording import MEGABYTE, in_units, listed
from svmbench._util.wording import MISSING as MISSING
from svmbench._util.wording import count_of as count_of
from svmbench._util.wording import format_bytes as format_bytes
from svmbench._util.wording import format_share as format_share
from svmbench._util.wording import printable as printable

_MARKDOWN_SYNTAX = re.compile(
    r"""[\\`*\[\]<>|~&#$@]
    | (?<![^\W_])_ | _(?![^\W_])        # inside a word, an underscore is no emphasis
    | :(?=//) | (?<=www)\.              # bare links
    | ^[-+=](?=[-=\s]|$) | (?<=\d)[.)](?=\s|$)  # lists and rules
    """,
    re.VERBOSE,
)


def escape_markdown(text: object) -> str:
    """One line that Markdown renders as it is, in a paragraph, heading, list or table cell."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text).strip())


def bullets(lines: Iterable[str]) -> str:
    """A list in Markdown."""
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def shorten(text: str, width: int) -> str:
    """At most ``width`` terminal cells of ``text``, with an ellipsis if any was cut."""
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def listing(names: Collection[str], most: int = 4) -> str:
    """ "a", "a and b", "a, b and c", or "a, b, c and 5 more"."""
    shown = list(names)
    if len(shown) > most:
        return listed(shown, most - 1)
    return " and ".join(filter(None, [listed(shown[:-1], most), *shown[-1:]]))


def all_problems(count: int) -> str:
    return {1: "the one problem", 2: "both problems"}.get(count, f"all {count:,} problems")


def format_seconds(seconds: float | None) -> str:
    """Three significant digits in µs, ms, s, min or h."""
    units = (("µs", 1e-6, 999.5), ("ms", 1e-3, 999.5), ("s", 1, 599.5), ("min", 60, 119.5))
    return in_units(seconds, (*units, ("h", 3600, math.inf)))


def format_count(count: float) -> str:
    return MISSING if pd.isna(count) else f"{count:,.0f}"


def format_megabytes(megabytes: float) -> str:
    return format_bytes(megabytes * MEGABYTE)


def format_gap(gap: float | None) -> str:
    """Two significant digits, as in 3.1e-7."""
    if gap is None or pd.isna(gap):
        return MISSING
    return _short_exponent(f"{gap:.1e}") if gap else "0"


def format_tolerance(tolerance: float | str) -> str:
    """1e-6, or the word "default"."""
    if isinstance(tolerance, str):
        return tolerance
    return _short_exponent(re.sub(r"\.?0*e", "e", f"{tolerance:e}"))


def format_ratio(ratio: float | None) -> str:
    """Three significant digits, as in 1.25×."""
    return in_units(ratio, (("×", 1, math.inf),)).replace(" ", "")


def format_interval(low: float, high: float, decimals: int | None = None) -> str:
    """Format a ratio's confidence interval, as in 1.21–1.30."""
    if pd.isna(low):
        return MISSING
    if decimals is None:
        return "–".join(format_ratio(end).removesuffix("×") for end in (low, high))
    return f"{low:,.{decimals}f}–{high:,.{decimals}f}"


def section(title: str, lines: Iterable[str]) -> str:
    """A title above indented lines, safe for a terminal."""
    return "\n  ".join(map(printable, [title, *lines]))


def strict_json(document: object, indent: int | None = 2) -> str:
    """JSON has no NaN or infinity, so NaN becomes null, and an infinity the text "inf"."""
    return json.dumps(_json_values(document), indent=indent, allow_nan=False)


def _json_values(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _json_values(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_json_values(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _short_exponent(number: str) -> str:
    return re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", number).removesuffix("e0")

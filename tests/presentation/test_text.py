import html

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from svmbench.presentation import tables, text

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SYNTAX = st.text("\\`*_[]()<>|~&#!-+=.:;/ \n\ta1é", min_size=1, max_size=12).filter(str.strip)


@settings(max_examples=300)
@given(SYNTAX)
@example("1.")
def test_markdown_renders_escaped_text_as_it_was(original):
    escaped, expected = text.escape_markdown(original), text.printable(original).strip()
    for source, tags in ((escaped, "<p>{}</p>"), (f"- {escaped}", "<ul>\n<li>{}</li>\n</ul>")):
        assert MARKDOWN.render(source).strip() == tags.format(html.escape(expected))
    table = MARKDOWN.render(tables.markdown_table(pd.DataFrame({"a": [original], "b": ["end"]})))
    assert f">{html.escape(expected)}</td>\n<td>end</td>" in table


def test_ordinary_names_stay_readable_in_markdown():
    assert text.escape_markdown("breast_cancer n=500 C=0.1") == "breast_cancer n=500 C=0.1"


def test_a_terminal_is_shown_control_characters():
    assert text.printable("a\x1b[2J\x9b\r\nb\u202e\udc80") == r"a\x1b[2J\x9b b\u202e\udc80"


def test_a_terminal_table_fits_by_cutting_its_widest_text():
    table = tables.terminal_table(
        pd.DataFrame({"name": ["解" * 80], "time": ["12.5 ms"]}), width=40
    )
    assert [cell_len(line) for line in table.splitlines()] == [40, 40]
    assert table.endswith("12.5 ms")


@pytest.mark.parametrize(
    ("written", "value", "expected"),
    [
        (text.format_seconds, 0.000412, "412 µs"),
        (text.format_seconds, 0.99996, "1.00 s"),
        (text.format_seconds, 0.009999, "10.0 ms"),
        (text.format_seconds, 900, "15.0 min"),
        (text.format_seconds, float("nan"), "–"),
        (text.format_bytes, 3 * 2**29, "1.50 GB"),
        (text.format_gap, 3.14e-7, "3.1e-7"),
        (text.format_gap, 1.0, "1.0"),
        (text.format_tolerance, 1e-6, "1e-6"),
        (text.format_tolerance, 1.25e-3, "1.25e-3"),
        (text.format_ratio, 1234.5, "1,234×"),
        (text.format_share, 0.99999, "99.9%"),
        (text.listing, "abcdef", "a, b, c and 3 more"),
    ],
)
def test_formats(written, value, expected):
    assert written(value) == expected

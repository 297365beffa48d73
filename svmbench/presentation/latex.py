"""Tables as LaTeX, with users' text kept as text. They need the booktabs package."""

import re
from operator import add

import pandas as pd

from svmbench.presentation.tables import cells_by_column, holds_figures
from svmbench.presentation.text import printable

_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # At the start of a row, these would belong to the line break before it.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    # The reports' own signs, so that pdfLaTeX needs no more packages.
    "–": "--",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "²": "$^2$",
    "µ": r"$\mu$",
    "∞": r"$\infty$",
    "α": r"$\alpha$",
    "γ": r"$\gamma$",
    "ε": r"$\varepsilon$",
    "ν": r"$\nu$",
}
_LONGEST_UNWRAPPED = 28
_LINE_LETTERS = 100  # in a line of an article, at \footnotesize


def escape_latex(text: object) -> str:
    """One line that LaTeX prints as it is."""
    apart = re.compile(r"([-,])(?=\1)")  # two in a row would join into one sign
    pieces = apart.sub("\\1\0", printable(text).strip())
    return pieces.translate(str.maketrans(_SIGNS | {"\0": "{}"}))


def latex_table(frame: pd.DataFrame, caption: str | None = None) -> str:
    """A bare ``tabular``. With a caption, a ``longtable``, which can run over pages."""
    columns = cells_by_column(frame)
    alignments = _alignments(columns)
    starts = [r"\raggedright " if one.startswith("p") else "" for one in alignments]
    ending = r" \tabularnewline" if starts[-1] else r" \\"  # \raggedright takes \\ for itself
    head, *rows = (
        " & ".join(map(add, starts, map(escape_latex, row))) + ending
        for row in zip(*columns, strict=True)
    )
    top = [r"\toprule", head, r"\midrule"]
    if caption is None:
        kind, opening = "tabular", top
    else:
        title = rf"\caption{{{escape_latex(caption)}}} \\"
        kind, opening = "longtable", [title, *top, r"\endfirsthead", *top, r"\endhead"]
    lines = [rf"\begin{{{kind}}}{{{''.join(alignments)}}}", *opening, *rows, r"\bottomrule"]
    return "\n".join([*lines, rf"\end{{{kind}}}", ""])


def _alignments(columns: list[list[str]]) -> list[str]:
    """Figures go on the right, and columns of long text share what is left of the line."""
    widths = [max(map(len, cells)) for cells in columns]
    short = [width + 3 for width in widths if width <= _LONGEST_UNWRAPPED]
    share = max((1 - sum(short) / _LINE_LETTERS) / max(len(widths) - len(short), 1) - 0.03, 0.2)
    return [
        rf"p{{{share:.2f}\linewidth}}" if width > _LONGEST_UNWRAPPED else "lr"[holds_figures(cells)]
        for cells, width in zip(columns, widths, strict=True)
    ]

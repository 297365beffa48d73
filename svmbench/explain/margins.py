"""Two classes or one, in any number of features: how far the rows lie from the boundary."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from svmbench.explain import marks
from svmbench.explain.solved import Part, Solved
from svmbench.formulation import Array, Task
from svmbench.presentation.charts import data, quantity
from svmbench.presentation.theme import INK, Spec

_BINS = 80
_OUTLYING_SHARE = 0.005


class _Measure(NamedTuple):
    """What the axis shows, and the names of the lines at 0 and, if there is one, at 1."""

    title: str
    lines: tuple[str, ...]


_MARGIN = _Measure(
    "Margin y·f(x): below 0 is misclassified", ("boundary, y·f(x) = 0", "margin, y·f(x) = 1")
)
_DEPTH = _Measure("f(x): above 0 is inside the region", ("boundary, f(x) = 0",))


def margins_chart(solved: Solved) -> tuple[Spec, list[str]]:
    """A histogram for each class and part, and notes for the subtitle."""
    measure = _DEPTH if solved.task is Task.NOVELTY else _MARGIN
    columns = [list(_groups(solved, name, part)) for name, part in solved.parts.items()]
    margins = np.concatenate([values for column in columns for _, values, _ in column])
    edges = _edges(margins, measure)
    panels = [[_histogram(*group, edges, measure) for group in column] for column in columns]
    beyond = margins.min() < edges[0] or margins.max() > edges[-1]
    notes = ["The outermost bars include the rows beyond them."] if beyond else []
    stacks = [{"vconcat": own, "spacing": 20} for own in panels if own]
    return {"hconcat": stacks, "spacing": 28}, notes


def _groups(solved: Solved, kind: str, part: Part) -> Iterator[tuple[str, Array, str]]:
    """The title, the values and the colour of each histogram of a part."""
    novelty, labelled = solved.task is Task.NOVELTY, part.y is not None
    y = part.y if labelled else np.full(part.size, novelty)
    for sign, (name, colour) in zip((-1, 1), marks.class_colours(solved).items(), strict=True):
        if not (rows := y == sign).any():
            continue
        title = f"{kind.capitalize()}, class {name}" if labelled else kind.capitalize()
        counted, word = (part.predicted < 0, "outside") if novelty else (part.right, "right")
        values = part.values[rows] * (1 if novelty else sign)
        yield f"{title}: {counted[rows].sum():,} of {rows.sum():,} {word}", values, colour


def _edges(margins: Array, measure: _Measure) -> Array:
    """Round steps that cover the lines, and that a few outliers do not stretch."""
    low, high = np.quantile(margins, [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE])
    spread = high - low
    room = 0.5 if measure is _MARGIN else (spread or 1.0) / 10
    low = min(max(margins.min(), low - spread / 2), -room)
    high = max(min(margins.max(), high + spread / 2), len(measure.lines) - 1 + room)
    rough = (high - low) / _BINS
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    edges = np.arange(np.floor(low / step), np.floor(high / step) + 2) * step
    return edges.round(1 - int(np.log10(step)))


def _histogram(title: str, margins: Array, colour: str, edges: Array, measure: _Measure) -> Spec:
    # Rows on the margin are at 1 but for the solver's tolerance, and belong in one bar.
    settled = np.where((np.abs(margins - 1) < 1e-3) & (measure is _MARGIN), 1.0, margins)
    counts = np.histogram(settled.clip(edges[0], edges[-1]), edges)[0]
    used = counts > 0
    x = {
        "title": measure.title,
        "scale": {"domain": [edges[0], edges[-1]], "nice": False},
        "axis": {"grid": False, "tickCount": 8},
    }
    y = {
        "title": "Rows",
        "scale": {"domain": [0, 1.08 * int(counts.max())], "nice": False},
        "axis": {"tickCount": 4, "tickMinStep": 1, "format": ",d", "minExtent": 36},
    }
    bars = {
        "data": data({"start": edges[:-1][used], "end": edges[1:][used], "rows": counts[used]}),
        "mark": {"type": "rect", "fill": colour, "stroke": "white", "strokeWidth": 0.5},
        "encoding": {
            "x": quantity("start", **x),
            "x2": {"field": "end"},
            "y": quantity("rows", **y),
            "y2": {"datum": 0},
            "tooltip": [quantity(name) for name in ("start", "end", "rows")],
        },
    }
    rules = {
        "data": data({"at": range(len(measure.lines)), "line": measure.lines}),
        "mark": {"type": "rule", "stroke": INK, "strokeWidth": 1.2},
        "encoding": {"x": quantity("at", **x), "strokeDash": marks.line_style(*measure.lines)},
    }
    size = {"width": marks.WIDTH, "height": 150}
    return {"title": marks.panel_title(title), "layer": [bars, rules], **size}

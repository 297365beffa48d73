"""The pieces of Vega-Lite that the charts share."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, count, cycle
from typing import Any

import pandas as pd

from svmbench.presentation.text import printable
from svmbench.presentation.theme import MUTED, PALETTE, SHAPES, Spec, themed

WIDTH, HEIGHT, ROW_HEIGHT = 720, 300, 26
PADDING = {"left": 4, "top": 6, "right": 12, "bottom": 4}
POINT = {"type": "point", "filled": True, "size": 80, "opacity": 0.85}

SMALLEST_GAP = 1e-16
"""Where a gap or a residual of less, which is rounding, goes on a logarithmic axis."""

MOST_VIEWS = 24
_MOST_TICKS = 8
_LONGEST_NAME = 120  # bytes


@dataclass(frozen=True)
class View:
    """One picture. ``name`` is safe as a file's name, and ``label`` says what it is of."""

    name: str
    label: str
    spec: Spec


@dataclass(frozen=True)
class Chart:
    """One question, with a view for each problem, tolerance or measure that it is asked of."""

    name: str
    title: str
    caption: str
    views: list[View]


class Styles:
    """Each solver's colour and shape, the same in every chart. Pass all of a run's solvers."""

    def __init__(self, solvers: pd.Series) -> None:
        self.colours = dict(zip(solvers.unique(), cycle(PALETTE)))
        self._shapes = dict(zip(solvers.unique(), cycle(SHAPES)))

    def labels(self, solvers: pd.Series) -> dict[str, str]:
        """The name to show for each solver that appears in a column, in the run's order."""
        present = set(solvers.unique())
        return {solver: printable(solver) for solver in self.colours if solver in present}

    def encode(self, labels: Mapping[str, str], *, legend: bool = True) -> Spec:
        """Colour and shape from the field ``label``, which ``labels`` gives for each solver."""
        placed = (
            {"orient": "top", "title": None, "columns": 5, "labelLimit": 200} if legend else None
        )
        return {
            channel: category("label", {labels[s]: styles[s] for s in labels}, legend=placed)
            for channel, styles in (("color", self.colours), ("shape", self._shapes))
        }


def chart(name: str, title: str, caption: str, specs: Mapping[str, Spec]) -> Chart:
    """A chart of the specifications by label. Each gets the title that a saved image needs."""
    views = [
        View(
            name if len(specs) == 1 else file_name,
            printable(label),
            {
                "title": {"text": title, "subtitle": printable(label), "offset": 12},
                "usermeta": {"file": file_name},  # what a browser saves it as
                "width": WIDTH,
                "height": HEIGHT,
                "autosize": {"type": "fit-x", "contains": "padding"},
                "padding": PADDING,
                **spec,
            },
        )
        for file_name, (label, spec) in zip(_file_names(name, specs), specs.items(), strict=True)
    ]
    return Chart(name, title, caption, views)


def _file_names(name: str, labels: Iterable[str]) -> Iterable[str]:
    """Names that say what each view is of, and that differ even where case is ignored."""
    taken: dict[str, None] = {}
    for label in labels:
        words = "-".join(re.findall(r"\w+(?:[.=]\w+)*", label.lower()))
        # The end of a problem's name has its settings, so a long one loses its middle.
        if len(letters := words.encode()) > _LONGEST_NAME:
            half = _LONGEST_NAME // 2
            words = (letters[:half] + b"-" + letters[-half:]).decode(errors="ignore")
        stem = f"{name}-{words}".rstrip("-")
        choices = chain([stem], (f"{stem}-{number}" for number in count(2)))
        taken[next(choice for choice in choices if choice not in taken)] = None
    return taken


def themed_views(charts: Iterable[Chart]) -> dict[str, Spec]:
    """Every view by name, as a page takes them."""
    return {view.name: themed(view.spec) for chart in charts for view in chart.views}


def data(columns: pd.DataFrame | Mapping[str, Any]) -> Spec:
    """Columns of equal length as inline data."""
    frame = pd.DataFrame(columns)
    return {"values": frame.astype(object).where(frame.notna(), None).to_dict("records")}


def category(field: str, looks: Mapping[str, Any], **more: Any) -> Spec:
    """An encoding that gives each value of a field its colour, shape or dashes."""
    scale = {"domain": list(looks), "range": list(looks.values())}
    return {"field": field, "type": "nominal", "scale": scale, **more}


def quantity(field: str, **more: Any) -> Spec:
    """An encoding of a field of numbers."""
    return {"field": field, "type": "quantitative", **more}


def tooltip(*fields: str) -> list[Spec]:
    """The field ``label`` holds a solver's name."""
    titles = {"label": "Solver"}
    return [{"field": one, "type": "nominal", "title": titles.get(one, one)} for one in fields]


def solver_rows(labels: Mapping[str, str]) -> Spec:
    """An axis with a row for each solver."""
    return {
        "field": "label",
        "type": "nominal",
        "scale": {"domain": list(labels.values())},
        "axis": {
            "title": None,
            "ticks": False,
            "domain": False,
            "grid": True,
            "labelPadding": 10,
            "labelFontSize": 12,
            "labelLimit": 130,
        },
    }


def log_axis(values: pd.Series, title: str, label: Callable[[float], str]) -> Spec:
    """A logarithmic axis for a column, with a few round ticks that ``label`` names."""
    ticks = _round_values(float(values.min()), float(values.max()))
    domain = [ticks[0], ticks[-1]]
    if len(ticks) > _MOST_TICKS:
        decades = [tick for tick in ticks if f"{tick:e}".startswith("1")]
        ticks = decades[:: math.ceil(len(decades) / _MOST_TICKS)]
    names = json.dumps([label(tick) for tick in ticks], ensure_ascii=False)
    axis = {
        "title": title,
        "values": ticks,
        "labelExpr": f"{names}[indexof({json.dumps(ticks)}, datum.value)]",
        "labelOverlap": True,
        "labelSeparation": 6,
        "labelFlush": False,
    }
    scale = {"type": "log", "domain": domain, "nice": False, "padding": 8}
    return quantity(str(values.name), scale=scale, axis=axis)


def time_tick(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:,g} {unit}"


def only_some(shown: int, total: int, which: str) -> str:
    """The end of a caption, if a chart leaves views out."""
    return f" These are the {shown} {which}, of {total:,}." if shown < total else ""


def lines_and_points(
    lines: pd.DataFrame, points: pd.DataFrame, style: Spec, *shown: str, **axes: Spec
) -> Spec:
    """A line and points for each solver. A point's tooltip has the fields ``shown``."""
    marked = {"shape": style["shape"], "tooltip": tooltip("label", *shown)}
    layers = [
        {"data": data(lines), "mark": {"type": "line", "strokeWidth": 1.5}},
        {"data": data(points), "mark": dict(POINT), "encoding": marked},
    ]
    return {"encoding": {**axes, "color": style["color"]}, "layer": layers}


def with_target(spec: Spec, target: float, channel: str, axis: Spec) -> Spec:
    """A chart with a dashed line at one value of an axis."""
    dashed = {"type": "rule", "strokeDash": [5, 4], "color": MUTED}
    rule = {"data": data({axis["field"]: [target]}), "mark": dashed, "encoding": {channel: axis}}
    return {"layer": [spec, rule]}


def _round_values(low: float, high: float) -> list[float]:
    """The run of 1, 2, 5, 10, 20 and so on that just encloses a range: two values or more."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    values = [float(f"{digit}e{power}") for power in powers for digit in "125"]
    start = bisect_right(values, low) - 1
    return values[start : max(bisect_left(values, high), start + 1) + 1]

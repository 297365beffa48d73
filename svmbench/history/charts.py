"""Time and gap against run: a line for each solver, broken where times cannot be compared."""

from itertools import accumulate

import pandas as pd

from svmbench.gate.checks import Verdict
from svmbench.gate.output import describe
from svmbench.gate.thresholds import Check
from svmbench.history.trend import Step, Trend
from svmbench.history.verdict import why_untimed
from svmbench.presentation.charts import (
    POINT,
    SMALLEST_GAP,
    Chart,
    Styles,
    chart,
    data,
    log_axis,
    quantity,
    tooltip,
)
from svmbench.presentation.text import (
    format_gap,
    format_ratio,
    format_seconds,
    format_tolerance,
    printable,
)
from svmbench.presentation.theme import ALERT, GOOD, MUTED, Spec

_LEAST_SPAN = 1.25  # so that noise does not fill the chart


def trend_charts(trend: Trend) -> list[Chart]:
    points, styles = trend.points, Styles(trend.points["solver"])
    breaks = accumulate((bool(one.incomparable) for one in trend.comparisons), initial=0)
    rows = pd.DataFrame(
        {
            "Run": points["run"].map(trend.labels),
            "label": points["solver"].map(printable),
            "stretch": points["run"].map(dict(enumerate(breaks))),
            "ratio": points["ratio"],
            "gap": points["gap"].clip(lower=SMALLEST_GAP),
            "Relative": points["ratio"].map(format_ratio),
            "Time": points["time_s"].map(format_seconds),
            "Gap": points["gap"].map(format_gap),
        }
    )
    style = styles.encode(styles.labels(points["solver"]))
    times = {"Against the first comparable run": _time(trend, rows, style)}
    gaps = {"The largest in each run": _gap(trend, rows, style)} if rows["gap"].count() else {}
    charts = [
        chart(
            "time",
            "Time",
            "A ring marks where a solver got slower or faster, or where a gradual change ends. "
            "Lines break between runs whose times cannot be compared.",
            times if any(one.ratios for one in trend.comparisons) else {},
        ),
        chart(
            "gap",
            "Gap",
            "A dashed line marks a run in which something other than time got worse.",
            gaps,
        ),
    ]
    return [one for one in charts if one.views]


def _time(trend: Trend, rows: pd.DataFrame, style: Spec) -> Spec:
    span = pd.Series([1 / _LEAST_SPAN, _LEAST_SPAN, *rows["ratio"].dropna()])
    y = quantity(
        "ratio",
        scale={"type": "log", "domain": [span.min(), span.max()], "nice": False, "padding": 24},
        axis={"title": "Relative time", "labelExpr": "format(datum.value, '.3~r') + '×'"},
    )
    steps = [step for step in trend.steps if step.finding.check == Check.TIME]
    marked = _changes(trend, steps).merge(rows, on=["Run", "label"])
    colour = {"condition": {"test": "datum.worse", "value": ALERT}, "value": GOOD}
    rings = {
        "name": "steps",
        "data": data(marked),
        "mark": {"type": "point", "size": 420, "strokeWidth": 2, "opacity": 1},
        "encoding": {"y": y, "stroke": colour, "tooltip": tooltip("label", "Run", "Change")},
    }
    causes = dict(
        zip(list(trend.labels.values())[1:], map(why_untimed, trend.comparisons), strict=True)
    )
    untimed = pd.DataFrame([one for one in causes.items() if one[1]], columns=["Run", "Cause"])
    words = {"angle": 270, "align": "right", "y": 2, "dy": -8, "color": MUTED, "fontSize": 11}
    notes = {
        "data": data(untimed),
        "mark": {"type": "text", "text": "times not compared", **words},
        "encoding": {"tooltip": tooltip("Run", "Cause")},
    }
    lines = _lines(rows.dropna(subset="ratio"), y, style, "Relative", "Time")
    lines[0]["encoding"]["detail"] = {"field": "stretch", "type": "nominal"}
    return _over_runs(trend, [notes, *lines, rings])


def _gap(trend: Trend, rows: pd.DataFrame, style: Spec) -> Spec:
    steps = [step for step in trend.steps if step.finding.check != Check.TIME]
    worse = _changes(trend, [s for s in steps if s.finding.verdict is Verdict.REGRESSION])
    # A solver that broke or vanished has no point to mark, so its run gets a rule.
    rules = {
        "name": "steps",
        "data": data(worse),
        "mark": {"type": "rule", "color": ALERT, "strokeDash": [4, 3], "strokeWidth": 2},
        "encoding": {"tooltip": tooltip("label", "Run", "Change")},
    }
    y = log_axis(rows["gap"], "Largest relative gap", format_tolerance)
    return _over_runs(trend, [rules, *_lines(rows.dropna(subset="gap"), y, style, "Gap")])


def _changes(trend: Trend, steps: list[Step]) -> pd.DataFrame:
    """The first step of each solver in each run."""
    labels = trend.labels
    rows = [
        (labels[step.run], printable(f.solver), f.verdict is Verdict.REGRESSION, describe(f))
        for step in steps
        if (f := step.finding)
    ]
    table = pd.DataFrame(rows, columns=["Run", "label", "worse", "Change"])
    return table.drop_duplicates(["Run", "label"])


def _lines(rows: pd.DataFrame, y: Spec, style: Spec, *shown: str) -> list[Spec]:
    marked = {"y": y, **style, "tooltip": tooltip("label", "Run", *shown)}
    return [
        {"data": data(rows), "mark": "line", "encoding": {"y": y, "color": style["color"]}},
        {"data": data(rows), "mark": {**POINT, "size": 50}, "encoding": marked},
    ]


def _over_runs(trend: Trend, layers: list[Spec]) -> Spec:
    x = {
        "field": "Run",
        "type": "ordinal",
        "scale": {"domain": list(trend.labels.values())},
        "axis": {"title": "Run", "labelAngle": -40, "labelOverlap": "greedy"},
    }
    return {"encoding": {"x": x}, "layer": layers}

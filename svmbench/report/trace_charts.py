"""Charts of what happens within one solve: the gap and the test score against time."""

import numpy as np
import pandas as pd

from svmbench.analysis.profiles import evenly_spaced
from svmbench.analysis.scores import ACCURACY, R2, tasks_of
from svmbench.formulation import Task
from svmbench.presentation.charts import (
    MOST_VIEWS,
    SMALLEST_GAP,
    Chart,
    Styles,
    chart,
    lines_and_points,
    log_axis,
    only_some,
    quantity,
    time_tick,
    with_target,
)
from svmbench.presentation.text import format_count, format_gap, format_seconds, format_tolerance
from svmbench.presentation.theme import Spec
from svmbench.report.grid import case_labels
from svmbench.store.columns import gap_asked

_MOST_CORNERS, _MOST_MARKERS = 150, 12


def trace_charts(frame: pd.DataFrame, traces: pd.DataFrame, styles: Styles) -> list[Chart]:
    trials = frame[["trial", "tolerance"]].assign(case=case_labels(frame), task=tasks_of(frame))
    points = _in_order(traces[traces["time_s"] > 0]).merge(trials, on="trial")
    longest = points.groupby("case")["time_s"].max().nlargest(MOST_VIEWS).index
    gaps, scores = {}, {}
    for case in trials.loc[trials["case"].isin(longest), "case"].unique():
        own = points[points["case"] == case]
        if len(known := own[np.isfinite(own["gap"])]):
            gaps[case] = _gap(known, styles)
        if len(known := own[np.isfinite(own["test_score"])]):
            scores[case] = _score(known, styles)
    some = only_some(len(longest), points["case"].nunique(), "slowest problems")
    gap = (
        "The certified gap as one solve goes on. Below the dashed line it is within the tolerance."
    )
    score = "How well the model would predict if the solve stopped there."
    return [
        chart("gap-against-time", "Gap against time", gap + some, gaps),
        chart("score-against-time", "Test score against time", score + some, scores),
    ]


def _in_order(traces: pd.DataFrame) -> pd.DataFrame:
    """Order each curve by iteration or else as stored, with no point later than one after it.

    Points from separate reruns each have their own noise. Load only adds time, and stopping
    earlier takes no longer, so a later point's time is also a bound on an earlier one's.
    """
    counted = traces["iterations"].notna().groupby(traces["trial"]).transform("all")
    progress = traces["iterations"].where(counted.astype(bool), np.arange(len(traces)))
    ordered = traces.loc[progress.sort_values(kind="stable").index]
    return ordered.assign(time_s=ordered[::-1].groupby("trial")["time_s"].cummin())


def _gap(points: pd.DataFrame, styles: Styles) -> Spec:
    values = points["gap"].clip(SMALLEST_GAP, 1 / SMALLEST_GAP)
    target = gap_asked(points["tolerance"].iloc[0])
    y = log_axis(pd.Series([*values, target], name="value"), "Relative gap", format_tolerance)
    curves = _curves(points, values, "Gap", points["gap"].map(format_gap), y, styles)
    return with_target(curves, target, "y", y)


def _score(points: pd.DataFrame, styles: Styles) -> Spec:
    score = R2 if points["task"].iloc[0] == Task.REGRESSION else ACCURACY
    values, title = points["test_score"], f"Test {score.title}"
    axis = {"title": title, "tickCount": 5, "format": "~%" if score is ACCURACY else "~g"}
    y = quantity("value", scale={"zero": False, "padding": 8}, axis=axis)
    # An early R² can be far below zero, which would flatten the rest.
    drawn = values.clip(lower=min(values.max(), 0) - 1)
    return _curves(points, drawn, title, values.map(score.format), y, styles)


def _curves(
    points: pd.DataFrame, values: pd.Series, name: str, written: pd.Series, y: Spec, styles: Styles
) -> Spec:
    labels = styles.labels(points["solver"])
    rows = pd.DataFrame(
        {
            "label": points["solver"].map(labels),
            "time_s": points["time_s"],
            "value": values,
            "Time": points["time_s"].map(format_seconds),
            "Iterations": points["iterations"].map(format_count),
            name: written,
        }
    )
    lines, markers = (
        pd.concat(own.iloc[evenly_spaced(len(own), most)] for _, own in rows.groupby("label"))
        for most in (_MOST_CORNERS, _MOST_MARKERS)
    )
    x = log_axis(rows["time_s"], "Time", time_tick)
    corners = lines[["label", "time_s", "value"]]
    style = styles.encode(labels)
    spec = lines_and_points(corners, markers, style, "Time", "Iterations", name, x=x, y=y)
    spec["layer"][0]["mark"]["order"] = False  # as given, where times are equal
    spec["layer"][1]["mark"]["size"] = 45
    return spec

"""Charts of time and memory: the ranking, profiles, convergence and growth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from svmbench.analysis.profiles import performance_profiles
from svmbench.analysis.scaling import fit_power_law, size_families
from svmbench.presentation.charts import (
    MOST_VIEWS,
    PADDING,
    POINT,
    ROW_HEIGHT,
    SMALLEST_GAP,
    Chart,
    Styles,
    chart,
    data,
    lines_and_points,
    log_axis,
    only_some,
    quantity,
    solver_rows,
    time_tick,
    tooltip,
    with_target,
)
from svmbench.presentation.text import (
    format_gap,
    format_megabytes,
    format_ratio,
    format_seconds,
    format_share,
    format_tolerance,
    printable,
)
from svmbench.presentation.theme import INK, Spec
from svmbench.report.grid import case_labels
from svmbench.report.summary import Standing
from svmbench.status import Status
from svmbench.store.columns import gap_asked


@dataclass(frozen=True)
class _Resource:
    name: str
    column: str
    format: Callable[[float], str]
    axis_title: str
    tick: Callable[[float], str]
    smallest: float = 0.0


_RESOURCES = (
    _Resource("Time", "time_s", format_seconds, "Time", time_tick),
    # Less than this is lost in the allocator's own reserve, and would only bend the fit.
    _Resource("Memory", "peak_memory_mb", format_megabytes, "Memory added", "{:,g} MB".format, 1.0),
)


def ranking_chart(standings: Sequence[Standing], styles: Styles) -> Chart:
    specs = {
        f"At {standing.conditions}": _ranking(standing, styles)
        for standing in standings
        if standing.ranking.table["relative"].count() > 1
    }
    caption = "The solvers that certified the most problems. Further left is faster."
    return chart("ranking", "Mean time", caption, specs)


def profile_chart(standings: Sequence[Standing], styles: Styles) -> Chart:
    specs = {
        f"At {standing.conditions}": _profile(standing.ranking.trials, styles)
        for standing in standings
        if standing.ranking.problems > 1 and (standing.ranking.table["certified"] > 0).sum() > 1
    }
    caption = (
        "Higher is better. At 1× a curve shows how often its solver was the fastest, and at the "
        "right edge how often it certified at all (Dolan and Moré)."
    )
    return chart("profile", "Performance profile", caption, specs)


def convergence_chart(frame: pd.DataFrame, steps: pd.DataFrame, styles: Styles) -> Chart:
    """Every step of the search for a setting, on the problems that took longest."""
    trials = frame[["trial", "solver", "tolerance"]].assign(case=case_labels(frame))
    points = steps[np.isfinite(steps["error"]) & (steps["time_s"] > 0)].merge(trials, on="trial")
    points = points[points["case"].isin(points.loc[points["trial"].duplicated(), "case"])]
    longest = points.groupby("case")["time_s"].median().nlargest(MOST_VIEWS).index
    specs = {case: _convergence(points[points["case"] == case], styles) for case in longest}
    caption = (
        "What accuracy costs. Each point is one solve at one of the back end's settings, and those "
        "left of the dashed line certify."
    )
    caption += only_some(len(longest), points["case"].nunique(), "slowest problems")
    return chart("time-against-gap", "Time against gap", caption, specs)


def growth_charts(frame: pd.DataFrame, styles: Styles) -> list[Chart]:
    """Time and memory against the number of rows, for problems that were run at several sizes."""
    certified = frame.assign(family=case_labels(frame.assign(problem=size_families(frame))))
    certified = certified[certified["status"] == Status.CERTIFIED]
    charts = []
    for resource in _RESOURCES:
        rows = certified[certified[resource.column] > resource.smallest]
        sizes = rows.groupby(["family", "solver"], sort=False)["n_samples"].nunique()
        most = sizes[sizes > 1].groupby("family", sort=False).max()
        specs = {
            family: _growth(rows[rows["family"] == family], resource, styles)
            for family in most.nlargest(MOST_VIEWS).index
        }
        caption = "Certified trials, with a fitted power of the number of rows, n."
        if resource.smallest:
            caption += f" Solves that added under {resource.smallest:g} MB are left out."
        caption += only_some(len(specs), len(most), "problems with the most sizes")
        title = f"{resource.name} against size"
        charts.append(chart(title.lower().replace(" ", "-"), title, caption, specs))
    return charts


def _ranking(standing: Standing, styles: Styles) -> Spec:
    table = standing.ranking.table.dropna(subset="relative")
    labels = {solver: printable(solver) for solver in table.index}
    rows = table[["time_s"]].assign(label=labels.values(), Time=standing.table["Time"])
    return {
        "data": data(rows),
        "height": ROW_HEIGHT * len(rows),
        # The room on the right is for the slowest solver's figure.
        "padding": PADDING | {"right": 44},
        "encoding": {
            "x": log_axis(rows["time_s"], "Shifted geometric mean", time_tick),
            "y": solver_rows(labels),
        },
        "layer": [
            {
                "mark": {**POINT, "size": 130, "opacity": 1},
                "encoding": styles.encode(labels, legend=False)
                | {"tooltip": tooltip("label", "Time")},
            },
            {
                "mark": {"type": "text", "align": "left", "dx": 10, "dy": -6, "color": INK},
                "encoding": {"text": {"field": "Time", "type": "nominal"}},
            },
        ],
    }


def _profile(trials: pd.DataFrame, styles: Styles) -> Spec:
    curves = performance_profiles(trials)
    labels = styles.labels(curves["solver"])
    ratio = log_axis(curves["ratio"], "Time relative to the fastest", "{:,.0f}×".format)
    # Every curve runs on to the axis's end.
    ends = curves.groupby("solver").tail(1).assign(ratio=ratio["scale"]["domain"][1])
    curves = pd.concat([curves, ends]).assign(label=lambda rows: rows.pop("solver").map(labels))
    axis = {"title": "Problems certified", "format": "%", "tickCount": 5}
    share = quantity("share", scale={"domain": [0, 1]}, axis=axis)
    # A marker halfway up each curve tells the solvers apart without their colours.
    halfway = curves["share"] >= curves.groupby("label")["share"].transform("max") / 2
    markers = curves[halfway].drop_duplicates("label").copy()
    markers["Within"] = markers["ratio"].map(format_ratio)
    markers["Problems"] = markers["share"].map(format_share)
    style = styles.encode(labels)
    spec = lines_and_points(curves, markers, style, "Within", "Problems", x=ratio, y=share)
    spec["layer"][0]["mark"] |= {"interpolate": "step-after", "strokeWidth": 2}
    spec["layer"][1]["mark"] |= {"size": 90, "opacity": 1}
    return spec


def _convergence(steps: pd.DataFrame, styles: Styles) -> Spec:
    labels = styles.labels(steps["solver"])
    rows = pd.DataFrame(
        {
            "label": steps["solver"].map(labels),
            "error": steps["error"].clip(lower=SMALLEST_GAP),
            "time_s": steps["time_s"],
            "Setting": steps["setting"].map(format_tolerance),
            "Gap": steps["error"].map(format_gap),
            "Time": steps["time_s"].map(format_seconds),
        }
    )
    target = gap_asked(steps["tolerance"].iloc[0])
    span = pd.Series([*rows["error"], target], name="error")
    gap = log_axis(span, "Relative gap (or infeasibility, if larger)", format_tolerance)
    axes = {"x": gap, "y": log_axis(rows["time_s"], "Time", time_tick)}
    solves = lines_and_points(rows, rows, styles.encode(labels), "Setting", "Gap", "Time", **axes)
    return with_target(solves, target, "x", gap)


def _growth(trials: pd.DataFrame, resource: _Resource, styles: Styles) -> Spec:
    labels, fitted = styles.labels(trials["solver"]), []
    for solver in labels:
        rows = trials[trials["solver"] == solver]
        sizes = rows["n_samples"]
        if law := fit_power_law(sizes, rows[resource.column]):
            labels[solver] += f"  n^{law.exponent:z.1f}"
            fitted += [(labels[solver], n, law.predict(n)) for n in (sizes.min(), sizes.max())]
    lines = pd.DataFrame(fitted, columns=["label", "Rows", "value"])
    points = pd.DataFrame(
        {
            "label": trials["solver"].map(labels),
            "Rows": trials["n_samples"],
            "value": trials[resource.column],
            resource.name: trials[resource.column].map(resource.format),
        }
    )
    values = pd.concat([points["value"], lines["value"]])
    x = log_axis(points["Rows"], "Training rows, n", "{:,.0f}".format)
    y = log_axis(values, resource.axis_title, resource.tick)
    return lines_and_points(lines, points, styles.encode(labels), "Rows", resource.name, x=x, y=y)

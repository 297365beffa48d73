"""Charts of how good the answers are: a row for each solver, and a point for each trial."""

from collections.abc import Callable

import pandas as pd

from svmbench.analysis.profiles import evenly_spaced
from svmbench.presentation.charts import (
    POINT,
    ROW_HEIGHT,
    SMALLEST_GAP,
    Chart,
    Styles,
    chart,
    data,
    log_axis,
    quantity,
    solver_rows,
    tooltip,
)
from svmbench.presentation.text import format_gap, format_share, format_tolerance
from svmbench.presentation.theme import Spec
from svmbench.report.grid import case_labels

_MOST_POINTS = 60

_AGREEMENTS = {
    "sv_jaccard": "Support vectors shared with the reference",
    "prediction_agreement": "Predictions shared with the reference",
}
_RESIDUALS = {
    "gap": "Relative duality gap",
    "primal_infeasibility": "Primal infeasibility",
    "dual_infeasibility": "Dual infeasibility",
    "complementarity": "Complementarity",
}


def agreement_chart(frame: pd.DataFrame, styles: Styles) -> Chart:
    specs = {}
    for column, title in _AGREEMENTS.items():
        if (frame[column] < 1).any():
            rows = _points(frame, column, format_share)
            scale = {"domainMax": 1, "zero": False, "padding": 8}
            axis = {"title": title, "format": "~%", "tickCount": 5}
            specs[title] = _strips(rows, quantity("value", scale=scale, axis=axis), styles)
    caption = "A point for each trial. Further right is closer." + _thinning(frame)
    return chart("agreement", "Agreement with the reference", caption, specs)


def feasibility_chart(frame: pd.DataFrame, styles: Styles) -> Chart:
    specs = {}
    for column, title in _RESIDUALS.items():
        if (frame[column] > SMALLEST_GAP).any():
            rows = _points(frame, column, format_gap)
            rows["value"] = rows["value"].clip(SMALLEST_GAP, 1 / SMALLEST_GAP)
            specs[title] = _strips(rows, log_axis(rows["value"], title, format_tolerance), styles)
    caption = (
        "A point for each answer, certified or not. Further left is better, and anything below "
        f"{SMALLEST_GAP:g} is drawn there.{_thinning(frame)}"
    )
    return chart("feasibility", "Gap and feasibility", caption, specs)


def _thinning(frame: pd.DataFrame) -> str:
    if not frame["solver"].value_counts().gt(_MOST_POINTS).any():
        return ""
    return f" Each row shows {_MOST_POINTS} evenly spaced trials, from the best to the worst."


def _points(frame: pd.DataFrame, column: str, written: Callable[[float], str]) -> pd.DataFrame:
    values = frame[column].dropna().sort_values(kind="stable")
    kept = pd.concat(
        own.iloc[evenly_spaced(len(own), _MOST_POINTS)]
        for _, own in values.groupby(frame["solver"])
    )
    rows = frame[["solver"]].assign(Problem=case_labels(frame), Status=frame["status"])
    return rows.loc[kept.index].assign(value=kept, Value=kept.map(written))


def _strips(rows: pd.DataFrame, axis: Spec, styles: Styles) -> Spec:
    labels = styles.labels(rows["solver"])
    return {
        "data": data(rows.assign(label=rows["solver"].map(labels)).drop(columns="solver")),
        "height": ROW_HEIGHT * len(labels),
        "mark": {**POINT, "opacity": 0.6},
        "encoding": {
            "x": axis,
            "y": solver_rows(labels),
            **styles.encode(labels, legend=False),
            "tooltip": tooltip("label", "Problem", "Status", "Value"),
        },
    }

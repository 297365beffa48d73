"""One look for every chart.

Charts are Vega-Lite specifications written as plain dictionaries. Altair builds the same thing,
but importing it and validating against its schema would take longer than the rest of a report.
"""

from typing import Any

Spec = dict[str, Any]

INK, MUTED, RULE = "#1c2430", "#5a6472", "#e3e6ea"
ALERT, GOOD = "#a33f00", "#00704f"

PALETTE = (
    # Okabe and Ito's colours, which readers with any common colour blindness can tell apart,
    # without their yellow, which is too faint on white.
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000"),
    # From Paul Tol's muted scheme. So many hues need the help of shapes.
    *("#999933", "#882255", "#332288", "#888888"),
)
SHAPES = (
    *("circle", "square", "triangle-up", "diamond"),
    *("cross", "triangle-down", "triangle-right", "triangle-left"),
)

_TITLES = {"titleColor": INK, "titleFontSize": 12, "titleFontWeight": 600}
_LABELS = {"labelColor": MUTED, "labelFontSize": 11}
CHART_CONFIG: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "title": {"color": INK, "fontSize": 14, "anchor": "start", "subtitleColor": MUTED},
    "axis": {**_TITLES, **_LABELS, "gridColor": RULE, "domainColor": MUTED, "tickColor": MUTED},
    "legend": {**_TITLES, **_LABELS, "labelColor": INK, "labelFontSize": 12, "symbolOpacity": 1},
    "range": {"category": list(PALETTE)},
}


def themed(spec: Spec) -> Spec:
    """A chart with the project's look."""
    config = dict(CHART_CONFIG)
    for key, own in spec.get("config", {}).items():
        config[key] = {**config.get(key, {}), **own} if isinstance(own, dict) else own
    return {**spec, "config": config}

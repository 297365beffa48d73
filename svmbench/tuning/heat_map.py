"""The grid's scores as a heat map."""

import numpy as np

from svmbench._util.wording import printable, value_text
from svmbench.presentation import charts
from svmbench.presentation.theme import INK, Spec
from svmbench.tuning.output import setting_text
from svmbench.tuning.search import Search

_CELL_WIDTH, _CELL_HEIGHT = 62, 34


def heat_map(search: Search) -> Spec:
    """The first two parameters that vary, with the others at their best values."""
    best = search.best
    assert best
    axes = search.grid.axes[best.setting["kernel"]]
    across, *rest = [name for name, axis in axes.items() if len(axis.values) > 1] or list(axes)[:1]
    down = "gamma" if "gamma" in rest else next(iter(rest), "kernel")
    fixed = {name: value for name, value in best.setting.items() if name not in (across, down)}
    fixed["kernel"] = best.setting["kernel"]
    shown = [each for each in search.results if fixed.items() <= each.setting.items()]
    means = np.array([each.mean for each in shown])
    # Hopeless settings would take up the whole scale, and hide the differences that matter.
    low = min(float(np.nanpercentile(means, 20)), best.mean - 1e-3 * abs(best.mean) - 1e-12)
    cells = {
        across: [value_text(each.setting[across]) for each in shown],
        down: [value_text(each.setting[down]) for each in shown],
        "score": means,
        "text": ["–" if np.isnan(mean) else f"{mean:.4g}" for mean in means],
        "ink": ["white" if mean > (low + best.mean) / 2 else INK for mean in means],
        "best": [each is best for each in shown],
    }

    def axis(name: str, step: int) -> Spec:
        values = axes[name].values[::step] if name in axes else [best.setting[name]]
        order = {"domain": [value_text(value) for value in values]}
        return {"field": name, "type": "ordinal", "scale": order, "axis": {"labelAngle": 0}}

    colours = {"scheme": "blues", "domain": [low, best.mean], "clamp": True}
    return {
        "title": {
            "text": f"{printable(search.problem.dataset.name)}: mean {search.metric} over "
            f"{search.folds} folds",
            "subtitle": f"Best: {setting_text(best.setting)}",
            "offset": 12,
        },
        "data": charts.data(cells),
        "width": {"step": _CELL_WIDTH},
        "height": {"step": _CELL_HEIGHT},
        "padding": 16,
        "encoding": {"x": axis(across, 1), "y": axis(down, -1)},
        "layer": [
            {
                "mark": "rect",
                "encoding": {"color": charts.quantity("score", scale=colours, title=search.metric)},
            },
            {
                "mark": {"type": "rect", "filled": False, "stroke": "#e69f00", "strokeWidth": 3},
                "transform": [{"filter": "datum.best"}],
            },
            {
                "mark": {"type": "text", "fontSize": 11},
                "encoding": {
                    "text": {"field": "text", "type": "nominal"},
                    "fill": {"field": "ink", "type": "nominal", "scale": None},
                },
            },
        ],
    }

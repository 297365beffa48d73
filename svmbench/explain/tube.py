"""A regression's tube among its rows: along its one feature, or else along the prediction."""

import numpy as np

from svmbench.explain import marks
from svmbench.explain.figures import outside, tube_epsilon
from svmbench.explain.regions import View
from svmbench.explain.solved import Solved
from svmbench.formulation import Array
from svmbench.formulation.matrices import to_dense
from svmbench.presentation.charts import category, tooltip
from svmbench.presentation.text import count_of
from svmbench.presentation.theme import INK, Spec

_HEIGHT, _CURVE_POINTS = 400, 400
_INSIDE, _EDGE, _OUTSIDE = "inside the tube", "on its edge", "outside it"
_COLOURS = {_INSIDE: marks.BLUE, _EDGE: "#009e73", _OUTSIDE: marks.RED}


def tube_chart(solved: Solved) -> tuple[Spec, list[str]]:
    """The chart, and notes for its subtitle."""
    model, proof = solved.model, solved.dual
    assert model
    epsilon, beyond = tube_epsilon(solved), outside(solved)
    one_feature = model.width == 1 and model.kernel.name != "precomputed"
    points = {
        name: np.column_stack([to_dense(part.X) if one_feature else part.values, part.y])
        for name, part in solved.parts.items()
        if name in beyond
    }
    everything = np.vstack(list(points.values()))
    centre, span = marks.padded(
        everything if one_feature else everything.reshape(-1, 1).repeat(2, 1)
    )
    view = View(centre - span / 2, centre + span / 2, _HEIGHT)
    xs = np.linspace(view.low[0], view.high[0], _CURVE_POINTS if one_feature else 2)
    band, lines = _tube(xs, model.predict(xs[:, None]) if one_feature else xs, epsilon, view)
    panels = []
    for name, own in points.items():
        places = np.where(beyond[name], _OUTSIDE, _INSIDE)
        more = {}
        if name == "training":
            more["row"] = solved.row_numbers
            if proof:
                places[proof.support & ~beyond[name]] = _EDGE
        title = (
            f"{name.capitalize()}: {beyond[name].sum():,} of {count_of(len(own), 'row')} outside"
        )
        panels.append((title, [band, _rows(own, view, place=places, **more), lines]))
    target = marks.label(solved.problem.dataset.examples.label_name or "Target")
    titles = [marks.feature_title(solved, 0) if one_feature else "Prediction, f(x)", target]
    chart = marks.side_by_side(panels, titles, (view.low, view.high), _HEIGHT)
    return chart, marks.sampling_notes(solved)


def _tube(xs: Array, values: Array, epsilon: float, view: View) -> tuple[Spec, Spec]:
    """The tube's tint, and its three lines."""
    low, middle, high = (np.column_stack([xs, values + side * epsilon]) for side in (-1, 0, 1))
    band = view.tint(np.vstack([low, high[::-1]]), marks.BLUE, 0.12)
    names = ["f(x)", f"tube, f(x) ± {float(f'{epsilon:.4g}'):,g}"]
    side = np.repeat([-1, 0, 1], xs.size)
    lines = {
        "data": view.data(np.vstack([low, middle, high]), side=side, line=np.take(names, side)),
        "mark": marks.PATH | {"stroke": INK},
        "encoding": {
            "detail": {"field": "side", "type": "nominal"},
            "strokeDash": marks.line_style(*names),
            "strokeWidth": {"condition": {"test": "datum.side == 0", "value": 1.8}, "value": 1},
        },
    }
    return band, lines


def _rows(points: Array, view: View, **columns: Array) -> Spec:
    drawn = marks.thinned(columns["place"])
    size = max(marks.largest_area(drawn.size) / 4, 14)
    legend = {"title": "Row", "symbolStrokeWidth": 0, "symbolSize": 100}
    return {
        "data": view.data(points[drawn], **{name: own[drawn] for name, own in columns.items()}),
        "mark": {"type": "point", "filled": True, "opacity": 0.8, "aria": False, "size": size},
        "encoding": {
            "fill": category("place", _COLOURS, legend=legend),
            "tooltip": tooltip("x", "y", *columns),
        },
    }

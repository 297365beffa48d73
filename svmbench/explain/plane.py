"""A classifier or a one-class model of two features: its regions, under the rows."""

from typing import Any

import numpy as np

from svmbench.explain import marks
from svmbench.explain.figures import row_alpha
from svmbench.explain.regions import View, model_layers
from svmbench.explain.solved import Part, Solved
from svmbench.formulation import Array, Task
from svmbench.formulation.matrices import to_dense
from svmbench.presentation.charts import category, quantity, tooltip
from svmbench.presentation.text import count_of
from svmbench.presentation.theme import INK, Spec

_CROSS = "M-1,-.6L-.6,-1L0,-.4L.6,-1L1,-.6L.4,0L1,.6L.6,1L0,.4L-.6,1L-1,.6L-.4,0Z"


def plane_chart(solved: Solved) -> tuple[Spec, list[str]]:
    """The chart, and notes for its subtitle."""
    view = _view(np.vstack([to_dense(X) for X, _ in solved.rows.values()]))
    colours = list(marks.class_colours(solved).values())
    notes = marks.sampling_notes(solved) + ["Colours repeat."] * (len(set(colours)) < len(colours))
    tints, lines = model_layers(solved.model, colours, view) if solved.model else ([], [])
    panels = [_training_panel(solved, view)]
    if test := solved.parts.get("test"):
        panels.append(_test_panel(solved, test, view))
    layered = [(title, [*tints, *layers, *lines]) for title, layers in panels]
    titles = [marks.feature_title(solved, column) for column in (0, 1)]
    return marks.side_by_side(layered, titles, (view.low, view.high), view.height), notes


def _view(points: Array) -> View:
    centre, span = marks.padded(points)
    shape = span[1] / span[0]
    height = int(marks.WIDTH * np.clip(shape, 0.65, 1.0))
    # Equal units on both axes show the margin's true width, unless the features' scales differ.
    if 0.25 < shape < 4:
        span = np.array([marks.WIDTH, height]) * max(span[0] / marks.WIDTH, span[1] / height)
    return View(centre - span / 2, centre + span / 2, height)


def _training_panel(solved: Solved, view: View) -> tuple[str, list[Spec]]:
    X, y = to_dense(solved.qp.X), solved.rows["training"][1]
    proof, part = solved.dual, solved.parts.get("training")
    if y is None:
        y = part.predicted if part else np.ones(len(X))
    support = proof.support if proof else np.zeros(y.size, bool)
    drawn = marks.thinned(2 * y + support)
    plain, ringed = drawn[~support[drawn]], drawn[support[drawn]]
    area = marks.largest_area(drawn.size)
    dots = _points(solved, view, X[plain], y[plain], row=solved.row_numbers[plain])
    dots["mark"] |= {"size": max(area / 7, 12), "opacity": 0.7}
    title = f"Training: {count_of(y.size, 'row')}"
    if part and solved.task is Task.NOVELTY:
        title += f", {np.count_nonzero(part.predicted < 0):,} outside"
    if not (proof and ringed.size):
        return title, [dots]
    alpha = row_alpha(proof)[ringed]
    rings = _points(solved, view, X[ringed], y[ringed], row=solved.row_numbers[ringed], α=alpha)
    rings["mark"] |= {"stroke": INK, "strokeWidth": 1 if ringed.size < 300 else 0.4}
    largest = min(area, marks.largest_area(8 * ringed.size))
    meaning = "Support vector, α" if len(solved.qp) == 1 else "Support vector, largest α"
    rings["encoding"]["size"] = _size("α", meaning, alpha, largest, INK)
    return f"{title}, {count_of(int(support.sum()), 'support vector')}", [dots, rings]


def _test_panel(solved: Solved, test: Part, view: View) -> tuple[str, list[Spec]]:
    y = test.predicted if test.y is None else test.y
    right = y == test.predicted
    drawn = marks.thinned(2 * y + right)
    drawn = drawn[np.argsort(~right[drawn], kind="stable")]  # mistakes on top
    area, columns, encoding = marks.largest_area(y.size), {}, {}
    if len(solved.qp) == 1:
        columns["confidence"] = confidence = np.abs(test.values[drawn])
        encoding["size"] = _size("confidence", "Confidence, |f(x)|", confidence, area, "white")
    if test.y is None:
        title = f"Test: {count_of(y.size, 'row')}, {np.count_nonzero(y < 0):,} outside"
    else:
        title = f"Test: {right.sum():,} of {count_of(y.size, 'row')} right"
        columns["prediction"] = np.where(right[drawn], "right", "wrong")
        shapes, legend = {"right": "circle", "wrong": _CROSS}, _legend_below("Prediction", INK)
        wrong = {"test": "datum.prediction == 'wrong'", "value": INK}
        encoding["shape"] = category("prediction", shapes, legend=legend)
        encoding["stroke"] = {"condition": wrong, "value": "white"}
    layer = _points(solved, view, to_dense(test.X)[drawn], y[drawn], **columns)
    layer["mark"] |= {"strokeWidth": 0.6, "size": area / 3}
    layer["encoding"] |= encoding
    return title, [layer]


def _points(solved: Solved, view: View, X: Array, y: Array, **more: Array) -> Spec:
    colours = marks.class_colours(solved)
    columns = {"class": np.take(list(colours), solved.positions(y)), **more}
    title = "Predicted" if solved.split.y is None and solved.split.y_test is None else "Class"
    legend = {"title": title, "symbolStrokeWidth": 0, "symbolSize": 100}
    return {
        "data": view.data(X, **columns),
        "mark": {"type": "point", "filled": True, "opacity": 0.85, "aria": False},
        "encoding": {
            "fill": category("class", colours, legend=legend),
            "tooltip": tooltip(*columns),
        },
    }


def _size(field: str, title: str, values: Array, largest: float, stroke: str) -> Spec:
    top = float(values.max()) or 1.0
    steps = [float(f"{top * share:.2g}") for share in (0.1, 0.5, 1)]
    scale = {"domain": [0, max(top, steps[-1])], "range": [max(largest / 6, 14), largest]}
    labels = {"values": steps, "format": ",.2~r" if 1e-3 < top < 1e6 else ".1~e"}
    return quantity(field, scale=scale, legend=_legend_below(title, stroke) | labels)


def _legend_below(title: str, stroke: str) -> dict[str, Any]:
    symbols = {"symbolFillColor": "#aab1bb", "symbolStrokeColor": stroke, "symbolStrokeWidth": 0.6}
    return {"title": title, "orient": "bottom", "direction": "horizontal", **symbols}

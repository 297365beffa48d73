"""Several classes in any number of features: which class's region each class's rows fall in."""

import numpy as np

from svmbench.explain import marks
from svmbench.explain.solved import Solved
from svmbench.formulation import Array
from svmbench.presentation.charts import data, quantity, tooltip
from svmbench.presentation.text import count_of
from svmbench.presentation.theme import INK, RULE, Spec

_MOST_CLASSES = 30


def confusion_chart(solved: Solved) -> tuple[Spec, list[str]]:
    """A confusion matrix for each part, and notes for the subtitle."""
    names = np.array(list(marks.class_colours(solved)))
    parts = {name: part for name, part in solved.parts.items() if part.y is not None}
    counts = {name: np.zeros((names.size, names.size), int) for name in parts}
    for name, part in parts.items():
        np.add.at(counts[name], (solved.positions(part.y), solved.positions(part.predicted)), 1)
    total = np.sum(list(counts.values()), axis=0)
    mistakes = total.sum(axis=0) + total.sum(axis=1) - 2 * total.diagonal()
    shown = np.sort(np.argsort(-mistakes, kind="stable")[:_MOST_CLASSES])
    panels = [
        _matrix(own, shown, names)
        | {
            "title": marks.panel_title(
                f"{name.capitalize()}: {own.trace():,} of {count_of(own.sum(), 'row')} right"
            )
        }
        for name, own in counts.items()
    ]
    notes = [f"The {shown.size} most confused of {names.size:,} classes are shown."]
    return {"hconcat": panels, "spacing": 28}, notes if shown.size < names.size else []


def _matrix(counts: Array, shown: Array, names: Array) -> Spec:
    actual, predicted = (shown[at] for at in counts[np.ix_(shown, shown)].nonzero())
    rows = counts[actual, predicted]
    share = (rows / counts.sum(axis=1)[actual]).round(4)
    cells = {"class": names[actual], "predicted": names[predicted], "rows": rows, "share": share}
    cell = float(np.clip(marks.WIDTH / shown.size, 22, 80))
    scale = {"domain": names[shown].tolist()}
    axis = {"ticks": False, "domain": False, "labelPadding": 6, "labelOverlap": False}
    slanted = {"labelAngle": -40 if 7 * max(map(len, names[shown])) > cell else 0}
    right = "datum['class'] == datum.predicted"
    tiles = {
        "mark": {"type": "rect", "stroke": "white"},
        "encoding": {
            "fill": {"condition": {"test": right, "value": marks.BLUE}, "value": marks.RED},
            # The root keeps a rare mistake visible.
            "fillOpacity": quantity(
                "share", scale={"type": "sqrt", "domain": [0, 1], "range": [0.1, 0.7]}, legend=None
            ),
            "tooltip": tooltip(*cells),
        },
    }
    numbers = {
        "mark": {"type": "text", "fill": INK, "fontSize": min(cell / 2.5, 13)},
        "encoding": {"text": quantity("rows", format=",d")},
    }
    return {
        "width": cell * shown.size,
        "height": cell * shown.size,
        "view": {"stroke": RULE},
        "data": data(cells),
        "encoding": {
            channel: {"field": field, "type": "nominal", "title": field.capitalize()}
            | {"scale": scale, "axis": own}
            for channel, field, own in (("x", "predicted", axis | slanted), ("y", "class", axis))
        },
        "layer": [tiles, numbers],
    }

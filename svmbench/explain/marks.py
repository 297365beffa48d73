"""What the plots of a solution have in common: colours, lines, panels and samples of rows."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from svmbench.explain.solved import Solved
from svmbench.formulation import Array, Task
from svmbench.presentation.charts import category, quantity
from svmbench.presentation.text import printable, shorten
from svmbench.presentation.theme import INK, PALETTE, RULE, Spec

BLUE, RED = PALETTE[0], PALETTE[3]
WIDTH = 480
PATH: Spec = {"type": "line", "clip": True, "order": False, "aria": False}
MOST_POINTS = 1500
_FEWEST_OF_A_KIND = 25
_MANY_COLOURS = [colour for colour in PALETTE if colour != "#000000"]  # black would hide outlines


def class_colours(solved: Solved) -> dict[str, str]:
    """By the classes' names, in order, and distinct however they are cut."""
    names = [label(name, 24) for name in solved.problem.dataset.classes]
    if len(set(names)) < len(names):
        names = [f"{at}: {name}" for at, name in enumerate(names, start=1)]
    two = (RED, BLUE) if solved.task is Task.NOVELTY else (BLUE, RED)
    return dict(zip(names, cycle(two if len(names) == 2 else _MANY_COLOURS)))


def label(text: str, width: int = 60) -> str:
    return shorten(printable(text), width)


def feature_title(solved: Solved, column: int) -> str:
    scale = solved.problem.source.scale
    name = label(solved.split.feature_names[column])
    return name if scale == "none" else f"{name} (scale {scale})"


def line_style(solid: str, *dashed: str) -> Spec:
    """The encoding of the field ``line``."""
    legend = {"title": "Model", "symbolStrokeColor": INK, "symbolSize": 400, "labelLimit": 220}
    return category("line", {solid: [1, 0]} | dict.fromkeys(dashed, (5, 4)), legend=legend)


def panel_title(text: str) -> Spec:
    return {"text": text, "fontSize": 12, "fontWeight": 600, "frame": "group", "offset": 6}


def side_by_side(
    panels: Sequence[tuple[str, list[Spec]]],
    titles: Sequence[str],
    corners: tuple[Array, Array],
    height: int,
) -> Spec:
    """Titled panels of layers, with the same axes for the fields ``x`` and ``y``."""
    axes: dict[str, Any] = {
        channel: quantity(
            channel,
            title=title,
            scale={"domain": [low, high], "nice": False, "zero": False},
            axis={"grid": False, "tickCount": 6, "labelFlush": False, "labelOverlap": True},
        )
        for channel, title, low, high in zip("xy", titles, *corners, strict=True)
    }
    frame = {"width": WIDTH, "height": height, "view": {"stroke": RULE}, "encoding": axes}
    return {
        "hconcat": [frame | {"title": panel_title(title), "layer": own} for title, own in panels],
        "spacing": 28,
        "resolve": {"scale": {"size": "independent", "shape": "independent"}},
    }


def padded(points: Array) -> tuple[Array, Array]:
    """The centre of a box around some points, and its span with room to spare."""
    low, high = points.min(axis=0), points.max(axis=0)
    centre = (low + high) / 2
    return centre, 1.16 * np.where(high > low, high - low, np.maximum(np.abs(centre), 1))


def largest_area(points: int) -> float:
    """Marks shrink as they multiply."""
    return float(np.clip(2400 / np.sqrt(points), 36, 300))


def thinned(kinds: Array) -> Array:
    """About `MOST_POINTS` rows with some of each kind, shuffled so that none hides another."""
    order = np.random.default_rng(0).permutation(kinds.size)
    kept = np.arange(kinds.size) < MOST_POINTS
    for kind in np.unique(kinds):
        kept[np.flatnonzero(kinds[order] == kind)[:_FEWEST_OF_A_KIND]] = True
    return order[kept]


def sampling_notes(solved: Solved) -> list[str]:
    sampled = max(X.shape[0] for X, _ in solved.rows.values()) > MOST_POINTS
    return ["A sample is drawn, favouring rare kinds of row."] if sampled else []

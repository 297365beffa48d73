"""A model's regions in the plane of two features, as tints and lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from contourpy import contour_generator

from svmbench.explain import marks
from svmbench.formulation import Array, Model, Task
from svmbench.formulation.svms.variables import class_pairs
from svmbench.presentation.charts import data
from svmbench.presentation.theme import INK, Spec

_KERNEL_VALUES_FOR_GRID = 2e8
_BOUNDARY, _MARGINS = "boundary, f(x) = 0", "margins, f(x) = ±1"
_VOTE = "boundary of the vote"


@dataclass(frozen=True, eq=False)
class View:
    """The part of the plane that is shown, and its height in pixels."""

    low: Array
    high: Array
    height: int

    def data(self, points: Array, **more: Any) -> Spec:
        """Coordinates, with no more digits than a picture can use, and any other columns."""
        digits = (4 - np.floor(np.log10(self.high - self.low))).astype(int)
        return data({"x": points[:, 0].round(digits[0]), "y": points[:, 1].round(digits[1])} | more)

    def tint(self, outline: Array, colour: str, opacity: float) -> Spec:
        filled = {"fill": colour, "fillOpacity": opacity, "strokeWidth": 0}
        return {"data": self.data(outline), "mark": marks.PATH | filled}


def model_layers(model: Model, colours: Sequence[str], view: View) -> tuple[list[Spec], list[Spec]]:
    """The tints that go under the points, and the lines that go over them.

    ``colours`` are those of the model's classes, or of the outside and the inside.
    """
    side = int(np.clip(np.sqrt(_KERNEL_VALUES_FOR_GRID / (model.support.size or 1)), 48, 160))
    if model.planes is not None and len(colours) == 2:
        side = 16  # straight lines are exact on any grid
    # The grid overhangs the view, so that the outlines close out of sight.
    overhang = (view.high - view.low) / 50
    xs, ys = np.linspace(view.low - overhang, view.high + overhang, side).T
    grid = np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1).reshape(-1, 2)
    names = [_VOTE] if len(colours) > 2 else [_BOUNDARY]
    names += [_MARGINS] * (model.classes.size == 2)
    opacity = 0.12 / len(names)
    tints, lines = [], []
    for position, depth, line in _regions(model, grid):
        if loops := outlines(xs, ys, depth.reshape(side, side)):
            tints.append(view.tint(_joined(loops), colours[position], opacity))
            if line:
                lines.append(_line(loops, line, names, view))
    return tints, lines


def _regions(model: Model, grid: Array) -> Iterator[tuple[int, Array, str | None]]:
    """Each region's class, values that are positive within it, and the line around it, if any."""
    if model.classes.size > 2:
        depths = model.summarised(grid, lambda values: _depths(model, values))
        yield from ((position, depth, _VOTE) for position, depth in enumerate(depths.T))
        return
    values = model.decision_function(grid)
    yield 1, values, _BOUNDARY
    if model.task is Task.CLASSIFICATION:
        yield from ((0, -values, None), (0, -values - 1, _MARGINS), (1, values - 1, _MARGINS))


def _depths(model: Model, values: Array) -> Array:
    """For each class, |f| of the pair that keeps a point in it or, negated, out of it.

    Votes jump from one grid point to the next, and would give a staircase. These values pass
    through zero on the pair's own boundary.
    """
    count, points = model.classes.size, np.arange(len(values))
    pair_of = np.zeros((count, count), np.intp)
    pair_of[class_pairs(count)] = np.arange(values.shape[1])
    winners = model.classes.searchsorted(model.predictions(values))
    against = np.abs(np.take_along_axis(values, (pair_of + pair_of.T)[winners], axis=1))
    against[points, winners] = np.inf
    depths = -against
    depths[points, winners] = against.min(axis=1)
    return depths


def outlines(xs: Array, ys: Array, values: Array) -> list[Array]:
    """Closed loops around where ``values[i, j]``, at ``xs[i]`` and ``ys[j]``, is above 0.

    Holes run the other way round, so that filling all the loops as one path leaves them empty.
    """
    regions: Any = contour_generator(xs, ys, values.T, fill_type="OuterOffset").filled(0, np.inf)
    return [
        loop
        for points, starts in zip(*regions, strict=True)
        for loop in np.split(points, starts[1:-1])
    ]


def _joined(loops: list[Array]) -> Array:
    # Going back to one point after each loop joins them in one path and adds no area.
    return np.vstack([part for loop in loops for part in (loop, loops[0][:1])])


def _line(loops: list[Array], line: str, names: list[str], view: View) -> Spec:
    loop = np.repeat(np.arange(len(loops)), [len(points) for points in loops])
    return {
        "data": view.data(np.vstack(loops), loop=loop, line=line),
        "mark": marks.PATH
        | {"stroke": INK, "strokeWidth": 1.8 if line == _BOUNDARY else 1, "strokeJoin": "round"},
        "encoding": {
            "detail": {"field": "loop", "type": "nominal"},
            "strokeDash": marks.line_style(*names),
        },
    }

"""Each kind of model in its own terms, as the named lines of `solve`'s text."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from svmbench.analysis.scores import ACCURACY, SCORES
from svmbench.explain import figures
from svmbench.explain.solved import Solved
from svmbench.explain.target_scale import as_flags, suited_settings, units_remark
from svmbench.formulation import Array, Model, Task
from svmbench.formulation.outliers import compute_robust_std
from svmbench.presentation.text import count_of, format_share, listing

_Facts: TypeAlias = Iterator[tuple[str, str]]

_FAR_FROM_SCALE = 10
_VIOLATING = {
    Task.CLASSIFICATION: "short of the margin",
    Task.REGRESSION: "outside the tube",
    Task.NOVELTY: "clearly outside",
}


def model_facts(solved: Solved) -> _Facts:
    model = solved.model
    assert model
    if len(solved.qp) > 1:
        yield from _vote(solved)
        return
    own = {Task.CLASSIFICATION: _classifier, Task.REGRESSION: _tube, Task.NOVELTY: _region}
    yield from own[solved.task](solved, model)
    for low, high in figures.nu_bounds(solved):
        whole = "the rows" if np.ptp(solved.qp.ub) == 0 else "the rows' weight"
        short = f"{format_share(low)} of {whole} {_VIOLATING[solved.task]}"
        nu = f"ν = {solved.qp.formulation.nu:g}"
        yield "ν's bounds", f"{short} ≤ {nu} ≤ {format_share(high)} support vectors"


def score_facts(solved: Solved) -> _Facts:
    for name, part in solved.parts.items():
        shown = [
            f"{score.title} {_share(part.right) if score is ACCURACY else score.format(value)}"
            for score in SCORES
            if (value := part.scores.get(score.name)) is not None
        ]
        if shown:
            yield name, ", ".join(shown)


def _classifier(solved: Solved, model: Model) -> _Facts:
    negative, positive = solved.class_names(model.classes)
    yield "classes", f"{positive} where f(x) ≥ 0, else {negative}"
    yield "bias", f"{model.bias:z.7g}"
    if (proof := solved.dual) and "nu" in solved.qp.formulation.parameters:
        r = solved.qp.formulation.scale(proof.offsets)[0]
        yield "margin r", f"{r:.7g}, by which α is divided so that the margins lie at f(x) = ±1"
    if np.isfinite(model.margin_width):
        space = " in the kernel's feature space" if model.planes is None else ""
        yield "margin width", f"{model.margin_width:.7g}{space}"


def _tube(solved: Solved, model: Model) -> _Facts:
    epsilon = figures.tube_epsilon(solved)
    origin = ", which ν chose" if "nu" in solved.qp.formulation.parameters else ""
    yield "bias", f"{model.bias:z.7g}"
    yield "tube", f"f(x) ± {epsilon:.7g}{origin}. An error inside it costs nothing"
    yield "tube width", f"{2 * epsilon:.7g}, in the target's units"
    yield from _outside(solved)
    svm, spread = solved.qp.formulation, compute_robust_std(solved.qp.labels)
    too_flat = spread > _FAR_FROM_SCALE * svm.C and solved.parts["training"].scores["r2"] < 0.5
    if too_flat or ("epsilon" in svm.parameters and epsilon > spread):
        flags = as_flags(suited_settings(spread, svm.parameters))
        yield "advice", f"{units_remark(spread)}. Try {flags}"


def _region(solved: Solved, model: Model) -> _Facts:
    yield "region", "normal where f(x) > 0, else novel"
    yield "bias", f"{model.bias:z.7g}, which is −ρ"
    yield from _outside(solved)
    proof = solved.dual
    if proof and (on_edge := int((proof.active & ~figures.violating(proof)).sum())):
        yield "on the boundary", f"{count_of(on_edge, 'training row')}, which may fall either side"


def _vote(solved: Solved) -> _Facts:
    names = solved.class_names(solved.qp.classes)
    yield "classes", f"{listing(names, 12)}. The most votes win, and the earlier class in a tie"
    if proof := solved.dual:
        yield "support vectors", f"{_share(proof.support)} of the rows, in at least one pair"


def _outside(solved: Solved) -> _Facts:
    for name, rows in figures.outside(solved).items():
        yield f"{name} rows outside", _share(rows)


def _share(rows: Array) -> str:
    return f"{format_share(rows.mean())} ({rows.sum():,}/{rows.size:,})"

"""The figures that describe each kind of model, which its text, JSON and plot share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svmbench.explain.solved import Solved
from svmbench.formulation import Array, Certificate, Task
from svmbench.formulation.problem import sum_by_row
from svmbench.formulation.svms.variables import class_pairs

_AT_BOUND = 1 - 1e-6


class NuBounds(NamedTuple):
    """Shares of the training rows' weight. At the optimum, ν lies between them."""

    violating: float
    supporting: float


class Pair(NamedTuple):
    """One problem of a family.

    ``variables`` are those of its support vectors, if there is an α. ``mistakes`` counts its rows
    that it puts in the other class.
    """

    classes: tuple[str, str]
    rows: int
    variables: Array | None
    mistakes: int
    bias: float
    margin_width: float
    gap: float


def at_bound(proof: Certificate) -> Array:
    """Which variables have α at its upper bound."""
    return proof.alpha >= _AT_BOUND * proof.qp.ub


def violating(proof: Certificate) -> Array:
    """Which variables' rows are short of the margin, or outside the tube or the region.

    A row on the edge is a little to either side in any inexact answer. At the optimum either its
    violation or its α's room below the bound is zero, so the larger of the two decides.
    """
    return 1 - proof.margins > np.maximum(1 - proof.alpha / proof.qp.ub, 1 - _AT_BOUND)


def nu_bounds(solved: Solved) -> list[NuBounds]:
    """For each problem, if the formulation has a ν."""
    qp, proof = solved.qp, solved.dual
    if proof is None or "nu" not in qp.formulation.parameters:
        return []
    marked, weights, starts = [violating(proof), proof.active], qp.ub, qp.edges[:-1]
    if qp.formulation.is_regression:
        marked, weights = [sum_by_row(one, qp.gram.n) for one in marked], weights[: qp.gram.n]
    totals = np.add.reduceat(weights, starts)
    shares = (np.add.reduceat(weights * chosen, starts) / totals for chosen in marked)
    return list(map(NuBounds, *shares))


def tube_epsilon(solved: Solved) -> float:
    """Half of the tube's width. ν-SVR finds its own, as the multiplier of Σ(α + α*) = CνW."""
    settings = solved.qp.formulation.settings
    if (proof := solved.dual) is None or "nu" not in settings:
        return settings.get("epsilon", 0.0)
    upper, lower = proof.offsets[0]
    return max(float(upper - lower) / 2, 0.0)


def outside(solved: Solved) -> dict[str, Array]:
    """For each part, which rows lie outside a regression's tube or a one-class model's region."""
    if solved.task is Task.NOVELTY:
        return {name: part.predicted < 0 for name, part in solved.parts.items()}
    epsilon = tube_epsilon(solved)
    found = {name: np.abs(part.y - part.values) > epsilon for name, part in solved.parts.items()}
    if solved.dual:
        found["training"] = sum_by_row(violating(solved.dual), solved.qp.gram.n)
    return found


def row_alpha(proof: Certificate) -> Array:
    """Each row's α: α − α* in a regression, and its largest in any pair of several classes."""
    qp = proof.qp
    if qp.formulation.is_regression:
        return qp[0].coefficients(proof.alpha)
    largest = np.zeros(qp.gram.n)
    np.maximum.at(largest, qp.rows, proof.alpha)
    return largest


def pairs(solved: Solved) -> list[Pair]:
    """In LIBSVM's order. A pair's decision value is positive for its second class."""
    proof, model, qp = solved.certificate, solved.model, solved.qp
    assert proof and model
    names = np.array(solved.class_names(qp.classes), dtype=object)
    first, second = (names[side] for side in class_pairs(names.size))
    variables: Sequence[Array | None] = [None] * len(qp)
    if dual := solved.dual:
        active, values = np.flatnonzero(dual.active), dual.decision_values
        variables = np.split(active, active.searchsorted(qp.edges[1:-1]))
    else:
        planes = zip(qp, model.w, model.biases, strict=True)
        values = np.concatenate([pair.X @ w + bias for pair, w, bias in planes])
    classes, sizes = zip(first, second, strict=True), np.diff(qp.edges).tolist()
    mistakes = np.add.reduceat((values >= 0) != (qp.y > 0), qp.edges[:-1])
    own = model.biases, model.margin_width, proof.gaps
    return list(map(Pair, classes, sizes, variables, mistakes, *own))

"""One solved problem, explained for a terminal: the verdict, the model, then the proof."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from svmbench.explain import figures
from svmbench.explain.facts import model_facts, score_facts
from svmbench.explain.solved import Solved
from svmbench.formulation import Array, Certificate, Model, Task
from svmbench.formulation.certificate.primal import PrimalCertificate
from svmbench.presentation.tables import terminal_table
from svmbench.presentation.text import (
    count_of,
    format_gap,
    format_seconds,
    format_share,
    format_tolerance,
    printable,
    section,
)
from svmbench.status import Status

_MOST_LISTED = 10
_ALL_IN_JSON = "(--json has all)"
_COEFFICIENTS = {Task.CLASSIFICATION: "αᵢyᵢ", Task.REGRESSION: "(αᵢ − αᵢ*)", Task.NOVELTY: "αᵢ"}


def solution_text(solved: Solved) -> str:
    qp = solved.qp
    size = f"{count_of(qp.gram.n, 'row')}, {count_of(qp.X.shape[1], 'feature')}"
    heading = printable(f"{solved.problem.dataset.name}: {size}, {solved.settings}")
    return "\n\n".join([f"{heading}\n{printable(_verdict(solved))}", *_sections(solved)])


def _verdict(solved: Solved) -> str:
    if solved.attempt.status is not Status.CERTIFIED or solved.certificate is None:
        return f"Not certified ({solved.attempt.status}). {solved.attempt.message}"
    gap, tolerance = format_gap(solved.certificate.gap), format_tolerance(solved.tolerance)
    which = "gap" if len(solved.qp) == 1 else "worst pair's gap"
    return (
        f"Certified: the {which} is {gap}, within the tolerance of {tolerance}. "
        f"Solved by {solved.solver} in {format_seconds(solved.attempt.costs['time_s'])}."
    )


def _sections(solved: Solved) -> Iterator[str]:
    model, proof = solved.model, solved.certificate
    if model is None or proof is None:
        return
    yield section(f"Model: {_formula(solved, model)}", _aligned(list(model_facts(solved))))
    if scores := list(score_facts(solved)):
        yield section("Scores", _aligned(scores))
    if len(solved.qp) > 1:
        yield _pairs(solved)
    else:
        if model.planes is not None:
            yield _weights(solved, model.w)
        if dual := solved.dual:
            yield _support_vectors(solved, dual)
    yield _certificate(proof)


def _formula(solved: Solved, model: Model) -> str:
    if (pairs := len(solved.qp)) > 1:
        return f"a vote of {pairs:,} classifiers, one for each pair of classes"
    if model.planes is not None:
        return "f(x) = w·x + bias"
    scale = " / r" if model.formulation == "nu_svc" else ""
    return f"f(x) = Σ {_COEFFICIENTS[model.task]}K(xᵢ, x){scale} + bias"


def _weights(solved: Solved, w: Array) -> str:
    title, shown = "Weights w", np.arange(w.size)
    if solved.problem.source.scale != "none":
        title += " of the scaled features"
    if w.size > _MOST_LISTED:
        title += f": the {_MOST_LISTED} largest of {w.size:,} {_ALL_IN_JSON}"
        shown = _largest(np.abs(w))
    names = solved.split.column_names
    facts = [(names[at] if names else f"x{at + 1}", f"{w[at]: .7g}") for at in shown]
    return section(title, _aligned(facts))


def _support_vectors(solved: Solved, proof: Certificate) -> str:
    qp, part, shown = solved.qp, solved.parts["training"], np.flatnonzero(proof.support)
    title = f"Support vectors: {shown.size:,} of {count_of(part.size, 'row')}"
    if not qp.hard_margin:
        title += f", {np.count_nonzero(figures.at_bound(proof)):,} with α at its bound"
    if solved.task is Task.REGRESSION:
        measure, values, worst = "target − f(x)", part.y - part.values, "largest errors"
        badness = np.abs(values)
    elif solved.task is Task.NOVELTY:
        measure, values, worst, badness = "f(x)", part.values, "lowest f(x)", -part.values
    else:
        measure, values, worst = "y·f(x)", part.y * part.values, "smallest margins"
        badness = -values.round(4)
    if shown.size > _MOST_LISTED:
        title += f". The {_MOST_LISTED} with the {worst} {_ALL_IN_JSON}"
        shown = shown[_largest(badness[shown])]
    table = {"row": [str(row) for row in solved.row_numbers[shown]]}
    if solved.task is Task.REGRESSION:
        table["target"] = [f"{target:.7g}" for target in part.y[shown]]
    elif part.y is not None:
        table["class"] = solved.class_names(part.y[shown])
    coefficient = "α − α*" if solved.task is Task.REGRESSION else "α"
    table[coefficient] = [f"{alpha:.7g}" for alpha in figures.row_alpha(proof)[shown]]
    digits = "z.4f" if solved.task is Task.CLASSIFICATION else ".5g"
    table[measure] = [f"{value:{digits}}" for value in values[shown]]
    return _table(title, pd.DataFrame(table))


def _pairs(solved: Solved) -> str:
    pairs, title = figures.pairs(solved), "Pairs"
    table = pd.DataFrame(
        {
            "classes": [" | ".join(pair.classes) for pair in pairs],
            "rows": [f"{pair.rows:,}" for pair in pairs],
            "mistakes": [f"{pair.mistakes:,}" for pair in pairs],
            "margin width": [f"{pair.margin_width:.4g}" for pair in pairs],
            "gap": [format_gap(pair.gap) for pair in pairs],
        }
    )
    if support := [f"{pair.variables.size:,}" for pair in pairs if pair.variables is not None]:
        table.insert(2, "support vectors", support)
    if bounds := figures.nu_bounds(solved):
        table["short ≤ ν ≤ support"] = [" ≤ ν ≤ ".join(map(format_share, own)) for own in bounds]
    if len(pairs) > _MOST_LISTED:
        title += f": the {_MOST_LISTED} hardest of {len(pairs):,} {_ALL_IN_JSON}"
        order = sorted(table.index, key=lambda at: (-pairs[at].mistakes, pairs[at].margin_width))
        table = table.iloc[order[:_MOST_LISTED]]
    return _table(title, table)


def _certificate(proof: Certificate | PrimalCertificate) -> str:
    facts = [
        ("primal objective", f"{proof.primal_objective:z.10g}"),
        ("gap", format_gap(proof.gap)),
    ]
    if isinstance(proof, PrimalCertificate):
        origin = "from an untimed dual solve, since this solver gives no α"
        facts.insert(1, ("lower bound", f"{proof.lower_bound:.10g}, {origin}"))
    else:
        facts = [
            ("objective", f"{proof.objective:z.10g}"),
            *facts,
            ("primal infeasibility", format_gap(proof.primal_infeasibility)),
            ("dual infeasibility", format_gap(proof.dual_infeasibility)),
            ("complementarity", format_gap(proof.complementarity)),
        ]
    over_pairs = ": the pairs' total objectives, and their worst figures" * (len(proof.qp) > 1)
    return section(f"Certificate{over_pairs}", _aligned(facts))


def _table(title: str, frame: pd.DataFrame) -> str:
    return section(title, terminal_table(frame).splitlines() if len(frame) else [])


def _largest(values: Array) -> Array:
    return np.argsort(-values, kind="stable")[:_MOST_LISTED]


def _aligned(facts: Sequence[tuple[str, str]]) -> list[str]:
    width = max(len(printable(name)) for name, _ in facts)
    return [f"{printable(name):<{width}}  {value}" for name, value in facts]

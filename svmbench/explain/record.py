"""One solved problem as a JSON object."""

from collections.abc import Iterator
from typing import Any

from svmbench._util.redaction import redact
from svmbench.config.settings import parameter_values
from svmbench.explain import figures
from svmbench.explain.solved import Solved
from svmbench.formulation import Model, Task
from svmbench.presentation.text import strict_json
from svmbench.store import answer_columns, columns, problem_columns

# The columns between these describe a sweep's bookkeeping, which one solve lacks.
_NAMES = list(columns.TRIALS)
_RESULT_COLUMNS = _NAMES[: _NAMES.index("problem")] + _NAMES[_NAMES.index("formulation") :]
_PREFIXES = {"training": "train", "test": "test"}


def solution_json(solved: Solved) -> str:
    """One strict JSON object: what is missing is null, and an infinity is the text "inf"."""
    qp, dataset = solved.qp, solved.problem.dataset
    record = dict.fromkeys([*_RESULT_COLUMNS, "margin_width"]) | {
        "dataset": dataset.name,
        **problem_columns(qp),
        "kernel": qp.kernel.name,
        **parameter_values(qp.kernel),
        "solver": solved.solver,
        "tolerance": solved.tolerance,
        "threads": solved.threads,
        "status": solved.attempt.status.value,
        "message": solved.attempt.message,
        **solved.attempt.costs,
        "classes": list(dataset.classes),
    }
    if qp.kernel.name == "linear":
        record["w"] = None
    if solved.attempt.solution and (proof := solved.certificate) and (model := solved.model):
        record |= answer_columns(proof, model) | {
            "solver_status": redact(str(solved.attempt.solution.status)),
            "iterations": solved.attempt.solution.iterations,
            "support_rows": solved.row_numbers[solved.dual.support] if solved.dual else None,
        }
        record |= _one_problem(solved, model) if len(qp) == 1 else {"pairs": list(_pairs(solved))}
        if model.planes is not None:
            record |= {"w": model.w, "feature_names": solved.split.column_names}
    for name, part in solved.parts.items():
        record |= {f"{_PREFIXES[name]}_{score}": value for score, value in part.scores.items()}
    return strict_json(record, indent=None)


def _one_problem(solved: Solved, model: Model) -> dict[str, Any]:
    dual = solved.dual
    record: dict[str, Any] = {"support_alpha": dual and figures.row_alpha(dual)[dual.support]}
    if bounds := figures.nu_bounds(solved):
        record["nu_bounds"] = bounds[0]
    if solved.task is Task.CLASSIFICATION:
        return record | {"margin_width": model.margin_width}
    if solved.task is Task.REGRESSION:
        record["tube_width"] = 2 * figures.tube_epsilon(solved)
    outside = figures.outside(solved)
    record |= {f"{_PREFIXES[name]}_outside_share": rows.mean() for name, rows in outside.items()}
    return record | {"outside_rows": solved.row_numbers[outside["training"]]}


def _pairs(solved: Solved) -> Iterator[dict[str, Any]]:
    rows, dual, bounds = solved.row_numbers[solved.qp.rows], solved.dual, figures.nu_bounds(solved)
    for at, pair in enumerate(figures.pairs(solved)):
        yield {
            "classes": pair.classes,
            "n_samples": pair.rows,
            "mistakes": pair.mistakes,
            "bias": pair.bias,
            "margin_width": pair.margin_width,
            "gap": pair.gap,
            "support_rows": dual and rows[pair.variables],
            "support_alpha": dual and dual.alpha[pair.variables],
        } | ({"nu_bounds": bounds[at]} if bounds else {})

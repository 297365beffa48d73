"""A cross-validated grid as one solve, and its fits' certificates as one row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svmbench._util.stopwatch import sum_elapsed
from svmbench.formulation import Family
from svmbench.runner.task import GridPath
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.programs.program import ProgramSolution
from svmbench.store.columns import answer_columns, model_of
from svmbench.store.scores import main_score, predict_rows, scores

_SUMMED = ("objective", "primal_objective")
_WORST = ("gap", "primal_infeasibility", "dual_infeasibility", "complementarity")


def solve_grid(solver: Solver, paths: Sequence[Sequence[Family]], request: Request) -> Solution:
    """A solution whose ``alpha`` lists every fit's answer. It makes the worst fit's claims."""
    request = replace(request, setup_done=lambda: None)  # set-up and solving alternate
    found: list[Any] = []
    for path in paths:
        # Copies, so that a dense Q or a kernel cache goes as soon as its fit or path has ended.
        gram = replace(path[0].gram)
        for one in solver.solve_path((replace(family, gram=gram) for family in path), request):
            found.append(replace(one, certificate=None))

    def total(name: str) -> Any:
        values = [getattr(one, name) for one in found]
        return None if None in values else sum(values)

    totals = {"alpha": [one.alpha for one in found], "iterations": total("iterations")}
    if isinstance(found[0], ProgramSolution):
        totals["elapsed"] = sum_elapsed(one.elapsed for one in found)
        totals["reported_s"] = total("reported_s")
    return replace(min(found, key=lambda one: one.converged), **totals)


def grid_columns(paths: Sequence[GridPath], proofs: Sequence[Any]) -> dict[str, Any]:
    """Summed objectives, the worst residuals, and the best setting's mean held-out scores."""
    each, waiting = [], iter(proofs)
    by_fold: dict[int, list[dict[str, float]]] = {}
    for path in paths:
        for _, proof in zip(path.families, waiting, strict=False):
            model = model_of(proof)
            each.append(answer_columns(proof, model))
            held_out = scores(model, path.y_test, *predict_rows(model, path.X_test))
            by_fold.setdefault(path.fold, []).append(held_out)
    columns = {
        name: combine(one[name] for one in each)
        for names, combine in ((_SUMMED, sum), (_WORST, max))
        for name in names
        if all(name in one for one in each)
    }
    means = [_means(setting) for setting in zip(*by_fold.values(), strict=True)]
    best = max(means, key=lambda one: main_score(one) or 0.0)
    return columns | {f"test_{name}": value for name, value in best.items()}


def _means(folds: Sequence[dict[str, float]]) -> dict[str, float]:
    """Of each metric, over the folds on which it is defined."""
    names = {name for fold in folds for name in fold}
    return {name: float(np.mean([one[name] for one in folds if name in one])) for name in names}

"""One problem solved once, and what its model makes of the training and the test rows."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmbench._util.redaction import redact
from svmbench._util.threads import available_threads
from svmbench.config.problem import Problem
from svmbench.datasets import Split
from svmbench.formulation import Array, Certificate, Family, Matrix, Model, Task
from svmbench.formulation.certificate.primal import PrimalCertificate
from svmbench.runner.single import Attempt, solve_once
from svmbench.solvers.registry import AUTOMATIC_SOLVER, create_solver
from svmbench.store.columns import model_of
from svmbench.store.scores import Predictions, predict_rows, scores

_SYMBOLS = {"C": "C", "nu": "ν", "epsilon": "ε"}


@dataclass(frozen=True, eq=False)
class Part:
    """The training or the test rows. ``y`` is as in `Split`, and None if they have no label."""

    X: Matrix
    y: Any
    model: Model

    @property
    def size(self) -> int:
        return int(self.X.shape[0])

    @property
    def predicted(self) -> Array:
        return self._answers.predicted

    @property
    def values(self) -> Array:
        """f(x) or, with several classes, a column for each as in `Model.decision_function`."""
        return self._answers.values

    @property
    def right(self) -> Array:
        """Which rows the model puts in their own class."""
        return np.equal(self.predicted, self.y)

    @cached_property
    def scores(self) -> dict[str, float]:
        return scores(self.model, self.y, *self._answers)

    @cached_property
    def _answers(self) -> Predictions:
        return predict_rows(self.model, self.X)


@dataclass(frozen=True, eq=False)
class Solved:
    """One problem, and what a solver made of it."""

    problem: Problem
    split: Split
    qp: Family
    solver: str
    tolerance: float
    threads: int
    attempt: Attempt

    @property
    def task(self) -> Task:
        return self.qp.formulation.task

    @property
    def certificate(self) -> Certificate | PrimalCertificate | None:
        return self.attempt.solution.certificate if self.attempt.solution else None

    @property
    def dual(self) -> Certificate | None:
        """The certificate, if the answer is α. A primal solver gives only a hyperplane."""
        return self.certificate if isinstance(self.certificate, Certificate) else None

    @cached_property
    def model(self) -> Model | None:
        return model_of(self.certificate) if self.certificate else None

    @cached_property
    def rows(self) -> dict[str, tuple[Matrix, Any]]:
        """X and y under "training" and, if there are any, "test"."""
        split = self.split
        rows = {"training": (split.X, split.y)}
        return rows if split.X_test is None else rows | {"test": (split.X_test, split.y_test)}

    @cached_property
    def parts(self) -> dict[str, Part]:
        """`rows` with the model's answers. There are none without a model."""
        model = self.model
        return {name: Part(X, y, model) for name, (X, y) in self.rows.items()} if model else {}

    @property
    def row_numbers(self) -> Array:
        """Where each training row is among the data rows, counted from 1."""
        return self.split.rows + 1

    def positions(self, y: Array) -> Array:
        """Where values of `Split.y`, or predictions, stand in `Dataset.classes`."""
        return (y > 0 if len(self.problem.dataset.classes) == 2 else y).astype(np.intp)

    def class_names(self, y: Array) -> list[str]:
        return [self.problem.dataset.classes[at] for at in self.positions(y)]

    @property
    def settings(self) -> str:
        """The formulation, the kernel and their settings, in words."""
        kernel, svm = self.qp.kernel, self.qp.formulation
        words = {
            "rbf": f"RBF kernel, γ = {kernel.gamma:.4g}",
            "poly": f"polynomial kernel of degree {kernel.degree}, γ = {kernel.gamma:.4g}, "
            f"coef0 = {kernel.coef0:g}",
        }.get(kernel.name, f"{kernel.name} kernel")
        own = [f"{_SYMBOLS[name]} = {value:g}" for name, value in svm.settings.items()]
        return ", ".join([svm.title, words, *(["hard margin"] if self.qp.hard_margin else own)])


def solve_problem(problem: Problem, solver: str | None, tolerance: float) -> Solved:
    solver, threads = solver or AUTOMATIC_SOLVER, available_threads()
    with redirect_stdout(sys.stderr):  # a plug-in may print as it loads
        back_end = create_solver(solver)
    print(problem.dataset.description, file=sys.stderr)
    split = problem.dataset.split()
    qp = problem.pose(split)
    attempt = solve_once(qp, back_end, tolerance, threads)
    return Solved(problem, split, qp, redact(solver), tolerance, threads, attempt)

"""The search that `svmbench tune` makes of a data set, with every step fitted inside each fold."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import get_scorer_names

from svmbench._util.threads import blas_threads, thread_count
from svmbench._util.wording import count_of
from svmbench.config.problem import Problem
from svmbench.datasets import Dataset
from svmbench.errors import InputError, suggestion
from svmbench.estimator import BaseSvm
from svmbench.estimator.path import fit_along_path
from svmbench.formulation import Array, Certificate, Task, certify
from svmbench.runner.folds import fold_rows
from svmbench.tuning.folds import Fold, LazyFold, Rows
from svmbench.tuning.grids import Grid, Setting
from svmbench.tuning.pipelines import ESTIMATORS
from svmbench.tuning.scoring import Scorer
from svmbench.tuning.tasks import PATH_PARAMETERS, FoldTask, Outcome

Runner = Callable[[list[FoldTask]], Generator[list[Outcome], None, None]]

_MOST_WIDENINGS = 3
_REFIT_TOLERANCE_FACTORS = (1.0, 0.1, 0.01)
_FOR_REGRESSION = re.compile("^r2$|variance|error|deviance")
_OF_PROBABILITIES = re.compile("log_loss|brier|roc_auc_ov")


@dataclass(frozen=True, eq=False)
class Result:
    """One setting's score on each fold, which is NaN if it failed or has not run."""

    setting: Setting
    scores: Array
    gaps: Array

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def spread(self) -> float:
        return float(self.scores.std())


class Search:
    """``options`` are the estimator's. What has been found stays if `run` is interrupted.

    Attributes
    ----------
    results : list of Result
    trivial : float
        The mean score of a model that ignores the features.
    faults : Counter
        How many fits failed, by cause.
    notices : list of str
    """

    def __init__(
        self, problem: Problem, metric: str | None, folds: int, seed: int, **options: Any
    ) -> None:
        if problem.formulation.task is Task.NOVELTY:
            raise InputError("tune needs classes or a target to score, and one_class has neither.")
        self.problem, self.split = problem, problem.dataset.split()
        self.classifying = problem.formulation.task is Task.CLASSIFICATION
        self.results: list[Result] = []
        self.faults: Counter[str] = Counter()
        self.notices: list[str] = []
        if self.classifying:
            options["class_weight"] = problem.dataset.coded_weights(problem.class_weight)
        self.estimator = ESTIMATORS[problem.formulation.name](**options)
        self.metric, self._scorer = self._checked_metric(metric)
        self._rows = self._scorable(self._checked_folds(folds, seed))

    @property
    def folds(self) -> int:
        return len(self._rows)

    def run(
        self, grid: Grid, runner: Runner, progress: Callable[[int, int, "Search"], None]
    ) -> None:
        """Try the grid, and widen it while the best setting is at a default axis's edge."""
        self.grid, done = grid, 0
        for widenings in range(_MOST_WIDENINGS + 1):
            tasks = self._new_tasks()
            progress(done, total := len(self.results) * self.folds, self)
            with closing(runner(tasks)) as finished:
                for outcomes in finished:
                    for outcome in outcomes:
                        self._note(outcome)
                    progress(done := done + len(outcomes), total, self)
            wider = self.best and self.grid.widened(self.best.setting)
            if not wider or widenings == _MOST_WIDENINGS:
                return
            self.grid = wider

    @property
    def best(self) -> Result | None:
        """Of those scored on every fold. A tie goes to one inside the grid, then to the first."""
        return min(
            (each for each in self.results if np.isfinite(each.mean)),
            key=lambda each: (-each.mean, len(self.grid.edges(each.setting))),
            default=None,
        )

    def refit(self, setting: Setting) -> tuple[Certificate, float | None]:
        """Fit on all the training rows, and certify the model. Also return the test score, if any.

        A native solver stops on its own estimate of the gap. If the certificate finds the gap
        above the tolerance after all, the fit is repeated with a tighter one.
        """
        split, tolerance = self.split, self.estimator.tol
        for factor in _REFIT_TOLERANCE_FACTORS:
            estimator = self._estimator_for({**setting, "tol": factor * tolerance})
            [(_, solution)] = fit_along_path([estimator], split.X, split.y, split.weights)
            if isinstance(solution, Exception):
                raise solution
            assert solution.certificate
            with blas_threads(thread_count(estimator.n_jobs)):
                certificate = certify(solution.certificate.qp, solution.alpha, tolerance)
            if certificate.holds(tolerance) or not solution.converged:
                break
        if split.y_test is None:
            return certificate, None
        try:
            score = float(self._scorer(estimator, Rows(split.X_test, split.y_test), None))
        except ValueError:  # such as for want of a class
            score = np.nan
        return certificate, score

    def _estimator_for(self, setting: Setting) -> BaseSvm:
        return replace(self.estimator, **setting)

    def _new_tasks(self) -> list[FoldTask]:
        tried = {tuple(each.setting.items()) for each in self.results}
        paths: dict[Any, dict[int, Setting]] = {}
        for setting in (each for each in self.grid if tuple(each.items()) not in tried):
            kernel = tuple(item for item in setting.items() if item[0] not in PATH_PARAMETERS)
            paths.setdefault(kernel, {})[len(self.results)] = setting
            self.results.append(Result(setting, *np.full((2, self.folds), np.nan)))
        folds = [LazyFold(partial(_prepare, self.problem.dataset, *rows)) for rows in self._rows]
        return [
            FoldTask(split, fold, self._estimator_for(dict(kernel)), path, {"score": self._scorer})
            for kernel, path in paths.items()
            for split, fold in enumerate(folds)
        ]

    def _note(self, outcome: Outcome) -> None:
        result = self.results[outcome.candidate]
        result.gaps[outcome.split] = outcome.gap
        if isinstance(score := outcome.error or outcome.scores["test"]["score"], Exception):
            self.faults[str(score) or type(score).__name__] += 1
        else:
            result.scores[outcome.split] = score

    def _checked_metric(self, metric: str | None) -> tuple[str, Scorer]:
        if metric is not None and metric not in get_scorer_names():
            raise InputError(f"Unknown metric {metric!r}. {suggestion(metric, get_scorer_names())}")
        scorer = Scorer.of(metric, self.estimator)
        if bool(_FOR_REGRESSION.search(scorer.name)) == self.classifying:
            kind, usual = ("classes", "accuracy, balanced_accuracy or f1_macro")
            if not self.classifying:
                kind, usual = ("a regression", "r2 or neg_root_mean_squared_error")
            raise InputError(f"The metric {metric} does not suit {kind}. Use one such as {usual}.")
        if _OF_PROBABILITIES.search(scorer.name):
            self.estimator.set_params(probability=True)
        return scorer.name, scorer

    def _checked_folds(self, folds: int, seed: int) -> list[tuple[Array, Array]]:
        y = self.split.y
        counts = np.unique(y, return_counts=True)[1] if self.classifying else np.array([y.size])
        if np.ptp(y) == 0:
            self.problem.pose(self.split)  # which says that the target is constant
        for name, count in zip(self.problem.dataset.classes, counts, strict=False):
            if count < folds:
                how = "it is never held out" if count == 1 else "some folds do not test it"
                self.notices.append(
                    f"The class {name!r} has {count_of(count, 'row')}, fewer than the {folds} "
                    f"folds, so {how}."
                )
        return fold_rows(y, self.classifying, folds, seed)

    def _scorable(self, folds: list[tuple[Array, Array]]) -> list[tuple[Array, Array]]:
        """The folds on which the metric is defined, as the trivial model shows."""
        y, kept, scores, cause = self.split.y, [], [], "it is not defined on any fold."
        trivial = DummyClassifier() if self.classifying else DummyRegressor()
        for train, test in folds:
            try:
                with warnings.catch_warnings(action="ignore"):
                    score = self._scorer.call(trivial.fit(y[train], y[train]), y[test], y[test])
            except (ValueError, TypeError) as error:
                score, cause = np.nan, str(error)
            if np.isfinite(score):
                kept.append((self.split.rows[train], self.split.rows[test]))
                scores.append(score)
        if not kept:
            if (classes := len(self.problem.dataset.classes)) > 2:
                cause = (
                    f"it has {classes} classes. Use one such as f1_macro or roc_auc_ovr, "
                    "or name a class with --positive."
                )
            raise InputError(f"The metric {self.metric} does not suit this data: {cause}")
        if left := len(folds) - len(kept):
            self.notices.append(
                f"{self.metric} is not defined on {left} of the {len(folds)} folds, such as for "
                "want of a class, so the rest are used."
            )
        self.trivial = float(np.mean(scores))
        return kept


def _prepare(dataset: Dataset, rows: Array, held_out: Array) -> Fold:
    split = dataset.fold(rows, held_out)
    return Fold(split.X, split.y, split.weights, {"test": Rows(split.X_test, split.y_test)})

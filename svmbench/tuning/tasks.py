"""A task is one fold, preprocessing and kernel, with every C, ν and ε that the grid has for it."""

import threading
from collections.abc import Callable, Generator, Mapping
from copy import copy
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context, get_config

from svmbench._util.threads import blas_threads
from svmbench.estimator import BaseSvm
from svmbench.estimator.path import fit_along_path
from svmbench.solvers.interface import Solution
from svmbench.tuning.folds import Fold
from svmbench.tuning.scoring import Scorer, Scores, score_models

PATH_PARAMETERS = ("C", "nu", "epsilon")
_FOLDS_AT_ONCE = 10


@dataclass(frozen=True, eq=False)
class FoldTask:
    """``settings`` has the `PATH_PARAMETERS` of each candidate, by the candidate's number.

    Tasks with the same ``preprocessing`` and ``split`` share their ``fold``.
    """

    split: int
    fold: Callable[[], Fold]
    estimator: BaseSvm
    settings: dict[int, dict[str, Any]]
    scorers: Mapping[str, Scorer]
    preprocessing: int = 0


@dataclass(eq=False)
class Outcome:
    """One candidate on one fold. ``scores`` is by "test" and "train", and empty after an error."""

    candidate: int
    split: int
    error: Exception | None = None
    gap: float = np.nan
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, Scores] = field(default_factory=dict)


def run_task(
    task: FoldTask, threads: int, share: float, stop: threading.Event | None = None
) -> list[Outcome]:
    """Fit and score, with this ``share`` of the estimator's ``cache_size``."""
    outcomes = [Outcome(number, task.split) for number in task.settings]
    started = perf_counter()
    try:
        fold = task.fold()
    except Exception as error:
        return [Outcome(number, task.split, error) for number in task.settings]
    estimators = [copy(task.estimator) for _ in outcomes]
    for estimator, settings in zip(estimators, task.settings.values(), strict=True):
        estimator.__dict__.update(settings, n_jobs=threads)
        if isinstance(estimator.cache_size, Real):
            estimator.cache_size *= share

    # Equal models have equal scores, unless a scorer or a calibration can tell them apart.
    reusable = all(scorer.reads_only_predictions for scorer in task.scorers.values())
    reusable &= not hasattr(task.estimator, "predict_proba")
    alike: list[list[int]] = []
    last = None
    for at, solution in fit_along_path(estimators, fold.X, fold.y, fold.sample_weight):
        outcomes[at].fit_time = -started + (started := perf_counter())
        if stop and stop.is_set():
            return []
        if isinstance(solution, Exception):
            outcomes[at].error = solution
            continue
        outcomes[at].gap = float(estimators[at].gap_.max())
        if not (reusable and last and _same_model(last, (solution, estimators[at]))):
            alike.append([])
        alike[-1].append(at)
        assert solution.certificate
        last, family = (solution, estimators[at]), solution.certificate.qp

    for part, rows in fold.scored.items() if alike else ():
        started = perf_counter()
        distinct = [estimators[first] for first, *_ in alike]
        found = score_models(distinct, family, rows, task.scorers, fold.around)
        each = (perf_counter() - started) / sum(map(len, alike))
        for members, scores in zip(alike, found, strict=True):
            for at in members:
                outcomes[at].scores[part] = scores
                outcomes[at].score_time += each if part == "test" else 0.0
    return outcomes


def _same_model(*fits: tuple[Solution, BaseSvm]) -> bool:
    """The same α can have another best bias under other bounds."""
    (one, first), (other, second) = fits
    return one.alpha is other.alpha and np.array_equal(first.model_.biases, second.model_.biases)


def largest_first(tasks: list[FoldTask]) -> list[FoldTask]:
    """So that no core is left with a long task at the end, within a few folds at a time.

    A larger γ makes more support vectors. A fold is in memory from its first task to its last.
    """

    def order(task: FoldTask) -> tuple[Any, ...]:
        gamma = task.estimator.gamma
        size = len(task.settings), float(gamma) if isinstance(gamma, Real) else 0.0
        return task.preprocessing, task.split // _FOLDS_AT_ONCE, -size[0], -size[1]

    return sorted(tasks, key=order)


def run_on_threads(tasks: list[FoldTask], threads: int) -> Generator[list[Outcome], None, None]:
    """Each task's outcomes as it ends. It empties ``tasks``, so that their folds can be freed."""
    workers, stop, config = max(min(threads, len(tasks)), 1), threading.Event(), get_config()
    tasks[:] = largest_first(tasks)[::-1]

    def run_next(_: int) -> list[Outcome]:
        with config_context(**config):  # scikit-learn keeps it for each thread
            return run_task(tasks.pop(), threads // workers, 1 / workers, stop)

    if workers == 1:
        with blas_threads(threads):
            yield from map(run_next, range(len(tasks)))
        return
    # This pool's threads are daemons, so that Ctrl-C need not wait for a long fit.
    with blas_threads(threads // workers), ThreadPool(workers) as pool:
        try:
            yield from pool.imap_unordered(run_next, range(len(tasks)))
        finally:
            stop.set()

"""The gap against time within one solve, taken after a problem's ranked times."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svmbench.runner.faults import Fault, Refusal
from svmbench.runner.processes.certifier import Certifier
from svmbench.runner.processes.solver import Moment, Solve
from svmbench.runner.trial import Trial
from svmbench.solvers.tolerance_search import looser_settings
from svmbench.store.columns import TraceRow

_ITERATION_LIMITS = 12


def trace(trial: Trial, certifier: Certifier) -> list[TraceRow]:
    """Return a curve in the order of the solver's progress, for a trial that has an answer.

    A failure ends the curve, and not the trial.
    """
    rows = []
    with suppress(Fault):
        for seconds, iterations, answer in _moments(trial):
            gap, score = certifier.progress(trial.task.problem, answer, trial.task.gap)
            rows.append(TraceRow(seconds, iterations, gap, score))
    trial.process.end_trial()
    rows = rows[1:] + rows[:1]  # the final answer was computed first
    # Noise only adds time, so a later point's time is also a bound on an earlier one's.
    times = np.minimum.accumulate([row.time_s for row in rows][::-1])[::-1].tolist()
    return [row._replace(time_s=time_s) for row, time_s in zip(rows, times, strict=True)]


def _moments(trial: Trial) -> Iterator[Moment]:
    final = trial.process.solve(trial.task, trial.best.setting, gauged=False, observed=True)
    yield _moment(final)
    yield from final.moments or map(_moment, _shorter_solves(trial, final.claims.iterations))


def _shorter_solves(trial: Trial, iterations: int | None) -> Iterator[Solve]:
    """Under growing iteration limits or, for a solver that takes none, at looser settings."""
    task, setting, process = trial.task, trial.best.setting, trial.process
    limited = False
    if iterations and process.profile(task).takes_limit:
        for limit in np.unique(np.geomspace(1, iterations, _ITERATION_LIMITS).astype(int))[:-1]:
            with suppress(Refusal):
                solve = process.solve(replace(task, max_iter=int(limit)), setting, gauged=False)
                if (solve.claims.iterations or 0) >= iterations:
                    break
                limited = True
                yield solve
    for looser in reversed([*looser_settings(setting)]) if setting and not limited else ():
        with suppress(Refusal):
            yield process.solve(task, looser, gauged=False)


def _moment(solve: Solve) -> Moment:
    return Moment(solve.costs.time_s, solve.claims.iterations, solve.alpha)

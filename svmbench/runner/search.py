"""A trial's search for the loosest setting that certifies, with a solver that may fail at any.

`svmbench.solvers.tolerance_search` says which setting comes next.
"""

import math
from dataclasses import dataclass

import numpy as np

from svmbench.runner.faults import Fault, OutOfTime, Refusal
from svmbench.runner.processes.certifier import Certifier, Verdict
from svmbench.runner.processes.solver import Solve, SolverProcess
from svmbench.runner.task import Task, as_numbers
from svmbench.solvers.tolerance_search import Step, best_step, next_setting
from svmbench.status import Status

_NO_ANSWER = Verdict(math.nan, math.inf)


@dataclass(eq=False)
class Tried:
    """One setting, with its solve and the verdict on that, or else its fault."""

    setting: float | None
    solve: Solve | None = None
    verdict: Verdict = _NO_ANSWER
    fault: Fault | None = None

    @property
    def step(self) -> Step:
        timed_out = bool(self.fault and self.fault.status is Status.TIMEOUT)
        iterations = self.solve.claims.iterations if self.solve else None
        return Step(self.setting or 0, self.verdict.error, timed_out, iterations)

    @property
    def broke(self) -> bool:
        """Whether the solver failed, as opposed to answering or declining the setting."""
        return bool(self.fault) and not isinstance(self.fault, Refusal)


class Search:
    """The settings that have been tried for one task."""

    def __init__(self, task: Task, process: SolverProcess, certifier: Certifier) -> None:
        self.tried: list[Tried] = []
        self._task, self._process, self._certifier = task, process, certifier

    @property
    def best(self) -> Tried:
        """The loosest setting that certifies, or else the most accurate."""
        return self.tried[best_step(self._task.gap, [one.step for one in self.tried])]

    @property
    def certified(self) -> bool:
        return any(one.verdict.error <= self._task.gap for one in self.tried)

    def run(self) -> None:
        """Try settings until the best is known. Raises `Fault` if the trial has failed."""
        if not self.tried:
            self.tried.append(self._try(self._task.opening_setting))
        try:
            while setting := self._next_setting():
                self.tried.append(self._try(setting))
        except OutOfTime:
            if self.certified or not self.tried[0].step.timed_out:
                raise
        failures = [one for one in self.tried if one.broke]
        if self.certified:
            for failure in failures:
                self._confirm(failure)
        elif fault := next((one.fault for one in failures or self.tried if one.fault), None):
            if self.tried[0].step.timed_out and len(self.tried) > 1:
                raise Fault(fault.status, f"{fault.message} No looser setting certified.")
            if not any(one.solve for one in self.tried):
                raise fault

    def assess(self, solve: Solve) -> Verdict:
        for one in self.tried:
            if one.solve and np.array_equal(as_numbers(one.solve.alpha), as_numbers(solve.alpha)):
                return one.verdict
        return self._certifier.assess(self._task.problem, solve.alpha, self._task.gap)

    def _next_setting(self) -> float | None:
        task, steps = self._task, [one.step for one in self.tried]
        if self.tried[-1].verdict.no_margin:
            return None
        if not task.tolerance or (self.tried[-1].broke and not steps[0].timed_out):
            return None
        return next_setting(task.gap, steps, loosen=task.loosen)

    def _try(self, setting: float | None) -> Tried:
        try:
            solve = self._process.solve(self._task, setting, gauged=True)
        except OutOfTime:
            raise
        except Fault as fault:
            return Tried(setting, fault=fault)
        return Tried(setting, solve, self.assess(solve))

    def _confirm(self, failure: Tried) -> None:
        """A later failure is put down to its setting only if it happens there again."""
        if failure.fault and failure is not self.tried[0] and self._try(failure.setting).solve:
            message = f"A later call failed, and not for its setting. {failure.fault.message}"
            raise Fault(failure.fault.status, message)

"""How a race spends its budget: who runs next, on how many rows, and for how long.

A solver stays in contention while the low end of its time at the target size could beat the high
end of the best. That is decided afresh before every step, so one that was set aside comes back if
the leader stumbles. Only measurements and declared needs decide, never a solver's name.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from statistics import median

import pandas as pd

from svmbench.analysis.noise import relative_errors
from svmbench.recommend.extrapolation import Estimate, estimate_memory, estimate_time
from svmbench.recommend.requirements import Entry, Requirements, is_permissive
from svmbench.recommend.samples import Effort, SampleResult, SampleRunner
from svmbench.status import Status

_CLOSE = 1.25
"""Single timings this close can come out in either order."""
_NOISY_S, _NOISY_AFTER_A_JUMP_S = 0.01, 0.25
_EXTRA_TIMINGS = 4
_STARTED_FOR_EACH_CORE = 3
_SHORTEST_TURN_S, _UNHURRIED_TURN_S = 0.2, 0.25
_TURN_IN_LEADERS = 20
"""A first turn allows at least this many times what the quickest rival took."""
_LONG_SHOT = 4
_JUMP = 1.5
"""A time this far above its expected range may be one awkward sample, or a busy machine."""
_MOST_FAILURES = 2
_WORTH_ANOTHER_TRY = (Status.INACCURATE, Status.ERROR, Status.NOT_SEPARABLE)
_SHORTEST_LIMIT_S = 0.5


@lru_cache(maxsize=256)
def _time_at(rows: int, form: str, *seconds: tuple[int, float]) -> Estimate:
    """Every solver is weighed before every step, though only one has new figures."""
    return estimate_time(dict(seconds), rows, form)


@dataclass
class _Candidate:
    """A solver's race so far. ``failure`` is its latest result, if that did not certify."""

    name: str
    licence: str
    least_memory: float
    results: dict[int, SampleResult] = field(default_factory=dict)
    failure: SampleResult | None = None
    failures: int = 0
    next_size: int = 0
    retimed: int = 0
    jumped: bool = False
    started: bool = False
    finished: bool = False

    @property
    def last(self) -> SampleResult:
        return self.results[max(self.results)]

    @property
    def stalled_s(self) -> float:
        """How long its latest solve ran, if that was cut short."""
        return self.failure.elapsed if self.failure and self.failure.cut_short else 0.0

    @property
    def too_soon_to_judge(self) -> bool:
        """Whether its trend may be noise, and another size is a cheap way to find out."""
        if self.failure or not self.results:
            return False
        return median(self.last.times) < (_NOISY_AFTER_A_JUMP_S if self.jumped else _NOISY_S)

    def timed_out_against_trend(self, result: SampleResult) -> bool:
        """Whether a solve was stopped far later than its earlier sizes said that it would end."""
        stopped = result.status is Status.TIMEOUT and not result.cut_short
        return stopped and self.is_jump(result)

    def is_jump(self, result: SampleResult) -> bool:
        return bool(self.results) and median(result.times) > _JUMP * self.time(result.rows).high

    def time(self, rows: int) -> Estimate:
        seconds = ((n, median(result.times)) for n, result in self.results.items())
        return _time_at(rows, self.last.form, *seconds)

    def memory(self, rows: int) -> Estimate:
        used = {n: result.memory for n, result in self.results.items()}
        return estimate_memory(used, rows, self.least_memory, self.last.form)

    def at_best(self, rows: int) -> float:
        # A sample that stalled took a few solves and certificates, not one solve.
        return max(self.time(rows).low if self.results else 0.0, self.stalled_s / 4)

    def cost(self, rows: int) -> float:
        """The wall time of one solve and its certificate."""
        costs = [(n, result.step_cost) for n, result in self.results.items()]
        return max(_time_at(rows, "", *costs).value if costs else 0.0, self.stalled_s)


class Race:
    """Races solvers over a runner's sizes, for the fastest at ``target`` rows."""

    def __init__(self, runner: SampleRunner, target: int, needs: Requirements) -> None:
        self._runner, self._target, self._needs = runner, target, needs
        licences = runner.licences
        listed = [_Candidate(name, licences[name], self._declared(name)) for name in licences]
        # Those that scale further go first, so that a good time to beat is known early.
        self._candidates = sorted(listed, key=lambda one: (one.least_memory, one.name))

    def run(self, problem: str) -> list[Entry]:
        """Spend the budget, or as much of it as the answer takes."""
        allowed = [one for one in self._candidates if self._may_start(one)]
        # There is no answer until every solver has been tried, so that comes first.
        together = _STARTED_FOR_EACH_CORE * self._runner.cores
        for first in range(0, len(allowed), together):
            if self._runner.remaining > 0:
                self._start(allowed[first : first + together], len(allowed) - first)
        while self._runner.remaining > 0 and not self.no_margin:
            if running := self._next_to_run():
                self._advance(running)
            elif not self._time_close_rivals():
                break
        return [
            replace(self._entry(one, problem), tried=one.started or one not in allowed)
            for one in self._candidates
        ]

    @property
    def no_margin(self) -> SampleResult | None:
        """A result which shows that the largest sample has no margin, so that nobody can win."""
        failures = (one.failure for one in self._candidates if one.failure)
        largest = (failure for failure in failures if failure.rows == self._runner.sizes[-1])
        return next((one for one in largest if one.status is Status.NOT_SEPARABLE), None)

    def _declared(self, name: str) -> float:
        needed = {n: self._runner.memory_needed(name, n) for n in self._runner.sizes[-2:]}
        return estimate_memory(needed, self._target).value

    def _may_start(self, one: _Candidate) -> bool:
        if refusal := self._runner.refusal(one.name):
            one.failure = replace(refusal, rows=self._target)
        elif one.least_memory > (self._needs.memory or self._runner.machine_memory):
            one.failure = SampleResult(self._target, Status.OUT_OF_MEMORY, memory=one.least_memory)
        return not one.failure and (is_permissive(one.licence) or not self._needs.permissive)

    def _start(self, group: Sequence[_Candidate], waiting: int) -> None:
        """A first turn for each of ``group``, who are the next of so many ``waiting``."""
        runner = self._runner
        runner.prepare([one.name for one in group], runner.sizes[0])
        for place, one in enumerate(group):
            if runner.remaining <= 0:
                return
            self._advance(one, self._first_effort(one, waiting - place))
            # A first solve that the budget's end cut off is no reason to prefer a rival.
            cut_off = one.stalled_s and runner.remaining <= 0
            one.started = not (cut_off and self._eligible())

    def _first_effort(self, one: _Candidate, waiting: int) -> Effort:
        """When time is short, one solve within a share of it. If that stalls, it may come back."""
        runner, rows = self._runner, self._runner.sizes[0]
        effort = self._effort(one, rows, 0.0)
        # Most of a turn's time goes on loading, and some must be left for the larger samples.
        share = runner.remaining / waiting / 4
        if share >= effort.allowance or not (rivals := self._eligible()):
            return effort
        quickest = min(rival.time(rows).value for rival in rivals)
        least = max(_SHORTEST_TURN_S, _TURN_IN_LEADERS * quickest)
        effort = replace(effort, allowance=min(effort.allowance, max(share, least)))
        hurried = share < _UNHURRIED_TURN_S and len(runner.sizes) > 1
        return replace(effort, loosen=False, repeats=1) if hurried else effort

    def _eligible(self) -> list[_Candidate]:
        limit = self._needs.memory
        certified = (one for one in self._candidates if one.results and not one.failure)
        return [one for one in certified if not limit or one.memory(self._target).value <= limit]

    def _time_to_beat(self) -> float:
        return min((one.time(self._target).high for one in self._eligible()), default=math.inf)

    def _next_to_run(self) -> _Candidate | None:
        """The contender whose next sample is cheapest for its promise.

        Long shots and those that stalled wait, since the leader's next sample may settle them.
        """
        likely = min((one.time(self._target).value for one in self._eligible()), default=math.inf)
        to_beat, remaining = _CLOSE * self._time_to_beat(), self._runner.remaining
        ready = []
        for place, one in enumerate(self._candidates):
            if one.started and not one.finished:
                cost, at_best = (
                    one.cost(self._runner.sizes[one.next_size]),
                    one.at_best(self._target),
                )
                if (at_best <= to_beat or one.too_soon_to_judge) and cost < remaining:
                    # One size shows no trend, so such a solver gets the benefit of the doubt.
                    promise = one.time(self._target).value if len(one.results) > 1 else at_best
                    long_shot = promise > _LONG_SHOT * likely and not one.too_soon_to_judge
                    ready.append((one.stalled_s, long_shot, cost * promise, place))
        return self._candidates[min(ready)[-1]] if ready else None

    def _advance(self, one: _Candidate, effort: Effort | None = None) -> None:
        rows = self._runner.sizes[one.next_size]
        cost = one.cost(rows)
        result = self._runner.run(one.name, rows, effort or self._effort(one, rows, cost))
        outlier = one.timed_out_against_trend(result)
        if result.status is Status.CERTIFIED:
            one.jumped = one.is_jump(result)
            one.results[rows], one.failure, one.failures = result, None, 0
        elif result.cut_short and one.results and result.elapsed < 3 * cost:
            one.finished = True  # The budget ended, which says nothing against the solver.
        else:
            one.failure = result
            # Whether a sample has a margin says nothing about the solver, or about more rows.
            one.failures += result.status is not Status.NOT_SEPARABLE
            hopeful = result.cut_short or outlier or result.status in _WORTH_ANOTHER_TRY
            one.finished = one.failures == _MOST_FAILURES or not hopeful
        # After an outlier the next size is the better test: the sample may have been to blame.
        again = result.cut_short or (outlier and rows == self._runner.sizes[-1])
        one.next_size += not again
        one.finished |= one.next_size == len(self._runner.sizes)
        if one.finished and one.failure:
            self._runner.release(one.name)

    def _effort(self, one: _Candidate, rows: int, cost: float) -> Effort:
        runner = self._runner
        loosen = 4 * cost < runner.remaining / 3
        # An extrapolation magnifies the noise of the sizes that it rests on.
        carried = self._target > runner.sizes[-1] and rows in runner.sizes[-3:]
        affordable = runner.remaining / (30 if carried else 600)
        repeat = one.time(rows).value < affordable if one.results else carried
        return Effort(
            # A tighter setting than it needs can take a solver a few times as long.
            time_limit=max(3 * self._time_to_beat(), _SHORTEST_LIMIT_S),
            allowance=max(runner.budget / 15, 1.0, (4 if one.stalled_s else 8) * cost),
            setting=one.last.setting if one.results else None,
            loosen=loosen,
            repeats=3 if repeat else 1,
        )

    def _time_close_rivals(self) -> bool:
        """Time one of the solvers near the best once more, in turn. False if there is no need."""
        times = {one.name: one.time(self._target).value for one in self._eligible()}
        close = [one for one in self._eligible() if times[one.name] <= _CLOSE * min(times.values())]
        due = [
            one
            for one in close
            if one.retimed < _EXTRA_TIMINGS and 2 * max(one.last.times) < self._runner.remaining
        ]
        if len(close) < 2 or not due:
            return False
        one = min(due, key=lambda one: one.retimed)
        one.retimed += 1
        result = self._runner.repeat(one.name, one.last)
        if result.status is Status.CERTIFIED:
            one.results[result.rows] = result
        elif not result.cut_short:
            one.failure, one.finished = result, True
        return True

    def _entry(self, one: _Candidate, problem: str) -> Entry:
        entry = Entry(one.name, problem, one.licence, Status.TIMEOUT)
        if result := one.failure:
            return replace(
                entry,
                status=result.status,
                message=result.message,
                error=result.error,
                time=Estimate.measured(median(result.times)) if result.times else None,
                memory=Estimate.measured(result.memory) if result.memory else None,
                sample=result.rows if result.rows < self._target else None,
            )
        if not one.results:
            return entry
        timings = pd.DataFrame({"trial": one.name, "time_s": one.last.times})
        return replace(
            entry,
            status=Status.CERTIFIED,
            error=one.last.error,
            time=one.time(self._target),
            memory=one.memory(self._target),
            noise=float(relative_errors(timings).iloc[0]),
        )

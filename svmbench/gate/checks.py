"""The checks on one trial that two runs share. Each yields what it finds."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from svmbench.analysis.scores import SCORES, Score
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.gate.timing import MIN_TIMING_COUNT, RatioEstimate
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP
from svmbench.status import Status
from svmbench.store.columns import DEFAULT_SETTINGS

Columns = Mapping[Any, Any]

_MEMORY_NOISE_MB = 10.0
"""Resident memory moves by this much with the state of the allocator."""
_NEGLIGIBLE_GAP = DEFAULT_SETTINGS_GAP / 1000
_NEGLIGIBLE_ERROR = 1e-3
"""Two almost perfect fits can differ by any ratio. In standard deviations of the label."""
_ROUNDING = 1e-9

# Any status that is not here is the worst: the solver broke.
_STATUS_ORDER = {
    Status.CERTIFIED: 4,
    Status.NOT_SEPARABLE: 3,
    Status.INACCURATE: 2,
    Status.TIMEOUT: 1,
    Status.OUT_OF_MEMORY: 1,
    Status.UNSUPPORTED: 1,
    Status.UNAVAILABLE: 1,
}


class Verdict(StrEnum):
    """A regression fails the comparison, and an undecided ratio keeps it from passing."""

    REGRESSION = "regression"
    UNCONFIRMED = "unconfirmed"
    UNDECIDED = "undecided"
    UNCHANGED = "unchanged"
    IMPROVEMENT = "improvement"
    NEW = "new"
    UNJUDGED = "unjudged"


@dataclass(frozen=True)
class Finding:
    """One difference in one trial.

    Attributes
    ----------
    check : str
        A `Check`, or the column of a score.
    base, new : str, float or None
        What was checked, as each run recorded it.
    ratio, ratio_low, ratio_high, p_value : float or None
        For time: new over base, its confidence interval, and the p-value of a ratio of 1.
    message : str
        Why the new trial has its status.
    """

    trial: str
    solver: str
    verdict: Verdict
    check: str
    base: str | float | None
    new: str | float | None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    p_value: float | None = None
    message: str = ""


class Pair(NamedTuple):
    """One trial's rows in the base run and in the new one."""

    base: Columns
    new: Columns

    def values(self, column: str) -> tuple[Any, Any]:
        return self.base[column], self.new[column]

    def finding(self, verdict: Verdict, check: str, column: str, **more: Any) -> Finding:
        base, new = self.values(column)
        return Finding(self.new["trial"], self.new["solver"], verdict, check, base, new, **more)


def check_answer(pair: Pair, thresholds: Thresholds) -> Iterator[Finding]:
    """Is the answer as right as it was?"""
    before, after = (_STATUS_ORDER.get(status, 0) for status in pair.values("status"))
    if before != after:
        verdict = _direction(after < before)
        yield pair.finding(verdict, Check.STATUS, "status", message=pair.new["message"])
        return
    yield from _check_optimum(pair)
    if pair.new["status"] == Status.CERTIFIED:
        yield from _check_effort(pair, thresholds)
    yield from _check_gap(pair, thresholds.limit(pair.new["solver"], Check.GAP))
    # A one-class model has training rows on its very boundary, where rounding picks their side.
    for part in ["test"] if pair.new["formulation"] == "one_class" else ["train", "test"]:
        for score in SCORES:
            yield from _check_score(pair, part, score, thresholds)


def check_memory(pair: Pair, thresholds: Thresholds) -> Iterator[Finding]:
    before, after = pair.values("peak_memory_mb")
    limit = thresholds.limit(pair.new["solver"], Check.MEMORY)
    if abs(after - before) > _MEMORY_NOISE_MB and _beyond(before, after, limit):
        yield pair.finding(_direction(after > before), Check.MEMORY, "peak_memory_mb")


def check_time(
    pair: Pair, estimate: RatioEstimate | None, thresholds: Thresholds, trial_count: int
) -> Iterator[Finding]:
    """Judge one of ``trial_count`` ratios of times."""
    timing_counts = pair.values("timings")
    if estimate and (estimate.is_paired or max(timing_counts) >= MIN_TIMING_COUNT):
        verdict = judge_time(estimate, pair.new["solver"], thresholds, trial_count)
        if verdict:
            yield make_time_finding(pair.new, verdict, estimate, thresholds, trial_count)
            return
    if min(timing_counts) < MIN_TIMING_COUNT:
        yield pair.finding(Verdict.UNJUDGED, Check.REPEATS, "timings")


def judge_time(
    estimate: RatioEstimate, solver: str, thresholds: Thresholds, trial_count: int
) -> Verdict | None:
    """Return the verdict on a ratio, or None if two saved runs show nothing.

    A paired ratio is sampled until its whole interval is on one side of the limit. Saved runs
    cannot be, so theirs counts if it is past the limit and its interval excludes 1.
    """
    limit = thresholds.get_time_limit(solver, is_paired=estimate.is_paired)
    low, high = compute_bounds(estimate, thresholds, trial_count)
    if estimate.is_paired:
        if low > limit or high < 1 / limit:
            return _direction(low > limit)
        return Verdict.UNCHANGED if high <= limit else Verdict.UNDECIDED
    if estimate.ratio > limit:
        return Verdict.REGRESSION if low > 1 else Verdict.UNCONFIRMED
    return Verdict.IMPROVEMENT if estimate.ratio < 1 / limit and high < 1 else None


def compute_bounds(
    estimate: RatioEstimate, thresholds: Thresholds, trial_count: int
) -> tuple[float, float]:
    """Return the confidence interval by which one of ``trial_count`` ratios is judged.

    Any trial can fail the gate, so the lower bound has Bonferroni's correction. A paired upper
    bound needs none, since the gate passes only if every trial does (an intersection-union test).
    """
    low, high = estimate.compute_interval(thresholds.significance / trial_count)
    if estimate.is_paired:
        _, high = estimate.compute_interval(thresholds.significance)
    return low, high


def make_time_finding(
    row: Columns,
    verdict: Verdict,
    estimate: RatioEstimate,
    thresholds: Thresholds,
    trial_count: int,
) -> Finding:
    low, high = compute_bounds(estimate, thresholds, trial_count)
    return Finding(
        row["trial"],
        row["solver"],
        verdict,
        Check.TIME,
        base=estimate.base_time_s,
        new=estimate.new_time_s,
        ratio=estimate.ratio,
        ratio_low=low,
        ratio_high=high,
        p_value=min(estimate.compute_p_value() * trial_count, 1.0),
    )


def _check_effort(pair: Pair, thresholds: Thresholds) -> Iterator[Finding]:
    """Check the iteration count, and the setting that the tolerance search needed.

    That search makes up for a broken stopping test, so only the setting shows one.
    """
    solver = pair.new["solver"]
    before, after = pair.values("iterations")
    if _beyond(before, after, thresholds.limit(solver, Check.ITERATIONS)):
        yield pair.finding(_direction(after > before), Check.ITERATIONS, "iterations")
    before, after = pair.values("setting")
    if before > after * thresholds.limit(solver, Check.SETTING):
        yield pair.finding(Verdict.REGRESSION, Check.SETTING, "setting")


def _check_score(pair: Pair, part: str, score: Score, thresholds: Thresholds) -> Iterator[Finding]:
    column, limit = f"{part}_{score.name}", thresholds.limit(pair.new["solver"], score.name)
    before, after = pair.values(column)
    if not score.is_error:
        if abs(after - before) > limit + _ROUNDING:
            yield pair.finding(_direction(after < before), column, column)
        return
    # √(1 − R²) is the RMSE in standard deviations of the label.
    first, second = (math.sqrt(1 - r2) for r2 in pair.values(f"{part}_r2"))
    if _beyond(before, after, limit) and not abs(second - first) <= _NEGLIGIBLE_ERROR:
        yield pair.finding(_direction(after > before), column, column)


def _check_optimum(pair: Pair) -> Iterator[Finding]:
    """Each run brackets the optimum. If the brackets miss, they solved different problems.

    This is what shows a fault in the kernel or the data, which each run's own proof shares.
    """
    # A hyperplane has no dual objective, but its gap says how far below it the optimum can be.
    lower = max(_lower_bound(row) for row in pair)
    upper = min(pair.values("primal_objective"))
    certified = pair.new["status"] == Status.CERTIFIED
    if certified and lower > upper and not math.isclose(lower, upper, rel_tol=_NEGLIGIBLE_GAP):
        yield pair.finding(Verdict.REGRESSION, Check.OPTIMUM, "objective")


def _lower_bound(row: Columns) -> float:
    if row["primal"]:
        return row["primal_objective"] - row["gap"] * abs(row["primal_objective"])
    return -row["objective"]


def _check_gap(pair: Pair, limit: float) -> Iterator[Finding]:
    # Below a tolerance that was asked for and met, the gap is a matter of chance.
    if pair.new["status"] == Status.CERTIFIED and pair.new["tolerance"] != DEFAULT_SETTINGS:
        return
    before, after = pair.values("gap")
    if _beyond(max(before, _NEGLIGIBLE_GAP), max(after, _NEGLIGIBLE_GAP), limit):
        yield pair.finding(_direction(after > before), Check.GAP, "gap")


def _beyond(before: float, after: float, limit: float) -> bool:
    """Whether either exceeds the other by the ratio. A missing value never does."""
    return after > before * limit or before > after * limit


def _direction(worse: bool) -> Verdict:
    return Verdict.REGRESSION if worse else Verdict.IMPROVEMENT

"""Comparing the runs of two checkouts, with their times measured in pairs."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from time import monotonic

from svmbench._util.wording import count_of
from svmbench.gate.checks import Finding, Verdict, judge_time
from svmbench.gate.comparison import Comparison, compare_runs
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.gate.timing import RatioEstimate, estimate_paired_ratio, estimate_paired_ratios
from svmbench.history.checkout import Checkout
from svmbench.runner.paired import NEW, PairedTrial, measure_pairs
from svmbench.runner.processes.pool import WorkerPool
from svmbench.status import Status
from svmbench.store.paired import PairedTimings, Round, write_paired_timings

StoppingRule = Callable[[RatioEstimate, str, Thresholds, int], bool]
"""Whether a ratio needs no more samples, given its solver and the number of trials."""

_MIN_HALF_WIDTH = 0.01


def has_verdict(
    estimate: RatioEstimate, solver: str, thresholds: Thresholds, trial_count: int
) -> bool:
    """Return whether the interval is on one side of the threshold."""
    return judge_time(estimate, solver, thresholds, trial_count) is not Verdict.UNDECIDED


def is_precise(
    estimate: RatioEstimate, solver: str, thresholds: Thresholds, trial_count: int
) -> bool:
    """Return whether the interval is narrower than the threshold, so that a step would show."""
    low, high = estimate.compute_interval(thresholds.significance)
    limit = thresholds.get_time_limit(solver, is_paired=True)
    return math.log(high / low) <= max(math.log(limit), 2 * _MIN_HALF_WIDTH)


@dataclass(frozen=True)
class PairedComparer:
    """Compares checkouts that have been run with ``base``, in ``budget_s`` of sampling each."""

    base: Checkout
    pool: WorkerPool
    budget_s: float
    notice: Callable[[str], None]

    def compare(
        self,
        new: Checkout,
        thresholds: Thresholds,
        is_settled: StoppingRule = has_verdict,
        trial_names: Collection[str] | None = None,
    ) -> Comparison:
        """Time the trials that both certified, or those of ``trial_names``, and compare the runs.

        The timings are saved in the new run's directory.
        """
        checkouts, deadline = (self.base, new), monotonic() + self.budget_s
        base_run, new_run = (checkout.last_run for checkout in checkouts)
        solvers = dict(new_run.frame[["trial", "solver"]].itertuples(index=False))
        names = [
            name
            for name in ([] if thresholds.correctness_only else new.version.trials)
            if name in self.base.version.trials and (trial_names is None or name in trial_names)
        ]

        def is_finished(name: str, rounds: list[Round]) -> bool:
            if not (estimate := estimate_paired_ratio(rounds)):
                return False
            return monotonic() > deadline or is_settled(
                estimate, solvers[name], thresholds, len(names)
            )

        def report_progress(round_number: int, trial_count: int) -> None:
            self.notice(f"Timing {count_of(trial_count, 'trial')} in pairs: round {round_number}")

        versions = [checkout.version for checkout in checkouts]
        trials = measure_pairs(versions, names, self.pool, is_finished, report_progress)
        for checkout in checkouts:
            checkout.verify_accesses()
        rounds = {name: trial.rounds for name, trial in trials.items() if not trial.failure}
        timings = PairedTimings(base_run.info.commit, rounds)
        write_paired_timings(new_run.folder, timings)
        comparison = compare_runs(
            # Timings from minutes apart must not stand in for pairs that were not taken.
            replace(base_run, timings=base_run.timings.iloc[:0]),
            replace(new_run, paired=timings),
            thresholds,
            estimate_paired_ratios(timings),
        )
        findings = [finding for finding in comparison.findings if finding.check != Check.REPEATS]
        findings += [
            _describe_failure(name, solvers[name], trial)
            for name, trial in trials.items()
            if trial.failure
        ]
        return replace(comparison, findings=tuple(findings))


def _describe_failure(name: str, solver: str, trial: PairedTrial) -> Finding:
    """A solver that certified once and then failed has regressed, unless it is the base's."""
    assert trial.failure
    side, fault = trial.failure
    if side == NEW:
        message = f"A paired solve failed. {fault.message}"
        statuses = Status.CERTIFIED, fault.status
        return Finding(name, solver, Verdict.REGRESSION, Check.STATUS, *statuses, message=message)
    message = f"A paired solve of the base failed, so no time was judged. {fault.message}"
    statuses = fault.status, Status.CERTIFIED
    return Finding(name, solver, Verdict.IMPROVEMENT, Check.STATUS, *statuses, message=message)

"""Finding the first bad commit by bisection on the commit graph.

Each commit that is tested is compared with the good one: its answers by the gate's checks, and its
times in pairs, until their confidence interval puts it on one side of a cutoff.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from svmbench.errors import InputError
from svmbench.gate.checks import Finding, Verdict
from svmbench.gate.comparison import Comparison
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.history.checkout import BrokenCommit, Project
from svmbench.history.pairing import PairedComparer
from svmbench.history.repository import Commit, ancestors_among
from svmbench.runner.processes.pool import WorkerPool

CompareWithGood = Callable[[Commit, Thresholds, set[str] | None], Comparison]
"""Compares a commit with the good one, timing the given trials or all. Raises `BrokenCommit`."""

_MIN_CUTOFF = 1.02


@dataclass(frozen=True, eq=False)
class Bisection:
    """The result of `bisect`.

    Attributes
    ----------
    ends : Comparison
        Of the bad commit with the good one.
    candidates : list of Commit
        The first commit found bad, after any skipped ones that may be to blame instead. It is
        empty if the bad commit is no worse than the good one.
    regressions : list of Finding
        How the first bad commit is worse than the good one.
    probability : float
        That every tested commit was classified correctly.
    skipped : dict
        Why each commit that was tried could not be run.
    run_count : int
    """

    good: Commit
    bad: Commit
    ends: Comparison
    candidates: list[Commit]
    regressions: list[Finding]
    probability: float
    skipped: dict[Commit, str]
    run_count: int


def bisect_project(
    project: Project,
    commits: Sequence[Commit],
    thresholds: Thresholds,
    budget_s: float,
    notice: Callable[[str], None],
) -> Bisection:
    """`bisect` by running the project's config, with ``budget_s`` of sampling for each commit."""
    with ExitStack() as stack:
        notice(f"Running: {commits[0]}")
        try:
            good = stack.enter_context(project.at(commits[0]))
            thresholds.check_solvers(set(good.run().frame["solver"]))
        except BrokenCommit as cause:
            raise InputError(f"--good {commits[0]} cannot be run. {cause}") from None
        comparer = PairedComparer(good, stack.enter_context(WorkerPool()), budget_s, lambda _: None)

        def compare(commit: Commit, limits: Thresholds, names: set[str] | None) -> Comparison:
            notice(f"Running: {commit}")
            with project.at(commit) as checkout:
                checkout.run()
                return comparer.compare(checkout, limits, trial_names=names)

        return bisect(commits, compare, thresholds, notice)


def bisect(
    commits: Sequence[Commit],
    compare: CompareWithGood,
    thresholds: Thresholds,
    notice: Callable[[str], None],
) -> Bisection:
    """Search ``commits``, which go from the good one to the bad one, parents first."""
    good, bad, suspects = commits[0], commits[-1], commits[1:]
    try:
        ends = compare(bad, thresholds, None)
    except BrokenCommit as cause:
        raise InputError(f"--bad {bad} cannot be run. {cause}") from None
    if not (regressions := _find_regressions(ends)):
        return Bisection(good, bad, ends, [], [], 0.0, {}, 2)

    cutoffs = _choose_cutoffs(regressions, thresholds)
    trials = {finding.trial for finding in regressions}
    timed_trials = {finding.trial for finding in regressions if finding.check == Check.TIME}
    contains, is_candidate = _compute_containment(suspects), np.ones(len(suspects), np.bool_)
    skipped: dict[Commit, str] = {}
    probability, run_count = 1.0, 2
    while (
        index := _choose_next_commit(contains, is_candidate, [c in skipped for c in suspects])
    ) >= 0:
        try:
            comparison = compare(suspects[index], cutoffs, timed_trials)
        except BrokenCommit as cause:
            skipped[suspects[index]] = str(cause)
            notice(f"Skipped {suspects[index].short}. {cause}")
            continue
        findings, confidence = _classify_commit(comparison, trials, timed_trials)
        is_candidate &= contains[index] == bool(findings)
        regressions = findings or regressions
        probability, run_count = probability * confidence, run_count + 1
    candidates = [suspects[index] for index in np.flatnonzero(is_candidate).tolist()]
    return Bisection(good, bad, ends, candidates, regressions, probability, skipped, run_count)


def _find_regressions(ends: Comparison) -> list[Finding]:
    """The user says that the commit is bad, so a significant slowdown near the limit counts too."""
    likely = [one for one in ends.found(Verdict.UNDECIDED) if (one.ratio_low or 0) > 1]
    return ends.found(Verdict.REGRESSION) + likely


def _choose_cutoffs(regressions: Sequence[Finding], thresholds: Thresholds) -> Thresholds:
    """A commit is slow if it is halfway to the bad one in log time, or past the threshold."""
    limits: Mapping[tuple[str, str], float] = thresholds.limits
    for finding in sorted(regressions, key=lambda one: -(one.ratio or 0)):
        if finding.ratio:
            limit = max(thresholds.get_time_limit(finding.solver, is_paired=True), _MIN_CUTOFF)
            limits = {**limits, (finding.solver, Check.TIME): min(math.sqrt(finding.ratio), limit)}
    return replace(thresholds, limits=limits)


def _classify_commit(
    comparison: Comparison, trials: set[str], timed_trials: set[str]
) -> tuple[list[Finding], float]:
    """Return the regressions in ``trials``, and the confidence in there being any or none."""
    regressions = comparison.found(Verdict.REGRESSION)
    if worse := [one for one in regressions if one.trial in trials and one.check != Check.TIME]:
        return worse, 1.0
    slower, min_slower_error, total_error = [], 1.0, 0.0
    for finding in comparison.findings:
        if finding.ratio and finding.trial in timed_trials:
            cutoff = comparison.thresholds.get_time_limit(finding.solver, is_paired=True)
            error = comparison.ratios[finding.trial].compute_p_value(cutoff) / 2
            if finding.ratio > cutoff:
                slower.append(finding)
                min_slower_error = min(min_slower_error, error)
            total_error += error
    return slower, max(1 - (min_slower_error if slower else total_error), 0.5)


def _choose_next_commit(
    contains: np.ndarray, is_candidate: np.ndarray, is_skipped: list[bool]
) -> int:
    """Return the index of the commit that splits the candidates most evenly, or −1 if none does."""
    counts = contains[:, is_candidate].sum(axis=1)
    smaller_parts = np.where(is_skipped, 0, np.minimum(counts, is_candidate.sum() - counts))
    return int(smaller_parts.argmax()) if smaller_parts.any() else -1


def _compute_containment(commits: Sequence[Commit]) -> np.ndarray:
    """Return whether the commit of each row is, or descends from, the commit of each column."""
    bits = ancestors_among([commit.hash for commit in commits], commits).values()
    rows = [np.frombuffer(one.to_bytes(len(commits) // 8 + 1, "little"), np.uint8) for one in bits]
    return np.unpackbits(np.array(rows), axis=1, count=len(commits), bitorder="little").view(bool)

"""Whether a new run is worse than a base run, in its answers, memory or time."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from statistics import median
from typing import Any, NamedTuple

import pandas as pd

from svmbench.analysis.completeness import progress_of
from svmbench.gate.checks import (
    Columns,
    Finding,
    Pair,
    Verdict,
    check_answer,
    check_memory,
    check_time,
)
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.gate.timing import MIN_TIMING_COUNT, RatioEstimate, estimate_saved_ratios
from svmbench.status import Status
from svmbench.store import StoredRun

_MOST_DRIFT = 3.0


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"


class Change(NamedTuple):
    base: Any
    new: Any


@dataclass(frozen=True, eq=False)
class Comparison:
    """Everything that differs between two runs.

    Attributes
    ----------
    shared, timed : int
        The trials in both runs, and those whose times were judged.
    drift : float or None
        The calibration's time in the new run over that in the base run.
    incomparable : str
        Why times cannot be compared, if they cannot.
    ratios : mapping
        By trial, the estimate of its ratio of times.
    """

    base: StoredRun
    new: StoredRun
    thresholds: Thresholds
    findings: tuple[Finding, ...]
    shared: int
    timed: int
    drift: float | None
    incomparable: str
    ratios: Mapping[str, RatioEstimate]

    def found(self, verdict: Verdict) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict is verdict]

    @property
    def unfinished(self) -> dict[str, StoredRun]:
        """The runs that stopped early, under "base" and "new"."""
        runs = {"base": self.base, "new": self.new}
        return {role: run for role, run in runs.items() if progress_of(run)}

    @property
    def never_certified(self) -> list[str]:
        """The solvers that certified no trial in either run: nothing of theirs was checked."""
        rows = pd.concat([run.frame[["solver", "status"]] for run in (self.base, self.new)])
        certified = rows.loc[rows["status"] == Status.CERTIFIED, "solver"]
        return list(rows.loc[~rows["solver"].isin(certified), "solver"].unique())

    @property
    def mends_base(self) -> bool:
        """Whether the base run certified nothing, and the new one certifies some of its trials."""
        base, new = self.base.frame, self.new.frame
        mended = new["trial"].isin(base["trial"]) & (new["status"] == Status.CERTIFIED)
        return bool(mended.any() and not (base["status"] == Status.CERTIFIED).any())

    @property
    def version_changes(self) -> dict[str, Change]:
        return _changes(self.base.info.versions, self.new.info.versions)

    @property
    def machine_changes(self) -> dict[str, Change]:
        return _machine_changes(self.base, self.new)

    @property
    def other_machine(self) -> bool:
        return _is_other_machine(self.machine_changes)

    @property
    def outcome(self) -> Outcome:
        if self.unfinished:
            return Outcome.UNDECIDED
        if self.found(Verdict.REGRESSION):
            return Outcome.FAILED
        if self.found(Verdict.UNDECIDED):
            return Outcome.UNDECIDED
        judged = self.shared if self.thresholds.correctness_only else self.timed
        # A broken base has no times to judge by, and must not block the change that mends it.
        decided = (judged or self.mends_base) and not self.never_certified
        return Outcome.PASSED if decided else Outcome.UNDECIDED


def compare_runs(
    base: StoredRun,
    new: StoredRun,
    thresholds: Thresholds | None = None,
    paired_ratios: Mapping[str, RatioEstimate] | None = None,
) -> Comparison:
    """Check every trial of ``base`` against the same trial of ``new``.

    A trial in ``paired_ratios`` has its time judged by that, and not by the runs' own timings.
    """
    thresholds, paired_ratios = thresholds or Thresholds(), paired_ratios or {}
    before, after = _rows(base), _rows(new)
    pairs = {trial: Pair(before[trial], row) for trial, row in after.items() if trial in before}
    findings = list(_unmatched(before, after, new_is_finished=not progress_of(new)))
    for pair in pairs.values():
        findings += check_answer(pair, thresholds)

    # The cost of a wrong answer is of no interest.
    certified = {
        t: pair for t, pair in pairs.items() if set(pair.values("status")) == {Status.CERTIFIED}
    }
    machine = _machine_changes(base, new)
    saved = estimate_saved_ratios(base.timings, new.timings, is_same_processor="cpu" not in machine)
    saved = {t: saved[t] for t in certified if t in saved and t not in paired_ratios}
    drift = math.exp(median(ratio.log_drift for ratio in saved.values())) if saved else None
    incomparable = _why_incomparable(machine, drift)
    ratios = {t: paired_ratios[t] for t in certified if t in paired_ratios}
    ratios |= {} if incomparable else saved

    timed = 0
    for trial, pair in {} if thresholds.correctness_only else certified.items():
        findings += check_memory(pair, thresholds)
        if trial in paired_ratios or not incomparable:
            timed += trial in paired_ratios or min(pair.values("timings")) >= MIN_TIMING_COUNT
            findings += check_time(pair, ratios.get(trial), thresholds, len(ratios))
    return Comparison(
        base, new, thresholds, tuple(findings), len(pairs), timed, drift, incomparable, ratios
    )


def _rows(run: StoredRun) -> dict[str, Columns]:
    """By trial, its row and the number of its ``timings``."""
    counts = (
        run.timings.dropna(subset=["time_s", "calibration_s"])["trial"].value_counts().to_dict()
    )
    rows = run.frame.to_dict("records")
    return {row["trial"]: row | {"timings": counts.get(row["trial"], 0)} for row in rows}


def _unmatched(
    before: Mapping[str, Columns], after: Mapping[str, Columns], *, new_is_finished: bool
) -> Iterator[Finding]:
    for trial, row in before.items():
        if trial not in after and new_is_finished:
            yield Finding(
                trial, row["solver"], Verdict.REGRESSION, Check.TRIAL, row["status"], None
            )
    for trial, row in after.items():
        if trial not in before:
            pair = Pair({"status": None}, row)
            yield pair.finding(Verdict.NEW, Check.TRIAL, "status", message=row["message"])


def _why_incomparable(machine: Mapping[str, Change], drift: float | None) -> str:
    if system := machine.get("system"):
        return f"one machine is {system.base} and the other {system.new}"
    if drift is None or (factor := max(drift, 1 / drift)) <= _MOST_DRIFT:
        return ""
    if _is_other_machine(machine):
        return f"the machines differ, and one is {factor:.1f} times as fast as the other"
    return (
        f"the machine was {factor:.1f} times as slow during the "
        f"{'newer' if drift > 1 else 'older'} run, which points to heavy load"
    )


def _is_other_machine(changes: Mapping[str, Change]) -> bool:
    return bool(changes.keys() & {"system", "cpu", "cores", "cpu_limit"})


def _machine_changes(base: StoredRun, new: StoredRun) -> dict[str, Change]:
    """A property that only one release of svmbench records is no change."""
    changes = _changes(base.info.machine, new.info.machine)
    return {key: change for key, change in changes.items() if None not in change}


def _changes(base: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Change]:
    values = {key: Change(base.get(key), new.get(key)) for key in {**base, **new}}
    return {key: change for key, change in values.items() if change.base != change.new}

"""Checking a fresh run against a baseline, with a second opinion on suspect trials.

A burst of load passes, and a slow solver stays slow.
"""

from collections.abc import Callable
from pathlib import Path

from svmbench._util.wording import count_of, notice
from svmbench.analysis.completeness import progress_of
from svmbench.config import Config
from svmbench.errors import InputError
from svmbench.gate.checks import Verdict
from svmbench.gate.comparison import Comparison, compare_runs
from svmbench.gate.output import unfinished_message
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.report.files import write_reports
from svmbench.runner import retime
from svmbench.status import Status
from svmbench.store import StoredRun, open_run


def open_baseline(folder: Path, out: Path) -> StoredRun:
    """The baseline for a run into ``out``. A bad one is refused before any time is spent."""
    base = open_run(folder)
    if progress_of(base):
        raise InputError(f"--baseline {folder}: {unfinished_message('base', base)}")
    if out.exists() and out.samefile(folder):
        raise InputError(f"The run would overwrite its baseline, {folder}. Choose another --out.")
    return base


def retime_suspects(config: Config, folder: Path, trials: list[str]) -> StoredRun:
    notice(f"Timing {count_of(len(trials), 'suspect')} again.")
    run = retime(config, folder, trials)
    write_reports(run)
    return run


def compare_with_retiming(
    base: StoredRun,
    new: StoredRun,
    thresholds: Thresholds | None,
    time_again: Callable[[list[str]], StoredRun],
) -> Comparison:
    """Compare, time the suspects again, and let a third timing settle any that stay in doubt.

    ``time_again`` returns the new run with fresh timings for the trials given.
    """
    first = compare_runs(base, new, thresholds)
    suspects = _costlier(first, Verdict.REGRESSION) | _costlier(first, Verdict.UNCONFIRMED)
    if not suspects:
        return first
    second = compare_runs(base, time_again(sorted(suspects)), thresholds)
    split = _costlier(first, Verdict.REGRESSION) ^ _costlier(second, Verdict.REGRESSION)
    if doubtful := split | _costlier(second, Verdict.UNCONFIRMED):
        return compare_runs(base, time_again(sorted(doubtful)), thresholds)
    return second


def _costlier(comparison: Comparison, verdict: Verdict) -> set[str]:
    return {
        finding.trial
        for finding in comparison.found(verdict)
        if finding.check in (Check.TIME, Check.MEMORY)
        or (finding.check, finding.new) == (Check.STATUS, Status.TIMEOUT)
    }

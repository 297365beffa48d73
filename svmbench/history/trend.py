"""Each solver's time and gap over a series of runs, and where they changed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from svmbench._util.redaction import redact
from svmbench._util.wording import printable
from svmbench.gate.checks import Finding, Verdict, make_time_finding
from svmbench.gate.comparison import Comparison, compare_runs
from svmbench.gate.output import short_commit
from svmbench.gate.thresholds import Check, Thresholds
from svmbench.gate.timing import RatioEstimate, estimate_paired_ratios
from svmbench.history.creep import FEWEST_RUNS, fit_ramp
from svmbench.history.repository import Commit, ancestors_among, find_ancestry
from svmbench.status import Status
from svmbench.store import StoredRun

_POINT_COLUMNS = ["run", "solver", "trials", "certified", "time_s", "ratio", "gap"]


@dataclass(frozen=True)
class Step:
    """A trial got worse or better between two runs, by index: at once, or else ``gradually``."""

    since: int
    run: int
    finding: Finding
    gradually: bool = False


class Trend:
    """A series of runs, oldest first.

    Attributes
    ----------
    runs : list of StoredRun
    subjects : dict
        The first line of each commit's message, by hash, if its repository is at hand.
    thresholds : Thresholds
    comparisons : list of Comparison
        Of each run but the first with the one before it.
    """

    def __init__(
        self, runs: list[StoredRun], subjects: dict[str, str], thresholds: Thresholds
    ) -> None:
        self.runs, self.subjects, self.thresholds = runs, subjects, thresholds
        self._comparisons: dict[tuple[int, int], Comparison] = {}
        self._paired_ratios = [estimate_paired_ratios(run.paired) for run in runs]
        self._certified_indices: dict[str, list[int]] = defaultdict(list)
        for index, run in enumerate(runs):
            for trial in run.frame.loc[run.frame["status"] == Status.CERTIFIED, "trial"]:
                self._certified_indices[trial].append(index)
        self.comparisons = [self.compare(index - 1, index) for index in range(1, len(runs))]

    def compare(self, base_index: int, new_index: int) -> Comparison:
        """Compare two of the runs, by paired timings if they have the same reference commit."""
        if (key := (base_index, new_index)) not in self._comparisons:
            base, new = (self._get_ratios_to_reference(*order) for order in (key, key[::-1]))
            ratios = {trial: new[trial].divide(base[trial]) for trial in new if trial in base}
            runs = self.runs[base_index], self.runs[new_index]
            self._comparisons[key] = compare_runs(*runs, self.thresholds, ratios)
        return self._comparisons[key]

    @cached_property
    def labels(self) -> dict[int, str]:
        """By index, each run's commit if no other run has it, and otherwise its directory."""
        labels = [""] * len(self.runs)
        for names in (
            [short_commit(run) for run in self.runs],
            [run.folder.absolute().name for run in self.runs],
            [redact(run.folder) for run in self.runs],
            [f"{redact(run.folder)} ({index + 1})" for index, run in enumerate(self.runs)],
        ):
            counts = Counter(names)
            labels = [
                old or new * (counts[new] == 1) for old, new in zip(labels, names, strict=True)
            ]
        return dict(enumerate(map(printable, labels)))

    @cached_property
    def steps(self) -> list[Step]:
        steps = [
            Step(index, index + 1, finding)
            for index, comparison in enumerate(self.comparisons)
            for finding in _list_untimed_changes(comparison)
        ]
        for trial, indices in self._certified_indices.items():
            # A trial that certifies again is compared with the last run in which it did.
            for since, index in pairwise(indices):
                if index > since + 1:
                    findings = _list_untimed_changes(self.compare(since, index))
                    steps += [Step(since, index, one) for one in findings if one.trial == trial]
            steps += [] if self.thresholds.correctness_only else self._find_time_steps(trial)
        return steps

    @cached_property
    def points(self) -> pd.DataFrame:
        """A row for each ``run`` index and ``solver``.

        It has the counts of ``trials`` and of ``certified`` ones; ``time_s``, the geometric mean
        over those; ``ratio``, their time relative to the first comparable run; and the largest
        ``gap``.
        """
        return pd.DataFrame(self._generate_points(), columns=_POINT_COLUMNS)

    def find_recovery(self, step: Step) -> int | None:
        """Return the index of the run from which a regression stays undone, if it does."""
        recovery, finding = None, step.finding
        for index in range(step.run + 1, len(self.runs)):
            comparison = self.compare(step.since, index)
            if finding.ratio is None:
                worse = (one for one in comparison.found(Verdict.REGRESSION) if one.ratio is None)
                is_undone = all(one.trial != finding.trial for one in worse)
            elif estimate := comparison.ratios.get(finding.trial):
                limit = self.thresholds.get_time_limit(finding.solver, is_paired=estimate.is_paired)
                is_undone = estimate.ratio <= min(limit, math.sqrt(finding.ratio))
            else:
                continue
            recovery = (recovery or index) if is_undone else None
        return recovery

    def _get_ratios_to_reference(self, index: int, other_index: int) -> dict[str, RatioEstimate]:
        """Return a run's time over its reference commit's, if the other run shares that commit."""
        run, other = self.runs[index], self.runs[other_index]
        reference, other_reference = (
            one.paired.reference if one.paired else one.info.commit for one in (run, other)
        )
        if reference != other_reference or not (run.paired or other.paired):
            return {}
        if run.paired:
            return self._paired_ratios[index]
        return {
            trial: RatioEstimate(ratio.base_time_s, ratio.base_time_s, 0.0, 0.0, math.inf)
            for trial, ratio in self._paired_ratios[other_index].items()
        }

    def _list_comparable(self, trial: str, index: int, order: int = 1) -> Iterator[int]:
        """Yield the earlier runs with which a trial's time in this run can be compared."""
        earlier = [other for other in self._certified_indices[trial] if other < index]
        return (other for other in earlier[::order] if trial in self.compare(other, index).ratios)

    def _find_time_steps(self, trial: str) -> list[Step]:
        """Find the abrupt changes, and then the gradual ones in the segments between them."""
        steps: list[Step] = []
        segments: dict[int, list[int]] = defaultdict(list)
        for index in self._certified_indices[trial]:
            start = steps[-1].run if steps else 0
            earlier = list(islice(self._list_comparable(trial, index, -1), 2))
            estimates = [self.compare(other, index).ratios[trial] for other in earlier]
            finding = self._judge_time(trial, estimates[0]) if earlier else None
            # The previous run may be the outlier, so the one before it has to differ too.
            if finding and (earlier[-1] < start or self._judge_time(trial, estimates[-1], 1.0)):
                steps.append(Step(earlier[0], index, finding))
            elif earlier and earlier[0] >= start:
                anchor = next(one for one in self._list_comparable(trial, index) if one >= start)
                segments[anchor].append(index)
        for anchor, indices in segments.items():
            steps += self._find_gradual_steps(trial, [anchor, *indices])
        return steps

    def _find_gradual_steps(self, trial: str, indices: list[int]) -> Iterator[Step]:
        """Fit a ramp to the fastest or paired times of these runs, relative to the first."""
        if len(indices) < FEWEST_RUNS:
            return
        estimates = [self.compare(indices[0], index).ratios[trial] for index in indices[1:]]
        fastest = [
            replace(one, log_ratio=one.log_ratio - one.log_interference) for one in estimates
        ]
        levels = np.log([1.0, *(estimate.ratio for estimate in fastest)])
        # Each of the two runs in a ratio has about half of its variance.
        variances = [(one.standard_error**2 + one.log_drift**2) / 2 for one in estimates]
        ramp = fit_ramp(levels, np.array([min(variances), *variances]))
        estimate = replace(
            estimates[-1],
            new_time_s=estimates[-1].base_time_s * math.exp(ramp.rise),
            log_ratio=ramp.rise,
            standard_error=ramp.standard_error,
            degrees_of_freedom=ramp.degrees_of_freedom,
            log_drift=0.0,
            log_interference=0.0,
        )
        if finding := self._judge_time(trial, estimate):
            yield Step(indices[ramp.start], indices[ramp.end], finding, gradually=True)

    def _judge_time(
        self, trial: str, estimate: RatioEstimate, limit: float | None = None
    ) -> Finding | None:
        """Return the change if the ratio is past the limit, and its interval excludes 1."""
        row = {"trial": trial, "solver": self._solvers[trial]}
        limit = limit or self.thresholds.get_time_limit(row["solver"], is_paired=estimate.is_paired)
        test_count = len(self._certified_indices) * len(self.comparisons)
        low, high = estimate.compute_interval(self.thresholds.significance / test_count)
        if low <= 1 <= high or 1 / limit <= estimate.ratio <= limit:
            return None
        verdict = Verdict.REGRESSION if low > 1 else Verdict.IMPROVEMENT
        return make_time_finding(row, verdict, estimate, self.thresholds, test_count)

    @cached_property
    def _solvers(self) -> dict[str, str]:
        """Each trial's solver."""
        columns = pd.concat(run.frame[["trial", "solver"]] for run in self.runs)
        return dict(columns.itertuples(index=False))

    def _generate_points(self) -> Iterator[tuple[object, ...]]:
        log_ratios: dict[tuple[int, str], float] = {}
        for index, run in enumerate(self.runs):
            # A solver whose trials have all vanished still has a step to show.
            changed = (step.finding.solver for step in self.steps if step.run == index)
            for solver in dict.fromkeys([*run.frame["solver"], *changed]):
                trials = run.frame[run.frame["solver"] == solver]
                certified = trials[trials["status"] == Status.CERTIFIED]
                # A trial that was added later starts from its solver's ratio at that time.
                values = [
                    log_ratios[first, solver]
                    + math.log(self.compare(first, index).ratios[trial].ratio)
                    for trial in certified["trial"]
                    for first in islice(self._list_comparable(trial, index), 1)
                ]
                log_ratios[index, solver] = fmean(values or [0.0])
                time_s = float(np.exp(np.log(certified["time_s"]).mean()))
                adjacent = self.comparisons[max(index - 1, 0) : index + 1]
                is_isolated = not values and all(one.incomparable for one in adjacent)
                is_missing = certified.empty or (is_isolated and index > 0)
                ratio = math.nan if is_missing else math.exp(log_ratios[index, solver])
                yield index, solver, len(trials), len(certified), time_s, ratio, trials["gap"].max()


def trace_trend(
    runs: Sequence[StoredRun], thresholds: Thresholds | None = None, repository: Path = Path()
) -> Trend:
    """Commits are looked for in the repository around ``repository``, or else around the runs."""
    commits = _ancestry(runs, repository)
    subjects = {commit.hash: commit.subject for commit in commits}
    return Trend(_by_ancestry(runs, commits), subjects, thresholds or Thresholds())


def oldest_first(runs: Sequence[StoredRun]) -> list[StoredRun]:
    """Ancestors before their descendants, and otherwise in the order given."""
    return _by_ancestry(runs, _ancestry(runs, Path()))


def _ancestry(runs: Sequence[StoredRun], repository: Path) -> list[Commit]:
    folders = [repository, *(run.folder.absolute().parent for run in runs)]
    return find_ancestry({run.info.commit for run in runs}, folders)


def _by_ancestry(runs: Sequence[StoredRun], commits: Sequence[Commit]) -> list[StoredRun]:
    hashes = list(dict.fromkeys(run.info.commit for run in runs))
    contains = ancestors_among(hashes, commits)
    bits = {name: 1 << position for position, name in enumerate(hashes)}
    waiting, placed = [run for run in runs if run.info.commit in contains], []
    while waiting:
        pending = sum({bits[run.info.commit] for run in waiting})
        ready = (r for r in waiting if contains[r.info.commit] & pending == bits[r.info.commit])
        placed.append(next(ready))
        waiting.remove(placed[-1])
    # A run of an unknown commit keeps its place.
    known = iter(placed)
    return [next(known) if run.info.commit in contains else run for run in runs]


def _list_untimed_changes(comparison: Comparison) -> list[Finding]:
    changes = comparison.found(Verdict.REGRESSION) + comparison.found(Verdict.IMPROVEMENT)
    return [finding for finding in changes if finding.check != Check.TIME]

"""What a trend comes to, in sentences: who got slower or worse, by how much, and where."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from svmbench.analysis.completeness import progress_of
from svmbench.gate.checks import Verdict
from svmbench.gate.comparison import Comparison
from svmbench.gate.output import describe, short_commit
from svmbench.gate.thresholds import Check
from svmbench.gate.timing import MIN_TIMING_COUNT
from svmbench.history.trend import Step, Trend
from svmbench.presentation.text import count_of, format_ratio, listing, shorten

_MOST_SENTENCES, _MOST_CAUSES = 6, 3
_LONGEST_SUBJECT, _LONGEST_CHANGE = 50, 100


@dataclass(frozen=True)
class Conclusion:
    """``headline`` has the gravest regression, and ``others`` the next. ``good`` if none lasts."""

    headline: str
    others: list[str]
    caveats: list[str]
    good: bool


def conclude(trend: Trend, skipped: Mapping[str, str]) -> Conclusion:
    events = defaultdict(list)
    for step in trend.steps:
        if step.finding.verdict is Verdict.REGRESSION:
            key = step.finding.solver, step.finding.check == Check.TIME, step.gradually
            events[*key, None if step.gradually else step.run].append(step)
    # What lasts comes before what was mended, and a worse answer before the largest slowdown.
    ordered = sorted(
        events.values(),
        key=lambda own: (
            _mended_at(trend, own) is not None,
            own[0].finding.check == Check.TIME,
            -_ratio(own),
        ),
    )
    sentences = [_sentence(trend, own, skipped) for own in ordered]
    if (hidden := len(sentences) - _MOST_SENTENCES) > 0:
        sentences[_MOST_SENTENCES:] = [f"The table of steps has {hidden:,} more."]
    headline, *others = sentences or [_all_clear(trend)]
    good = all(_mended_at(trend, own) is not None for own in ordered)
    return Conclusion(headline, others, _caveats(trend, skipped), good)


def why_untimed(comparison: Comparison) -> str:
    """Why no time was compared between two runs, or "" if some were."""
    if comparison.timed or comparison.thresholds.correctness_only:
        return ""
    if comparison.incomparable:
        return comparison.incomparable
    if not comparison.ratios:
        return "no trial was certified and timed in both"
    return f"no trial has {MIN_TIMING_COUNT} timings in both"


def _sentence(trend: Trend, steps: Sequence[Step], skipped: Mapping[str, str]) -> str:
    first = steps[0]
    solver, run, since = (
        first.finding.solver,
        max(s.run for s in steps),
        min(s.since for s in steps),
    )
    total = int((trend.runs[since].frame["solver"] == solver).sum())
    changed = len({step.finding.trial for step in steps})
    extent = f" in {changed:,} of its {total:,} trials" if changed < total else ""
    slower = f"{solver} got {format_ratio(_ratio(steps))} slower{extent}"
    if first.gradually:
        sentence = f"{slower}, little by little, from {_name(trend, since)} to {_name(trend, run)}."
    elif first.finding.check == Check.TIME:
        sentence = f"{slower} at {_name(trend, run, subject=True)}."
    else:
        change = shorten(describe(first.finding, with_message=False), _LONGEST_CHANGE)
        sentence = f"{solver} got worse{extent} at {_name(trend, run, subject=True)}: {change}."
    if not first.gradually and (unseen := _between(trend, since, run, skipped)):
        sentence += f" The cause may also lie in {listing(unseen)}, which could not be compared."
    if (mended := _mended_at(trend, steps)) is not None:
        sentence += f" It recovered at {_name(trend, mended)}."
    return sentence


def _between(trend: Trend, since: int, run: int, skipped: Mapping[str, str]) -> list[str]:
    """The runs and the skipped commits that a step passed over."""
    names = [_name(trend, position) for position in range(since + 1, run)]
    line = list(trend.subjects)
    ends = [trend.runs[position].info.commit for position in (since, run)]
    if set(ends) <= set(line):
        names += [c[:8] for c in line[line.index(ends[0]) : line.index(ends[1])] if c in skipped]
    return names


def _ratio(steps: Sequence[Step]) -> float:
    return float(np.exp(np.log([step.finding.ratio or 1 for step in steps]).mean()))


def _mended_at(trend: Trend, steps: Sequence[Step]) -> int | None:
    """Return the run by which all these regressions were undone for good, if they were."""
    recoveries = [trend.find_recovery(step) for step in steps]
    return None if None in recoveries else max(filter(None, recoveries))


def _name(trend: Trend, index: int, *, subject: bool = False) -> str:
    run, label = trend.runs[index], trend.labels[index]
    if subject and label == short_commit(run) and (text := trend.subjects.get(run.info.commit)):
        return f"{label} ({shorten(text, _LONGEST_SUBJECT)})"
    return label


def _all_clear(trend: Trend) -> str:
    if not trend.comparisons:
        return "One run makes no trend yet."
    runs = count_of(len(trend.runs), "run")
    if not any(comparison.timed for comparison in trend.comparisons):
        return f"No answer got worse over {runs}, but no times were compared."
    where = ", where times could be compared" if any(map(why_untimed, trend.comparisons)) else ""
    return f"No solver got slower or worse over {runs}{where}."


def _caveats(trend: Trend, skipped: Mapping[str, str]) -> list[str]:
    causes = defaultdict(list)
    for position, comparison in enumerate(trend.comparisons, start=1):
        if cause := why_untimed(comparison):
            causes[cause].append(_name(trend, position))
    found = [
        f"Times at {listing(names)} were not compared with the run before: {cause}."
        for cause, names in causes.items()
    ]
    if (hidden := len(found) - _MOST_CAUSES) > 0:
        found[_MOST_CAUSES:] = [f"The table of runs has {hidden:,} more such gaps."]
    if unfinished := [_name(trend, at) for at, run in enumerate(trend.runs) if progress_of(run)]:
        found.append(f"Unfinished, so some trials were not checked: {listing(unfinished)}.")
    certified = trend.points.groupby("solver", sort=False)["certified"].sum()
    if never := list(certified.index[certified == 0]):
        found.append(f"Never certified, so nothing shows a trend: {listing(never)}.")
    if skipped:
        found.append(f"Could not be run, so skipped: {listing([c[:8] for c in skipped], 8)}.")
    return found

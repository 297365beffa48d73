"""A recommendation in sentences. They are plain text: each format escapes them in its own way."""

from collections.abc import Callable
from typing import Any

from svmbench.analysis.scores import Score
from svmbench.presentation.text import (
    all_problems,
    count_of,
    format_bytes,
    format_gap,
    format_ratio,
    format_seconds,
    format_tolerance,
    listing,
)
from svmbench.recommend.choice import Recommendation
from svmbench.recommend.extrapolation import Estimate
from svmbench.recommend.requirements import Cause, Entry, Rejection
from svmbench.status import Status

_FLAGS = {
    Cause.LICENCE: "--licence",
    Cause.TOLERANCE: "--tolerance",
    Cause.TIME: "--time-limit",
    Cause.MEMORY: "--memory-limit",
}
_FAILURES = {
    Status.UNAVAILABLE: "It is not installed",
    Status.UNSUPPORTED: "It cannot run",
    Status.CRASHED: "It crashed",
    Status.OUT_OF_MEMORY: "It does not fit in memory",
    Status.TIMEOUT: "It did not finish",
}


def headline(answer: Recommendation) -> str:
    """The pick and its ties, or else the limit that is nearest to being met."""
    if untried := answer.untried:
        remedy = "Finish the run" if answer.left_out else "Raise --budget"
        return (
            f"No solver is picked, since {listing(untried, len(untried))} had no turn. "
            f"{remedy}, or consider fewer with --solver or --exclude."
        )
    if answer.solver is None:
        return f"No solver qualifies. {nearest_limit(answer)}"
    needs, count = answer.needs, len(answer.problems)
    where = answer.problems[0] if count == 1 else all_problems(count)
    limits = [
        *([format_seconds(needs.time)] if needs.time else []),
        *([format_bytes(needs.memory)] if needs.memory else []),
    ]
    assert needs.tolerance is not None
    gap = format_tolerance(needs.tolerance)
    sentence = (
        f"Use {answer.solver}: the {'fastest' if len(answer.qualifiers) > 1 else 'only'} "
        f"{'permissively licensed ' if needs.permissive else ''}solver that certifies {where} "
        f"to a gap of {gap}{f' within {listing(limits)}' if limits else ''}."
    )
    if answer.tied:
        sentence += f" It is in a tie with {listing(answer.tied)}, within timing noise."
    best, *others = answer.qualifiers
    if best.time.from_rows:
        sentence += f" This is extrapolated from {best.time.from_rows:,} rows."
        if rivals := [one.solver for one in others if one.time.value < best.time.high]:
            sentence += f" At the high end of its range, {listing(rivals)} could beat it."
    return sentence


def nearest_limit(answer: Recommendation) -> str:
    """Which limit to relax, when no solver qualifies."""
    if miss := answer.nearest:
        solver = miss.entry.solver
        return f"The nearest limit is {_FLAGS[miss.cause]}, for {solver}: {reason(answer, solver)}"
    if answer.rejected:
        return "No limit is near, since none gave an answer to every problem."
    return "There is no problem to judge them on."


def reason(answer: Recommendation, solver: str) -> str:
    """Why a rejected solver was not picked."""
    miss = answer.rejected[solver]
    if miss.cause is Cause.SLOWER:
        return _slower(answer, solver)
    if miss.cause is Cause.LICENCE:
        return f"Its licence, {miss.entry.licence or 'unknown'}, is not known to be permissive."
    entry, count = miss.entry, len(answer.problems)
    place = f" on a sample of {entry.sample:,} rows" if entry.sample else ""
    if count > 1 and entry.status is not Status.UNAVAILABLE:
        place = f"{place}, short of {entry.problem}" if place else f" on {entry.problem}"
        if miss.problems > 1:
            place += f" (it falls short on {miss.problems:,} of {count_of(count, 'problem')})"
    if miss.cause is Cause.FAILED:
        return _failure(entry, place)
    return f"{_breach(miss)}{place}."


def why_this_setting(settings: int, score: Score | None, row: Any) -> str:
    """Why the code is for the trial in ``row``, among so many settings for the same data."""
    if settings == 1:
        return "the largest problem"
    if score is None:
        return (
            f"the fastest of its {settings} settings. "
            "The run has no test rows to show which predicts best"
        )
    best = score.format(getattr(row, score.test))
    return f"which has the best test {score.title} of its {settings} settings ({best})"


def format_estimate(estimate: Estimate | None, form: Callable[[float | None], str]) -> str:
    """ "1.20 s" if measured, and "≈ 12.0 s (6.10 s to 31.0 s)" if extrapolated."""
    if estimate is None or estimate.from_rows is None:
        return form(estimate.value if estimate else None)
    value, low, high = map(form, (estimate.value, estimate.low, estimate.high))
    if low == high:
        return f"≈ {value}"
    return f"≈ {value} ({'up' if low == value else low} to {high})"


def _slower(answer: Recommendation, solver: str) -> str:
    best = answer.qualifiers[0].time
    own = next(qualifier.time for qualifier in answer.qualifiers if qualifier.solver == solver)
    factor = own.low / best.high if own.low > best.high else own.value / best.value
    ratio = f"{format_ratio(factor)} as long as {answer.solver}"
    if not (own.from_rows or best.from_rows):
        return f"It takes {ratio}."
    if own.low > best.high:
        return f"It would take at least {ratio}."
    return f"It would take about {ratio}, but their ranges overlap."


def _breach(miss: Rejection) -> str:
    entry = miss.entry
    if miss.cause is Cause.TOLERANCE:
        tolerance, gap = format_tolerance(miss.limit), format_gap(miss.found)
        return f"It misses the tolerance of {tolerance}, stopping at {gap}"
    form, used = (
        (format_seconds, entry.time) if miss.cause is Cause.TIME else (format_bytes, entry.memory)
    )
    answered = entry.status in (Status.CERTIFIED, Status.INACCURATE)
    needed = format_estimate(used, form) if answered else f"at least {form(miss.found)}"
    return f"It is over the {miss.cause} limit of {form(miss.limit)}, needing {needed}"


def _failure(entry: Entry, place: str) -> str:
    if entry.status is Status.TIMEOUT and entry.time:
        return f"It was stopped after {format_seconds(entry.time.value)} with no answer{place}."
    message = entry.message
    if entry.status is Status.OUT_OF_MEMORY and entry.memory and not message:
        message = f"It needs at least {format_bytes(entry.memory.value)}."
    return f"{_FAILURES.get(entry.status, 'It gave no usable answer')}{place}. {message}".strip()

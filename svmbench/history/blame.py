"""The answer of a bisection as text or JSON."""

from collections.abc import Iterator
from typing import Any

from svmbench.gate.checks import Finding, Verdict
from svmbench.gate.output import describe
from svmbench.history.bisection import Bisection
from svmbench.presentation.text import count_of, format_ratio, listing, printable, section

# A commit with less than this share of the slowdown is not the whole story.
_MOST_OF_IT = 0.7
_CONFIDENT = 0.95


def bisection_text(found: Bisection) -> str:
    parts = ["\n".join(map(printable, _verdict(found)))]
    if changes := _describe_regressions(found):
        parts.append(section(f"Worse than at {found.good.short}:", changes))
    if found.skipped:
        lines = (f"{commit}: {cause}" for commit, cause in found.skipped.items())
        parts.append(section(f"Skipped {count_of(len(found.skipped), 'commit')}:", lines))
    return "\n\n".join(parts)


def bisection_document(found: Bisection) -> dict[str, Any]:
    return {
        "first_bad": found.candidates[-1].hash if found.candidates else None,
        "candidates": [commit.hash for commit in found.candidates],
        "probability": found.probability,
        "skipped": [commit.hash for commit in found.skipped],
        "skip_reasons": {commit.hash: cause for commit, cause in found.skipped.items()},
        "regressions": _describe_regressions(found),
        "summary": " ".join(_verdict(found)),
        "runs": found.run_count,
    }


def _verdict(found: Bisection) -> Iterator[str]:
    if not found.candidates:
        yield f"No commit to blame: {found.bad} was not found to be worse than {found.good}."
        if found.ends.found(Verdict.UNDECIDED):
            yield "Noise could hide a slowdown. Raise --budget, or wait until the machine is quiet."
        return
    *skipped, first_bad = found.candidates
    yield f"The first bad commit is {first_bad}."
    if skipped:
        names = listing([commit.short for commit in skipped])
        yield f"The fault may instead have come with {names}, which could not be run."
    if found.probability < _CONFIDENT:
        yield f"The timings leave doubt: the chance that this is right is {found.probability:.0%}."
    total, explained = map(
        _get_max_ratio, (found.ends.found(Verdict.REGRESSION), found.regressions)
    )
    if 1 < explained < total**_MOST_OF_IT:
        yield (
            f"It may not explain all of the {format_ratio(total)} at {found.bad.short}. "
            "`svmbench history` shows every commit's share."
        )


def _get_max_ratio(findings: list[Finding]) -> float:
    return max((finding.ratio or 1.0 for finding in findings), default=1.0)


def _describe_regressions(found: Bisection) -> list[str]:
    return [f"{finding.trial}: {describe(finding)}" for finding in found.regressions]

"""A comparison as text, Markdown or JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

import pandas as pd

from svmbench._util.wording import notice
from svmbench.analysis.completeness import progress_of
from svmbench.analysis.scores import SCORES
from svmbench.gate.checks import Finding, Verdict
from svmbench.gate.comparison import Change, Comparison, Outcome
from svmbench.gate.thresholds import Check
from svmbench.gate.timing import MIN_TIMING_COUNT
from svmbench.presentation import text
from svmbench.presentation.tables import markdown_table
from svmbench.presentation.text import count_of, escape_markdown, format_ratio, printable
from svmbench.store import StoredRun

# Each verdict's heading, and its key in JSON.
_LISTS = {
    Verdict.REGRESSION: ("Regressions", "regressions"),
    Verdict.UNDECIDED: ("Undecided", "undecided"),
    Verdict.UNCONFIRMED: ("Slower, but within noise", "unconfirmed"),
    Verdict.IMPROVEMENT: ("Improvements", "improvements"),
    Verdict.UNCHANGED: ("Within the threshold", "unchanged"),
    Verdict.NEW: ("New trials", "new_trials"),
    Verdict.UNJUDGED: ("Too few timings to judge", "unjudged"),
}
_FORMATS: dict[str, Any] = {
    Check.GAP: text.format_gap,
    Check.ITERATIONS: text.format_count,
    Check.SETTING: text.format_tolerance,
    Check.MEMORY: text.format_megabytes,
    Check.OPTIMUM: "{:.8g}".format,
    Check.TIME: text.format_seconds,
    **{column: score.format for score in SCORES for column in (score.train, score.test)},
}
_TITLES = {f"{part}_{s.name}": f"{part} {s.title}" for s in SCORES for part in ("train", "test")}
_MESSAGE_WIDTH = 200
_MOST_MARKDOWN_ROWS = 40  # GitHub limits the size of a comment


def comparison_text(comparison: Comparison) -> str:
    parts = ["\n".join(map(printable, [headline(comparison), *_context(comparison)]))]
    for heading, table in _tables(comparison).items():
        parts.append(text.section(heading, map(": ".join, table.to_numpy())))
    return "\n\n".join(parts)


def comparison_markdown(comparison: Comparison) -> str:
    parts = [
        f"## svmbench: {escape_markdown(headline(comparison))}",
        text.bullets(_context(comparison)),
    ]
    for heading, table in _tables(comparison).items():
        parts += [f"### {heading}", markdown_table(table.head(_MOST_MARKDOWN_ROWS))]
        if (hidden := len(table) - _MOST_MARKDOWN_ROWS) > 0:
            parts.append(f"The text and JSON formats list {hidden} more.")
    return "\n\n".join(parts)


def comparison_json(comparison: Comparison) -> str:
    base, new = comparison.base.info, comparison.new.info
    document = {
        "outcome": comparison.outcome,
        "summary": headline(comparison),
        "base": {"name": base.name, "commit": base.commit},
        "new": {"name": new.name, "commit": new.commit},
        "shared_trials": comparison.shared,
        "timed_trials": comparison.timed,
        "drift": comparison.drift,
        "incomparable": comparison.incomparable or None,
        "unfinished": list(comparison.unfinished),
        "never_certified": comparison.never_certified,
        **{
            key: [
                {**asdict(one), "description": describe(one)} for one in comparison.found(verdict)
            ]
            for verdict, (_, key) in _LISTS.items()
        },
        "version_changes": {
            name: one._asdict() for name, one in comparison.version_changes.items()
        },
        "machine_changes": {
            name: one._asdict() for name, one in comparison.machine_changes.items()
        },
    }
    return text.strict_json(document)


def print_comparison(comparison: Comparison, output_format: str) -> int:
    """Print a comparison, and return the exit status that goes with it."""
    render = {"text": comparison_text, "markdown": comparison_markdown, "json": comparison_json}
    print(render[output_format](comparison))
    if output_format != "text":
        # stdout has probably gone to a file, and the log should still say what happened.
        notice(headline(comparison))
    return {Outcome.PASSED: 0, Outcome.FAILED: 1, Outcome.UNDECIDED: 2}[comparison.outcome]


def headline(comparison: Comparison) -> str:
    shared = count_of(comparison.shared, "trial")
    match comparison.outcome:
        case Outcome.FAILED:
            return f"Failed: {count_of(len(comparison.found(Verdict.REGRESSION)), 'regression')}."
        case Outcome.UNDECIDED:
            return f"Undecided: {_why_undecided(comparison)}"
    if comparison.thresholds.correctness_only:
        return f"Passed: no answer got worse in {shared}. Time and memory were not checked."
    if comparison.mends_base:
        return f"Passed: no regression in {shared}. The base certified none, so no time was judged."
    return f"Passed: no regression in {shared}, with times judged in {comparison.timed:,}."


def describe(finding: Finding, *, with_message: bool = True) -> str:
    """What changed, in a phrase."""
    message = (
        f". {text.shorten(finding.message, _MESSAGE_WIDTH)}"
        if finding.message and with_message
        else ""
    )
    if finding.check == Check.TRIAL:
        return f"{finding.new}{message}" if finding.new else f"vanished (was {finding.base})"
    base, new = map(_FORMATS.get(finding.check, str), (finding.base, finding.new))
    change = f"{_TITLES.get(finding.check, finding.check)} {base} → {new}"
    if finding.check == Check.OPTIMUM:
        return f"{change}, beyond both gaps, so the problem or its data has changed"
    if finding.check == Check.SETTING:
        return f"{change}, so its stopping test is looser than it was"
    if finding.ratio and finding.ratio_low and finding.ratio_high:
        interval = text.format_interval(finding.ratio_low, finding.ratio_high, decimals=3)
        return f"{change}, {finding.ratio:,.3f}× ({interval}){message}"
    return change + message


def short_commit(run: StoredRun) -> str:
    return run.info.commit[:8]


def unfinished_message(role: str, run: StoredRun) -> str:
    return (
        f"the {role} run is unfinished, at {progress_of(run)}. Run its config again to finish it."
    )


def _never_certified(comparison: Comparison) -> str:
    names = comparison.never_certified
    return f"{text.listing(names, len(names))} certified no trial in either run."


def _why_undecided(comparison: Comparison) -> str:
    for role, run in comparison.unfinished.items():
        return unfinished_message(role, run)
    if comparison.never_certified:
        return f"{_never_certified(comparison)} Mend it, or take it out of the config."
    if undecided := comparison.found(Verdict.UNDECIDED):
        return (
            f"the timings of {count_of(len(undecided), 'trial')} did not show which side of the "
            "threshold the ratio is on. Raise --budget, or change --threshold."
        )
    if not comparison.shared:
        return "the base run has no trials. Finish it first."
    if comparison.incomparable:
        remedy = "on one machine" if comparison.other_machine else "again when the machine is quiet"
        cause = f"times cannot be compared. Run both {remedy}"
    elif comparison.found(Verdict.UNJUDGED):
        cause = f"no trial has {MIN_TIMING_COUNT} timings in both runs. Raise repeats"
    else:
        cause = "no trial is certified in both runs, so none has times to judge. Mend the config"
    return f"{cause}, or pass --correctness-only."


def _context(comparison: Comparison) -> Iterator[str]:
    base, new = comparison.base, comparison.new
    before, after = (" at ".join(filter(None, [r.info.name, short_commit(r)])) for r in (base, new))
    if any(ratio.is_paired for ratio in comparison.ratios.values()):
        after = "the working tree, timed in pairs with the base"
    yield f"Base: {before}. New: {after}."
    if comparison.never_certified and comparison.outcome is Outcome.FAILED:
        yield _never_certified(comparison)
    if comparison.thresholds.correctness_only:
        return
    if any(finding.ratio for finding in comparison.findings):
        level = 100 * (1 - comparison.thresholds.significance)
        yield f"Each ratio is new ÷ base, with its {level:g}% confidence interval."
    if comparison.incomparable:
        yield f"Times were not compared: {comparison.incomparable}."
    elif comparison.drift is not None:
        yield f"Machine drift: the calibration took {format_ratio(comparison.drift)} as long."
    if (jobs := Change(base.info.jobs, new.info.jobs)).base != jobs.new:
        yield f"--jobs went from {jobs.base} to {jobs.new}, and parallel trials slow each other."


def _tables(comparison: Comparison) -> dict[str, pd.DataFrame]:
    """By heading, the name of each thing that changed, and how."""

    def changed(subject: str, changes: Mapping[str, Change]) -> pd.DataFrame:
        rows = [(name, f"{a or 'none'} → {b or 'none'}") for name, (a, b) in changes.items()]
        return pd.DataFrame(rows, columns=[subject, "Change"])

    tables = {}
    for verdict, (heading, _) in _LISTS.items():
        rows = [(finding.trial, describe(finding)) for finding in comparison.found(verdict)]
        tables[heading] = pd.DataFrame(rows, columns=["Trial", "Change"])
    tables["Changed packages"] = changed("Package", comparison.version_changes)
    tables["Changed machine"] = changed("Property", comparison.machine_changes)
    return {f"{heading} ({len(table)})": table for heading, table in tables.items() if len(table)}

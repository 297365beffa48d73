"""The search for the loosest setting of a back end whose answer still certifies.

A tolerance means something different in each back end, so comparing them at equal settings would
compare nothing. Settings move by factors of ten from the requested gap until one certifies and the
next does not, and that bracket is then bisected. The search reads no clock, so a deterministic
solver always gets the same setting.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

DEFAULT_SETTINGS_GAP = 1e-3
"""The gap that a back end must reach when it runs at its own defaults."""

_LOOSEST, _TIGHTEST = 1.0, 1e-15
_STALLED_FACTOR = 999
"""Tightening has stalled if this factor in the setting does not halve the error."""
_MAX_BRACKET_RATIO, _MAX_ITERATION_RATIO = 1.4, 1.1
"""Bisection ends once the bracket's settings, or its iteration counts, are this close."""


class Step(NamedTuple):
    """One solve: the setting given, and `Certificate.error` of the answer (inf for none)."""

    setting: float
    error: float
    timed_out: bool = False
    iterations: int | None = None


def next_setting(tolerance: float, steps: Sequence[Step], *, loosen: bool) -> float | None:
    """The setting to try after ``steps``, or None when the search is over."""
    if not steps:
        return tolerance
    tried = {step.setting for step in steps}
    if (best := steps[best_step(tolerance, steps)]).error <= tolerance:
        return _choose_looser_setting(best, steps) if loosen else None
    if any(step.timed_out for step in steps[1:]):
        return None
    if steps[0].timed_out:
        # From the loosest down, so that a hopeless solver costs two time limits and no more.
        settings = set(looser_settings(steps[0].setting)) if loosen else set()
        return max(settings - tried, default=None)
    tighter = _rounded(min(tried) / 10)
    return None if tighter < _TIGHTEST or _is_stalled(steps) else tighter


def looser_settings(setting: float) -> Iterator[float]:
    """Ten times the setting, a hundred times, and so on up to the loosest."""
    while 0 < (setting := _rounded(setting * 10)) <= _LOOSEST:
        yield setting


def best_step(tolerance: float, steps: Sequence[Step]) -> int:
    """The position of the loosest step that certifies, or else of the most accurate."""
    positions = range(len(steps))
    if certified := [i for i in positions if steps[i].error <= tolerance]:
        return max(certified, key=lambda i: steps[i].setting)
    return min(positions, key=lambda i: steps[i].error)


def _choose_looser_setting(certified: Step, steps: Sequence[Step]) -> float | None:
    """Return the next setting above the loosest ``certified`` one, or None to stop."""
    looser_steps = [step for step in steps if step.setting > certified.setting]
    if not looser_steps:
        return next(looser_settings(certified.setting), None)
    failed = min(looser_steps, key=lambda step: step.setting)
    if failed.error == math.inf or failed.setting <= _MAX_BRACKET_RATIO * certified.setting:
        return None
    if certified.iterations is not None and failed.iterations is not None:
        close_count = max(_MAX_ITERATION_RATIO * failed.iterations, failed.iterations + 1)
        if certified.iterations <= close_count:
            return None
    return float(f"{math.sqrt(certified.setting * failed.setting):.2g}")


def _is_stalled(steps: Sequence[Step]) -> bool:
    """Return whether tightening has stopped helping, as it does at a rounding floor."""
    boundary = _STALLED_FACTOR * min(step.setting for step in steps)
    earlier_errors = [step.error for step in steps if step.setting > boundary]
    recent_errors = [step.error for step in steps if step.setting <= boundary]
    return bool(earlier_errors) and not min(recent_errors) < min(earlier_errors) / 2


def _rounded(setting: float) -> float:
    return float(f"{setting:.6g}")

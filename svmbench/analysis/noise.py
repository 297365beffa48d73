"""Whether two times differ by more than their measurements can tell."""

from typing import Any

import numpy as np
import pandas as pd

PROCESS_NOISE = 0.025
"""The standard deviation of the log ratio of two processes that run the same code. Memory layout
causes it, so the repeats within one process cannot show it."""

UNREPEATED_ERROR = 0.05
"""The relative error assumed for a time with too few repeats to show its own."""

# For normal noise, σ is 1.4826 median absolute deviations, and a median's error is 1.2533 σ/√n.
_ERROR_PER_DEVIATION = 1.4826 * 1.2533


def compute_interval(ratio: Any, relative_error: Any) -> tuple[Any, Any]:
    """Return the 95% confidence interval of a ratio of times, given its repeats' standard error."""
    factor = np.exp(1.96 * np.hypot(relative_error, PROCESS_NOISE))
    return ratio / factor, ratio * factor


def is_tie(ratio: float, relative_error: float) -> bool:
    """Return whether the confidence interval of a ratio of times contains 1."""
    low, high = compute_interval(ratio, relative_error)
    return bool(low <= 1 <= high)


def compute_median_error(values: Any) -> float:
    """Return the standard error of the median, from the median absolute deviation."""
    deviation = np.median(np.abs(values - np.median(values)))
    return float(_ERROR_PER_DEVIATION * deviation / np.sqrt(len(values)))


def relative_errors(timings: pd.DataFrame) -> pd.Series:
    """The relative standard error of each trial's median, from rows of ``trial`` and ``time_s``.

    It rests on the median absolute deviation, so that one interrupted repeat does not widen it.
    """
    trials = timings["trial"]
    logs = np.log(timings["time_s"].astype(float))
    deviations = (logs - logs.groupby(trials).transform("median")).abs().groupby(trials)
    repeats = deviations.count()
    errors = _ERROR_PER_DEVIATION * deviations.median() / np.sqrt(repeats)
    return errors.where(repeats >= 3, errors.clip(lower=UNREPEATED_ERROR))


def trial_errors(trials: pd.Series, timings: pd.DataFrame) -> pd.Series:
    """`relative_errors` for a column of trials, including those that have no timings."""
    return trials.map(relative_errors(timings)).astype(float).fillna(UNREPEATED_ERROR)

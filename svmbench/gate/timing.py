"""Estimates of a ratio of times, from paired timings or from two saved runs.

docs/ci.md explains both methods. Logarithms are natural, so 0.05 is about 5%.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from svmbench.analysis.noise import PROCESS_NOISE, compute_median_error, relative_errors
from svmbench.store.paired import PairedTimings, Round

MIN_TIMING_COUNT = 3
"""The repeats of a saved run, or the rounds of a paired measurement, that a verdict needs."""

_TRIMMED_FRACTION = 0.2  # of the rounds at each end, since a burst of load can spoil a whole round
_OTHER_PROCESSOR_NOISE = 0.10  # processors do not favour all code alike
_JITTER_S = 5e-5  # cold caches, which matter to very short solves
_SAVED_DEGREES_OF_FREEDOM = 20  # the variance is partly assumed, so the tails are heavy


@dataclass(frozen=True)
class RatioEstimate:
    """The ratio of a new time to a base time, with Student's t distribution for its logarithm.

    Attributes
    ----------
    base_time_s, new_time_s : float
        The median times.
    log_ratio, standard_error, degrees_of_freedom : float
    is_paired : bool
    log_drift : float
        The log ratio of the calibration's times in two saved runs. It is unknown how much of that
        a solver felt, so the code's share is between ``log_ratio`` and that less ``log_drift``.
    log_interference : float
        How much of ``log_ratio`` the fastest repeats of two saved runs do not show. It widens the
        confidence interval.
    """

    base_time_s: float
    new_time_s: float
    log_ratio: float
    standard_error: float
    degrees_of_freedom: float
    is_paired: bool = True
    log_drift: float = 0.0
    log_interference: float = 0.0

    @property
    def ratio(self) -> float:
        """The ratio nearest to 1 among those that drift leaves possible."""
        low, high = sorted([self.log_ratio, self.log_ratio - self.log_drift])
        return math.exp(min(max(0.0, low), high))

    def compute_interval(self, significance: float) -> tuple[float, float]:
        """Return the two-sided confidence interval at the level 1 − ``significance``."""
        margin = self.standard_error * float(stdtrit(self.degrees_of_freedom, 1 - significance / 2))
        biases = 0.0, self.log_drift, self.log_interference
        low, high = self.log_ratio - max(biases) - margin, self.log_ratio - min(biases) + margin
        return math.exp(low), math.exp(high)

    def compute_p_value(self, null_ratio: float = 1.0) -> float:
        """Return the two-sided p-value of the hypothesis that the ratio is ``null_ratio``."""
        score = abs(math.log(self.ratio / null_ratio)) / max(self.standard_error, 1e-12)
        return 2 * float(stdtr(self.degrees_of_freedom, -score))

    def divide(self, base: "RatioEstimate") -> "RatioEstimate":
        """Return the ratio of two commits that were each paired with the same reference."""
        variances = np.array([self.standard_error, base.standard_error]) ** 2 + 1e-24
        counts = np.array([self.degrees_of_freedom, base.degrees_of_freedom])
        log_ratio = self.log_ratio - base.log_ratio
        return RatioEstimate(
            base_time_s=base.new_time_s,
            new_time_s=base.new_time_s * math.exp(log_ratio),
            log_ratio=log_ratio,
            standard_error=math.sqrt(variances.sum()),
            # The Welch–Satterthwaite equation.
            degrees_of_freedom=float(variances.sum() ** 2 / (variances**2 / counts).sum()),
        )


def estimate_paired_ratio(rounds: Sequence[Round]) -> RatioEstimate | None:
    """Return the trimmed mean of the rounds' median log ratios, or None for too few rounds.

    Each round has new processes, so the rounds are independent, and their scatter includes the
    variation between processes. The standard error is from the winsorised variance (Yuen, 1974).
    """
    if len(rounds) < MIN_TIMING_COUNT:
        return None
    times = [np.array(pairs) for pairs in rounds]
    log_ratios = [np.log(pairs[:, 1] / pairs[:, 0]) for pairs in times]
    medians = np.sort([np.median(values) for values in log_ratios])
    trim_count = int(_TRIMMED_FRACTION * medians.size)
    kept = medians[trim_count : medians.size - trim_count]
    sum_of_squares = medians.size * medians.clip(kept[0], kept[-1]).var()
    # A few rounds can agree by chance, but their mean is no more precise than their pairs allow.
    standard_error = max(
        math.sqrt(sum_of_squares / (kept.size * (kept.size - 1))),
        compute_median_error(np.concatenate(log_ratios)),
    )
    base_time_s, new_time_s = np.median(np.concatenate(times), axis=0).tolist()
    return RatioEstimate(base_time_s, new_time_s, float(kept.mean()), standard_error, kept.size - 1)


def estimate_paired_ratios(timings: PairedTimings | None) -> dict[str, RatioEstimate]:
    """Return an estimate for each trial that has enough rounds."""
    rounds = timings.rounds if timings else {}
    return {trial: ratio for trial in rounds if (ratio := estimate_paired_ratio(rounds[trial]))}


def estimate_saved_ratios(
    base: pd.DataFrame, new: pd.DataFrame, *, is_same_processor: bool
) -> dict[str, RatioEstimate]:
    """Return an estimate for each trial that has rows in both of these tables of timings."""
    before, after = _summarise_timings(base).align(_summarise_timings(new), join="inner", axis=0)
    variances = (
        before["error"] ** 2
        + after["error"] ** 2
        + PROCESS_NOISE**2
        + (_JITTER_S / before["time_s"]) ** 2
        + (0 if is_same_processor else _OTHER_PROCESSOR_NOISE**2)
    )
    columns = ["time_s", "calibration_s", "min_time_s"]
    log_ratios = np.log(after[columns] / before[columns])
    rows = zip(before["time_s"], after["time_s"], log_ratios.itertuples(), variances, strict=True)
    return {
        trial: RatioEstimate(
            base_time_s,
            new_time_s,
            log_ratio,
            math.sqrt(variance),
            _SAVED_DEGREES_OF_FREEDOM,
            is_paired=False,
            log_drift=log_drift,
            log_interference=log_ratio - log_min_ratio,
        )
        for base_time_s, new_time_s, (trial, log_ratio, log_drift, log_min_ratio), variance in rows
    }


def _summarise_timings(timings: pd.DataFrame) -> pd.DataFrame:
    timings = timings.dropna(subset=["time_s", "calibration_s"])
    trials = timings.groupby("trial")
    medians = trials[["time_s", "calibration_s"]].median()
    return medians.assign(min_time_s=trials["time_s"].min(), error=relative_errors(timings)).astype(
        float
    )

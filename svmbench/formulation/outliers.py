"""Statistics of targets and weights that a few extreme values cannot inflate."""

import numpy as np

from svmbench.formulation.matrices import Array

OUTLIER_FACTOR = 10.0
"""A deviation or a weight above this multiple of the typical one is an outlier."""
_MIN_EXCLUDED_WEIGHT_COUNT = 4  # two rows of a regression


def compute_median(values: Array) -> float:
    """Return the upper median. It is one of ``values``, so equal values deviate by exactly 0."""
    middle_index = values.size // 2
    return float(np.partition(values, middle_index)[middle_index])


def compute_deviation_cap(deviations: Array) -> float:
    """Return `OUTLIER_FACTOR` times the median of the non-zero |deviations|, or inf if none."""
    magnitudes = np.abs(deviations[deviations != 0])
    # The lower median: of two deviations, the larger may be the outlier.
    return -OUTLIER_FACTOR * compute_median(-magnitudes) if magnitudes.size else np.inf


def compute_robust_std(values: Array) -> float:
    """Return the standard deviation of ``values``, winsorised at `compute_deviation_cap`."""
    deviations = values - compute_median(values)
    cap = compute_deviation_cap(deviations)
    return float(deviations.clip(-cap, cap).std())


def compute_weight_caps(weights: Array, edges: Array) -> Array:
    """Return a cap for each segment ``weights[edges[k]:edges[k + 1]]``.

    It is `OUTLIER_FACTOR` times the segment's 90th percentile, or inf if no weight exceeds that.
    A short segment uses a lower percentile, down to the median.
    """
    lengths = edges[1:] - edges[:-1]
    if not weights.max() / OUTLIER_FACTOR > weights.min():
        return np.full(lengths.size, np.inf)
    order = np.lexsort((weights, np.arange(lengths.size).repeat(lengths)))
    excluded_counts = np.maximum(lengths // 10, _MIN_EXCLUDED_WEIGHT_COUNT).clip(max=lengths // 2)
    caps = OUTLIER_FACTOR * weights[order[edges[1:] - 1 - excluded_counts]]
    return np.where(weights[order[edges[1:] - 1]] > caps, caps, np.inf)

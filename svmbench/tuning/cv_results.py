"""From a search's outcomes to scikit-learn's ``cv_results_``."""

import warnings
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from scipy.stats import rankdata

from svmbench.errors import InputError
from svmbench.formulation import Array
from svmbench.tuning.tasks import Outcome

ONLY_METRIC = "score"
"""What ``cv_results_`` calls a single metric."""


def scores_by_metric(
    outcomes: Sequence[Outcome], part: str, several: bool, error_score: Any
) -> tuple[dict[str, list[Any]], bool]:
    """Each outcome's "test" or "train" score, and whether the metrics have names of their own.

    ``several`` says that there are several scorers, though one function may also return several
    scores. Whatever failed gets ``error_score``.
    """
    found = [each.scores.get(part, {}) for each in outcomes]
    for scores in found:
        for error in (each for each in scores.values() if isinstance(each, Exception)):
            if error_score == "raise":
                raise error
            warnings.warn(f"Scoring failed, so the score is {error_score}: {error}", stacklevel=3)
    if not several and any(isinstance(each.get(ONLY_METRIC), dict) for each in found):
        returned = (each.get(ONLY_METRIC) for each in found)
        found, several = [each if isinstance(each, dict) else {} for each in returned], True

    def number(score: Any) -> Any:
        if isinstance(score, Exception):
            return error_score
        if np.size(score) == 1 and isinstance(value := np.asarray(score).item(), Number):
            return value
        raise InputError(f"scoring must return a number, not {score!r}.")

    metrics = next(each for each in found if each)
    return {key: [number(each.get(key, error_score)) for each in found] for key in metrics}, several


def cv_results(
    candidates: Sequence[dict[str, Any]],
    outcomes: Sequence[Outcome],
    scores: dict[str, dict[str, list[Any]]],
) -> dict[str, Any]:
    """``outcomes`` are by candidate and then split, and ``scores`` by part and then metric."""
    results: dict[str, Any] = {}

    def summarise(name: str, values: Sequence[Any], by_split: bool = False) -> Array:
        table = np.reshape(np.array(values, np.float64), (len(candidates), -1))
        if by_split:
            results.update({f"split{k}_{name}": column for k, column in enumerate(table.T)})
        results[f"mean_{name}"], results[f"std_{name}"] = table.mean(axis=1), table.std(axis=1)
        return results[f"mean_{name}"]

    summarise("fit_time", [each.fit_time for each in outcomes])
    summarise("score_time", [each.score_time for each in outcomes])
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _parameter_column(candidates, name)
    results["params"] = list(candidates)
    for metric in scores["test"]:
        for part, by_metric in scores.items():
            means = summarise(f"{part}_{metric}", by_metric[metric], by_split=True)
            if not np.isfinite(means).all():
                warnings.warn(f"Some mean {part} scores are non-finite: {means}", stacklevel=3)
            if part == "test":
                losses = np.where(np.isnan(means), np.inf, -means)
                results[f"rank_test_{metric}"] = rankdata(losses, "min").astype(np.int32)
    return results


def _parameter_column(candidates: Sequence[dict[str, Any]], name: str) -> Array:
    """Masked where a candidate lacks it. Numbers keep a numeric type."""
    given = {at: each[name] for at, each in enumerate(candidates) if name in each}
    numeric = all(isinstance(value, Number | np.bool_) for value in given.values())
    kind = np.array(list(given.values())).dtype if numeric else object
    column = np.ma.masked_all(len(candidates), kind)
    for at, value in given.items():
        column.data[at], column.mask[at] = value, False
    return column

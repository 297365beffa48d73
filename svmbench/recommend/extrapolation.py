"""Time and memory at a size that was not measured, with a range."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmbench.analysis.scaling import fit_power_law
from svmbench.formulation import Array

_STEEPEST = 3.0
"""A dense factorisation is cubic. Anything steeper is taken for noise or a passing step."""
# Fixed costs fade and caches overflow as the data grow, so exponents rise more than they fall.
_EXPONENT_FALL, _EXPONENT_RISE = 0.3, 0.5

_TRUSTED_FROM_S = 0.5
"""A shorter solve's own curve bends with caches and threads, and predicts worse than its form."""
_OVERHEAD_S = 1.5e-3
"""About this much of a solve is calls and conversions, which hardly grow."""
_LEAST_GROWING_SHARE = 0.15
_FALL_FROM_USUAL = 0.5

_MEMORY_NOISE = 2**18


class _Growth(NamedTuple):
    """The usual powers of the rows, and the most bytes that a cache holds beyond them."""

    time: float
    least_memory: float
    most_memory: float
    cache: float


_USUAL = {
    "factored": _Growth(1.1, 1.0, 1.0, cache=0.0),
    "operator": _Growth(1.6, 1.0, 2.0, cache=2.0**31),
    "dense": _Growth(2.4, 2.0, 2.0, cache=np.inf),
}
"""By the form in which Q reaches a solver. docs/choosing.md has their source."""
_UNKNOWN = _Growth(2.0, 0.0, 2.0, cache=np.inf)


@dataclass(frozen=True)
class Estimate:
    """A figure and its range. ``from_rows`` is the size it is carried from, None if measured."""

    value: float
    low: float
    high: float
    from_rows: int | None = None

    @classmethod
    def measured(cls, value: float) -> "Estimate":
        return cls(value, value, value)


def estimate_time(seconds: Mapping[int, float], rows: int, form: str = "") -> Estimate:
    """The time at ``rows``, from the times at the three nearest sizes and the solver's form."""
    if rows in seconds:
        return Estimate.measured(seconds[rows])
    sizes = _nearest_sizes(seconds, rows)
    exponents = _exponents(seconds, sizes)
    if not exponents:
        return _carried(seconds, sizes[0], rows, _USUAL.get(form, _UNKNOWN).time, 0.0, _STEEPEST)
    # One pair of sizes cannot tell a trend from a step, such as leaving the processor's cache.
    fall = _EXPONENT_FALL * (3 if len(sizes) == 2 else 1)
    likely = float(np.mean(exponents))
    if rows > sizes[0] == max(sizes):
        at, times = np.array([(size, seconds[size]) for size in reversed(sizes)], dtype=float).T
        likely = _exponent_ahead(at, times, rows, form)
    least, most = min(*exponents, likely) - fall, max(*exponents, likely, 1.0) + _EXPONENT_RISE
    if form in _USUAL and len(sizes) > 2:
        least = max(least, likely - _FALL_FROM_USUAL)
    return _carried(seconds, sizes[0], rows, likely, least, most)


def estimate_memory(
    used: Mapping[int, float], rows: int, at_least: float = 0.0, form: str = ""
) -> Estimate:
    """The memory at ``rows``. It may level off, as a cache does, or grow as fast as Q."""
    if rows in used:
        return Estimate.measured(used[rows])
    sizes = _nearest_sizes(used, rows)
    usual, measured = _USUAL.get(form, _UNKNOWN), np.mean(_exponents(used, sizes) or [1.0])
    likely = float(np.clip(measured, usual.least_memory, usual.most_memory))
    carried = _carried(used, sizes[0], rows, likely, 0.0, 2.0)
    # Fixed costs inflate the small sizes and a cache the large ones, so the least share is truest.
    each_row = min(max(size, _MEMORY_NOISE) / n for n, size in used.items())
    ceiling = max(each_row * rows + usual.cache, min(used[sizes[0]], carried.value))
    value, low, high = (
        max(at_least, min(size, ceiling)) for size in (carried.value, carried.low, carried.high)
    )
    return Estimate(value, low, high, sizes[0])


def _exponent_ahead(sizes: Array, times: Array, rows: int, form: str) -> float:
    """The exponent from the last size to ``rows``, if the time is a + b × size ** power."""
    latest, power = times[-1], _power_past_fixed_cost(sizes, times)
    if form in _USUAL:
        trust = latest / (latest + _TRUSTED_FROM_S)
        power = trust * power + (1 - trust) * _USUAL[form].time
    growing, fixed = np.polyfit((sizes / sizes[-1]) ** power, times, 1, w=1 / times)
    # Noise can hide all growth, or all overhead, but no solver is without either.
    most = latest / (latest + _OVERHEAD_S) if form in _USUAL else 1.0
    share = np.clip(growing / abs(growing + fixed), _LEAST_GROWING_SHARE * most, most)
    factor = rows / sizes[-1]
    return float(np.log1p(share * (factor**power - 1)) / np.log(factor))


def _power_past_fixed_cost(sizes: Array, times: Array) -> float:
    """A fixed cost flattens the curve, but cancels in the differences between times."""
    slopes = fit_power_law(np.sqrt(sizes[:-1] * sizes[1:]), np.diff(times) / np.diff(sizes))
    apparent = np.log(times[-1] / times[0]) / np.log(sizes[-1] / sizes[0])
    # Every row has to be read, so the power is at least 1. Differences are noisy, so what they
    # say beyond the plain curve counts for only three quarters.
    hidden = (apparent + 3 * min(1 + slopes.exponent, 2.0)) / 4 if slopes else 0.0
    return float(np.clip(max(apparent, hidden), 1.0, _STEEPEST))


def _nearest_sizes(values: Mapping[int, float], rows: int) -> list[int]:
    return sorted(values, key=lambda size: abs(np.log(size / rows)))[:3]


def _exponents(values: Mapping[int, float], sizes: list[int]) -> list[float]:
    """The exponent of the nearest two sizes, which is current, and of three, which is steady."""
    laws = (fit_power_law(part, [values[size] for size in part]) for part in (sizes[:2], sizes))
    return [min(law.exponent, _STEEPEST) for law in laws if law]


def _carried(values: Mapping[int, float], size: int, rows: int, *exponents: float) -> Estimate:
    """The value at ``size``, grown by the likely exponent and by the two that bound it."""
    grown = values[size] * (rows / size) ** np.maximum(exponents, 0.0)
    return Estimate(float(grown[0]), float(grown.min()), float(grown.max()), size)

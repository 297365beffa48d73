"""How much worse a trial may get before the comparison fails."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from svmbench.analysis.scores import SCORES
from svmbench.errors import InputError, suggestion


class Check(StrEnum):
    """What is compared, besides the scores."""

    TRIAL = "trial"
    STATUS = "status"
    OPTIMUM = "optimum"
    GAP = "gap"
    MEMORY = "memory"
    TIME = "time"
    ITERATIONS = "iterations"
    SETTING = "setting"
    REPEATS = "repeats"


_RATIOS: dict[str, float] = {Check.TIME: 1.2, Check.MEMORY: 1.2, Check.GAP: 10.0}
_RATIOS |= {Check.ITERATIONS: math.inf, Check.SETTING: 50.0}
_RATIOS |= {score.name: score.limit for score in SCORES if score.is_error}
_FOLLOWS = {score.name: score.follows for score in SCORES}
DEFAULT_LIMITS = _RATIOS | {score.name: score.limit for score in SCORES}
DEFAULT_SIGNIFICANCE = 0.05
_PAIRED_TIME_LIMIT = 1.05


@dataclass(frozen=True, eq=False)
class Thresholds:
    """The rules of one comparison.

    Attributes
    ----------
    limits : mapping
        By solver and metric. The solver "" stands for all.
    significance : float
        The accepted chance that noise makes any trial at all look slower.
    correctness_only : bool
        Leaves time and memory out.
    """

    limits: Mapping[tuple[str, str], float] = field(default_factory=dict)
    significance: float = DEFAULT_SIGNIFICANCE
    correctness_only: bool = False

    def limit(self, solver: str, metric: str) -> float:
        return self._get_limit(solver, metric, DEFAULT_LIMITS[metric])

    def get_time_limit(self, solver: str, *, is_paired: bool) -> float:
        """Return the limit on a ratio of times. Paired timings can afford a tighter default."""
        default = _PAIRED_TIME_LIMIT if is_paired else DEFAULT_LIMITS[Check.TIME]
        return self._get_limit(solver, Check.TIME, default)

    def _get_limit(self, solver: str, metric: str, default: float) -> float:
        keys = [(who, what) for what in (metric, _FOLLOWS.get(metric, "")) for who in (solver, "")]
        return next((self.limits[k] for k in keys if k in self.limits), default)

    def check_solvers(self, solvers: Collection[str]) -> None:
        """Refuse a limit for a solver that is not among these labels."""
        for solver, _ in self.limits:
            if solver and solver not in solvers:
                advice = suggestion(solver, solvers)
                raise InputError(f"--threshold: no run has the solver {solver!r}. {advice}")


def parse_thresholds(
    settings: Iterable[str],
    solvers: Collection[str] | None,
    significance: float | None = None,
    correctness_only: bool = False,
) -> Thresholds:
    """Read settings such as ``time=1.5`` and ``LABEL:memory=2``, for these solver labels."""
    if significance is None:
        significance = DEFAULT_SIGNIFICANCE
    if not 0 < significance < 1:
        raise InputError(f"--significance must be between 0 and 1, not {significance:g}.")
    limits = {}
    for setting in settings:
        try:
            solver, metric, limit = _parse(setting)
        except InputError as error:
            raise InputError(f"--threshold {setting!r}: {error}") from None
        limits[solver, metric] = limit
    thresholds = Thresholds(limits, significance, correctness_only)
    if solvers is not None:
        thresholds.check_solvers(solvers)
    return thresholds


def _parse(setting: str) -> tuple[str, str, float]:
    target, equals, number = setting.rpartition("=")
    solver, _, name = target.rpartition(":")
    if not equals:
        raise InputError("Write METRIC=LIMIT or SOLVER:METRIC=LIMIT, such as time=1.5.")
    if name not in DEFAULT_LIMITS:
        raise InputError(f"Unknown metric {name!r}. {suggestion(name, map(str, DEFAULT_LIMITS))}")
    try:
        limit = float(number)
    except ValueError:
        limit = math.nan
    if name not in _RATIOS:
        if not 0 <= limit <= 1:
            raise InputError("The limit is a fall from 0 to 1: 0.02 allows two percentage points.")
    elif not limit >= 1:
        raise InputError("The limit is a ratio from 1 up: 1.5 allows 50% more, and inf anything.")
    return solver, name, limit
